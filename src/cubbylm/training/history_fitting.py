"""Fit the weights of a history's rows, as `fitting` does the model's."""

import itertools

import numpy as np

from cubbylm.compiled.arrays import I32, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import inlined
from cubbylm.format.contexts import IN_MESSAGE
from cubbylm.format.kinds import BANK
from cubbylm.format.schema import Engine
from cubbylm.pointer.history import History, request_samples
from cubbylm.step.consulting import (
    FIRST_LEVEL,
    MODEL,
    USES,
    find_history_cues,
    find_history_rows,
    fitting_uses,
)
from cubbylm.step.cursor import Cursor, pushed, start
from cubbylm.step.document import push
from cubbylm.step.gauging import gauge
from cubbylm.step.mixture import model_votes
from cubbylm.step.proposing import ASSISTANT, GAUGED_EVERY, add_answers, answers_for
from cubbylm.step.ranking import vote
from cubbylm.tokens.spelling import BOUNDARY, MARKS
from cubbylm.training.fitting import FloatWeights, adjust

_RATE = 0.2


def fit_to_answers(engine: Engine, earlier: Array, ids: Array, floats: FloatWeights) -> None:
    """For a drafter that holds the `earlier` answers, and meets those of the held-out `ids`."""
    cursor = start(engine)
    answers = answers_for(engine, 1 << max(len(earlier) + len(ids), 1 << 12).bit_length())
    add_answers(engine, answers, earlier)
    marks = [*np.flatnonzero(ids < MARKS).tolist(), len(ids)]
    assistant = engine.spelling.speakers[ASSISTANT]
    for mark, end in itertools.pairwise(marks):
        is_answer = ids[mark] == assistant
        pushed(engine, cursor, ids[mark : mark + 1 if is_answer else end])
        if is_answer:
            answer = ids[mark + 1 : end]
            fit_history(engine, cursor, answers.history, answer, floats, _RATE, GAUGED_EVERY)
            add_answers(engine, answers, np.append(answer, BOUNDARY).astype(np.uint16))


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
            level = consulted.link_levels[at]
            row, kind = consulted.levels[level], FIRST_LEVEL + 2 * level
            hits[kind] += consulted.broad[at] / row.broad
            hits[kind + 1] += consulted.recent[at] / max(row.recent, 1)


@kernel
def fit_history(
    engine: Engine,
    cursor: Cursor,
    history: History,
    ids: I32,
    floats: FloatWeights,
    rate: float,
    gauged_every: int,
) -> float:
    """Push ids that neither the history nor the engine has seen, and return their bits.

    With `gauged_every` above 0, it keeps the merit as a drafter does.
    """
    document, step, bits = cursor.document, cursor.step, 0.0
    for token in ids:
        request_samples(history, document.window, step.consulted.samples)
        vote(engine, document, step, engine.cells)
        find_history_rows(engine, document, step, history)
        find_history_cues(engine, document, step, history)
        _observe(engine, cursor, history, engine.board.seats[token], floats)
        bits += adjust(step.consulted, floats, BANK, rate, len(step.consulted.cues))
        if gauged_every and document.past[IN_MESSAGE] % gauged_every == gauged_every - 1:
            gauge(engine, cursor, history, token)
        push(engine, document, token)
    return bits
