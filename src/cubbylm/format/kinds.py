"""The shape of the weight tables: a column for each kind of row, and a run of rows for each cue."""

import itertools

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.compiled.parts import inlined
from cubbylm.format.contexts import MOST_CONTEXTS, NESTED
from cubbylm.tokens.traits import CLASSES, SHAPES

# The pointer's routes. Each that is on has columns, in this order after the contexts and the floor.
RECENCY, NLET, SHARED_ATOM, IDENTITY = 1, 2, 4, 8
ROUTES = {"nlet": NLET, "shared-atom": SHARED_ATOM, "identity": IDENTITY, "recency": RECENCY}
"""Recency needs no key: it is the rows of recent tokens and of topics. Identity has no rows."""
RANKS = 8
"""A route with a key makes a row for each of its best tokens, this many at most."""
BANK = 16
"""Columns are weighed a register at a time."""
MOST_KINDS = 3 * BANK

FACTOR_BITS = 11
"""Factors are in 2048ths, and below 16."""
MATCH_LEVELS = 11
(
    DEPTH,
    FOUND,
    MORE_FOUND,
    MATCH,
    AGREEMENT,
    LAST_SHAPES,
    PLACE,
    LAST_CLASS,
    SECOND_CLASS,
    LAST_TOKEN,
) = range(10)
_CUE_SIZES = (
    NESTED * 32, 256, 1 << MOST_CONTEXTS - NESTED - 8, MATCH_LEVELS * 8, 256, SHAPES**3, 40,
    CLASSES, CLASSES,
)  # fmt: skip
CUE_STARTS = tuple(itertools.accumulate(_CUE_SIZES, initial=0))
"""The last cue has a row for each group of tokens."""
CUES = len(CUE_STARTS)
PORTABLE_CUES = LAST_CLASS
"""The first cues mean the same under any vocabulary."""

# The history has tables of its own, one BANK wide.
HISTORY_LEVELS, MERITS = 7, 24
_HISTORY_CUE_SIZES = (
    HISTORY_LEVELS * 16, HISTORY_LEVELS * 13, 8 * 13, HISTORY_LEVELS * 20, HISTORY_LEVELS * 22,
    SHAPES**2, 20, HISTORY_LEVELS * 9, HISTORY_LEVELS * 24, 4 * MERITS, 3 * 4 * MERITS, 6 * MERITS,
)  # fmt: skip
*_starts, HISTORY_CUE_ROWS = itertools.accumulate(_HISTORY_CUE_SIZES, initial=0)
HISTORY_CUE_STARTS = tuple(_starts)


@inlined
def first_kind(contexts: int, routes: int, route: int) -> int:
    """A route's first column; with IDENTITY, the number of columns. The floor's is `contexts`."""
    earlier = routes & route - 1
    return contexts + 1 + 2 * (earlier & RECENCY) + RANKS * ((earlier >> 1 & 1) + (earlier >> 2))


@inlined
def padded_kinds(contexts: int, routes: int) -> int:
    return first_kind(contexts, routes, IDENTITY) + BANK - 1 & -BANK


def columns_for(table: Array, contexts: int, routes: int) -> Array:
    """From a table with the columns of every route, those of `routes`, padded with zeros."""
    every, kinds = sum(ROUTES.values()), list(range(contexts + 1))
    for route in (RECENCY, NLET, SHARED_ATOM):
        first, end = (first_kind(contexts, every, each) for each in (route, 2 * route))
        kinds += range(first, end) if routes & route else ()
    return np.pad(table[:, kinds], [(0, 0), (0, -len(kinds) % BANK)])
