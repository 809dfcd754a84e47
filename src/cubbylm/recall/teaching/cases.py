"""A row as the reader meets it: told to a memory, asked, and with its right spans marked."""

import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cubbylm.recall.answering import read
from cubbylm.recall.evidence import Admitted, Array
from cubbylm.recall.features import ROWS, WIDE
from cubbylm.recall.ranker import Ranker
from cubbylm.recall.rows import Row
from cubbylm.recall.spans import LONGEST

EXACT, LOOSE, ELSEWHERE = range(3)
"""A right span is the answer itself, has spare words, or stands in some other message."""
FOLDS = 5
_TAG, _START, _END = map(ROWS.index, ("tag", "start", "end"))
_WITHOUT_SLOTS = 16  # one case in this many, so that the reader can do without them


class Case(NamedTuple):
    wide: Array
    narrow: Array  # the other rows, in half the memory
    question: Array
    right: Array  # pairs of first word x LONGEST + length - 1, and how right
    fold: int
    cost: float = 1  # of a wrong span, where a missed one costs 1

    @property
    def words(self) -> Array:
        return np.concatenate([self.wide, self.narrow])


def cases_of(ranker: Ranker, rows: Iterable[Row]) -> list[Case]:
    """Neighbours that have one chat share a memory."""
    cases = []
    for _, alike in itertools.groupby(rows, lambda row: row.messages[:-1]):
        asked = list(alike)
        with asked[0].told(ranker) as memory:
            for row in asked:
                role, text = row.messages[-1]
                question, admitted = memory.admitted(text, role, row.is_blank)
                if admitted and question.words:
                    if zlib.crc32(repr(row).encode()) % _WITHOUT_SLOTS == 0:
                        admitted = [each._replace(entries=[]) for each in admitted]
                    words, measures = read(ranker, question, admitted)
                    right = np.array([*_right_spans(row, admitted, words)], np.int32).reshape(-1, 2)
                    if row.answer is None or (right[:, 1] != ELSEWHERE).any():
                        cases.append(
                            Case(
                                words[: len(WIDE)].copy(),
                                words[len(WIDE) :].astype(np.uint8),
                                measures,
                                right,
                                _fold(row),
                            )
                        )
    return cases


def _fold(row: Row) -> int:
    """A chat's rows and variants stay together."""
    opening = "".join(filter(str.isalpha, "".join(text for _, text in row.messages[:-1]).lower()))
    return zlib.crc32(opening[:60].encode()) % FOLDS


def _right_spans(row: Row, admitted: list[Admitted], words: Array) -> Iterator[tuple[int, int]]:
    bounds = [*(words[_TAG] == 0).nonzero()[0].tolist(), words.shape[1]]
    starts, ends, folded = (
        words[_START].tolist(),
        words[_END].tolist(),
        set(map(str.lower, row.answers)),
    )
    for (passage, _), edge, stop in zip(admitted, bounds, bounds[1:], strict=False):
        spans, lower = set(), passage.text.lower()
        for answer in filter(lower.__contains__, folded):
            for found in re.finditer(rf"(?<![^\W_]){re.escape(answer)}(?!\d|(?<!\d)\w)", lower):
                inside = [
                    n
                    for n in range(edge + 1, stop)
                    if starts[n] < found.end() and found.start() < ends[n]
                ]
                firsts = range(max(inside[0] - 3, edge + 1), inside[0] + 1) if inside else ()
                spans |= {
                    (a, b)
                    for a in firsts
                    for b in range(inside[-1], min(inside[-1] + 4, stop, a + LONGEST))
                }
        for first, last in sorted(spans):
            if row.is_right(text := passage.text[starts[first] : ends[last]]):
                how = EXACT if text.lower() in folded else LOOSE
                yield (
                    first * LONGEST + last - first,
                    how if row.at in (None, passage.message - 1) else ELSEWHERE,
                )
