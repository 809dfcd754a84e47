"""Refit the placement to the read centre: move tokens to the cells opened when they are likely."""

import numpy as np

from cubbylm.board.admission import UNIT, board_of, nearest_cells
from cubbylm.board.table import Table
from cubbylm.compiled.arrays import I32, U8, U16, Array
from cubbylm.compiled.kernels import kernel, offline
from cubbylm.compiled.lanes import chosen_by, load, repeated, store, total, where
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Board, Engine
from cubbylm.step.cursor import Cursor, start
from cubbylm.step.document import push
from cubbylm.step.mixture import read
from cubbylm.step.state import Step
from cubbylm.step.tallying import admit, tally
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.training.guard import ANCHOR_ROWS, Guard

_MOST_STEPS = 70_000
_BATCHES = [7] * 10 + [3] * 9 + [1]
"""Each round sees one part in this many. The noise of small batches shakes off local optima."""
_DRAWS, _TRUE_DRAWS = 64, 20  # a step credits tokens drawn from its votes, and the true token


class _Likely(Struct):
    """Tokens drawn from each step's votes. Their cells give its centre under any table."""

    targets: I32
    starts: I32  # step s has those from starts[s] to starts[s + 1]
    tokens: U16
    draws: U8


def refit(engine: Engine, table: Table, ids: Array) -> Table:
    """`ids` are held out from the engine's rows."""
    if len(ids) < 3 * ANCHOR_ROWS:
        return table
    anchor, learned = ids[: ANCHOR_ROWS + 1], ids[ANCHOR_ROWS + 1 :]
    learned = learned[np.argmax(learned == BOUNDARY) :][:_MOST_STEPS]
    return _refit(engine, table, _likely(engine, anchor), _likely(engine, learned))


def _refit(engine: Engine, table: Table, anchor: _Likely, learned: _Likely) -> Table:
    step = start(engine).step

    def judge(placed: Table, likely: _Likely) -> tuple[int, Array]:
        credit = np.zeros((len(placed.cells), placed.shape.cells), np.int32)
        board = board_of(placed, len(engine.board.seats))
        return _credit(board, step, engine.cells, likely, credit), credit

    guard = Guard(judge(table, anchor)[0], len(_BATCHES))
    for number, parts in enumerate(_BATCHES):
        first, end = (len(learned.targets) * (number % parts + each) // parts for each in (0, 1))
        batch = learned.replaced(targets=learned.targets[first:end], starts=learned.starts[first:])
        cells = reassign(judge(table, batch)[1], table.cells, table.shape.quota)
        moved = Table.of_cells(table.shape, cells)
        table = moved if guard.accepts(judge(moved, anchor)[0]) else table
        if guard.stop:
            break
    return table


def _likely(engine: Engine, ids: Array) -> _Likely:
    tokens, draws = (np.empty(_DRAWS * len(ids), kind) for kind in (np.uint16, np.uint8))
    likely = _Likely(targets=ids[1:], starts=np.zeros(len(ids)), tokens=tokens, draws=draws)
    _draw(engine, start(engine), likely)
    return likely


@inlined
def _shelf_votes(step: Step, shelf: int) -> int:
    votes = load(step.votes, shelf * SHELF, SHELF)
    return total(where(chosen_by(step.admitted[shelf], SHELF), votes, 0))


@kernel
def _draw(engine: Engine, cursor: Cursor, likely: _Likely) -> None:
    """Draw at even intervals through the votes that make the centre, from a start that wanders."""
    step, count = cursor.step, 0
    for at in range(len(likely.targets)):
        read(engine, cursor.document, step)
        step.total -= step.floor_votes * len(engine.board.seats)
        step.total -= step.recent_weight * cursor.document.recency.total
        for votes in step.link_votes[step.placed_links : step.link_count]:
            step.total -= votes
        step.link_count, step.floor_votes, step.recent_weight = step.placed_links, 0, 0
        admit(engine, step, len(engine.board.filled))
        tally(engine, cursor.document, step)
        interval = step.total // _DRAWS + 1
        ahead = interval * (at * 40_503 & 0xFFFF) >> 16
        for shelf in step.shelves[: step.shelf_count]:
            if _shelf_votes(step, shelf) <= ahead:
                ahead -= _shelf_votes(step, shelf)
                continue
            for seat in range(shelf * SHELF, shelf * SHELF + SHELF):
                ahead -= step.votes[seat]
                if ahead < 0:
                    draws = (interval - 1 - ahead) // interval
                    likely.tokens[count], likely.draws[count] = engine.board.tokens[seat], draws
                    ahead, count = ahead + draws * interval, count + 1
        likely.starts[at + 1] = count
        push(engine, cursor.document, likely.targets[at])


@kernel
def _credit(board: Board, step: Step, cells: int, likely: _Likely, credit: I32) -> int:
    """Credit each token to the cells that open when it is likely. Returns the targets reached."""
    reached, width = 0, len(board.filled)
    for at in range(len(likely.targets)):
        summed, target = repeated(0, 16), likely.targets[at]
        for link in range(likely.starts[at], likely.starts[at + 1]):
            point = load(board.points, board.seats[likely.tokens[link]] & -SHELF, 16)
            summed += point * likely.draws[link]
        store(step.centre, 0, summed * (UNIT // _DRAWS))
        opened = step.cells[: nearest_cells(board, step.centre, cells, step.cells, step.scratch)]
        home = board.seats[target] // (board.depth * SHELF)
        for cell in opened:
            reached += (cell == home) & (target * width < len(credit))
        _add_credit(credit, target * width, opened, _TRUE_DRAWS)
        for link in range(likely.starts[at], likely.starts[at + 1]):
            _add_credit(credit, likely.tokens[link] * width, opened, likely.draws[link])
    return reached


@inlined
def _add_credit(credit: I32, row: int, cells: I32, draws: int) -> None:
    """A token beyond the table has no row."""
    for cell in cells[: len(cells) * (row < len(credit))]:
        credit[row + cell] += draws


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

    tops, swaps = np.array([row.max() for row in credit]), 1
    while swaps:
        swaps = 0
        for token in range(len(cells)):
            home, best_gain, best_cell, best_place = cells[token], 0, 0, 0
            for cell in range(len(members) * (tops[token] > credit[token, home])):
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
