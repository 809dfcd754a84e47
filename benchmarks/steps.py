"""The time of one step, when the next id is not known until the step ends.

`model.predict` is given all its ids at once, so the processor can start on a step before the last
has ended. Nothing that writes text can do that.
"""

import functools
from collections.abc import Callable, Sequence

import numba
import numpy as np

import cubbylm
from benchmarks.common import seconds
from cubbylm.compiled.arrays import I32, Array
from cubbylm.compiled.structs import type_of
from cubbylm.format.schema import Engine
from cubbylm.step.cursor import Cursor, pushed, start
from cubbylm.step.document import push
from cubbylm.step.ranking import vote
from cubbylm.step.tallying import best_token


def _step_all(engine: Engine, cursor: Cursor, ids: I32, cells: int, best: I32, zero: int) -> None:
    """Push the ids. After each, write the best token to follow.

    Each id's address depends on the last result, through a `zero` that the compiler cannot see,
    so the processor cannot start a step early either.
    """
    last = 0
    for at in range(len(ids)):
        push(engine, cursor.document, ids[at + (last & zero)])
        vote(engine, cursor.document, cursor.step, cells)
        last = best[at] = best_token(engine, cursor.step)


@functools.cache
def _compiled() -> Callable[..., None]:
    """Not by `kernel`: its cache follows changes only in what the package's own modules import."""
    types = tuple(map(type_of, (Engine, Cursor, I32, int, I32, int)))
    return numba.njit(_nrt=False, error_model="numpy")(_step_all).compile(types)


def step_seconds(
    model: cubbylm.Model, ids: Array, cells: int | None = None, before: Sequence[int] = ()
) -> float:
    """The mean over `ids`, in a document that starts with `before`."""
    engine, best, step_all = model.engine, np.empty((len(ids), 1), np.int32), _compiled()
    cursor = pushed(engine, start(engine), list(before))
    taken = seconds(lambda: step_all(engine, cursor, ids, cells or engine.cells, best, 0))
    expected = model.predict(np.concatenate([np.array(before, ids.dtype), ids]), cells=cells)
    if not np.array_equal(best, expected[len(before) :]):
        raise RuntimeError("the timed loop and `predict` give different ids")
    return taken / len(ids)
