"""The board as a step uses it: where each token sits, and which cells lie nearest a point."""

from typing import NamedTuple

import numpy as np

from cubbylm.board.roots import AXES, ROOTS
from cubbylm.board.table import Table, ranks_in_cell
from cubbylm.compiled.jit import Array, frozen, inlined
from cubbylm.compiled.lanes import Lanes, least, load, lowest_bit, numbered, store, where

SHELF = 16
"""Seats to a vector register. A cell is one shelf, or several if its quota is larger."""
UNIT = 1024
"""A centre's coordinates are in 1024ths."""
SIDE = len(ROOTS)
_CELL_BITS = 10
_FAR = 1 << 29
SCRATCH = 4 * SIDE + 1


class Board(NamedTuple):
    seats: Array  # by token: cell x seats per cell + rank in the cell
    tokens: Array  # by seat; -1 where empty
    filled: Array  # (rows, columns): the tokens in each cell
    roots: Array  # (2, AXES, SIDE): the rows' and the columns' roots, in UNITs

    @classmethod
    def of(cls, table: Table) -> "Board":
        shape = table.shape
        room = -(-shape.quota // SHELF) * SHELF
        seats = (table.cells * room + ranks_in_cell(table.cells)).astype(np.uint16)
        tokens = np.full(shape.cells * room, -1, np.int32)
        tokens[seats] = np.arange(len(seats))
        filled = np.bincount(table.cells, minlength=shape.cells).astype(np.int32)
        points = shape.points() * UNIT
        roots = np.zeros((2, AXES, SIDE), np.int32)
        roots[0, :, : shape.rows] = points[:: shape.columns, :AXES].T
        roots[1, :, : shape.columns] = points[: shape.columns, AXES:].T
        return cls(*map(frozen, (seats, tokens, filled.reshape(shape[:2]), roots)))

    def cells(self) -> Array:
        """Each token's cell."""
        return self.seats // (len(self.tokens) // self.filled.size)


@inlined
def _side_distances(board: Board, centre: Array, side: int) -> Lanes:
    distances = numbered(SIDE) * 0
    for axis in range(AXES):
        gaps = load(board.roots, (side * AXES + axis) * SIDE, SIDE) - centre[side * AXES + axis]
        distances += where(gaps < 0, gaps * -1, gaps)
    return where(numbered(SIDE) < board.filled.shape[side], distances << _CELL_BITS, _FAR)


@inlined
def nearest_cells(board: Board, centre: Array, count: int, cells: Array, scratch: Array) -> int:
    """Write the `count` occupied cells nearest `centre` by L1, ties to the lower; say how many.

    A cell's distance is its row's plus its column's. So the columns are sorted once, and each row
    offers the best cell it has left. An offer is distance << _CELL_BITS | cell, below 2**27.
    """
    width = board.filled.shape[1]
    rows = _side_distances(board, centre, 0) + numbered(SIDE) * width
    columns = _side_distances(board, centre, 1) + numbered(SIDE)

    store(scratch, SIDE, columns)
    ranks = numbered(SIDE) * 0
    for column in range(width):
        ranks += where(columns > scratch[SIDE + column], 1, 0)
    store(scratch, 0, ranks)
    ordered = scratch[3 * SIDE :]
    for column in range(width):
        ordered[scratch[column]] = scratch[SIDE + column]
    ordered[width] = _FAR

    taken = scratch[2 * SIDE :]
    store(taken, 0, ranks * 0)
    offers = rows + ordered[0]
    found = 0
    while found < count:
        best = least(offers)
        if best >= _FAR:
            break
        cell = best & (1 << _CELL_BITS) - 1
        row, column = cell >> lowest_bit(width), cell & width - 1
        cells[found] = cell
        found += board.filled[row, column] > 0
        taken[row] += 1
        offers = where(offers == best, rows + ordered[taken[row]], offers)
    return found
