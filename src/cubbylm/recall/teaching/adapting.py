"""Adapt the shipped reader to a user's rows: learn their words for things, then their phrasing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from cubbylm.errors import CubbyError
from cubbylm.recall.english.words import CONTENT, read_words
from cubbylm.recall.ranker import shipped_lanes, shipped_ranker, taught_file
from cubbylm.recall.rows import Row
from cubbylm.recall.teaching.cases import cases_of
from cubbylm.recall.teaching.descent import exported, fit_lanes
from cubbylm.recall.teaching.written import written_rows

MOST_ROWS = 5_000
_LEAST_PAIRS = 3
_BESIDE = 30  # characters to either side of an answer
_REHEARSED = 1_000  # of the project's rows, so that the reader does not drift from them
_PASSES = 4


def teach(rows: Sequence[Row], seed: int, progress: Callable[[str], None]) -> bytes:
    """The ranker file."""
    dice = Random(seed)
    ranker = shipped_ranker()._replace(related=word_pairs(rows))
    progress("Reading the rows")
    own = cases_of(
        ranker, sorted(dice.sample(rows, min(len(rows), MOST_ROWS)), key=lambda row: row.messages)
    )
    if rows and not own:
        raise CubbyError("no row's answer stands in its messages")
    ours = [row for some in written_rows().values() for row in some]
    rehearsed = cases_of(ranker, dice.sample(ours, min(_REHEARSED, 3 * len(own))))
    lanes = shipped_lanes()
    adapted = exported(fit_lanes(own + rehearsed, _PASSES, seed, progress, lanes).mean(axis=0))
    return taught_file(ranker.related, adapted.astype(np.int64) - lanes)


def word_pairs(rows: Sequence[Row]) -> dict[str, list[str]]:
    """A question's word means another if, whenever it is missing, that one is by the answer."""
    missing: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    beside_any: Counter[str] = Counter()
    for row in rows:
        *said, (_, question) = row.messages
        for text in [text for _, text in said if row.answer and row.answer in text][-1:]:
            before, _, after = text.partition(row.answer or "")
            beside, asked = _atoms(f"{before[-_BESIDE:]} {after[:_BESIDE]}"), _atoms(question)
            lacking = asked - _atoms(text)
            missing.update(lacking)
            beside_any.update(beside - asked)
            pairs.update((word, other) for word in lacking for other in beside - asked)
    related = defaultdict(list)
    for (word, other), count in sorted(pairs.items()):
        if count >= _LEAST_PAIRS and 3 * count >= missing[word] and 3 * count >= beside_any[other]:
            related[word].append(other)
    return dict(related)


def _atoms(text: str) -> set[str]:
    return {word.atom for word in read_words(text, "user") if word.tag in CONTENT - {"number"}}
