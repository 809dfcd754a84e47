"""A table gives every token four roots. The outer two name its cell."""

from typing import NamedTuple

import numpy as np

from cubbylm.board.roots import Shape
from cubbylm.compiled.arrays import Array
from cubbylm.errors import CubbyError


class Table(NamedTuple):
    shape: Shape
    cells: Array  # by token
    inner: Array  # (tokens, 2): the roots of blocks 1 and 2

    @classmethod
    def of_cells(cls, shape: Shape, cells: Array) -> "Table":
        """Both inner blocks take the token's rank in its cell; past 16, block 2 runs ahead."""
        rank = ranks_in_cell(cells)
        inner = np.stack([rank % 16, (rank + rank // 16) % 16], axis=1)
        return cls(shape, cells, inner).recounted()

    def roots(self) -> Array:
        """(tokens, 4): the root number of each block."""
        outer = self.shape.outer_roots()[self.cells]
        return np.column_stack([outer[:, 0], self.inner, outer[:, 1]])

    def recounted(self) -> "Table":
        """The table itself, if no cell is over its quota and no two tokens share a vector."""
        if np.bincount(self.cells).max() > self.shape.quota:
            raise CubbyError(f"a cell holds more than its quota of {self.shape.quota} tokens")
        if len(np.unique(self.roots(), axis=0)) < len(self.cells):
            raise CubbyError("two tokens of the table have the same vector")
        return self


def ranks_in_cell(cells: Array) -> Array:
    """How many lower ids share each token's cell."""
    order = np.argsort(cells, kind="stable")
    ranks = np.empty(len(cells), np.int64)
    ranks[order] = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    return ranks
