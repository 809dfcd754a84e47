"""Find the contexts' stored rows. Each stage starts to fetch what the next one reads."""

from cubbylm.compiled.lanes import (
    Lanes,
    bits,
    load,
    lowest_bit,
    numbered,
    prefetch,
    repeated,
    store,
    where,
)
from cubbylm.compiled.parts import inlined
from cubbylm.format import rows as stored
from cubbylm.format.contexts import MOST_CONTEXTS
from cubbylm.format.kinds import MOST_KINDS
from cubbylm.format.rows import MOST_SHORT_LINKS, ROW_TOTAL, SHELF, Rows
from cubbylm.format.schema import Mixture
from cubbylm.step.state import Found


@inlined
def request_starts(rows: Rows, mixture: Mixture, found: Found) -> None:
    for hashed in found.hashes[: mixture.contexts]:
        prefetch(rows.starts, stored.line_of(len(rows.starts), hashed))


@inlined
def request_lines(rows: Rows, mixture: Mixture, found: Found) -> None:
    for context in range(mixture.contexts):
        start = rows.starts[stored.line_of(len(rows.starts), found.hashes[context])]
        found.places[context] = start
        prefetch(rows.lines, start)
        prefetch(rows.lines, start + 64)
    store(found.buckets, 0, repeated(0, MOST_KINDS))


@inlined
def find_heads(rows: Rows, mixture: Mixture, found: Found) -> None:
    for context in range(mixture.contexts):
        head, place, first = stored.look_up(rows, found.places[context], found.hashes[context])
        found.heads[context], found.places[context], found.firsts[context] = head, place, first
        prefetch(rows.lines, place + 31)


@inlined
def read_heads(mixture: Mixture, found: Found) -> None:
    """Every context's bucket, and the length of its row, at once."""
    contexts = numbered(MOST_CONTEXTS)
    is_used = contexts < mixture.contexts
    heads = where(is_used, load(found.heads, 0, MOST_CONTEXTS), 0)
    firsts = load(found.firsts, 0, MOST_CONTEXTS)
    others = load(found.buckets, 0, MOST_CONTEXTS)
    store(found.buckets, 0, where(is_used, stored.bucket_of(heads), others))
    found.buckets[mixture.contexts] = 1  # the floor
    is_short = heads & stored.IS_LONG == 0
    lengths = where(is_short, stored.end_of(heads) - firsts, 0)
    store(found.lengths, 0, lengths)
    found.long_rows, found.short_rows = bits(heads & stored.IS_LONG != 0), 0
    for run in range(MOST_SHORT_LINKS // SHELF):
        found.short_rows |= bits(lengths > run * SHELF) << run * MOST_CONTEXTS


@inlined
def request_long(rows: Rows, found: Found, context: int) -> None:
    found.places[context] = stored.long_place(rows, found.places[context])
    stored.prefetch_long(rows, found.places[context])


@inlined
def find_rows(rows: Rows, mixture: Mixture, found: Found) -> None:
    find_heads(rows, mixture, found)
    read_heads(mixture, found)
    long_rows = found.long_rows
    while long_rows:
        request_long(rows, found, lowest_bit(long_rows))
        long_rows &= long_rows - 1


@inlined
def next_links(rows: Rows, found: Found, short_rows: int) -> tuple[int, int, Lanes, Lanes]:
    """For the lowest bit of `short_rows`: its context, how many links, their seats and roots.

    One loop over these bits serves every row, as each loop's end is a branch guessed wrongly.
    """
    bit = lowest_bit(short_rows)
    context, first = bit & MOST_CONTEXTS - 1, (bit >> 4) * SHELF
    left = found.lengths[context] - first
    seats, roots = stored.short_links(rows, found.places[context], found.lengths[context], first)
    return context, min(left, SHELF), seats, where(numbered(SHELF) < left, roots, 0)


@inlined
def long_weight(rows: Rows, found: Found, context: int) -> tuple[int, int]:
    """What each vote of a long row counts, and what they come to."""
    whole = stored.long_total(rows, found.places[context])
    each = (found.weights[context] * ROW_TOTAL + (whole >> 1)) // whole
    return each, each * whole
