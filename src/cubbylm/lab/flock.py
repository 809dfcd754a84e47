"""The vector readers. They turn a window into four roots from the table alone, with no counts.

Flock is Relation with every dial at 0. With every gate at 0 too, the output is the last token's.
"""

from typing import NamedTuple

import numpy as np

from cubbylm.board.roots import AXES
from cubbylm.compiled.jit import Array, inlined
from cubbylm.lab.geometry import SIDE, Geometry, snap
from cubbylm.lab.rows import WINDOW

BLOCKS, LEVELS, KEPT = 4, 5, 8
FAMILY, SIBLING, PRECEDING, SAME_TOKEN, SAME_FRAME = range(5)
LINKS = 5
_FULL_START = 8


class Flock(NamedTuple):
    roots: Array  # (tokens, BLOCKS)
    gates: Array  # (BLOCKS, LEVELS): -1, 0 or 1
    dials: Array  # (LEVELS, LINKS): likewise

    @classmethod
    def on(cls, roots: Array, leaf_gate: int = 1) -> "Flock":
        gates = np.zeros((BLOCKS, LEVELS), np.int64)
        gates[:, 0] = leaf_gate
        return cls(roots.astype(np.uint8), gates, np.zeros((LEVELS, LINKS), np.int64))

    def copy(self) -> "Flock":
        return Flock(*(each.copy() for each in self))


class Scratch(NamedTuple):
    frames: Array  # by leaf; a node's frame is its first leaf's
    starts: Array  # by leaf: 8 less its frame's distance from the last token's
    seen: Array  # by token: 1 + where it last stood
    twins: Array  # by leaf: the latest earlier leaf of the same token, or -1
    latest: Array  # by frame
    keys: Array  # by node; the least are kept
    kept: Array  # (LEVELS, KEPT + 1): nodes, and last how many
    payloads: Array
    sums: Array  # (BLOCKS + 1, AXES)
    output: Array

    @classmethod
    def for_tokens(cls, tokens: int) -> "Scratch":
        shapes = (WINDOW, WINDOW, tokens, WINDOW, SIDE, WINDOW, (LEVELS, KEPT + 1), WINDOW)
        return cls(*(np.zeros(each, np.int64) for each in (*shapes, (BLOCKS + 1, AXES), BLOCKS)))


@inlined
def _find_twins(scratch: Scratch, leaves: Array) -> None:
    for leaf in range(len(leaves)):
        scratch.twins[leaf] = scratch.seen[leaves[leaf]] - 1
        scratch.seen[leaves[leaf]] = leaf + 1
    for token in leaves:
        scratch.seen[token] = 0


@inlined
def _relate(dials: Array, scratch: Scratch, leaves: int, width: int) -> None:
    """Take each node's relation score from its key. A node is `width` leaves wide."""
    starts, count = scratch.starts, leaves // width
    scratch.latest[:] = -1
    for node in range(count):
        first, place = node * width, node % 3
        family = siblings = 0
        if node - place + 3 <= count:
            family = starts[first - place * width] * (width < 3 ** (LEVELS - 1))
            siblings = starts[first - width] if place else 0
            siblings += starts[first + width] if place < 2 else 0
        if width > 1:
            family += starts[first] + starts[first + width // 3] + starts[first + 2 * width // 3]
        score = dials[FAMILY] * family + dials[SIBLING] * siblings
        if node:
            score += dials[PRECEDING] * starts[first - width]
        if dials[SAME_TOKEN] and scratch.twins[first] >= 0:
            score += dials[SAME_TOKEN] * starts[scratch.twins[first]]
        score += dials[SAME_FRAME] * starts[first] * (scratch.latest[scratch.frames[first]] >= 0)
        scratch.latest[scratch.frames[first]] = node
        scratch.keys[node] -= score << 8


@inlined
def _keep_least(keys: Array, count: int, kept: Array) -> None:
    """Ties go to the later node."""
    found = 0
    for node in range(count - 1, -1, -1):
        if found == KEPT and keys[node] >= keys[kept[KEPT - 1]]:
            continue
        at = min(found, KEPT - 1)
        while at and keys[node] < keys[kept[at - 1]]:
            kept[at] = kept[at - 1]
            at -= 1
        kept[at], found = node, min(found + 1, KEPT)
    kept[KEPT] = found


@inlined
def _choose(geometry: Geometry, flock: Flock, scratch: Scratch, window: Array, by: int) -> None:
    """Keep each level's nodes, with block `by` as the frame."""
    leaves, here = len(window) - 1, flock.roots[window[-1], by]
    for leaf in range(leaves):
        scratch.frames[leaf] = flock.roots[window[leaf], by]
        scratch.starts[leaf] = _FULL_START - geometry.apart[here, scratch.frames[leaf]]
    width = 1
    for level in range(LEVELS):
        if flock.gates[:, level].any():
            for node in range(leaves // width):
                scratch.keys[node] = geometry.nearness[here, scratch.frames[node * width]]
            if flock.dials[level].any():
                _relate(flock.dials[level], scratch, leaves, width)
            _keep_least(scratch.keys, leaves // width, scratch.kept[level])
        width *= 3


@inlined
def _add(geometry: Geometry, summed: Array, root: int, times: int) -> None:
    for axis in range(AXES):
        summed[axis] += geometry.roots[root, axis] * times


@inlined
def _read_block(
    geometry: Geometry, flock: Flock, scratch: Scratch, window: Array, block: int, by: int
) -> int:
    frames, payloads, carry = scratch.frames, scratch.payloads, geometry.transport
    leaves, here = len(window) - 1, flock.roots[window[-1], by]
    total, level_sum, terms, width = scratch.sums[block], scratch.sums[BLOCKS], 1, 1
    total[:] = 0
    _add(geometry, total, flock.roots[window[-1], block], 1)
    for leaf in range(leaves):
        payloads[leaf] = flock.roots[window[leaf], block]
    for level in range(LEVELS):
        kept, gate = scratch.kept[level], flock.gates[block, level]
        if gate and kept[KEPT]:
            level_sum[:] = 0
            for node in kept[: kept[KEPT]]:
                _add(geometry, level_sum, carry[frames[node * width], here, payloads[node]], 1)
            _add(geometry, total, snap(geometry.axes, level_sum, kept[KEPT]), gate)
            terms += 1
        if not flock.gates[block, level + 1 :].any():
            break
        for parent in range(leaves // (3 * width)):
            first, home = 3 * parent, frames[3 * parent * width]
            second = carry[frames[(first + 1) * width], home, payloads[first + 1]]
            third = carry[frames[(first + 2) * width], home, payloads[first + 2]]
            payloads[parent] = geometry.snap_of_three[payloads[first], second, third]
        width *= 3
    return snap(geometry.axes, total, terms)


@inlined
def read(geometry: Geometry, flock: Flock, scratch: Scratch, window: Array, inner: bool) -> None:
    """Write `scratch.output`. Its inner blocks, which only rank, are skipped unless asked for."""
    if not flock.gates.any():
        for block in range(BLOCKS):
            scratch.output[block] = flock.roots[window[-1], block]
        return
    if flock.dials[:, SAME_TOKEN].any():
        _find_twins(scratch, window[:-1])
    for block in range(BLOCKS):
        by = 0 if block else BLOCKS - 1
        if block < 2:
            _choose(geometry, flock, scratch, window, by)
        if inner or block in (0, BLOCKS - 1):
            scratch.output[block] = _read_block(geometry, flock, scratch, window, block, by)
