"""The board as a step uses it: where each token sits, and which cells lie nearest a point."""

import numpy as np

from cubbylm.board.table import Table, ranks_in_cell
from cubbylm.compiled.arrays import I32, Array
from cubbylm.compiled.lanes import Lanes, least, load, lowest_bit, numbered, repeated, store, where
from cubbylm.compiled.parts import inlined
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import AXES, SIDE, Board

UNIT = 1024
"""A centre's coordinates are in 1024ths."""
_CELL_BITS = 10
_FAR = 1 << 29
SCRATCH = 4 * SIDE + 1


def board_of(table: Table) -> Board:
    shape, points = table.shape, table.shape.points()
    depth = -(-shape.quota // SHELF)
    seats = table.cells * depth * SHELF + ranks_in_cell(table.cells)
    tokens = np.full(shape.cells * depth * SHELF, -1)
    tokens[seats] = np.arange(len(seats))
    roots = np.zeros((2, AXES, SIDE), np.int32)
    roots[0, :, : shape.rows] = points[:: shape.columns, :AXES].T
    roots[1, :, : shape.columns] = points[: shape.columns, AXES:].T
    return Board(
        rows=shape.rows,
        columns=shape.columns,
        depth=depth,
        seats=seats,
        tokens=tokens,
        filled=np.bincount(table.cells, minlength=shape.cells),
        points=points.repeat(depth, axis=0),
        roots=roots * UNIT,
    )


def cells_of(board: Board) -> Array:
    """Each token's cell."""
    return board.seats // (board.depth * SHELF)


@inlined
def _side_distances(board: Board, centre: I32, side: int, size: int) -> Lanes:
    distances = repeated(0, SIDE)
    for axis in range(AXES):
        gaps = load(board.roots, (side * AXES + axis) * SIDE, SIDE) - centre[side * AXES + axis]
        distances += where(gaps < 0, gaps * -1, gaps)
    return where(numbered(SIDE) < size, distances << _CELL_BITS, _FAR)


@inlined
def nearest_cells(board: Board, centre: I32, count: int, cells: I32, scratch: I32) -> int:
    """Write the `count` occupied cells nearest `centre` by L1, ties to the lower; say how many.

    A cell's distance is its row's plus its column's. So the columns are sorted once, and each row
    offers the best cell it has left. An offer is distance << _CELL_BITS | cell, below 2**27.
    """
    width = board.columns
    rows = _side_distances(board, centre, 0, board.rows) + numbered(SIDE) * width
    columns = _side_distances(board, centre, 1, width) + numbered(SIDE)

    store(scratch, SIDE, columns)
    ranks = repeated(0, SIDE)
    for column in range(width):
        ranks += where(columns > scratch[SIDE + column], 1, 0)
    store(scratch, 0, ranks)
    ordered = scratch[3 * SIDE :]
    for column in range(width):
        ordered[scratch[column]] = scratch[SIDE + column]
    ordered[width] = _FAR

    taken = scratch[2 * SIDE :]
    store(taken, 0, repeated(0, SIDE))
    offers = rows + ordered[0]
    found = 0
    while found < count:
        best = least(offers)
        if best >= _FAR:
            break
        cell = best & (1 << _CELL_BITS) - 1
        row = cell >> lowest_bit(width)
        cells[found] = cell
        found += board.filled[cell] > 0
        taken[row] += 1
        offers = where(offers == best, rows + ordered[taken[row]], offers)
    return found
