"""The learned integer tables that give each row of a step its weight.

A row's weight is the entry for its kind and bucket, times one factor for each cue. A cue is
something true of the whole step, such as how long a match the pointer found.
"""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, Record, inlined
from cubbylm.compiled.lanes import bit_length, gather, load, most, numbered, store, wide
from cubbylm.pointer.routes import RANKS
from cubbylm.reader.contexts import CONTEXT_COUNT, NESTED
from cubbylm.text.traits import CLASSES, SHAPES, Traits

# The kinds of row, in the order of their lanes. Contexts come first.
FLOOR, RECENT, TOPIC = CONTEXT_COUNT, CONTEXT_COUNT + 1, CONTEXT_COUNT + 2
COPIED = CONTEXT_COUNT + 3
"""From here, a lane for each rank of each route: these lanes are the pointer's rank table."""
COPIED_KINDS = 2 * RANKS
KINDS = COPIED + COPIED_KINDS
BUCKETS = 256
FACTOR_BITS = 11
"""Factors are in 2048ths, and below 16."""

_CUE_SIZES = (NESTED * 32, 256, 64, 256, SHAPES**3, CLASSES, CLASSES)
CUE_STARTS = tuple(int(start) for start in np.cumsum((0, *_CUE_SIZES)))
"""The last cue is the last token itself."""
CUES = len(CUE_STARTS)
PORTABLE_CUES = 5
"""The first cues mean the same under any vocabulary."""


class Weights(NamedTuple):
    buckets: Array  # (BUCKETS, KINDS), 16 bits each; bucket 0 is an absent row and weighs nothing
    factors: Array  # (CUE_STARTS[-1] + tokens, KINDS)


@inlined
def half_octave(number: int) -> int:
    """0, 1, 2, 3, 4, 6, 8, 12, 16 and so on give 0, 1, 2, 3, 4, 5, 6, 7, 8."""
    dropped = max(bit_length(number) - 2, 0)
    return 2 * dropped + (number >> dropped)


@inlined
def context_bucket(seen: int, kept: int, successors: int) -> int:
    """From a context's count, and the count and number of the successors that pruning kept."""
    amount = min(half_octave(kept) - 1, 14)
    agreement = min(half_octave(2 * kept // successors) - 2, 7)
    return 1 + amount * 16 + agreement * 2 + (3 * kept > 2 * seen)


@inlined
def copy_bucket(copy: Record, traits: Traits) -> int:
    strength = min(max(half_octave(copy.score >> 7) - 5, 0), 6)
    rarity = min(max(traits.rarity[copy.token] - 5, 0) * 2 // 5, 3)
    distance = min(bit_length(copy.distance) // 4, 2)
    return 1 + ((strength * 3 + min(copy.sources - 1, 2)) * 4 + rarity) * 3 + distance


@inlined
def find_cues(step: Record, traits: Traits) -> None:
    """Write the row of `factors` that each cue selects."""
    last, second, third = step.past.tokens[0], step.past.tokens[1], step.past.tokens[2]
    depth = found = match = agreement = 0
    for context in range(NESTED):
        bucket = step.buckets[context] - 1
        depth = context * 32 + (bucket >> 5) * 4 + (bucket >> 2 & 3) if bucket >= 0 else depth
    for context in range(NESTED, CONTEXT_COUNT):
        found = 2 * found + (step.buckets[context] > 0)
    if step.copy_counts[0]:
        best = step.copies[0]
        match = best.matched * 8 + min(traits.rarity[last] // 2, 7)
        fit = min(bit_length(traits.affinity[last, traits.classes[best.token]]) >> 1, 3)
        agreement = (min(best.sources, 7) * 8 + step.copy_counts[0] - 1) * 4 + fit
    shapes = (traits.shapes[last] * SHAPES + traits.shapes[second]) * SHAPES + traits.shapes[third]
    cues = step.cues
    cues[0], cues[1], cues[2], cues[3], cues[4] = depth, found, match, agreement, shapes
    cues[5], cues[6], cues[7] = traits.classes[last], traits.classes[second], last
    for cue in range(CUES):
        cues[cue] += CUE_STARTS[cue]


@inlined
def weigh(step: Record, weights: Weights) -> None:
    """Write each row's weight, scaled so that the greatest has 16 bits.

    A product starts below 2**19 and gains at most 4 bits a cue, so it fits 63 bits before a shift.
    """
    places = load(step.buckets, 0, KINDS) * KINDS + numbered(KINDS)
    products = wide(gather(weights.buckets, places)) << 3
    for cue in range(CUES - 1):
        products = products * load(weights.factors, step.cues[cue] * KINDS, KINDS) >> FACTOR_BITS
    products = products * load(weights.factors, step.cues[CUES - 1] * KINDS, KINDS)
    store(step.weights, 0, products >> max(bit_length(most(products)) - 16, 0))
