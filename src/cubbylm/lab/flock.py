"""The vector readers. They turn a window into four roots from the table alone, with no counts.

Flock is Relation with every dial at 0. With every gate at 0 too, the output is the last token's.
"""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.compiled.kernels import offline
from cubbylm.compiled.parts import inlined
from cubbylm.format.schema import AXES
from cubbylm.lab.geometry import SIDE, Geometry, snap
from cubbylm.lab.rows import WINDOW, Rows

BLOCKS, LEVELS, KEPT = 4, 5, 8
FAMILY, SIBLING, PRECEDING, SAME_TOKEN, SAME_FRAME = range(5)
LINKS = 5
ALL_BLOCKS, OUTER_BLOCKS, ANY_TOKEN = 0b1111, 0b1001, -1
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
    sums: Array  # (2, AXES): of the output's terms, and of one level's payloads


@offline
def _scratch(tokens: int) -> Scratch:
    wide, narrow = np.zeros((4, WINDOW), np.int64), np.zeros((2, WINDOW), np.uint8)
    seen, kept = np.zeros(tokens, np.int64), np.zeros((LEVELS, KEPT + 1), np.uint8)
    sums = np.zeros((2, AXES), np.int64)
    return Scratch(
        narrow[0], wide[0], seen, wide[1], wide[2, :SIDE], wide[3], kept, narrow[1], sums
    )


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
    found, worst = 0, 1 << 30
    for node in range(count - 1, -1, -1):
        if keys[node] >= worst:
            continue
        at = min(found, KEPT - 1)
        while at and keys[node] < keys[kept[at - 1]]:
            kept[at] = kept[at - 1]
            at -= 1
        kept[at], found = node, min(found + 1, KEPT)
        worst = keys[kept[KEPT - 1]] if found == KEPT else worst
    kept[KEPT] = found


@inlined
def _choose(
    geometry: Geometry, flock: Flock, scratch: Scratch, window: Array, by: int, levels: int
) -> None:
    """Keep the nodes of each level whose bit is set, with block `by` as the frame."""
    leaves, here = len(window) - 1, flock.roots[window[-1], by]
    apart, nearness = geometry.apart[here], geometry.nearness[here]
    for leaf in range(leaves):
        frame = flock.roots[np.uint32(window[leaf]), by]
        scratch.frames[leaf], scratch.starts[leaf] = frame, _FULL_START - apart[frame]
    width = 1
    for level in range(LEVELS):
        if levels >> level & 1:
            for node in range(leaves // width):
                scratch.keys[node] = nearness[scratch.frames[node * width]]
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
    total, level_sum, terms, width = scratch.sums[0], scratch.sums[1], 1, 1
    if not flock.gates[block].any():
        return flock.roots[window[-1], block]
    total[:] = 0
    _add(geometry, total, flock.roots[window[-1], block], 1)
    for leaf in range(leaves):
        payloads[leaf] = flock.roots[np.uint32(window[leaf]), block]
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


@offline
def read_rows(
    geometry: Geometry, flock: Flock, rows: Rows, outputs: Array, blocks: int, token: int
) -> None:
    """Write the blocks whose bit is set; with a `token`, only where the window holds it."""
    scratch, levels = _scratch(len(flock.roots)), np.zeros(2, np.int64)
    for block in range(BLOCKS):
        for level in range(LEVELS):
            levels[min(block, 1)] |= (blocks >> block & (flock.gates[block, level] != 0)) << level
    needs_twins = flock.dials[:, SAME_TOKEN].any()
    for row in range(len(outputs)):
        window = rows.ids[rows.starts[row] : rows.targets[row]]
        is_held = token == ANY_TOKEN
        for at in range(0 if is_held else len(window)):
            is_held |= window[at] == token
        if not is_held:
            continue
        if needs_twins:
            _find_twins(scratch, window[:-1])
        for block in range(BLOCKS):
            by = 0 if block else BLOCKS - 1
            if block < 2 and levels[block]:
                _choose(geometry, flock, scratch, window, by, levels[block])
            if blocks >> block & 1:
                outputs[row, block] = _read_block(geometry, flock, scratch, window, block, by)
