"""Keep the links that are worth their bytes, and turn their counts into votes."""

import math

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.format.contexts import KEY_BITS
from cubbylm.format.packing import FINE_TOTAL, LooseRows, packed_bytes
from cubbylm.format.rows import BUCKETS, FINGERPRINT_BITS
from cubbylm.format.schema import Board
from cubbylm.training.contexts import Context
from cubbylm.training.counting import ROW_BYTES, Tally, Terms, joined, part_of
from cubbylm.training.partitions import Partitions
from cubbylm.training.sightings import Text
from cubbylm.training.workers import Workers

_ROWS_IN_LINE = 8
_AMOUNTS = np.array([1, 2, 3, 5, 10, 24, 96])
_HELD = np.array([0.15, 0.3, 0.45, 0.6, 0.75, 0.87, 0.95])


def pruned(tally: Tally, price: float) -> Tally:
    is_kept = tally.prices >= price
    ends = np.cumsum(is_kept, dtype=np.int32)[tally.lengths.cumsum() - 1]
    lengths = np.diff(ends, prepend=np.int32(0))
    rows = np.flatnonzero(lengths)
    return part_of(tally, rows, lengths[rows], np.flatnonzero(is_kept))


def loose_rows(tally: Tally) -> LooseRows:
    rows = len(tally.keys)
    # A small corpus gets emptier lines, so that it loses no row to a full one.
    line_count = 1 + max(rows // _ROWS_IN_LINE, min(rows // 3, 2048))
    starts = np.append(0, tally.lengths.cumsum())
    held = np.add.reduceat(tally.counts, starts[:-1])
    votes = tally.counts * np.repeat((FINE_TOTAL - 1) / held, tally.lengths)
    return LooseRows(
        line_count=line_count,
        lines=tally.keys * line_count >> KEY_BITS,
        fingerprints=tally.keys & (1 << FINGERPRINT_BITS) - 1,
        buckets=_buckets(tally.seen, held / tally.seen, tally.lengths),
        starts=starts,
        tokens=tally.tokens,
        votes=votes,
    )


def _buckets(seen: Array, held: Array, lengths: Array) -> Array:
    """From a row's count, the share of that which its links hold, and how many they are."""

    def level(values: Array, steps: Array | list[int]) -> Array:
        return np.add.reduce([values > step for step in steps], dtype=np.uint8)

    buckets = level(seen, _AMOUNTS) << 5 | level(held, _HELD) << 2 | level(lengths, [1, 3, 12])
    return 1 + np.minimum(buckets, BUCKETS - 2)


def counted(
    text: Text,
    contexts: list[Context],
    link_size: int,
    price: float,
    most_bytes: int,
    room: int,
    workers: Workers,
) -> Tally:
    """Every context's links. The price rises whenever they outgrow `most_bytes` by half.

    It also rises beforehand if a sample shows that one context would outgrow `room`.
    """
    parts, partitions = list[Tally](), Partitions(text, workers)
    for context in contexts:
        partitions.sight(context)
        terms = Terms(context, len(text.atoms), link_size, price, price / 2, np.zeros(16, np.int64))
        if context.fields:
            sample, _ = partitions.sample(terms._replace(floor=math.inf))
            terms = terms._replace(spectrum=sample.spectrum)
        if context.fields and text.length * (ROW_BYTES + link_size) > room:
            sample, share = partitions.sample(terms)
            if (size := _bytes_of(sample, link_size) / share) > room:
                floor = _price_above(sample.prices, 1 - room / size)
                price = max(price, floor)
                terms = terms._replace(price=price, floor=floor)
        parts += partitions.count(terms)
        size = sum(_bytes_of(part, link_size) for part in parts)
        if size > 1.5 * most_bytes:
            prices = np.concatenate([part.prices for part in parts])
            least = _price_above(prices, 1 - 1.25 * most_bytes / size)
            price = max(price, least)
            for number, part in enumerate(parts):  # in place, to hold no second copy
                parts[number] = pruned(part, least)
    return joined(parts)


def _bytes_of(tally: Tally, link_size: int) -> float:
    return ROW_BYTES * len(tally.keys) + link_size * len(tally.tokens)


def fitted(tally: Tally, board: Board, link_size: int, most_bytes: int) -> tuple[LooseRows, float]:
    """The most links that take at most `most_bytes` when packed, and the price that keeps them."""
    price = 0.0
    while (size := packed_bytes(loose := loose_rows(tally), board, link_size)) > most_bytes:
        if np.isinf(tally.prices).all():
            break
        # Links differ in size, so aim a little short, and go round again.
        price = _price_above(tally.prices, max(0.9 * (1 - most_bytes / size), 0.004))
        tally = pruned(tally, price)
    return loose, price


def _price_above(prices: Array, share: float) -> float:
    """One that drops at least this share of the links, if that many can be dropped."""
    finite = prices[np.isfinite(prices)]
    if not len(finite):
        return 0.0
    cut = min(int(share * len(prices)), len(finite) - 1)
    return float(np.nextafter(np.partition(finite, cut)[cut], np.float32(np.inf)))
