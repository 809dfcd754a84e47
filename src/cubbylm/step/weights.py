"""Give each row of a step its weight, from the learned tables.

A row's bucket says how much evidence it rests on. A cue is something true of the whole step, such
as how long a match the pointer found.
"""

from collections.abc import Callable

from cubbylm.compiled.arrays import I32
from cubbylm.compiled.lanes import (
    bit_length,
    bits,
    gather,
    load,
    numbered,
    store,
    total,
    where,
    wide,
)
from cubbylm.compiled.parts import inlined
from cubbylm.format import contexts as field
from cubbylm.format import kinds
from cubbylm.format.contexts import NESTED
from cubbylm.format.kinds import BANK, CUE_STARTS, CUES, FACTOR_BITS
from cubbylm.format.schema import Mixture, Weights
from cubbylm.pointer.routes import Copies, Copy
from cubbylm.step.state import Consulted, Found
from cubbylm.tokens.traits import CLASSES, SHAPES, Traits

WEIGHT_BITS = 15
_LARGEST_PRODUCT = 1 << 46  # so that one more factor fits 63 bits


@inlined
def half_octave(number: int) -> int:
    """0, 1, 2, 3, 4, 6, 8, 12, 16 and so on give 0, 1, 2, 3, 4, 5, 6, 7, 8."""
    dropped = max(bit_length(number) - 2, 0)
    return 2 * dropped + (number >> dropped)


@inlined
def match_level(matched: int) -> int:
    """Up to 6, the length itself. Then 7, 8, 9 and 10 are for 7, 10, 16 and 24 tokens or more."""
    return min(matched, 7) + (matched >= 10) + (matched >= 16) + (matched >= 24)


@inlined
def copy_bucket(copy: Copy, traits: Traits) -> int:
    strength = min(max(half_octave(copy.score >> 7) - 5, 0), 6)
    rarity = min(max(traits.rarity[copy.token] - 5, 0) * 2 // 5, 3)
    distance = min(bit_length(copy.distance) >> 2, 2)
    return 1 + ((strength * 3 + min(copy.sources - 1, 2)) * 4 + rarity) * 3 + distance


@inlined
def find_cues(traits: Traits, mixture: Mixture, past: I32, found: Found) -> None:
    """Write the row of `factors` that each cue selects, as if the pointer had found nothing."""
    cues = found.cues
    last, second, third = past[field.TOKEN_1], past[field.TOKEN_2], past[field.TOKEN_3]
    present = bits(load(found.buckets, 0, 32) > 0) & (1 << mixture.contexts) - 1
    deepest = max(bit_length(present & (1 << NESTED) - 1) - 1, 0)
    cues[kinds.DEPTH] = deepest * 32 + (max(found.buckets[deepest] - 1, 0) >> 3)
    cues[kinds.FOUND], cues[kinds.MORE_FOUND] = present >> NESTED & 0xFF, present >> NESTED + 8
    cues[kinds.MATCH] = cues[kinds.AGREEMENT] = 0
    shapes = traits.shapes[last] * SHAPES + traits.shapes[second]
    cues[kinds.LAST_SHAPES] = shapes * SHAPES + traits.shapes[third]
    progress = min(bit_length(past[field.IN_DOCUMENT] >> 4), 7) if mixture.routes else 0
    cues[kinds.PLACE] = min(past[field.SPEAKER], 4) * 8 + progress
    cues[kinds.LAST_CLASS], cues[kinds.SECOND_CLASS] = traits.classes[last], traits.classes[second]
    cues[kinds.LAST_TOKEN] = traits.groups[last]
    for cue in range(CUES):
        cues[cue] += CUE_STARTS[cue]


@inlined
def add_match_cues(traits: Traits, last: int, copies: Copies, found: Found) -> None:
    best = copies.ranked[0]
    affinity = traits.affinity[traits.groups[last] * CLASSES + traits.classes[best.token]]
    found.cues[kinds.MATCH] += match_level(best.matched) * 8 + min(traits.rarity[last] >> 1, 7)
    agreement = min(best.sources, 7) * 8 + copies.count - 1
    found.cues[kinds.AGREEMENT] += agreement * 4 + min(bit_length(affinity) >> 1, 3)


def _weighing_by(lanes: int) -> Callable[[Weights, int, int, Found | Consulted], None]:
    @inlined
    def weigh(tables: Weights, width: int, used: int, found: Found | Consulted) -> None:
        """Write the weights of the first `used` kinds, scaled so that their sum has WEIGHT_BITS."""
        whole = 0
        for first in range(0, used, lanes):
            entries = load(found.buckets, first, lanes) * width + numbered(lanes) + first
            products = wide(gather(tables.buckets, entries)) << 8
            for cue in found.cues:
                factors = load(tables.factors, cue * width + first, lanes)
                products = products * factors >> FACTOR_BITS
                products = where(products < _LARGEST_PRODUCT, products, _LARGEST_PRODUCT)
            store(found.products, first, products)
            whole += total(products)
        excess = bit_length(whole) - WEIGHT_BITS
        for first in range(0, used, lanes):
            products = load(found.products, first, lanes)
            store(found.weights, first, products << max(-excess, 0) >> max(excess, 0))

    return weigh


weigh, _weigh_few = _weighing_by(BANK), _weighing_by(BANK // 2)


@inlined
def weigh_rows(mixture: Mixture, found: Found) -> None:
    width = kinds.padded_kinds(mixture.contexts, mixture.routes)
    weigh(mixture.weights, width, width, found)


@inlined
def weigh_stored(mixture: Mixture, found: Found) -> None:
    """For a mixture with no pointer, whose contexts and floor fill half a bank."""
    width = kinds.padded_kinds(mixture.contexts, 0)
    _weigh_few(mixture.weights, width, mixture.contexts + 1, found)
