"""Find the contexts' stored rows. Each stage starts to fetch what the next one reads."""

from cubbylm.compiled.lanes import Lanes, lowest_bit, numbered, prefetch, repeated, store, where
from cubbylm.compiled.parts import inlined
from cubbylm.format import rows as stored
from cubbylm.format.kinds import MOST_KINDS
from cubbylm.format.rows import ROW_TOTAL, SHELF, Rows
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
    found.buckets[mixture.contexts] = 1  # the floor


@inlined
def find_rows(rows: Rows, mixture: Mixture, found: Found) -> None:
    short_rows = long_rows = 0
    for context in range(mixture.contexts):
        head, place, length = stored.look_up(rows, found.places[context], found.hashes[context])
        is_long = head & stored.IS_LONG != 0
        found.places[context], found.lengths[context] = place, length
        found.buckets[context] = stored.bucket_of(head)
        prefetch(rows.lines, place + 31)
        short_rows |= (1 << (length + SHELF - 1 >> 4) * ((head != 0) ^ is_long)) - 1 << 4 * context
        long_rows |= is_long << context
    found.short_rows, found.long_rows = short_rows, long_rows
    while long_rows:
        context, long_rows = lowest_bit(long_rows), long_rows & long_rows - 1
        found.places[context] = stored.long_place(rows, found.places[context])
        stored.prefetch_long(rows, found.places[context])


@inlined
def next_links(rows: Rows, found: Found, short_rows: int) -> tuple[int, int, Lanes, Lanes]:
    """For the lowest bit of `short_rows`: its context, how many links, their seats and roots.

    One loop over these bits serves every row, as each loop's end is a branch guessed wrongly.
    """
    context, first = lowest_bit(short_rows) >> 2, (lowest_bit(short_rows) & 3) * SHELF
    left = found.lengths[context] - first
    seats, roots = stored.short_links(rows, found.places[context], found.lengths[context], first)
    return context, min(left, SHELF), seats, where(numbered(SHELF) < left, roots, 0)


@inlined
def long_weight(rows: Rows, found: Found, context: int) -> tuple[int, int]:
    """What each vote of a long row counts, and what they come to."""
    whole = stored.long_total(rows, found.places[context])
    each = (found.weights[context] * ROW_TOTAL + (whole >> 1)) // whole
    return each, each * whole
