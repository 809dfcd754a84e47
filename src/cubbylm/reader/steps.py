"""The kernels that run steps over ids. Callers check the ids."""

import numpy as np

from cubbylm.compiled.jit import Array, direct, kernel
from cubbylm.reader.mixture import push, read, row_votes
from cubbylm.reader.ranking import admit, rank, tally
from cubbylm.reader.scout import read_scouted, send_scout
from cubbylm.reader.state import Cursor, Reader
from cubbylm.reader.weights import KINDS, RECENT
from cubbylm.text.vocabulary import BOUNDARY


@kernel
def _push_all(reader: Reader, cursor: Cursor, ids: Array) -> None:
    for token in ids:
        push(reader, cursor, token)


_push_directly = direct(_push_all)


def pushed(reader: Reader, cursor: Cursor, ids: list[int]) -> Cursor:
    _push_directly(reader, cursor, np.array(ids, np.int32))
    return cursor


def start(reader: Reader) -> Cursor:
    """A cursor just past a document's opening mark."""
    return pushed(reader, Cursor.empty(reader), [BOUNDARY])


@kernel
def score_all(reader: Reader, cursor: Cursor, ids: Array, shares: Array) -> None:
    """Push the ids, writing for each the votes it had and the total."""
    send_scout(reader, cursor, ids)
    for at in range(len(ids)):
        read_scouted(reader, cursor, ids, at)
        shares[0, at] = row_votes(reader, cursor, ids[at], cursor.step.scratch)
        shares[1, at] = cursor.step.total
        push(reader, cursor, ids[at])


@kernel
def predict_all(
    reader: Reader, cursor: Cursor, ids: Array, cells: int, best: Array, opened: Array
) -> None:
    """Push the ids. After each, write the best tokens to follow, and the first cells opened."""
    for at in range(len(ids)):
        push(reader, cursor, ids[at])
        if at == 0:
            send_scout(reader, cursor, ids[1:])
        read_scouted(reader, cursor, ids[1:], at)
        admit(reader, cursor, cells)
        for place in range(min(opened.shape[1], cursor.step.cell_count)):
            opened[at, place] = cursor.cells[place]
        if best.shape[1]:
            tally(reader, cursor)
            rank(reader, cursor, best[at])


@kernel
def attribute_all(reader: Reader, cursor: Cursor, ids: Array, found: Array) -> None:
    """Push the ids, writing for each its votes, the pointer's part, and its source's distance."""
    step = cursor.step
    for at in range(len(ids)):
        read(reader, cursor)
        found[at, 0] = row_votes(reader, cursor, ids[at], step.scratch)
        for kind in range(RECENT, KINDS):
            found[at, 1] += step.worth[kind] * step.scratch[kind]
        for copy in step.copies[: step.copy_counts[0]]:
            found[at, 2] += copy.distance * (copy.token == ids[at])
        push(reader, cursor, ids[at])


@kernel
def vote(reader: Reader, cursor: Cursor, cells: int) -> None:
    """Run a step, and leave what it admitted and tallied in the cursor."""
    read(reader, cursor)
    admit(reader, cursor, cells)
    tally(reader, cursor)
