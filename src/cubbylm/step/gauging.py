"""Keep a history's `merit`: how well it has lately foreseen new text, beside the model.

A desk that types what its model was trained on needs little of its history, and a stranger much.
"""

from cubbylm.compiled.parts import called
from cubbylm.format.schema import Engine
from cubbylm.pointer.history import MERIT_BITS, History, request_samples
from cubbylm.step.consulting import find_history_rows, fitting_uses
from cubbylm.step.cursor import Cursor
from cubbylm.step.mixture import mixed_votes, read

_SHARE_BITS = 18
_MEMORY = 1024  # tokens


@called
def gauge(engine: Engine, cursor: Cursor, history: History, token: int) -> None:
    """For a token that comes next in the cursor's document, and is not yet in the history."""
    document, step, seat = cursor.document, cursor.step, engine.board.seats[token]
    request_samples(history, document.window, step.consulted.samples)
    read(engine, document, step)
    find_history_rows(engine, document, step, history)
    consulted, rows = step.consulted, 1
    own = (fitting_uses(history, consulted, seat) << _SHARE_BITS) // max(consulted.use_total, 1)
    for at in range(consulted.link_count):
        if consulted.seats[at] == seat:
            row = consulted.levels[consulted.link_levels[at]]
            own += (consulted.broad[at] << _SHARE_BITS) // row.broad
    for row in consulted.levels:
        rows += row.count > 0
    models = (mixed_votes(engine, document, step, seat) << _SHARE_BITS) // step.total + 1
    history.gauged = min(history.gauged + 1, _MEMORY)
    history.merit += (
        (own << MERIT_BITS) // (own + rows * models) - history.merit
    ) // history.gauged
