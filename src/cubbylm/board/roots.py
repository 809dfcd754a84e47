"""The E8 roots that address the board's rows and columns."""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.errors import CubbyError
from cubbylm.format.schema import AXES

# The first sixteen address the usual board; the rest extend it.
ROOTS = np.array([
    ( 2,  2,  0,  0,  0,  0,  0,  0), (-2, -2,  0,  0,  0,  0,  0,  0),
    (-2,  2,  0,  0,  0,  0,  0,  0), ( 0,  0, -2,  0, -2,  0,  0,  0),
    ( 0,  0, -2,  0,  2,  0,  0,  0), ( 0,  0,  0, -2,  0,  0,  0, -2),
    ( 0,  0,  0, -2,  0,  0,  0,  2), ( 0,  0,  0,  0,  0, -2, -2,  0),
    ( 0,  0,  0,  0,  0, -2,  2,  0), ( 0,  0,  0,  0,  0,  2, -2,  0),
    ( 0,  0,  0,  0,  0,  2,  2,  0), ( 0,  0,  0,  2,  0,  0,  0, -2),
    ( 0,  0,  0,  2,  0,  0,  0,  2), ( 0,  0,  2,  0, -2,  0,  0,  0),
    ( 0,  0,  2,  0,  2,  0,  0,  0), ( 2, -2,  0,  0,  0,  0,  0,  0),
    ( 2,  0,  2,  0,  0,  0,  0,  0), ( 2,  0, -2,  0,  0,  0,  0,  0),
    (-2,  0,  2,  0,  0,  0,  0,  0), (-2,  0, -2,  0,  0,  0,  0,  0),
    ( 0,  2,  0,  0,  2,  0,  0,  0), ( 0,  2,  0,  0, -2,  0,  0,  0),
    ( 0, -2,  0,  0,  2,  0,  0,  0), ( 0, -2,  0,  0, -2,  0,  0,  0),
    ( 0,  0,  0,  2,  0,  2,  0,  0), ( 0,  0,  0,  2,  0, -2,  0,  0),
    ( 0,  0,  0, -2,  0,  2,  0,  0), ( 0,  0,  0, -2,  0, -2,  0,  0),
    ( 0,  0,  0,  0,  0,  0,  2,  2), ( 0,  0,  0,  0,  0,  0,  2, -2),
    ( 0,  0,  0,  0,  0,  0, -2,  2), ( 0,  0,  0,  0,  0,  0, -2, -2),
], np.int32)  # fmt: skip
# A short side takes opposite pairs, which lie as far apart as roots can.
_SIDES = {4: [0, 1, 3, 14], 8: [0, 1, 3, 5, 7, 10, 12, 14], 16: range(16), 32: range(32)}


class Shape(NamedTuple):
    """A board of `rows` x `columns` cells, each with room for `quota` tokens."""

    rows: int = 16
    columns: int = 16
    quota: int = 16

    @classmethod
    def holding(cls, tokens: int, rows: int = 16, columns: int = 16) -> "Shape":
        if rows not in _SIDES or columns not in _SIDES:
            raise CubbyError(f"a board's side is 4, 8, 16 or 32, not {rows} x {columns}")
        return cls(rows, columns, -(-tokens // (rows * columns)))

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    def outer_roots(self) -> Array:
        """(cells, 2): the numbers of each cell's block-0 and block-3 roots."""
        return np.array([(a, b) for a in _SIDES[self.rows] for b in _SIDES[self.columns]])

    def points(self) -> Array:
        """(cells, 16): those two roots end to end."""
        return ROOTS[self.outer_roots()].reshape(self.cells, 2 * AXES)

    def distances(self) -> Array:
        """(cells, cells): L1 between each pair."""
        points = self.points().astype(np.int8)
        return np.abs(points[:, None] - points).sum(axis=2, dtype=np.int64)
