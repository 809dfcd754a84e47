"""The pointer's memory of the current document. A token enters, or is taken back, in fixed time."""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, Record, inlined, record_of
from cubbylm.text.traits import CLASSES

RING = 4096
WINDOW = 4000
"""How far back a source may lie. The rest of the ring lets tokens be taken back."""
KEY = 6
"""A key is made of this many tokens."""
TOPICS = 32
_PAIRS = 2048
# A token votes 21 at first. Its vote decays in steps, so only four old tokens change at a time.
_AGES, _DECAY, _FRESH = (32, 128, 512, WINDOW), (12, 6, 2, 1), 21

TRAIL = np.dtype([
    ("position", np.int64),  # of the last token; a document starts at RING
    ("recent_total", np.int64),
    ("topic_count", np.int64),
    ("latest_pair", np.int64, _PAIRS),
    ("topics", np.uint32, TOPICS),  # the latest rare word starts, as seat x CLASSES + class
    # The rest is by position in the ring.
    ("tokens", np.uint16, RING),
    ("atoms", np.uint16, RING),
    ("atom_gaps", np.int16, RING),  # postings: how far back this atom last stood
    ("pair_gaps", np.int16, RING),  # the same for this atom together with the one before
    ("evicted", np.int32, RING),  # the topic that this token replaced, or -1
], align=True)  # fmt: skip


class Window(NamedTuple):
    trail: Record
    latest: Array  # by atom: its last position
    recent: Array  # by seat: the votes of the row of recent tokens

    @classmethod
    def empty(cls, atoms: int, seats: int) -> "Window":
        return cls(record_of(TRAIL), np.zeros(atoms, np.int64), np.zeros(seats, np.int32))


@inlined
def clear(window: Window) -> None:
    trail = window.trail
    trail.position = RING - 1
    trail.recent_total = trail.topic_count = 0
    trail.latest_pair[:] = 0
    trail.topics[:] = 0
    trail.atoms[RING - KEY :] = 0
    window.latest[:] = 0
    window.recent[:] = 0


@inlined
def _pair_slot(trail: Record) -> int:
    atom, before = trail.atoms[trail.position % RING], trail.atoms[(trail.position - 1) % RING]
    return (atom * 40_503 + before * 9_973) % _PAIRS


@inlined
def _age(window: Window, seats: Array, sign: int) -> None:
    trail = window.trail
    window.recent[seats[trail.tokens[trail.position % RING]]] += sign * _FRESH
    trail.recent_total += sign * _FRESH
    for step in range(len(_AGES)):
        old = trail.position - _AGES[step]
        if old >= RING:
            window.recent[seats[trail.tokens[old % RING]]] -= sign * _DECAY[step]
            trail.recent_total -= sign * _DECAY[step]


@inlined
def enter(window: Window, seats: Array, token: int, atom: int, topic_class: int) -> None:
    """Append a token. `topic_class` is its class if it starts a rare word, and otherwise 0."""
    trail = window.trail
    trail.position += 1
    at = trail.position % RING
    trail.tokens[at], trail.atoms[at] = token, atom
    trail.atom_gaps[at] = min(trail.position - window.latest[atom], RING)
    window.latest[atom] = trail.position
    pair = _pair_slot(trail)
    trail.pair_gaps[at] = min(trail.position - trail.latest_pair[pair], RING)
    trail.latest_pair[pair] = trail.position
    _age(window, seats, 1)

    trail.evicted[at] = -1
    if topic_class:
        trail.evicted[at] = trail.topics[trail.topic_count % TOPICS]
        trail.topics[trail.topic_count % TOPICS] = seats[token] * CLASSES + topic_class
        trail.topic_count += 1


@inlined
def leave(window: Window, seats: Array) -> None:
    """Undo the last `enter`. Good for RING - WINDOW - KEY tokens in a row."""
    trail = window.trail
    at = trail.position % RING
    if trail.evicted[at] >= 0:
        trail.topic_count -= 1
        trail.topics[trail.topic_count % TOPICS] = trail.evicted[at]
    _age(window, seats, -1)
    trail.latest_pair[_pair_slot(trail)] = trail.position - trail.pair_gaps[at]
    window.latest[trail.atoms[at]] = trail.position - trail.atom_gaps[at]
    trail.position -= 1
