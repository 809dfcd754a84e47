"""A step's results as NumPy arrays, for the token-level calls."""

import numpy as np

from cubbylm.board.admission import cells_of
from cubbylm.compiled.arrays import Array
from cubbylm.errors import whole_number
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Engine
from cubbylm.results import Admitted
from cubbylm.step.cursor import Cursor, predict_all, run_step, start


def cells_to_open(engine: Engine, asked: int | None) -> int:
    """By default, as many as the model was trained for."""
    return (
        engine.cells if asked is None else whole_number("cells", asked, 1, len(engine.board.filled))
    )


def all_votes(engine: Engine, cursor: Cursor) -> Array:
    run_step(engine, cursor, len(engine.board.filled))
    return cursor.step.votes[engine.board.seats]


def admitted_by(engine: Engine, cursor: Cursor, cells: int | None) -> Admitted:
    run_step(engine, cursor, cells_to_open(engine, cells))
    board, step = engine.board, cursor.step
    opened = step.cells[: step.cell_count]
    opened = opened[board.filled[opened] > 0]
    is_admitted = step.admitted[board.seats // SHELF] >> board.seats % SHELF & 1 == 1
    is_on_board = np.isin(cells_of(board), opened)
    return Admitted(opened, np.flatnonzero(is_on_board), np.flatnonzero(is_admitted & ~is_on_board))


def predictions(engine: Engine, ids: Array, cells: int, k: int, kept: int) -> tuple[Array, Array]:
    """After each id, the best `k` to follow and the first `kept` cells opened; then -1."""
    best, opened = np.empty((len(ids), k), np.int64), np.full((len(ids), kept), -1, np.int32)
    predict_all(engine, start(engine), ids, cells, best, opened)
    return best.astype(np.int32), opened
