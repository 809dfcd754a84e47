"""Set some of the text aside, to fit weights and placement on what the counts have not seen."""

import itertools
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.tokens.spelling import BOUNDARY, MARKS

SMALLEST_CORPUS = 16_000  # tokens
_SHARE = 18  # per cent
_MOST = 560_000
_PASSAGES = 128  # a document longer than this part of the corpus is cut


class HeldOut(NamedTuple):
    ids: Array  # the passages in a random order, each opening like a document
    levels: Array  # beside them
    mask: Array  # by position in the corpus


def hold_out(ids: Array, levels: Array, seed: int, wanted: int = 0) -> list[HeldOut]:
    """One share of the text; or as many folds, one after another, as make `wanted` tokens."""
    longest = min(len(ids) // _PASSAGES, _MOST // 16)
    bounds = np.flatnonzero(ids == BOUNDARY).tolist()
    passages = np.array([
        (start + 1, min(start + longest, end) + 1)
        for first, end in itertools.pairwise(bounds)
        for start in range(first, end, longest)
    ])  # fmt: skip
    passages = passages[np.random.default_rng(seed).permutation(len(passages))]
    share = min(len(ids) * _SHARE // 100, max(_MOST, wanted))
    shares = share * np.arange(1, min(max(wanted // share, 1), 100 // _SHARE) + 1)
    ends = np.diff(passages).cumsum().searchsorted(shares) + 1
    return [_fold(ids, levels, each) for each in np.split(passages, ends)[:-1]]


def _fold(ids: Array, levels: Array, passages: Array) -> HeldOut:
    marks, mask = np.flatnonzero(ids < MARKS), np.zeros(len(ids), bool)
    parts: list[Array] = []  # of positions
    for start, end in passages.tolist():
        opening = [] if parts and ids[parts[-1][-1]] == BOUNDARY else [0]
        if ids[start] >= MARKS:
            opening.append(marks[np.searchsorted(marks, start) - 1])
        parts += [np.array(opening, np.int64), np.arange(start, end)]
        mask[start:end] = True
    places = np.concatenate(parts)
    return HeldOut(ids[places].astype(np.int32), levels[places], mask)
