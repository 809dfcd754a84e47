"""Where a suggestion's votes came from."""

from collections.abc import Sequence

import numpy as np

from cubbylm.conversation.recalling import Slot
from cubbylm.parts import Parts
from cubbylm.pointer.window import WINDOW
from cubbylm.reader.state import Cursor
from cubbylm.reader.steps import attribute_all, pushed, vote
from cubbylm.recall.forgetting import mentions
from cubbylm.recall.ranker import WHOLE
from cubbylm.results import Evidence, Source, Suggestion, Support
from cubbylm.text.drafts import Draft

_REACH = 8 * WINDOW  # characters that the pointer's tokens may span
_MARKED = 0.1  # a smaller share of the votes is no copy worth marking


def explain(
    parts: Parts,
    settled: Cursor,
    draft: Draft,
    suggestions: list[Suggestion],
    slot: Slot | None,
    texts: Sequence[str],
) -> Evidence:
    """`texts` are the conversation's messages, and last the draft's settled text."""
    reader, encode = parts.reader, parts.vocabulary.encode_text
    cursor = pushed(reader, settled.copy(), encode(draft.bridge))
    vote(reader, cursor, parts.cells())
    cells = cursor.cells[: cursor.step["cell_count"]].tolist()
    supports = []
    for suggestion in suggestions:
        whole = " " + draft.text[: suggestion.start] + suggestion.text
        ids = np.array(encode(whole[len(draft.settled + draft.bridge) :]), np.int32)
        found = np.zeros((len(ids), 3), np.int64)
        attribute_all(reader, cursor.copy(), ids, found)
        pointed = float((found[:, 1] / found[:, 0]).mean())
        recalled, source = 0.0, None
        if slot and slot.word(draft.text) == suggestion[:2]:
            recalled = min(slot.share / WHOLE / suggestion.probability, 1)
            source = _stated_in(texts, slot)
        elif pointed >= _MARKED:
            distance = next((int(d) - at for at, d in enumerate(found[:, 2]) if d), 0)
            source = _copied_from(parts, texts, suggestion.text.strip(), distance)
        shares = (1 - recalled) * (1 - pointed), (1 - recalled) * pointed, recalled
        homes = reader.board.cells()[ids[:1]].tolist()
        supports.append(Support(suggestion, *shares, source, homes[0]))
    return Evidence(cells, supports)


def _stated_in(texts: Sequence[str], slot: Slot) -> Source | None:
    """None for a fact that an earlier conversation stored."""
    start, end = slot.fact.span
    holding = (n for n in reversed(range(len(texts))) if texts[n][start:end] == slot.fact.value)
    return next((Source(number, start, end) for number in holding), None)


def _copied_from(parts: Parts, texts: Sequence[str], word: str, distance: int) -> Source | None:
    """The mention nearest to `distance` tokens back, where the pointer's best source stands."""
    pattern, encode = mentions([word]), parts.vocabulary.encode_text
    places, behind = [], 0
    for number in reversed(range(len(texts))):
        text = texts[number]
        first = max(len(text) - _REACH, 0)
        for found in [*pattern.finditer(text, first)][-8:]:
            back = behind + len(encode(" " + text[found.start() :]))
            places.append((abs(back - distance), Source(number, *found.span())))
        behind += len(encode(" " + text[first:])) + 1
        if behind > (distance if places else WINDOW):
            break
    return min(places)[1] if places else None
