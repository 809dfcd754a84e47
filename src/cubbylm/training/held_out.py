"""Set some of the text aside, to fit weights and placement on what the counts have not seen."""

import itertools
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.tokens.spelling import BOUNDARY, MARKS

SMALLEST_CORPUS = 16_000  # tokens
_SHARE = 18  # per cent
MOST_HELD_OUT = 560_000
_PASSAGES = 128  # a document longer than this part of the corpus is cut


class HeldOut(NamedTuple):
    ids: Array  # the passages in a random order, each opening like a document
    levels: Array  # beside them
    mask: Array  # by position in the corpus


def hold_out(ids: Array, levels: Array, seed: int, most: int = MOST_HELD_OUT) -> HeldOut:
    longest = min(len(ids) // _PASSAGES, MOST_HELD_OUT // 16)
    marks = np.flatnonzero(ids < MARKS)
    bounds = np.flatnonzero(ids == BOUNDARY).tolist()
    passages = [
        (start + 1, min(start + longest, end) + 1)
        for first, end in itertools.pairwise(bounds)
        for start in range(first, end, longest)
    ]
    mask = np.zeros(len(ids), bool)
    parts: list[Array] = []  # of positions
    wanted = min(len(ids) * _SHARE // 100, most)
    for number in np.random.default_rng(seed).permutation(len(passages)):
        start, end = passages[number]
        opening = [] if parts and ids[parts[-1][-1]] == BOUNDARY else [bounds[0]]
        if ids[start] >= MARKS:
            opening.append(marks[np.searchsorted(marks, start) - 1])
        parts += [np.array(opening, np.int64), np.arange(start, end)]
        mask[start:end] = True
        wanted -= end - start
        if wanted <= 0:
            break
    places = np.concatenate(parts)
    return HeldOut(ids[places].astype(np.int32), levels[places], mask)
