"""Set some of the text aside, to fit weights and placement on what the counts have not seen."""

import itertools
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array
from cubbylm.text.vocabulary import BOUNDARY, MARKS

SMALLEST_CORPUS = 16_000  # tokens
_SHARE = 18  # per cent
_MOST = 560_000
_PASSAGES = 128  # a document longer than this part of the corpus is cut


class HeldOut(NamedTuple):
    ids: Array  # the passages in a random order, each opening like a document
    mask: Array  # by position in the corpus


def hold_out(ids: Array, seed: int) -> HeldOut:
    longest = min(len(ids) // _PASSAGES, _MOST // 16)
    marks = np.flatnonzero(ids < MARKS)
    bounds = np.flatnonzero(ids == BOUNDARY).tolist()
    passages = [
        (start + 1, min(start + longest, end) + 1)
        for first, end in itertools.pairwise(bounds)
        for start in range(first, end, longest)
    ]
    mask = np.zeros(len(ids), bool)
    parts: list[Array] = []
    wanted = min(len(ids) * _SHARE // 100, _MOST)
    for number in np.random.default_rng(seed).permutation(len(passages)):
        start, end = passages[number]
        opening = [] if parts and parts[-1][-1] == BOUNDARY else [BOUNDARY]
        if ids[start] >= MARKS:
            opening.append(ids[marks[np.searchsorted(marks, start) - 1]])
        parts += [np.array(opening, ids.dtype), ids[start:end]]
        mask[start:end] = True
        wanted -= end - start
        if wanted <= 0:
            break
    return HeldOut(np.concatenate(parts).astype(np.int32), mask)
