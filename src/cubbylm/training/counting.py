"""Count what followed each context, and price each link by the bits that it saves for its bytes.

A sighting is one integer, key << POSITION_BITS | position, so sorting brings a row's together.
Each position remembers how likely the rows kept so far make its token, with its own passage left
out of their counts. A link is worth only what it adds to that, as in Stolcke's entropy pruning.
"""

import itertools
import math
from concurrent.futures import Executor
from typing import Annotated, NamedTuple

import numpy as np

from cubbylm.compiled.arrays import F32, I32, I64, U8, U16, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import bit_length, prefetch
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format.contexts import (
    FIELDS,
    KEY_BITS,
    MOST_CONTEXTS,
    TOKEN_1,
    hash_contexts,
    links_of,
)
from cubbylm.step.document import advance
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.tokens.traits import Traits
from cubbylm.training.contexts import Context

POSITION_BITS = 63 - KEY_BITS
_POSITION = (1 << POSITION_BITS) - 1
_CHUNK = 1 << 17  # sightings that a thread takes at a time
ROW_BYTES = 4.6  # a head, and its share of a line
_WITNESS_BITS = 21
_AHEAD = 16  # sightings; their positions are fetched this early
# In a mixture, a row that lacked the tokens that others predict too would draw votes from them.
# So a link is also worth a part of the bits that its token would lose.
_HOLD_FOR_LINK, _HOLD_FOR_ROW = 0.3, 0.03
_LONE = 0.3  # a context that was seen once cannot tell the later ones that it has said the same


class Text(Struct):
    """What counting reads, by position."""

    ids: U16
    passages: I32  # above 0 a conversation, below 0 a passage of prose; 0 where nothing is counted
    levels: U8  # above 0 for the tokens of private words
    traits: Traits
    atoms: I32


class Tally(NamedTuple):
    """Rows, and their links in the same order."""

    keys: Array
    seen: Array  # the row's count before anything was pruned or withheld
    lengths: Array
    tokens: Array
    counts: Array  # discounted
    prices: Array  # the link is worth keeping while a byte costs no more bits than this
    withheld: int  # links that one conversation alone held


class _Link(Struct):
    token: int
    passage: int  # the last that held it
    passages: int
    witnesses: int
    is_public: int


class Counter(Struct):
    """One thread's work on some rows of one context."""

    text: Text
    chances: F32  # by position
    witness: int
    known: int  # how many tokens the context tells of: 0, 1, or 2 for more
    link_size: int
    discounts: Annotated[F32, 8]  # off 0, 1, 2 and more passages; and off as many stored counts
    spectrum: Annotated[I64, 16]  # how many links had each of those counts, up to 7
    # For the row in hand.
    serial: int
    numbers: I32  # by token: its link's number, from 1 on
    links: list[_Link]
    roots: F32  # by link: the sum over its passages of the root of their chance
    worths: F32
    shares: F32  # of the row's worth; and then of its count
    witnessed: I64  # a hash set of row, token and witness
    # The result.
    row_count: int
    link_count: int
    withheld: int
    keys: I64
    seen: I32
    lengths: I32
    tokens: U16
    counts: F32
    prices: F32


def tally_context(
    counters: list[Counter], context: Context, sightings: Array, price: float, pool: Executor
) -> Tally:
    """Pruned at half the price. The counters work side by side, on rows of their own."""
    ends = np.searchsorted(sightings, sightings[_CHUNK::_CHUNK] | _POSITION, "right")
    chunks, spectrum = np.split(sightings, ends), counters[0].spectrum
    for counter in counters:
        counter.witness = context.witness
        counter.known = 1 if context.fields == (TOKEN_1,) else 2 * bool(context.fields)
    spectrum[:] = 0
    if context.fields:  # keys are hashes, so the first rows are a fair sample
        _count_rows(counters[0], chunks[0], math.inf)
    discounts = np.concatenate(list(map(_discounts, spectrum.reshape(2, -1))))

    def count(counter: Counter, some: list[Array]) -> list[Tally]:
        counter.discounts = discounts
        return [_counted(counter, chunk, price) for chunk in some]

    share = -(-len(chunks) // len(counters))
    shares = [chunks[first : first + share] for first in range(0, len(chunks), share)]
    return joined([*itertools.chain(*pool.map(count, counters, shares))])


def new_counters(text: Text, link_size: int, count: int) -> list[Counter]:
    chances = np.full(len(text.ids), 1 / len(text.atoms), np.float32)
    tokens, room = len(text.atoms) + 1, min(_CHUNK, len(text.ids)) + len(text.atoms) + 2
    sizes = dict.fromkeys(("numbers", "roots", "worths", "shares"), tokens)
    sizes |= dict.fromkeys(("keys", "seen", "lengths", "tokens", "counts", "prices"), room)
    sizes["links"] = tokens * _Link.byte_size
    sizes["witnessed"] = 1 << min(len(text.ids).bit_length() + 2, _WITNESS_BITS)
    arrays = (
        {name: np.zeros(size, np.uint8) for name, size in sizes.items()} for _ in range(count)
    )
    return [Counter(**each, text=text, chances=chances, link_size=link_size) for each in arrays]


def sorted_sightings(text: Text, context: Context) -> Array:
    links, room = np.array(links_of(0, context.fields)), np.empty(len(text.ids), np.int64)
    scratch = np.zeros(FIELDS, np.int32), np.zeros(MOST_CONTEXTS, np.int64)
    sightings = room[: _sight(text, links, *scratch, room)]
    sightings.sort()
    return sightings


@kernel
def _sight(text: Text, links: I64, past: I32, hashes: I64, sightings: I64) -> int:
    found = 0
    for at in range(1, len(text.ids)):
        hash_contexts(links, past, hashes)
        sightings[found] = (hashes[0] & (1 << KEY_BITS) - 1) << POSITION_BITS | at
        found += text.passages[at] != 0
        advance(past, text.traits, text.ids[at], text.atoms[text.ids[at]])
    return found


def _counted(counter: Counter, sightings: Array, price: float) -> Tally:
    _count_rows(counter, sightings, price)
    rows, links = np.arange(counter.row_count), np.arange(counter.link_count)
    return part_of(counter, rows, counter.lengths[rows], links)


def part_of(whole: Tally | Counter, rows: Array, lengths: Array, links: Array) -> Tally:
    tokens, counts, prices = whole.tokens[links], whole.counts[links], whole.prices[links]
    return Tally(
        whole.keys[rows], whole.seen[rows], lengths, tokens, counts, prices, whole.withheld
    )


def joined(parts: list[Tally]) -> Tally:
    *arrays, withheld = zip(*parts, strict=True)
    return Tally._make([*map(np.concatenate, arrays), sum(withheld)])


def _discounts(spectrum: Array) -> Array:
    """Chen and Goodman's (1998) estimates, from how many links have each count."""
    counts, links = np.arange(1, 4), spectrum[1:5] + np.array([60, 16, 8, 5])
    first = links[0] / (links[0] + 2 * links[1])
    discounts = counts - (counts + 1) * first * links[1:] / links[:-1]
    return np.append(0, np.clip(discounts, 0.3, counts - 0.05 - 0.25 * (counts > 1)))


@inlined
def _is_new_witness(counter: Counter, position: int, row: int, size: int) -> bool:
    """Whether no earlier sighting of this link had the same token `witness` places back."""
    ids, witness = counter.text.ids, 0
    for back in range(1, counter.witness + 1):
        witness = ids[position - back]
        if witness == BOUNDARY:
            break
    entry = (row << 16 | ids[position]) << 16 | witness
    slot = entry * -0x61C8864680B583EB >> 40
    for probe in range(8):  # then it overwrites, and a full set counts a few witnesses twice
        at = slot + probe & size - 1
        if counter.witnessed[at] == entry:
            return False
        if counter.witnessed[at] >> 32 != row:
            break
    counter.witnessed[at] = entry
    return True


@inlined
def _gather(counter: Counter, sightings: I64, start: int, end: int, row: int) -> int:
    """Merge a row's sightings into links, and return how many."""
    text, count = counter.text, 0
    size = min(4 << bit_length(end - start), len(counter.witnessed))
    for at in range(start, end):
        ahead = sightings[min(at + _AHEAD, len(sightings) - 1)] & _POSITION
        prefetch(text.ids, ahead)
        prefetch(text.passages, ahead)
        prefetch(counter.chances, ahead)
        position = sightings[at] & _POSITION
        token, passage = text.ids[position], text.passages[position]
        if counter.numbers[token] == 0:
            count += 1
            link, counter.numbers[token], counter.roots[count] = counter.links[count], count, 0
            link.token = token
            link.passage = link.passages = link.witnesses = link.is_public = 0
        number = counter.numbers[token]
        link = counter.links[number]
        counter.roots[number] += math.sqrt(counter.chances[position]) * (passage != link.passage)
        link.passages += passage != link.passage
        link.passage = passage
        link.is_public |= (passage < 0) | (counter.known == 0)
        if counter.known == 1:
            link.is_public |= text.levels[position] | text.levels[position - 1] == 0
        if counter.witness:
            link.witnesses += _is_new_witness(counter, position, row, size)
    return count


@inlined
def _discounted(counter: Counter, count: int, is_stored: bool) -> float:
    return count - counter.discounts[4 * is_stored + min(count, 3)]


@inlined
def _divergence(new: float, old: float) -> float:
    """In bits, for this token or another; but none if its chance falls."""
    if new <= old:
        return 0.0
    return max(
        new * math.log2(new / old) + (1 - new) * math.log2((1 - new) / (1 - old) + 1e-9), 0.0
    )


@inlined
def _appraise(counter: Counter, count: int) -> tuple[int, int, float]:
    """Write each link's worth in bits, or -1 if privacy withholds it.

    Returns the row's passages, its stored count, and the price at which it is worth no head.
    """
    passages = seen = 0
    held = 0.0
    for link in counter.links[1 : count + 1]:
        link.witnesses = link.witnesses if counter.witness else link.passages
        passages, seen = passages + link.passages, seen + link.witnesses
        held += _discounted(counter, link.passages, False)
        counter.spectrum[min(link.passages, 7)] += 1
        counter.spectrum[8 + min(link.witnesses, 7)] += 1
    for number in range(1, count + 1):
        link, novelty, hold = counter.links[number], -1.0, 0.0
        if link.is_public or link.passages > 1:
            old = min((counter.roots[number] / link.passages) ** 2, 0.9999)
            own, escaped = _discounted(counter, link.passages, False), (passages - held) * old
            novelty = passages * _divergence((own + escaped) / passages, old)
            hold = own * math.log2(1 + own / escaped)
        counter.withheld += novelty < 0
        counter.worths[number] = novelty + _HOLD_FOR_LINK * hold
        counter.shares[number] = novelty + _HOLD_FOR_ROW * hold
    if passages == 1 and counter.known == 2:
        counter.shares[1] *= _LONE

    price = 0.0
    while True:  # dropping the links that are worth less than the row raises its price
        worth, size = 0.0, ROW_BYTES
        for number in range(1, count + 1):
            is_kept = counter.worths[number] >= price * counter.link_size
            each = counter.shares[number]
            worth, size = worth + each * is_kept, size + counter.link_size * is_kept
        if not worth > 1.01 * price * size:
            return passages, seen, price
        price = worth / size


@inlined
def _update_chances(counter: Counter, sightings: I64, passages: int, held: float) -> None:
    """`held` is the sum of the kept links' discounted counts, and `shares` has each."""
    for sighting in sightings:
        position = sighting & _POSITION
        number = counter.numbers[counter.text.ids[position]]
        if counter.shares[number] > 0:
            others = _discounted(counter, counter.links[number].passages - 1, False)
            escape = max(passages - 1 - (held - counter.shares[number] + others), 0.0)
            chance = (others + escape * counter.chances[position]) / (passages - 1)
            counter.chances[position] = (counter.chances[position] + chance) / 2


@kernel
def _count_rows(counter: Counter, sightings: I64, price: float) -> None:
    counter.row_count = counter.link_count = counter.withheld = end = 0
    while end < len(sightings):
        start, key = end, sightings[end] >> POSITION_BITS
        while end < len(sightings) and sightings[end] >> POSITION_BITS == key:
            end += 1
        counter.serial += 1
        count = _gather(counter, sightings, start, end, counter.serial & 0x7FFFFFFF)
        passages, seen, row_price = _appraise(counter, count)
        first, held = counter.link_count, 0.0
        for number in range(1, count + 1):
            link, worth, at = counter.links[number], counter.worths[number], counter.link_count
            own = min(worth / counter.link_size, row_price) if counter.known else math.inf
            counter.tokens[at], counter.prices[at] = link.token, own
            counter.counts[at] = _discounted(counter, link.witnesses, True)
            counter.link_count += (worth >= 0) & (2 * own >= price)
            is_kept = (worth >= 0) & (own >= price)
            counter.shares[number] = _discounted(counter, link.passages, False) * is_kept
            held += counter.shares[number]
        if held > 0 and passages > 1:
            _update_chances(counter, sightings[start:end], passages, held)
        for link in counter.links[1 : count + 1]:
            counter.numbers[link.token] = 0
        row = counter.row_count
        counter.keys[row], counter.seen[row], counter.lengths[row] = (
            key,
            seen,
            counter.link_count - first,
        )
        counter.row_count += counter.link_count > first
