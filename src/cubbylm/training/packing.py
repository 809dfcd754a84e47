"""Turn counts into votes, and lay the rows out as `reader.rows` reads them."""

from collections.abc import Iterable

import numpy as np

from cubbylm.board.admission import SHELF
from cubbylm.compiled.jit import Array, frozen, inlined, offline
from cubbylm.compiled.lanes import load, lowest_bit, numbered, store
from cubbylm.reader.rows import (
    BUCKET_SHIFT,
    CENTRE_UNIT,
    CENTRE_WORDS,
    FINGERPRINT_SHIFT,
    LINE,
    OFFSET_BITS,
    ROW_TOTAL,
    SHORT,
    SINGLE_WORDS,
    Rows,
    bucket_of,
    fingerprint_of,
    length_of,
    line_of,
    offset_of,
)
from cubbylm.reader.weights import context_bucket
from cubbylm.training.counting import GENTLEST, KEY_SHIFT, Tally, run_end

_ROWS_PER_LINE = 5
_SPARE_LINES = 512  # so that a small corpus loses no row to a full line
_MOST_BYTES = 4 << OFFSET_BITS


def least_bytes(seats: int) -> int:
    """The size with no row at all."""
    return _bytes(np.zeros(2, np.int64), seats)


def _lengths(needs: Array, seats: int) -> tuple[int, int]:
    """Of the index and of the words. A short row is read as SHORT links, even the last."""
    rows, words = map(int, needs)
    return (rows // _ROWS_PER_LINE + _SPARE_LINES) * LINE, seats * SINGLE_WORDS + words + SHORT


def _bytes(needs: Array, seats: int) -> int:
    entries, words = _lengths(needs, seats)
    return 8 * entries + 4 * words


def pack(tallies: Iterable[Tally], seats: int, most_bytes: int) -> Rows:
    """Writable rows with no centres yet, pruned as little as `most_bytes` allows."""
    kept: list[Tally] = []
    level, needs = GENTLEST, np.zeros(2, np.int64)
    for tally in tallies:
        kept.append(tally.pruned(level) if level > GENTLEST else tally)
        needs += _measure(kept[-1], seats)
        while _bytes(needs, seats) > min(most_bytes, _MOST_BYTES):
            level += level // GENTLEST
            for number, earlier in enumerate(kept):
                kept[number] = earlier.pruned(level)
            needs = np.sum([_measure(each, seats) for each in kept], axis=0)

    entries, words = _lengths(needs, seats)
    rows = Rows.over(_aligned(entries, np.int64), _aligned(words, np.uint32))
    end = seats * SINGLE_WORDS
    rows.words[CENTRE_WORDS:end:SINGLE_WORDS] = np.arange(seats) << 16 | ROW_TOTAL
    while kept:
        end = _write(kept.pop(0), rows, seats, end)
    return rows


def sealed(rows: Rows) -> Rows:
    return Rows.over(frozen(rows.entries), frozen(rows.words))


def _aligned(length: int, kind: type) -> Array:
    """Zeros that start on a cache line."""
    size = length * np.dtype(kind).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(kind)


@inlined
def _seat(tally: Tally, at: int) -> int:
    return (tally.links[at] & (1 << KEY_SHIFT) - 1) >> tally.count_bits


@inlined
def _count(tally: Tally, at: int) -> int:
    return tally.links[at] & (1 << tally.count_bits) - 1


@inlined
def _discounted(count: int) -> int:
    """In 20ths: a successor seen once or twice is less likely than its count says."""
    return 7 if count == 1 else 19 if count == 2 else 20 * count - 26


@inlined
def _directory_words(tally: Tally, start: int, end: int, seats: int) -> int:
    shelves = 1
    for at in range(start + 1, end):
        shelves += _seat(tally, at) // SHELF != _seat(tally, at - 1) // SHELF
    return -(-seats // (16 * SHELF)) + shelves


@inlined
def _row_words(tally: Tally, start: int, end: int, seats: int) -> int:
    if end - start <= SHORT:
        return CENTRE_WORDS + end - start if end - start > 1 else 0
    return CENTRE_WORDS + _directory_words(tally, start, end, seats) + (end - start + 1) // 2


@offline
def _measure(tally: Tally, seats: int) -> tuple[int, int]:
    """How many rows, and how many words."""
    start = rows = words = 0
    while start < len(tally.links):
        end = run_end(tally.links, start, KEY_SHIFT)
        start, rows, words = end, rows + 1, words + _row_words(tally, start, end, seats)
    return rows, words


@inlined
def _write_votes(tally: Tally, start: int, end: int, rows: Rows, seats: int, offset: int) -> None:
    whole = 0
    for at in range(start, end):
        whole += _discounted(_count(tally, at))
    is_long = end - start > SHORT
    half = 2 * (CENTRE_WORDS + _directory_words(tally, start, end, seats)) if is_long else 0
    shelf_word = CENTRE_WORDS + -(-seats // (16 * SHELF)) - 1
    running = dealt = 0
    for at in range(start, end):
        running += _discounted(_count(tally, at))
        votes = running * ROW_TOTAL // whole - dealt  # rounding the running sum keeps the total
        dealt += votes
        seat = _seat(tally, at)
        if not is_long:
            rows.words[offset + CENTRE_WORDS + at - start] = seat << 16 | votes
            continue
        shelf, top = seat // SHELF, offset + CENTRE_WORDS + seat // (16 * SHELF)
        if not rows.words[top] >> shelf % 16 & 1:
            shelf_word += 1
            rows.words[top] |= 1 << shelf % 16 | (0 if rows.words[top] else shelf_word << 16)
            rows.words[offset + shelf_word] = half << 16
        rows.words[offset + shelf_word] |= 1 << seat % SHELF
        rows.halves[2 * offset + half] = votes
        half += 1


@inlined
def _insert(index: Array, key: int, entry: int) -> None:
    """A full line drops its weakest row, so a look-up never reads a second line."""
    weakest = line = line_of(index, key)
    for at in range(line, line + LINE):
        if bucket_of(index[at]) < bucket_of(index[weakest]):
            weakest = at
    if bucket_of(entry) > bucket_of(index[weakest]):
        index[weakest] = fingerprint_of(key) << FINGERPRINT_SHIFT | entry


@offline
def _write(tally: Tally, rows: Rows, seats: int, free: int) -> int:
    """Write a context's rows from word `free` on, and return the next free word."""
    start = 0
    while start < len(tally.links):
        end = run_end(tally.links, start, KEY_SHIFT)
        length, offset, kept = end - start, _seat(tally, start) * SINGLE_WORDS, 0
        if length > 1:
            offset, free = free, free + _row_words(tally, start, end, seats)
            _write_votes(tally, start, end, rows, seats, offset)
        for at in range(start, end):
            kept += _count(tally, at)
        bucket = context_bucket(tally.seen[start], kept, length)
        entry = bucket << BUCKET_SHIFT | (length if length <= SHORT else 0) << OFFSET_BITS | offset
        _insert(rows.entries, tally.links[start] >> KEY_SHIFT, entry)
        start = end
    return free


@offline
def centre_rows(rows: Rows, points: Array) -> None:
    """Set each row's centre to the vote-weighted mean of `points`, which are by seat."""
    size, tops = points.shape[1], -(-len(points) // (16 * SHELF))
    for seat in range(len(points)):
        store(rows.centres, 4 * seat * SINGLE_WORDS, load(points, seat * size, 16) * CENTRE_UNIT)
    for entry in rows.entries:
        offset, length = offset_of(entry), length_of(entry)
        if entry == 0 or length == 1:
            continue
        summed = numbered(16) * 0
        first = offset + CENTRE_WORDS
        for link in rows.words[first : first + length]:
            summed += load(points, (link >> 16) * size, 16) * (link & 0xFFFF)
        shelf_word = first + tops
        for top in range(0 if length else tops):
            shelves = rows.words[first + top] & 0xFFFF
            while shelves:
                shelf, word = top * 16 + lowest_bit(shelves), rows.words[shelf_word]
                half, lanes = 2 * offset + (word >> 16), word & 0xFFFF
                while lanes:
                    seat = shelf * SHELF + lowest_bit(lanes)
                    summed += load(points, seat * size, 16) * rows.halves[half]
                    half, lanes = half + 1, lanes & lanes - 1
                shelf_word, shelves = shelf_word + 1, shelves & shelves - 1
        store(rows.centres, 4 * offset, summed * CENTRE_UNIT + (1 << 15) >> 16)
