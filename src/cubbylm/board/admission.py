"""The board as a step uses it: where each token sits, and which cells lie nearest a point."""

from collections.abc import Callable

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
SCRATCH = 4 * SIDE + 2


def board_of(table: Table, token_count: int = 0) -> Board:
    """Tokens beyond the table's take shelves that their cells do not open."""
    shape, points = table.shape, table.shape.points()
    shelves, seat = np.divmod(np.arange(max(token_count - len(table.cells), 0)), SHELF)
    opened = -(-shape.quota // SHELF)
    depth = opened + -(-len(shelves) // (SHELF * shape.cells))
    beyond = (shelves % shape.cells * depth + opened + shelves // shape.cells) * SHELF + seat
    seats = np.append(table.cells * depth * SHELF + ranks_in_cell(table.cells), beyond)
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


def _search_in(lanes: int) -> Callable[[Board, I32, int, I32, I32], int]:
    """For boards of at most this many rows and columns."""

    @inlined
    def distances(board: Board, centre: I32, side: int, size: int) -> Lanes:
        summed = repeated(0, lanes)
        for axis in range(side * AXES, side * AXES + AXES):
            gaps = load(board.roots, axis * SIDE, lanes) - centre[axis]
            summed += where(gaps < 0, gaps * -1, gaps)
        return where(numbered(lanes) < size, summed << _CELL_BITS, _FAR)

    @inlined
    def search(board: Board, centre: I32, count: int, cells: I32, scratch: I32) -> int:
        width = board.columns
        rows = distances(board, centre, 0, board.rows) + numbered(lanes) * width
        columns = distances(board, centre, 1, width) + numbered(lanes)
        ranks, unordered, taken, ordered = (
            scratch,
            scratch[SIDE:],
            scratch[2 * SIDE :],
            scratch[3 * SIDE :],
        )

        store(unordered, 0, columns)
        nearer = repeated(0, lanes)
        for column in range(lanes):
            nearer += where(columns > unordered[column], 1, 0)
        store(ranks, 0, nearer)
        for column in range(lanes):
            ordered[ranks[column]] = unordered[column]
        ordered[lanes] = ordered[lanes + 1] = _FAR

        store(taken, 0, repeated(1, lanes))
        offers, following, found = rows + ordered[0], rows + ordered[1], 0
        while found < count:
            best = least(offers)
            if best >= _FAR:
                break
            cell, is_best = best & (1 << _CELL_BITS) - 1, offers == best
            offers, row = where(is_best, following, offers), cell >> lowest_bit(width)
            cells[found] = cell
            found += board.filled[cell] > 0
            taken[row] += 1
            following = where(is_best, rows + ordered[taken[row]], following)
        return found

    return search


_search_narrow, _search_wide = _search_in(16), _search_in(SIDE)


@inlined
def nearest_cells(board: Board, centre: I32, count: int, cells: I32, scratch: I32) -> int:
    """Write the `count` occupied cells nearest `centre` by L1, ties to the lower; say how many.

    A cell's distance is its row's plus its column's. So the columns are sorted once, and each row
    offers the best cell it has left. An offer is distance << _CELL_BITS | cell, below 2**27.
    """
    if max(board.rows, board.columns) <= 16:
        return _search_narrow(board, centre, count, cells, scratch)
    return _search_wide(board, centre, count, cells, scratch)
