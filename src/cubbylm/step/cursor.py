"""A document and a step together, and the kernels that run them over ids. Callers check the ids."""

import numpy as np

from cubbylm.compiled.arrays import I32, I64, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format.schema import Engine
from cubbylm.pointer.recency import copy_recency, reserve_recency
from cubbylm.pointer.window import copy_window, reserve_window
from cubbylm.step.consulting import consult, read_with_history
from cubbylm.step.document import UNDO, Document, push
from cubbylm.step.mixture import mix_stored, mixed_votes
from cubbylm.step.ranking import vote, votes_for
from cubbylm.step.state import Step, clear_step, reserve_step
from cubbylm.step.tallying import best_token, best_tokens
from cubbylm.tokens.spelling import BOUNDARY


class Cursor(Struct):
    extent: int
    document: Document
    step: Step


@inlined
def reserve_cursor(head: Struct, cursor: Cursor, engine: Engine) -> None:
    reserve_step(head, cursor.step, engine)
    reserve_recency(head, cursor.document.recency, engine)
    reserve_window(head, cursor.document.window, engine, UNDO)


def start(engine: Engine) -> Cursor:
    """A cursor just past a document's opening mark."""
    cursor = Cursor()
    _reserve(engine, cursor)
    cursor = cursor.with_room()
    _open(engine, cursor)
    return cursor


def fork(engine: Engine, cursor: Cursor) -> Cursor:
    """Another at the same place."""
    other = start(engine)
    _copy(cursor, other)
    return other


def pushed(engine: Engine, cursor: Cursor, ids: Array | list[int]) -> Cursor:
    _push_all(engine, cursor, np.asarray(ids, np.int32))
    return cursor


def token_bits(engine: Engine, cursor: Cursor, ids: Array) -> Array:
    """Push the ids, and return the surprise of each. It is for people; no choice depends on it."""
    votes, totals = np.empty((2, len(ids)), np.int64)
    _score_all(engine, cursor, ids, votes, totals)
    return np.log2(totals / votes)


@kernel
def _reserve(engine: Engine, cursor: Cursor) -> None:
    reserve_cursor(cursor, cursor, engine)


@kernel
def _open(engine: Engine, cursor: Cursor) -> None:
    clear_step(cursor.step)
    push(engine, cursor.document, BOUNDARY)


@kernel
def _copy(source: Cursor, copy: Cursor) -> None:
    copy.document.past[:], copy.document.history = source.document.past, source.document.history
    copy_window(source.document.window, 0, copy.document.window)
    copy_recency(source.document.recency, copy.document.recency)


@kernel
def _push_all(engine: Engine, cursor: Cursor, ids: I32) -> None:
    for token in ids:
        push(engine, cursor.document, token)


@kernel
def _score_all(engine: Engine, cursor: Cursor, ids: I32, votes: I64, totals: I64) -> None:
    document, step = cursor.document, cursor.step
    for at in range(len(ids)):
        vote(engine, document, step, engine.cells)
        votes[at], totals[at] = votes_for(engine, document, step, ids[at]), step.total
        push(engine, document, ids[at])


@kernel
def predict_all(
    engine: Engine, cursor: Cursor, ids: I32, cells: int, best: I64, opened: I32
) -> None:
    """Push the ids. After each, write a row of the best tokens, and one of the cells opened."""
    document, step = cursor.document, cursor.step
    k, kept = len(best) // len(ids), len(opened) // len(ids)
    for at in range(len(ids)):
        push(engine, document, ids[at])
        vote(engine, document, step, cells)
        opened[at * kept : at * kept + min(kept, step.cell_count)] = step.cells
        if k == 1:
            best[at] = best_token(engine, step)
        elif k:
            best_tokens(engine, step, best[at * k : at * k + k])


@kernel
def run_step(engine: Engine, cursor: Cursor, cells: int) -> None:
    """Leave what a step admits and tallies in the cursor."""
    vote(engine, cursor.document, cursor.step, cells)


@kernel
def attribute_all(engine: Engine, cursor: Cursor, ids: I32, found: I64) -> None:
    """Push the ids. For each, write its votes, the pointer's part, and its source's distance."""
    document, step = cursor.document, cursor.step
    for at in range(len(ids)):
        row, seat = found[3 * at :], engine.board.seats[ids[at]]
        read_with_history(engine, document, step)
        consult(engine, document, step)
        row[0] = votes_for(engine, document, step, ids[at])
        mix_stored(engine, step)
        row[1] = row[0] - mixed_votes(engine, document, step, seat)
        for copy in step.copies[0].ranked[: step.copies[0].count]:
            row[2] += copy.distance * (copy.token == ids[at])
        push(engine, document, ids[at])
