"""Stored rows: the votes of the tokens that followed each context, and their centre.

The index is a hash table of cache lines, eight entries to a line. An entry is
fingerprint | bucket | length | offset, and points into one array of 32-bit words. There a row is
its centre, 16 signed bytes, and then its votes in one of two forms:

- Up to SHORT successors: a link for each, seat << 16 | votes. Rows of one successor are shared.
- More (length 0): a two-level directory, then 16-bit votes. A directory word is
  offset << 16 | mask. It covers 16 shelves on the first level, and 16 seats on the second.
"""

from typing import NamedTuple

import numpy as np

from cubbylm.board.admission import SHELF
from cubbylm.compiled.jit import Array, inlined
from cubbylm.compiled.lanes import (
    Lanes,
    bits,
    load,
    lowest_bit,
    numbered,
    prefetch,
    set_bits,
    spread,
    total,
    where,
)
from cubbylm.reader.contexts import KEY_BITS

ROW_TOTAL = 65_535
"""Every row's votes sum to this."""
MOST_SEATS = 57_344
"""With more, a full row's last vote would lie beyond a 16-bit offset."""
SHORT = 32
LINE = 8
CENTRE_WORDS = 4
CENTRE_UNIT = 32
SINGLE_WORDS = CENTRE_WORDS + 1
"""The array opens with the shared rows, one of this size for each seat."""
OFFSET_BITS, LENGTH_BITS, BUCKET_BITS, FINGERPRINT_BITS = 29, 6, 8, 20
BUCKET_SHIFT = OFFSET_BITS + LENGTH_BITS
FINGERPRINT_SHIFT = BUCKET_SHIFT + BUCKET_BITS


class Rows(NamedTuple):
    entries: Array  # the index
    words: Array
    halves: Array  # `words` again, as 16-bit votes
    centres: Array  # and as signed bytes

    @classmethod
    def over(cls, index: Array, words: Array) -> "Rows":
        return cls(index, words, words.view(np.uint16), words.view(np.int8))


@inlined
def line_of(index: Array, key: int) -> int:
    return (key * (len(index) // LINE) >> KEY_BITS) * LINE


@inlined
def fingerprint_of(key: int) -> int:
    return key & (1 << FINGERPRINT_BITS) - 1


@inlined
def offset_of(entry: int) -> int:
    return entry & (1 << OFFSET_BITS) - 1


@inlined
def length_of(entry: int) -> int:
    return entry >> OFFSET_BITS & (1 << LENGTH_BITS) - 1


@inlined
def bucket_of(entry: int) -> int:
    """How much evidence the row rests on; 0 for no row."""
    return entry >> BUCKET_SHIFT & (1 << BUCKET_BITS) - 1


@inlined
def look_up(rows: Rows, key: int) -> int:
    """The context's entry, or 0. Its row starts on its way into the cache."""
    line = line_of(rows.entries, key)
    hits = bits(load(rows.entries, line, LINE) >> FINGERPRINT_SHIFT == fingerprint_of(key))
    entry = rows.entries[line + lowest_bit(hits) % LINE] * (hits != 0)
    prefetch(rows.words, offset_of(entry))
    prefetch(rows.words, offset_of(entry) + 16)
    return entry


@inlined
def _descend(word: int, bit: int) -> tuple[int, int]:
    """Where a directory word keeps child `bit`, and 1 if it has that child."""
    return (word >> 16) + set_bits(word & (1 << bit) - 1), word >> bit & 1


@inlined
def _shelf_word(rows: Rows, offset: int, shelf: int) -> int:
    at, present = _descend(rows.words[offset + CENTRE_WORDS + shelf // 16], shelf % 16)
    return rows.words[offset + at] * present


@inlined
def prefetch_shelf(rows: Rows, offset: int, shelf: int) -> None:
    at, _ = _descend(rows.words[offset + CENTRE_WORDS + shelf // 16], shelf % 16)
    prefetch(rows.words, offset + at)


@inlined
def shelf_votes(rows: Rows, offset: int, shelf: int) -> Lanes:
    """A long row's votes for the 16 seats of a shelf."""
    word = _shelf_word(rows, offset, shelf)
    return spread(rows.halves, 2 * offset + (word >> 16), word)


@inlined
def seat_votes(rows: Rows, entry: int, seat: int) -> int:
    """Any row's votes for one seat."""
    offset, length = offset_of(entry), length_of(entry)
    if length:
        links = load(rows.words, offset + CENTRE_WORDS, SHORT)
        found = ((links >> 16 & 0xFFFF) == seat) & (numbered(SHORT) < length)
        return total(where(found, links & 0xFFFF, 0))
    at, present = _descend(_shelf_word(rows, offset, seat // SHELF), seat % SHELF)
    return rows.halves[2 * offset + at] * present
