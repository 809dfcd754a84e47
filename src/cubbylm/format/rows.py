"""Stored rows: for each context seen in training, the votes of the tokens that followed it.

A row is a list of links, each a seat and the square root of its votes. All numbers are
little-endian, and none is aligned.

A key picks a line of about eight rows. A line is a byte that counts its rows, a 32-bit head for
each, and then their links. A narrow link is 16 bits: seat << 4 | the fourth root of its votes,
less one. Wide links are a run of 16-bit seats, and then a byte for each root.

In a line, the two links of a long row hold its 32-bit place in `long`. There it is its centre, the
sum of its votes, where its roots begin, a directory of two levels, and a byte for each root. A word
of the directory is offset << 16 | mask, for 16 shelves on the first level and 16 seats on the next.
"""

import numpy as np

from cubbylm.compiled.arrays import U8, U32
from cubbylm.compiled.lanes import Lanes, bits, load, lowest_bit, prefetch, set_bits, spread
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.spans import viewed
from cubbylm.compiled.structs import Struct
from cubbylm.format.contexts import KEY_BITS

ROW_TOTAL = 1 << 16
"""About what a short row's votes sum to. A long row has a total of its own."""
SHELF = 16
"""Seats to a vector register."""
MOST_SEATS, MOST_NARROW_SEATS = 57_344, 4096
NARROW, WIDE = 2, 3  # bytes to a link
MOST_ROWS_IN_LINE, MOST_SHORT_LINKS, LINKS_OF_LONG_ROW = 16, 64, 2
LINE_PADDING = 256  # a line is read in whole registers

# A head is fingerprint | is long | bucket | where its links end in the line, counted in links.
END_BITS, BUCKET_BITS, FINGERPRINT_BITS = 9, 8, 14
IS_LONG = 1 << END_BITS + BUCKET_BITS
FINGERPRINT_SHIFT = END_BITS + BUCKET_BITS + 1
BUCKETS = 1 << BUCKET_BITS

CENTRE_UNIT = 32
TOTAL_WORD, ROOTS_WORD, DIRECTORY_WORD = 4, 5, 6  # of a long row


class Rows(Struct):
    starts: U32  # of each line
    lines: U8
    long: U8
    link_size: int


@inlined
def line_of(lines: int, hashed: int) -> int:
    return (hashed & (1 << KEY_BITS) - 1) * lines >> KEY_BITS


@inlined
def end_of(head: int) -> int:
    return head & (1 << END_BITS) - 1


@inlined
def bucket_of(head: int) -> int:
    """How much evidence the row rests on; 0 for no row."""
    return head >> END_BITS & BUCKETS - 1


@inlined
def look_up(rows: Rows, start: int, hashed: int) -> tuple[int, int, int]:
    """In the line at `start`: a key's head or 0, where its links are, and how many precede them."""
    count, heads = rows.lines[start], viewed(rows.lines[start + 1 :], np.uint32)
    differences = (load(heads, 0, MOST_ROWS_IN_LINE) >> FINGERPRINT_SHIFT) ^ hashed
    hits = bits(differences & (1 << FINGERPRINT_BITS) - 1 == 0) & (1 << count) - 1
    at = lowest_bit(hits) & MOST_ROWS_IN_LINE - 1
    first = end_of(heads[at - (at > 0)]) * (at > 0)
    return heads[at] * (hits != 0), start + 1 + 4 * count + first * rows.link_size, first


@inlined
def short_links(rows: Rows, place: int, length: int, first: int) -> tuple[Lanes, Lanes]:
    """The seats and the roots of 16 links from `first` on. Those beyond the row mean nothing."""
    halves = load(viewed(rows.lines[place:], np.uint16), first, SHELF)
    if rows.link_size == WIDE:
        return halves, load(rows.lines, place + 2 * length + first, SHELF)
    fourth_roots = (halves & 15) + 1
    return halves >> 4, fourth_roots * fourth_roots


@inlined
def long_place(rows: Rows, place: int) -> int:
    return viewed(rows.lines[place:], np.uint32)[0]


@inlined
def long_words(rows: Rows, place: int) -> U32:
    return viewed(rows.long[place:], np.uint32)


@inlined
def long_total(rows: Rows, place: int) -> int:
    return long_words(rows, place)[TOTAL_WORD]


@inlined
def long_centre(rows: Rows, place: int) -> Lanes:
    return load(viewed(rows.long[place:], np.int8), 0, 16)


@inlined
def _descend(word: int, child: int) -> tuple[int, int]:
    """Where a word of the directory keeps a child, and 1 if it has that child."""
    return (word >> 16) + set_bits(word & (1 << child) - 1), word >> child & 1


@inlined
def _shelf_word(words: U32, shelf: int) -> int:
    at, is_there = _descend(words[DIRECTORY_WORD + (shelf >> 4)], shelf & 15)
    return words[at * is_there] * is_there


@inlined
def shelf_roots(rows: Rows, place: int, shelf: int) -> Lanes:
    """A long row's roots for the seats of a shelf."""
    words = long_words(rows, place)
    word = _shelf_word(words, shelf)
    return spread(rows.long, place + words[ROOTS_WORD] + (word >> 16), word)


@inlined
def seat_root(rows: Rows, place: int, seat: int) -> int:
    """A long row's root for one seat."""
    words = long_words(rows, place)
    at, is_there = _descend(_shelf_word(words, seat >> 4), seat & 15)
    return rows.long[place + (words[ROOTS_WORD] + at) * is_there] * is_there


@inlined
def prefetch_seat(rows: Rows, place: int, seat: int) -> None:
    """The word of a long row's directory that `seat_root` will read."""
    at, _ = _descend(long_words(rows, place)[DIRECTORY_WORD + (seat >> 8)], seat >> 4 & 15)
    prefetch(rows.long, place + 4 * at)


@inlined
def prefetch_long(rows: Rows, place: int) -> None:
    for line in range(2):
        prefetch(rows.long, place + 64 * line)
