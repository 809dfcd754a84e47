"""Lay rows out as `format.rows` reads them."""

import numpy as np

from cubbylm.compiled.arrays import I32, I64, U8, U16, U32, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import load, lowest_bit, repeated, store, wide
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.spans import viewed
from cubbylm.compiled.structs import Struct
from cubbylm.format import rows as layout
from cubbylm.format.rows import DIRECTORY_WORD, SHELF, Rows
from cubbylm.format.schema import Board

SHORT = 48
"""A row of more links is quicker to read by shelf, though it takes more room."""
FINE_TOTAL = 16 * layout.ROW_TOTAL
"""A long row of small votes is magnified, up to this total, so that a byte tells them apart."""
_HEAD = 4


class LooseRows(Struct):
    """Rows before they are packed."""

    line_count: int
    lines: U32  # by row
    fingerprints: U16
    buckets: U8
    starts: I64  # row r has the links starts[r] : starts[r + 1]
    tokens: U16  # by link
    votes: U32  # out of FINE_TOTAL


class _Packer(Struct):
    loose: LooseRows
    board: Board
    rows: Rows
    order: I64  # the rows by line, and in a line by falling bucket
    roots: U8  # by votes
    fourth_roots: U8
    masks: I32  # by shelf, for the long row in hand
    seat_roots: U8


def pack(loose: LooseRows, board: Board, link_size: int) -> Rows:
    """A full line drops the rows that rest on least, so a look-up never reads a second line."""
    line_bytes, long_bytes = _sizes(loose, board, link_size)
    rows = Rows(
        starts=np.zeros(loose.line_count, np.uint32),
        lines=np.zeros(line_bytes, np.uint8),
        long=np.zeros(long_bytes, np.uint8),
        link_size=link_size,
    )
    ranks = (loose.lines.astype(np.int64) << 8 | ~loose.buckets) << 30
    packer = _Packer(
        loose=loose,
        board=board,
        rows=rows,
        order=np.sort(ranks | np.arange(len(ranks))) & (1 << 30) - 1,
        roots=_nearest_roots(2, 255),
        fourth_roots=_nearest_roots(4, 16),
        masks=np.zeros(len(board.tokens) // SHELF),
        seat_roots=np.zeros(len(board.tokens)),
    )
    _write(packer)
    return rows


def packed_bytes(loose: LooseRows, board: Board, link_size: int) -> int:
    return 4 * loose.line_count + sum(_sizes(loose, board, link_size))


def _sizes(loose: LooseRows, board: Board, link_size: int) -> tuple[int, int]:
    latest = np.full(len(board.tokens) // SHELF, -1, np.int64)
    links, long_bytes = _measure(loose, board, latest)
    heads = loose.line_count + _HEAD * len(loose.lines)
    return heads + link_size * links + layout.LINE_PADDING, long_bytes


def _nearest_roots(power: int, most: int) -> Array:
    """By number of votes. A link keeps at least one."""
    halfway = (2 * np.arange(1, most) + 1) ** power
    return 1 + np.searchsorted(halfway, np.arange(layout.ROW_TOTAL) << power)


@inlined
def _first_shelf_word(board: Board) -> int:
    return DIRECTORY_WORD + (len(board.tokens) + 16 * SHELF - 1) // (16 * SHELF)


@kernel
def _measure(loose: LooseRows, board: Board, latest: I64) -> tuple[int, int]:
    """The links in lines, and the bytes of long rows. `latest` is each shelf's last row."""
    links = long_bytes = 0
    for row in range(len(loose.lines)):
        tokens = loose.tokens[loose.starts[row] : loose.starts[row + 1]]
        if len(tokens) <= SHORT:
            links += len(tokens)
            continue
        links += layout.LINKS_OF_LONG_ROW
        long_bytes += 4 * _first_shelf_word(board) + len(tokens)
        for token in tokens:
            long_bytes += 4 * (latest[board.seats[token] >> 4] != row)
            latest[board.seats[token] >> 4] = row
    return links, long_bytes


@inlined
def _links_in_line(loose: LooseRows, row: int) -> int:
    length = loose.starts[row + 1] - loose.starts[row]
    return length if length <= SHORT else layout.LINKS_OF_LONG_ROW


@kernel
def _write(packer: _Packer) -> None:
    loose, rows, order = packer.loose, packer.rows, packer.order
    free = long_free = end = 0
    for line in range(loose.line_count):
        first, count, links = end, 0, 0
        while end < len(order) and loose.lines[order[end]] == line:
            links += _links_in_line(loose, order[end])
            count += count < layout.MOST_ROWS_IN_LINE and links < 1 << layout.END_BITS
            end += 1
        rows.starts[line], rows.lines[free] = free, count
        heads, links = viewed(rows.lines[free + 1 :], np.uint32), 0
        free += 1 + _HEAD * count
        for at in range(count):
            row = order[first + at]
            length = _links_in_line(loose, row)
            links += length
            head = loose.fingerprints[row] << layout.FINGERPRINT_SHIFT | links
            if loose.starts[row + 1] - loose.starts[row] > SHORT:
                head |= layout.IS_LONG
                viewed(rows.lines[free:], np.uint32)[0] = long_free
                long_free += _write_long(packer, row, rows.long[long_free:])
            else:
                _write_short(packer, row, rows.lines[free:])
            heads[at] = head | loose.buckets[row] << layout.END_BITS
            free += length * rows.link_size


@inlined
def _write_short(packer: _Packer, row: int, room: U8) -> None:
    loose, halves = packer.loose, viewed(room, np.uint16)
    first, length = loose.starts[row], _links_in_line(loose, row)
    for at in range(length):
        seat = packer.board.seats[loose.tokens[first + at]]
        votes = loose.votes[first + at] * layout.ROW_TOTAL // FINE_TOTAL
        if packer.rows.link_size == layout.WIDE:
            halves[at], room[2 * length + at] = seat, packer.roots[votes]
        else:
            halves[at] = seat << 4 | packer.fourth_roots[votes] - 1


@inlined
def _write_long(packer: _Packer, row: int, room: U8) -> int:
    """Returns its size."""
    loose, board, masks = packer.loose, packer.board, packer.masks
    words, word = viewed(room, np.uint32), _first_shelf_word(board)
    first_root, top = 4 * word, layout.ROW_TOTAL
    for votes in loose.votes[loose.starts[row] : loose.starts[row + 1]]:
        top = max(top, votes + 1)
    for link in range(loose.starts[row], loose.starts[row + 1]):
        seat = board.seats[loose.tokens[link]]
        first_root += 4 * (masks[seat >> 4] == 0)
        masks[seat >> 4] |= 1 << (seat & 15)
        packer.seat_roots[seat] = packer.roots[loose.votes[link] * layout.ROW_TOTAL // top]

    summed, whole, count = repeated(0, 16), 0, 0
    for shelf in range(len(masks)):
        mask, masks[shelf] = masks[shelf], 0
        if mask:
            above = DIRECTORY_WORD + (shelf >> 4)
            words[above] = (words[above] if words[above] else word << 16) | 1 << (shelf & 15)
            words[word] = count << 16 | mask
            word += 1
        while mask:
            root, mask = packer.seat_roots[shelf * SHELF + lowest_bit(mask)], mask & mask - 1
            room[first_root + count] = root
            summed += load(board.points, 16 * shelf, 16) * (root * root)
            whole, count = whole + root * root, count + 1
    store(room, 0, wide(summed) * ((layout.CENTRE_UNIT << 32) // whole) + (1 << 31) >> 32)
    words[layout.TOTAL_WORD], words[layout.ROOTS_WORD] = whole, first_root
    return first_root + count
