"""Rows of integers with a column for each admitted word, and the stretches that they fall into."""

from typing import Any, NamedTuple

import numpy as np

from cubbylm.recall.store import Entry, Passage

Array = np.ndarray[Any, Any]
Rows = dict[str, Array]
FAR = 15  # greater distances are all alike


class Admitted(NamedTuple):
    passage: Passage
    entries: list[Entry]


class Units(NamedTuple):
    """Passages, sentences or clauses."""

    starts: Array
    of_word: Array

    @classmethod
    def opening_at(cls, flags: Array) -> "Units":
        return cls(flags.nonzero()[0], flags.cumsum() - 1)

    def most(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, dtype=np.int32)


def shifted(rows: Array, by: int) -> Array:
    """Each column takes the value `by` places before it."""
    moved = np.zeros(rows.shape, rows.dtype)
    if by > 0:
        moved[..., by:] = rows[..., :-by]
    else:
        moved[..., :by] = rows[..., -by:]
    return moved
