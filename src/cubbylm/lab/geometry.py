"""Moving among the sixteen roots: generators, transport and snap."""

import itertools
from typing import NamedTuple

import numpy as np

from cubbylm.board.roots import ROOTS, Shape
from cubbylm.compiled.arrays import Array
from cubbylm.compiled.kernels import offline
from cubbylm.compiled.lanes import least, load, numbered, where
from cubbylm.compiled.parts import inlined
from cubbylm.format.schema import AXES

SIDE = 16
# The products of two octonion left multiplications, as the images of roots 0 to 15.
GENERATORS = np.array([
    [int(digit, 16) for digit in images]
    for images in """
    e3d0279c6b58af14 c5ba8023d4ef1976 4de2187bc56a90f3 a795be402f1d36c8 89a65de210f34cb7
    a7856ed0f2143bc9 2f1d36c8a795be40 5cb7812ed43f09a6 6b597f1d3e402a8c 897b5d3f102e4c6a
    e340f78cb659a21d d4e2097b5c6a81f3 6b58af14e3d0279c c56780fed43219ab 2f14e6c97a85b3d0
    """.split()
])  # fmt: skip


class Geometry(NamedTuple):
    """Tables by root number."""

    roots: Array  # (SIDE, AXES)
    axes: Array  # the same, transposed
    apart: Array  # (SIDE, SIDE): L1
    nearness: Array  # orders pairs by L1, then by unequal coordinates
    transport: Array  # (from, to, root)
    snap_of_three: Array
    cells_around: Array  # (cell, rank): nearest first, ties to the lower


def transports() -> Array:
    """From a to b: the first composition that a breadth-first search from a finds."""
    table = np.empty((SIDE, SIDE, SIDE), np.uint8)
    for origin in range(SIDE):
        found = [np.arange(SIDE)]
        for path in found:
            for longer in GENERATORS[:, path]:
                if all(longer[origin] != each[origin] for each in found):
                    found.append(longer)
        table[origin] = sorted(found, key=lambda path: path[origin])
    return table


@inlined
def snap(axes: Array, summed: Array, count: int) -> int:
    """The root nearest the mean of `count` roots: by L1, then unequal coordinates, then number."""
    misfit = numbered(SIDE)
    for axis in range(AXES):
        gaps = load(axes, axis * SIDE, SIDE) * count - summed[axis]
        misfit += (where(gaps < 0, gaps * -1, gaps) << 8) + where(gaps != 0, 16, 0)
    return least(misfit) % SIDE


@offline
def snap_all(axes: Array, sums: Array, count: int) -> Array:
    return np.array([snap(axes, summed, count) for summed in sums], np.uint8)


def geometry() -> Geometry:
    roots = ROOTS[:SIDE].copy()
    axes, gaps = roots.T.copy(), roots[:, None] - roots
    apart = np.abs(gaps).sum(axis=2)
    triples = roots[list(itertools.product(range(SIDE), repeat=3))].sum(axis=1)
    threes = snap_all(axes, triples, 3).reshape(SIDE, SIDE, SIDE)
    around = np.argsort(Shape().distances(), axis=1, kind="stable")
    nearness = apart * (AXES + 1) + (gaps != 0).sum(axis=2)
    return Geometry(roots, axes, apart, nearness, transports(), threes, around)
