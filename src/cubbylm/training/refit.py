"""Refit the placement to the read centre: move tokens to the cells opened when they are likely."""

import numpy as np

from cubbylm.board.admission import SHELF, Board
from cubbylm.board.table import Table
from cubbylm.compiled.jit import Array, kernel, offline
from cubbylm.compiled.lanes import load, total, where
from cubbylm.reader.mixture import push, read
from cubbylm.reader.ranking import admit, tally
from cubbylm.reader.rows import Rows
from cubbylm.reader.state import Cursor, Reader
from cubbylm.reader.steps import predict_all
from cubbylm.text.vocabulary import BOUNDARY
from cubbylm.training.guard import ANCHOR_ROWS, Guard
from cubbylm.training.packing import centre_rows

ROUNDS = 8
_MOST_STEPS = 200_000
_DRAWS, _TRUE_DRAWS = 12, 4  # a step credits tokens drawn from its votes, and the true token


def centre_on(rows: Rows, board: Board, table: Table) -> None:
    """Centre rows that were packed for `board` on the cells that `table` gives their tokens."""
    centre_rows(rows, table.shape.points()[table.cells[board.tokens]])


def refit(reader: Reader, rows: Rows, table: Table, ids: Array, cells: int) -> Table:
    """`rows` are the reader's own, writable; `ids` are held out from their counts."""
    if len(ids) < 3 * ANCHOR_ROWS:
        return table
    anchor, learned = ids[: ANCHOR_ROWS + 1], ids[ANCHOR_ROWS + 1 :]
    learned = learned[np.argmax(learned == BOUNDARY) :][:_MOST_STEPS]
    likely = np.empty((len(learned) - 1, _DRAWS + _TRUE_DRAWS), np.int32)
    likely[:, _DRAWS:] = learned[1:, None]
    _draw_likely(reader, Cursor.empty(reader), learned[:-1], likely)

    def opened(placed: Table, text: Array) -> Array:
        # Seats stay as packed; only the centres, and which cells count as occupied, move.
        board = reader.board._replace(filled=Board.of(placed).filled)
        found, unranked = (
            np.full((len(text) - 1, cells), -1, np.int32),
            np.empty((len(text), 0), np.int32),
        )
        predict_all(
            reader._replace(board=board), Cursor.empty(reader), text[:-1], cells, unranked, found
        )
        return found

    def anchor_reach(placed: Table) -> int:
        centre_on(rows, reader.board, placed)
        return int((opened(placed, anchor) == placed.cells[anchor[1:], None]).sum())

    guard = Guard(anchor_reach(table), ROUNDS)
    for _ in range(ROUNDS):
        credit = _credit(likely, opened(table, learned), len(table.cells), table.shape.cells)
        moved = Table.of_cells(table.shape, reassign(credit, table.cells, table.shape.quota))
        if not guard.accepts(anchor_reach(moved)):
            break  # the same table would only propose the same moves again
        table = moved
    return table


@kernel
def _draw_likely(reader: Reader, cursor: Cursor, ids: Array, likely: Array) -> None:
    """Draw tokens at even intervals through each step's votes, from a start that wanders."""
    for at in range(len(ids)):
        push(reader, cursor, ids[at])
        read(reader, cursor)
        admit(reader, cursor, reader.board.filled.size)
        tally(reader, cursor)
        interval = cursor.step.total // _DRAWS
        ahead, drawn = interval * (at * 40_503 & 0xFFFF) >> 16, 0
        for first in range(0, len(cursor.votes), SHELF):
            tokens = load(reader.board.tokens, first, SHELF)
            votes = total(where(tokens >= 0, load(cursor.votes, first, SHELF), 0))
            if votes <= ahead:
                ahead -= votes
                continue
            for seat in range(first, first + SHELF):
                ahead -= cursor.votes[seat] * (reader.board.tokens[seat] >= 0)
                while ahead < 0 and drawn < _DRAWS:
                    likely[at, drawn] = reader.board.tokens[seat]
                    ahead, drawn = ahead + interval, drawn + 1


@offline
def _credit(likely: Array, opened: Array, tokens: int, cells: int) -> Array:
    credit = np.zeros((tokens, cells), np.int32)
    for at in range(len(likely)):
        for token in likely[at]:
            for cell in opened[at]:
                credit[token, cell] += cell >= 0
    return credit


@offline
def reassign(credit: Array, cells: Array, quota: int) -> Array:
    """Swap tokens between cells, or into free seats, until no swap adds credit."""
    cells = cells.copy()
    members = np.full((credit.shape[1], quota), -1)
    places = np.zeros(len(cells), np.int64)
    for token, cell in enumerate(cells):
        while members[cell, places[token]] >= 0:
            places[token] += 1
        members[cell, places[token]] = token

    swaps = 1
    while swaps:
        swaps = 0
        for token in range(len(cells)):
            home, best_gain, best_cell, best_place = cells[token], 0, 0, 0
            for cell in range(len(members)):
                gain = credit[token, cell] - credit[token, home]
                # Of two tokens that gain by swapping, one gains at least half: it finds the swap.
                if 2 * gain > best_gain:
                    for place, other in enumerate(members[cell]):
                        both = gain + (credit[other, home] - credit[other, cell]) * (other >= 0)
                        if both > best_gain:
                            best_gain, best_cell, best_place = both, cell, place
            if best_gain:
                other = members[best_cell, best_place]
                members[home, places[token]], members[best_cell, best_place] = other, token
                if other >= 0:
                    cells[other], places[other] = home, places[token]
                cells[token], places[token] = best_cell, best_place
                swaps += 1
    return cells
