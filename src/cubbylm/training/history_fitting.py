"""Fit the weights of a history's rows, as `fitting` does the model's."""

from cubbylm.compiled.arrays import I32
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import inlined
from cubbylm.format.kinds import BANK
from cubbylm.format.schema import Engine
from cubbylm.pointer.history import History, request_samples
from cubbylm.step.consulting import FIRST_LEVEL, MODEL, USES, find_history_rows, fitting_uses
from cubbylm.step.cursor import Cursor
from cubbylm.step.document import push
from cubbylm.step.mixture import model_votes
from cubbylm.step.ranking import vote
from cubbylm.training.fitting import FloatWeights, adjust


@inlined
def _observe(
    engine: Engine, cursor: Cursor, history: History, seat: int, floats: FloatWeights
) -> None:
    """Write each row's share for the true seat."""
    step, consulted, hits = cursor.step, cursor.step.consulted, floats.hits
    hits[:], floats.totals[:] = 0, 1
    hits[MODEL] = model_votes(engine, cursor.document, step, seat) / step.total
    hits[USES] = fitting_uses(history, consulted, seat) / max(consulted.use_total, 1)
    for at in range(consulted.link_count):
        if consulted.seats[at] == seat:
            row, kind = (
                consulted.levels[consulted.link_levels[at]],
                FIRST_LEVEL + 2 * consulted.link_levels[at],
            )
            hits[kind] += consulted.broad[at] / row.broad
            hits[kind + 1] += consulted.recent[at] / max(row.recent, 1)


@kernel
def fit_history(
    engine: Engine, cursor: Cursor, history: History, ids: I32, floats: FloatWeights, rate: float
) -> float:
    """Push ids that neither the history nor the engine has seen, and return their bits."""
    document, step, bits = cursor.document, cursor.step, 0.0
    for token in ids:
        request_samples(history, document.window, step.consulted.samples)
        vote(engine, document, step, engine.cells)
        find_history_rows(engine, document, step, history)
        _observe(engine, cursor, history, engine.board.seats[token], floats)
        bits += adjust(step.consulted, floats, BANK, rate, len(step.consulted.cues))
        push(engine, document, token)
    return bits
