"""The second half of a step: find the centre, open the nearest cells, and rank what is inside."""

from cubbylm.board.admission import SHELF, UNIT, nearest_cells
from cubbylm.board.roots import AXES
from cubbylm.compiled.jit import Array, inlined
from cubbylm.compiled.lanes import Lanes, load, lowest_bit, most, numbered, store, where, wide
from cubbylm.pointer.routes import RANKS
from cubbylm.pointer.window import TOPICS
from cubbylm.reader.contexts import CONTEXT_COUNT
from cubbylm.reader.rows import (
    CENTRE_UNIT,
    CENTRE_WORDS,
    SINGLE_WORDS,
    length_of,
    offset_of,
    shelf_votes,
)
from cubbylm.reader.state import Cursor, Reader
from cubbylm.reader.weights import COPIED, FLOOR, RECENT, TOPIC
from cubbylm.text.traits import CLASSES

_POINT = 2 * AXES
_ALL_SEATS = (1 << SHELF) - 1
_ID_MASK = 0xFFFF


@inlined
def find_centre(reader: Reader, cursor: Cursor) -> None:
    """The weighted mean of the centres of the contexts' rows and of the copied tokens."""
    step, centres = cursor.step, reader.rows.centres
    summed = numbered(_POINT) * 0
    weight = 1
    for context in range(CONTEXT_COUNT):
        summed += (
            load(centres, 4 * offset_of(step.entries[context]), _POINT) * step.weights[context]
        )
        weight += step.weights[context]
    for route in range(2):
        for rank in range(route * RANKS, route * RANKS + step.copy_counts[route]):
            offset = reader.board.seats[step.copies[rank].token] * SINGLE_WORDS
            summed += load(centres, 4 * offset, _POINT) * step.weights[COPIED + rank]
            weight += step.weights[COPIED + rank]
    store(step.centre, 0, wide(summed) * ((UNIT // CENTRE_UNIT << 32) // weight) >> 32)


@inlined
def admit_nothing(cursor: Cursor) -> None:
    for at in range(cursor.step.shelf_count):
        cursor.admitted[cursor.shelves[at]] = 0
    cursor.step.shelf_count = 0


@inlined
def admit_token(reader: Reader, cursor: Cursor, token: int) -> None:
    shelf, lane = divmod(reader.board.seats[token], SHELF)
    cursor.shelves[cursor.step.shelf_count] = shelf
    cursor.step.shelf_count += cursor.admitted[shelf] == 0
    cursor.admitted[shelf] |= 1 << lane


@inlined
def admit(reader: Reader, cursor: Cursor, cells: int) -> None:
    """Admit the tokens of the `cells` cells nearest the centre, and those the pointer copies."""
    step, board = cursor.step, reader.board
    admit_nothing(cursor)
    if cells < board.filled.size:
        find_centre(reader, cursor)
        step.cell_count = nearest_cells(board, step.centre, cells, cursor.cells, step.scratch)
    else:
        step.cell_count = board.filled.size
        for cell in range(step.cell_count):
            cursor.cells[cell] = cell

    depth = len(cursor.admitted) // board.filled.size
    for at in range(step.cell_count):
        for level in range(depth):
            shelf = cursor.cells[at] * depth + level
            cursor.shelves[at * depth + level] = shelf
            cursor.admitted[shelf] = _ALL_SEATS
    step.shelf_count = step.cell_count * depth
    for route in range(2):
        for rank in range(route * RANKS, route * RANKS + step.copy_counts[route]):
            admit_token(reader, cursor, step.copies[rank].token)


@inlined
def tally(reader: Reader, cursor: Cursor) -> None:
    """Sum the weighted votes of the admitted shelves.

    A short row's links are added without asking whether they were admitted: the test would cost
    more than the addition, and no other shelf is ever read.
    """
    step, rows, votes, worth = cursor.step, reader.rows, cursor.votes, cursor.step.worth
    shelves = cursor.shelves[: step.shelf_count]
    for shelf in shelves:
        recent = wide(load(cursor.window.recent, shelf * SHELF, SHELF))
        store(votes, shelf * SHELF, recent * worth[RECENT] + worth[FLOOR])

    long_rows = 0
    for context in range(CONTEXT_COUNT):
        long_rows |= ((length_of(step.entries[context]) == 0) & (worth[context] > 0)) << context
    while long_rows:
        context, long_rows = lowest_bit(long_rows), long_rows & long_rows - 1
        offset, each = offset_of(step.entries[context]), worth[context]
        for shelf in shelves:
            weighted = wide(shelf_votes(rows, offset, shelf)) * each
            store(votes, shelf * SHELF, load(votes, shelf * SHELF, SHELF) + weighted)

    for context in range(CONTEXT_COUNT):
        first, each = offset_of(step.entries[context]) + CENTRE_WORDS, worth[context]
        for at in range(first, first + length_of(step.entries[context])):
            votes[rows.words[at] >> 16] += (rows.words[at] & 0xFFFF) * each
    for topic in range(min(cursor.window.trail.topic_count, TOPICS)):
        votes[cursor.window.trail.topics[topic] // CLASSES] += (
            step.topic_votes[topic] * worth[TOPIC]
        )
    for route in range(2):
        for rank in range(route * RANKS, route * RANKS + step.copy_counts[route]):
            votes[reader.board.seats[step.copies[rank].token]] += worth[COPIED + rank]


@inlined
def _standings(reader: Reader, cursor: Cursor, shelf: int) -> Lanes:
    """Numbers that order a shelf's tokens by votes, then lower id; 0 for those not admitted."""
    tokens = load(reader.board.tokens, shelf * SHELF, SHELF)
    is_admitted = (((numbered(SHELF) * 0 + 1) << numbered(SHELF) & cursor.admitted[shelf]) != 0) & (
        tokens >= 0
    )
    standings = load(cursor.votes, shelf * SHELF, SHELF) << 16 | tokens * -1 + _ID_MASK
    return where(is_admitted, standings, 0)


@inlined
def rank(reader: Reader, cursor: Cursor, best: Array) -> int:
    """Write the admitted tokens that have most votes, as many as fit, and return how many.

    Each shelf offers its best token, and only the shelf that wins a place is read again.
    """
    offers, count = cursor.offers, cursor.step.shelf_count
    for at in range(count):
        offers[at] = most(_standings(reader, cursor, cursor.shelves[at]))
    for place in range(len(best)):
        leader = 0
        for at in range(count):
            leader = max(leader, offers[at])
        if leader == 0:
            best[place:] = -1
            return place
        best[place] = _ID_MASK - (leader & _ID_MASK)
        for at in range(count if place + 1 < len(best) else 0):
            if offers[at] == leader:
                standings = _standings(reader, cursor, cursor.shelves[at])
                offers[at] = most(where(standings < leader, standings, 0))
                break
    return len(best)
