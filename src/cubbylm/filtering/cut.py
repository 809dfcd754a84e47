"""The second stage: from all the figures, which records are kept. Lower scores fit better."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.filtering.judging import State

_DIGIT = 16  # bits; a score has two


class Cut(NamedTuple):
    """Keeps what scores less than `score`, and the first `ties` of those that equal it."""

    score: float = math.inf
    ties: int = 0

    def choices(self, batches: Iterable[Array]) -> Iterator[tuple[Array, Array]]:
        """Each batch's figures, and which of its records are kept."""
        ties = self.ties
        for figures in batches:
            is_scored = figures["state"] == State.SCORED
            is_kept = is_scored & (figures["score"] < self.score)
            tied = np.flatnonzero(is_scored & (figures["score"] == self.score))[:ties]
            is_kept[tied], ties = True, ties - len(tied)
            yield figures, is_kept


def state_counts(batches: Iterable[Array]) -> Array:
    counts = (np.bincount(figures["state"], minlength=len(State)) for figures in batches)
    return sum(counts, np.zeros(len(State), np.int64))


def cut_for_share(batches: Iterable[Array], counts: Array, share: Fraction) -> Cut:
    """The share is of the records with text. One that repeats itself gives way to the next best."""
    wanted = math.floor(share * int(counts[State.SCORED] + counts[State.REPEATS]) + Fraction(1, 2))
    return cut_for_count(batches, wanted) if wanted < counts[State.SCORED] else Cut()


def cut_for_count(batches: Iterable[Array], count: int) -> Cut:
    """Radix selection: each pass over the batches settles one digit of the score at that rank."""
    prefix = 0
    for shift in (_DIGIT, 0):
        counts = np.zeros(1 << _DIGIT, np.int64)
        for figures in batches:
            scores = figures["score"][figures["state"] == State.SCORED].astype(np.int64)
            keys = scores + (1 << 31) >> shift
            np.add.at(counts, keys[keys >> _DIGIT == prefix] & (1 << _DIGIT) - 1, 1)
        digit = int(np.searchsorted(counts.cumsum(), count, side="right"))
        prefix, count = prefix << _DIGIT | digit, count - int(counts[:digit].sum())
    return Cut(prefix - (1 << 31), count)
