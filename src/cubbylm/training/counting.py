"""Count what followed each context, and price each link by the bits that it saves for its bytes.

Sightings are numbered and sorted as key << NUMBER_BITS | number, which brings a row's together.
Each position remembers how likely the rows kept so far make its token, with its own passage left
out of their counts. A link is worth only what it adds to that, as in Stolcke's entropy pruning.
"""

import math
from collections.abc import Iterable
from typing import Annotated, NamedTuple

import numpy as np

from cubbylm.compiled.arrays import F32, I32, I64, U16, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import bit_length, prefetch
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format.contexts import TOKEN_1
from cubbylm.training.contexts import Context
from cubbylm.training.sightings import NUMBER_BITS, PRIVATE_PAIR

_NUMBER = (1 << NUMBER_BITS) - 1
ROW_BYTES = 4.6  # a head, and its share of a line
_WITNESS_BITS = 22
_AHEAD = 16  # sightings; they are fetched this early
# In a mixture, a row that lacked the tokens that others predict too would draw votes from them.
# So a link is also worth a part of the bits that its token would lose.
_HOLD_FOR_LINK, _HOLD_FOR_ROW = 0.3, 0.03
_LONE = 0.3  # a context that was seen once cannot tell the later ones that it has said the same


class Terms(NamedTuple):
    """On which one context is counted."""

    context: Context
    vocabulary: int
    link_size: int
    price: float  # links that are worth this much tell the later contexts what they have said
    floor: float  # and those that are worth less than this are dropped at once
    spectrum: Array  # of a sample of its links; the discounts follow from it


class Tally(NamedTuple):
    """Rows, and their links in the same order."""

    keys: Array
    seen: Array  # the row's count before anything was pruned or withheld
    lengths: Array
    tokens: Array
    counts: Array  # discounted
    prices: Array  # the link is worth keeping while a byte costs no more bits than this
    withheld: int  # links that one conversation alone held
    spectrum: Array  # as a counter's, of the links before any was pruned


class _Link(Struct):
    token: int
    passage: int  # the last that held it
    passages: int
    witnesses: int
    is_public: int


class Counter(Struct):
    """One thread's work on some rows of one context."""

    sightings: I64  # two words each
    chances: F32  # beside them
    witness: int
    known: int  # how many tokens the context tells of: 0, 1, or 2 for more
    link_size: int
    discounts: Annotated[F32, 8]  # off 0, 1, 2 and more passages; and off as many stored counts
    spectrum: Annotated[I64, 16]  # how many links had each of those counts, up to 7
    # For the row in hand.
    serial: int
    distinct: int  # links so far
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


def count_rows(terms: Terms, sightings: Array, chances: Array) -> Tally:
    """Whole rows, each in the order of the text. Their chances are updated in place."""
    order = sightings["link"] & ~_NUMBER
    order |= np.arange(len(order))
    order.sort()
    counter = _new_counter(terms, len(order), len(order))
    _show(counter, sightings, chances)
    _count_rows(counter, order, terms.price, terms.floor)
    return _tally_of(counter)


class LongRow:
    """One row whose sightings come in pieces, to be counted as `count_rows` would count it."""

    def __init__(
        self, terms: Terms, key: int, length: int, pieces: Iterable[tuple[Array, Array]]
    ) -> None:
        self._counter = _new_counter(terms, 1, length)
        for sightings, chances in pieces:
            _show(self._counter, sightings, chances)
            _gather_piece(self._counter, np.arange(len(chances)), length)
        self._passages, self._held = _keep_long(self._counter, key, terms.price, terms.floor)
        self.tally = _tally_of(self._counter)

    def update(self, sightings: Array, chances: Array) -> None:
        _show(self._counter, sightings, chances)
        _update_piece(self._counter, np.arange(len(chances)), self._passages, self._held)


def _new_counter(terms: Terms, most_rows: int, longest_row: int) -> Counter:
    fields, tokens = terms.context.fields, terms.vocabulary + 1
    rows, links = most_rows + 1, most_rows + tokens
    return Counter(
        witness=terms.context.witness,
        known=1 if fields == (TOKEN_1,) else 2 * bool(fields),
        link_size=terms.link_size,
        discounts=np.concatenate(list(map(_discounts, terms.spectrum.reshape(2, -1)))),
        serial=1,
        links=np.zeros(tokens * _Link.byte_size, np.uint8),
        witnessed=np.zeros(1 << min(longest_row.bit_length() + 2, _WITNESS_BITS), np.int64),
        keys=np.empty(rows, np.int64),
        tokens=np.empty(links, np.uint16),
        **{name: np.zeros(tokens) for name in ("numbers", "roots", "worths", "shares")},
        **{name: np.empty(rows, np.int32) for name in ("seen", "lengths")},
        **{name: np.empty(links, np.float32) for name in ("counts", "prices")},
    )


def _show(counter: Counter, sightings: Array, chances: Array) -> None:
    counter.sightings, counter.chances = sightings.view(np.int64), chances


def _tally_of(counter: Counter) -> Tally:
    rows, links = np.arange(counter.row_count), np.arange(counter.link_count)
    return part_of(counter, rows, counter.lengths[rows], links)


def part_of(whole: Tally | Counter, rows: Array, lengths: Array, links: Array) -> Tally:
    tokens, counts, prices = whole.tokens[links], whole.counts[links], whole.prices[links]
    keys, seen, spectrum = whole.keys[rows], whole.seen[rows], whole.spectrum.copy()
    return Tally(keys, seen, lengths, tokens, counts, prices, whole.withheld, spectrum)


def joined(parts: Iterable[Tally]) -> Tally:
    *arrays, withheld, spectra = zip(*parts, strict=True)
    return Tally._make([*map(np.concatenate, arrays), sum(withheld), sum(spectra)])


def _discounts(spectrum: Array) -> Array:
    """Chen and Goodman's (1998) estimates, from how many links have each count."""
    counts, links = np.arange(1, 4), spectrum[1:5] + np.array([60, 16, 8, 5])
    first = links[0] / (links[0] + 2 * links[1])
    discounts = counts - (counts + 1) * first * links[1:] / links[:-1]
    return np.append(0, np.clip(discounts, 0.3, counts - 0.05 - 0.25 * (counts > 1)))


@inlined
def _is_new_witness(counter: Counter, token: int, witness: int, size: int) -> bool:
    """Whether no earlier sighting of this link had the same one."""
    row, pair = counter.serial, token << 16 | witness
    entry, slot = row << 32 | pair, pair * -0x61C8864680B583EB >> 40
    for probe in range(8):  # then it overwrites, and a full set counts a few witnesses twice
        at = slot + probe & size - 1
        if counter.witnessed[at] == entry:
            return False
        if counter.witnessed[at] >> 32 != row:
            break
    counter.witnessed[at] = entry
    return True


@inlined
def _gather(counter: Counter, order: I64, start: int, end: int, length: int) -> None:
    """Merge some of the `length` sightings of the row in hand into its links."""
    size, count = min(4 << bit_length(length), 1 << _WITNESS_BITS), counter.distinct
    for at in range(start, end):
        ahead = order[min(at + _AHEAD, len(order) - 1)] & _NUMBER
        prefetch(counter.sightings, 2 * ahead)
        prefetch(counter.chances, ahead)
        place = order[at] & _NUMBER
        said, source = counter.sightings[2 * place], counter.sightings[2 * place + 1]
        token, passage = said & 0xFFFF, source >> 16
        if counter.numbers[token] == 0:
            count += 1
            link, counter.numbers[token], counter.roots[count] = counter.links[count], count, 0
            link.token = token
            link.passage = link.passages = link.witnesses = link.is_public = 0
        number = counter.numbers[token]
        link = counter.links[number]
        counter.roots[number] += math.sqrt(counter.chances[place]) * (passage != link.passage)
        link.passages += passage != link.passage
        link.passage = passage
        link.is_public |= (passage < 0) | (counter.known == 0)
        link.is_public |= (counter.known == 1) & (said & PRIVATE_PAIR == 0)
        if counter.witness:
            link.witnesses += _is_new_witness(counter, token, source & 0xFFFF, size)
    counter.distinct = count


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
def _keep(counter: Counter, key: int, price: float, floor: float) -> tuple[int, float]:
    """Add the row in hand to the result. Returns its passages, and what its kept links hold."""
    passages, seen, row_price = _appraise(counter, counter.distinct)
    row, first, held = counter.row_count, counter.link_count, 0.0
    for number in range(1, counter.distinct + 1):
        link, worth, at = counter.links[number], counter.worths[number], counter.link_count
        own = min(worth / counter.link_size, row_price) if counter.known else math.inf
        counter.tokens[at], counter.prices[at] = link.token, own
        counter.counts[at] = _discounted(counter, link.witnesses, True)
        counter.link_count += (worth >= 0) & (own >= floor)
        is_kept = (worth >= 0) & (own >= price)
        counter.shares[number] = _discounted(counter, link.passages, False) * is_kept
        held += counter.shares[number]
    counter.keys[row], counter.seen[row] = key, seen
    counter.lengths[row] = counter.link_count - first
    counter.row_count += counter.link_count > first
    return passages, held


@inlined
def _update_chances(counter: Counter, order: I64, passages: int, held: float) -> None:
    """`held` is the sum of the kept links' discounted counts, and `shares` has each."""
    if held == 0 or passages == 1:
        return
    for each in order:
        place = each & _NUMBER
        number = counter.numbers[counter.sightings[2 * place] & 0xFFFF]
        if counter.shares[number] > 0:
            others = _discounted(counter, counter.links[number].passages - 1, False)
            escape = max(passages - 1 - (held - counter.shares[number] + others), 0.0)
            chance = (others + escape * counter.chances[place]) / (passages - 1)
            counter.chances[place] = (counter.chances[place] + chance) / 2


@kernel
def _count_rows(counter: Counter, order: I64, price: float, floor: float) -> None:
    end = 0
    while end < len(order):
        start, key = end, order[end] >> NUMBER_BITS
        while end < len(order) and order[end] >> NUMBER_BITS == key:
            end += 1
        _gather(counter, order, start, end, end - start)
        passages, held = _keep(counter, key, price, floor)
        _update_chances(counter, order[start:end], passages, held)
        for link in counter.links[1 : counter.distinct + 1]:
            counter.numbers[link.token] = 0
        counter.serial, counter.distinct = counter.serial + 1, 0


@kernel
def _gather_piece(counter: Counter, order: I64, length: int) -> None:
    _gather(counter, order, 0, len(order), length)


@kernel
def _keep_long(counter: Counter, key: int, price: float, floor: float) -> tuple[int, float]:
    return _keep(counter, key, price, floor)


@kernel
def _update_piece(counter: Counter, order: I64, passages: int, held: float) -> None:
    _update_chances(counter, order, passages, held)
