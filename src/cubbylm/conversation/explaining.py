"""Where a suggestion's votes came from."""

from collections.abc import Sequence

import numpy as np

from cubbylm.board.admission import cells_of
from cubbylm.conversation.recalling import Slot
from cubbylm.format.schema import REACH
from cubbylm.recall.forgetting import mentions
from cubbylm.recall.ranker import WHOLE
from cubbylm.results import Evidence, Source, Suggestion, Support
from cubbylm.step.cursor import attribute_all, fork, run_step
from cubbylm.tokens.vocabulary import Vocabulary
from cubbylm.writing.typist import Typist, within_reach

_SPANNED = 8 * REACH  # characters that the pointer's tokens may span
_MARKED = 0.1  # a smaller share of the votes is no copy worth marking


def explain(
    typist: Typist,
    draft: str,
    role: str,
    suggestions: list[Suggestion],
    slot: Slot | None,
    messages: Sequence[str],
) -> Evidence:
    engine, vocabulary, near = typist.engine, typist.vocabulary, within_reach(draft)
    cursor, loose = typist.cursor_in(near, role)
    settled = len(draft) - len(loose)  # -1 if even the message's opening space is loose
    texts = [*messages, draft[: max(settled, 0)]]
    run_step(engine, cursor, engine.cells)
    cells, supports = cursor.step.cells[: cursor.step.cell_count].tolist(), []
    for suggestion in suggestions:
        spelled = loose[: suggestion.start - settled] + suggestion.text
        ids = vocabulary.encode_marked(spelled.encode())
        found = np.zeros((len(ids), 3), np.int64)
        attribute_all(engine, fork(engine, cursor), ids, found)
        pointed = float((found[:, 1] / found[:, 0]).mean())
        recalled, source = 0.0, None
        if slot and slot.word(near) == (suggestion.text, len(draft) - suggestion.start):
            recalled = min(slot.share / WHOLE / suggestion.probability, 1)
            source = _stated_in(texts, slot)
        elif pointed >= _MARKED:
            distance = next((int(d) - at for at, d in enumerate(found[:, 2]) if d), 0)
            source = _copied_from(vocabulary, texts, suggestion.text.strip(), distance)
        shares = (1 - recalled) * (1 - pointed), (1 - recalled) * pointed, recalled
        homes = cells_of(engine.board)[ids[:1]].tolist()
        supports.append(Support(suggestion, *shares, source, homes[0]))
    return Evidence(cells, supports)


def _stated_in(texts: Sequence[str], slot: Slot) -> Source | None:
    """None for a fact that an earlier conversation stored."""
    start, end = slot.fact.span
    holding = (n for n in reversed(range(len(texts))) if texts[n][start:end] == slot.fact.value)
    return next((Source(number, start, end) for number in holding), None)


def _copied_from(
    vocabulary: Vocabulary, texts: Sequence[str], word: str, distance: int
) -> Source | None:
    """The mention nearest to `distance` tokens back, where the pointer's best source stands."""
    pattern, encode = mentions([word]), vocabulary.encode_text
    places, behind = [], 0
    for number in reversed(range(len(texts))):
        text = texts[number]
        first = max(len(text) - _SPANNED, 0)
        for found in [*pattern.finditer(text, first)][-8:]:
            back = behind + len(encode(" " + text[found.start() :]))
            places.append((abs(back - distance), Source(number, *found.span())))
        behind += len(encode(" " + text[first:])) + 1
        if behind > (distance if places else REACH):
            break
    return min(places)[1] if places else None
