"""How much of a record copies what came earlier in it, by the pointer's window and matches."""

import numpy as np

from cubbylm.compiled.arrays import I32, I64, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import called
from cubbylm.compiled.structs import Struct
from cubbylm.format.schema import Engine
from cubbylm.pointer.routes import match_length
from cubbylm.pointer.window import (
    CHAINS,
    Window,
    clear_window,
    enter,
    gap,
    reserve_window,
)
from cubbylm.tokens.spelling import MARKS

SHORTEST_COPY = 12
"""Tokens. A shorter match counts only if it follows its source at once, as in a loop."""
_SHORTEST_LOOP = 4  # the longest chain of postings finds no less


class _Reader(Struct):
    extent: int
    window: Window


def repeated_shares(engine: Engine, ids: Array, counts: Array, is_wanted: Array) -> Array:
    """Of each record's tokens, or 0 if it is not wanted. The records have `counts` of the ids."""
    reader = _Reader()
    _reserve(engine, reader)
    spans = np.column_stack([counts.cumsum() - counts, counts.cumsum()])[is_wanted]
    _count_copied(engine, reader.with_room(), ids, spans.ravel())
    shares = np.zeros(len(counts))
    shares[is_wanted] = spans[:, 0] / spans[:, 1].clip(1)
    return shares


@kernel
def _reserve(engine: Engine, reader: _Reader) -> None:
    reserve_window(reader, reader.window, engine, 0)


@called
def _copied(engine: Engine, window: Window, ids: I32) -> tuple[int, int]:
    """How many tokens lie in a copy, and how many there are. Marks are passed over."""
    copied = count = counted_to = distance = matched = 0
    for token in ids:
        if token < MARKS:
            continue
        enter(window, engine.registry, token)
        count += 1
        goes_on = window.atoms[window.position] == window.atoms[window.position - distance]
        matched = matched + 1 if matched and goes_on else 0
        latest = gap(window, 0, CHAINS - 1)
        if matched < SHORTEST_COPY and latest < min(count, window.reach):
            length = min(match_length(window, latest), count - latest)  # within this record
            if length > matched:
                distance, matched = latest, length
        if matched >= min(SHORTEST_COPY, max(distance, _SHORTEST_LOOP)):
            copied, counted_to = copied + min(matched, count - counted_to), count
    return copied, count


@kernel
def _count_copied(engine: Engine, reader: _Reader, ids: I32, spans: I64) -> None:
    """Replace each start and end. Clearing the window would cost more than a short record does."""
    clear_window(reader.window)
    for at in range(0, len(spans), 2):
        spans[at], spans[at + 1] = _copied(engine, reader.window, ids[spans[at] : spans[at + 1]])
