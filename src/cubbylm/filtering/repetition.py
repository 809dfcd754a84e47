"""How much of a record copies what came earlier in it, by the pointer's window and matches."""

import numpy as np

from cubbylm.compiled.arrays import I32, I64, U8, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import called, inlined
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
from cubbylm.tokens.spelling import letters_of

SHORTEST_COPY = 40
"""Bytes, so that it means the same under any vocabulary. A shorter match counts only if it follows
its source at once, as in a loop."""
LONGEST_RUN = 32
"""Of one byte. The rest is padding, which long tokens would hide from the pointer."""
_FEWEST_TOKENS = 4  # the longest chain of postings finds no less


class _Reader(Struct):
    extent: int
    window: Window


def repeated_shares(engine: Engine, ids: Array, counts: Array) -> Array:
    """Of each record's bytes. The records have `counts` of the ids."""
    reader = _Reader()
    _reserve(engine, reader)
    spans = np.column_stack([counts.cumsum() - counts, counts.cumsum()])
    _count_copied(engine, reader.with_room(), ids, spans.ravel())
    return spans[:, 0] / spans[:, 1].clip(1)


@kernel
def _reserve(engine: Engine, reader: _Reader) -> None:
    reserve_window(reader, reader.window, engine, 0)


@inlined
def _run_after(letters: U8, byte: int, run: int) -> tuple[int, int]:
    """The last byte and how often it stands in a row, from the same before these letters."""
    end, count = len(letters) - 1, 1
    while (count <= end) & (letters[max(end - count, 0)] == letters[end]):
        count += 1
    return letters[end], count + run * ((count > end) & (letters[end] == byte))


@called
def _copied(engine: Engine, window: Window, ids: I32) -> tuple[int, int]:
    """How many bytes lie in a copy, and how many there are. Marks are passed over."""
    copied = size = counted_to = count = distance = matched = matched_bytes = byte = run = 0
    for token in ids:
        letters = letters_of(engine.spelling, token)
        if not len(letters):
            continue
        enter(window, engine.registry, token)
        count, size = count + 1, size + len(letters)
        byte, run = _run_after(letters, byte, run)
        goes_on = window.atoms[window.position] == window.atoms[window.position - distance]
        if matched and goes_on:
            matched, matched_bytes = matched + 1, matched_bytes + len(letters)
        else:
            matched = matched_bytes = 0
        latest = gap(window, 0, CHAINS - 1)
        if matched_bytes < SHORTEST_COPY and latest < min(count, window.reach):
            length = min(match_length(window, latest), count - latest)  # within this record
            while matched < length:
                earlier = letters_of(engine.spelling, window.tokens[window.position - matched])
                distance, matched, matched_bytes = latest, matched + 1, matched_bytes + len(earlier)
        is_copy = (matched_bytes >= SHORTEST_COPY) | (matched >= distance)
        tail = max(matched_bytes * is_copy * (matched >= _FEWEST_TOKENS), run - LONGEST_RUN)
        if tail > 0:
            copied, counted_to = copied + min(tail, size - counted_to), size
    return copied, size


@kernel
def _count_copied(engine: Engine, reader: _Reader, ids: I32, spans: I64) -> None:
    """Replace each start and end. Clearing the window would cost more than a short record does."""
    clear_window(reader.window)
    for at in range(0, len(spans), 2):
        spans[at], spans[at + 1] = _copied(engine, reader.window, ids[spans[at] : spans[at + 1]])
