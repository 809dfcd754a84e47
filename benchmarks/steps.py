"""The time of one step, when the next id is not known until the step ends.

`model.predict` is given all its ids at once and prefetches the rows of later ones. Nothing that
writes text can do that, so its rate is not the time of a step.
"""

from collections.abc import Sequence

import numba
import numpy as np

import cubbylm
from benchmarks.common import seconds
from cubbylm.compiled.jit import Array
from cubbylm.reader.mixture import push, read
from cubbylm.reader.ranking import admit, rank, tally
from cubbylm.reader.state import Cursor, Reader
from cubbylm.reader.steps import pushed, start


# Not `kernel`: its cache follows changes only in what the package's own modules import.
@numba.njit(_nrt=False, error_model="numpy")
def _step_all(
    reader: Reader, cursor: Cursor, ids: Array, cells: int, best: Array, zero: int
) -> None:
    """Push the ids. After each, write the best token to follow.

    Each id's address depends on the last result, through a `zero` that the compiler cannot see,
    so the processor cannot start a step early either.
    """
    last = 0
    for at in range(len(ids)):
        push(reader, cursor, ids[at + (last & zero)])
        read(reader, cursor)
        admit(reader, cursor, cells)
        tally(reader, cursor)
        rank(reader, cursor, best[at])
        last = best[at, 0]


def step_seconds(
    model: cubbylm.Model, ids: Array, cells: int | None = None, before: Sequence[int] = ()
) -> float:
    """The mean over `ids`, in a document that starts with `before`."""
    reader, opened = model.parts.reader, model.parts.cells(cells)
    cursor, best = pushed(reader, start(reader), list(before)), np.full((len(ids), 1), -1, np.int32)
    _step_all(reader, cursor, ids[:0], opened, best, 0)  # it may have to compile
    taken = seconds(lambda: _step_all(reader, cursor, ids, opened, best, 0))
    expected = model.predict(np.concatenate([np.array(before, ids.dtype), ids]), cells=cells)
    if not np.array_equal(best, expected[len(before) :]):
        raise RuntimeError("the timed loop and `predict` give different ids")
    return taken / len(ids)
