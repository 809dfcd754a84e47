"""The likeliest whole words for the end of a draft."""

import functools
import threading
from collections.abc import Callable

import numpy as np

from cubbylm.compiled.jit import direct
from cubbylm.parts import Parts
from cubbylm.reader.search import Search, find_words
from cubbylm.reader.state import Cursor
from cubbylm.reader.steps import pushed
from cubbylm.text.drafts import Draft
from cubbylm.text.words import before_glue

CERTAIN = 1 << 32
Chances = dict[tuple[str, int], int]
"""From (word, start) to its chance out of CERTAIN, the likeliest first."""
Vetting = Callable[[str, str, int], bool]
"""Whether a word may be offered, from the text before it, the word and its chance."""

STOPS = (".", ",", ":")
_find_words = direct(find_words)


def known_words(
    parts: Parts, settled: Cursor, draft: Draft, recased: str, count: int, allows: Vetting
) -> Chances:
    """Words of the training text or of this conversation. No other is made up.

    `settled` stands after the draft's settled text, and is left there.
    """
    if draft.bridge:
        settled = pushed(parts.reader, settled.copy(), parts.vocabulary.encode_text(draft.bridge))
    loose, start = draft.loose.encode(), draft.start
    typed, before = np.frombuffer(loose + recased.encode(), np.uint8), draft.text[:start]
    for wanted in (count, 2 * count + 4):  # again only if some were the same word, or refused
        search = _workspace(wanted, threading.get_ident())
        size = _find_words(
            parts.reader, settled, parts.words, search, typed, len(loose), parts.cells()
        )
        # Half a character ends a word, as a space would.
        spelled = search.spelled[:size].tobytes().decode(errors="surrogateescape")
        spellings = spelled.split("\n")[:-1]
        *chances, covered = search.chances.tolist()
        covered = max(covered, sum(chances))
        words: Chances = {}
        for spelling, found in zip(spellings, chances, strict=False):
            if "." in spelling:
                shown = len(draft.typed) + spelling.startswith(" ")
                spelling = before_glue(spelling, shown, parts.knows)
            word, chance = draft.word(spelling), found * CERTAIN // covered
            if word and allows(before, word, chance):
                words[word, start] = words.get((word, start), 0) + chance or 1
        if len(words) == len(spellings) <= count:  # none was merged, so they are in order
            return words
        if len(words) >= count or len(spellings) < wanted:
            break
    return best_words(words, count)


@functools.lru_cache(64)
def _workspace(wanted: int, _thread: int) -> Search:
    return Search.wanting(wanted)


def best_words(words: Chances, count: int) -> Chances:
    return dict(sorted(words.items(), key=lambda item: -item[1])[:count])
