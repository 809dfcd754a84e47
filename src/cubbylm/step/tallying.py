"""The second part of a step: find the centre, open the nearest cells, and tally what is inside."""

from cubbylm.board.admission import UNIT, nearest_cells
from cubbylm.compiled.arrays import I64
from cubbylm.compiled.lanes import (
    Lanes,
    bits,
    chosen_by,
    gather,
    load,
    lowest_bit,
    most,
    repeated,
    store,
    where,
    wide,
)
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.kinds import HISTORY_LEVELS
from cubbylm.format.rows import CENTRE_UNIT, SHELF, long_centre, shelf_roots
from cubbylm.format.schema import AXES, Engine
from cubbylm.step.document import Document
from cubbylm.step.mixture import evidence_of
from cubbylm.step.state import Step
from cubbylm.tokens.traits import CLASSES

_POINT = 2 * AXES
_FROM_HISTORY = 16  # tokens
ID_BITS = 18
_ID_MASK = (1 << ID_BITS) - 1


@inlined
def find_centre(engine: Engine, step: Step) -> None:
    """The vote-weighted mean of the cells of the contexts' tokens and of the copied ones."""
    summed, whole, long_rows = repeated(0, _POINT), 1, step.found.long_rows
    for at in range(step.placed_links):
        share = step.link_votes[at] >> 11  # a weight x CENTRE_UNIT, if it has its row's every vote
        summed += load(engine.board.points, step.link_seats[at] & -SHELF, _POINT) * share
        whole += share
    while long_rows:
        context, long_rows = lowest_bit(long_rows), long_rows & long_rows - 1
        summed += long_centre(engine.rows, step.found.places[context]) * step.found.weights[context]
        whole += CENTRE_UNIT * step.found.weights[context]
    store(step.centre, 0, wide(summed) * ((UNIT << 32) // whole) >> 32)


@inlined
def admit_nothing(step: Step) -> None:
    for shelf in step.shelves[: step.shelf_count]:
        step.admitted[shelf] = 0
    step.shelf_count = 0


@inlined
def _admit_seat(step: Step, seat: int) -> int:
    """Returns 1 if it is new."""
    admitted, step.shelves[step.shelf_count] = step.admitted[seat >> 4], seat >> 4
    step.shelf_count += admitted == 0
    step.admitted[seat >> 4] = admitted | 1 << (seat & 15)
    return ~admitted >> (seat & 15) & 1


@inlined
def admit_token(engine: Engine, step: Step, token: int) -> None:
    _admit_seat(step, engine.board.seats[token])


@called
def _admit_from_history(step: Step) -> None:
    """What followed its longest matches, and then the last token's latest followers."""
    consulted, room = step.consulted, _FROM_HISTORY
    for level in range(HISTORY_LEVELS - 1, 0, -1):
        for at in range(consulted.matches * (consulted.levels[level].count > 0)):
            if room and consulted.link_levels[at] == level:
                room -= _admit_seat(step, consulted.seats[at])
    at = consulted.latest_follower
    for _ in range(min(consulted.link_count - consulted.matches, 2 * _FROM_HISTORY)):
        room -= _admit_seat(step, consulted.seats[at]) if room else 0
        at = (at if at > consulted.matches else consulted.link_count) - 1


@called
def admit(engine: Engine, step: Step, cells: int) -> None:
    """Admit the tokens of the `cells` cells nearest the centre, and those the pointer copies."""
    board, count = engine.board, 0
    admit_nothing(step)
    if cells < len(board.filled):
        find_centre(engine, step)
        step.cell_count = nearest_cells(board, step.centre, cells, step.cells, step.scratch)
    else:
        step.cell_count = len(board.filled)
        for cell in range(step.cell_count):
            step.cells[cell] = cell

    for cell in step.cells[: step.cell_count]:
        shelf, left = cell * board.depth, board.filled[cell]
        while left > 0:
            step.shelves[count], step.admitted[shelf] = shelf, (1 << min(left, SHELF)) - 1
            shelf, left, count = shelf + 1, left - SHELF, count + 1
    step.shelf_count = count
    for copies in step.copies:
        for copy in copies.ranked[: copies.count]:
            admit_token(engine, step, copy.token)
    if step.consulted.link_count:
        _admit_from_history(step)


@called
def tally(engine: Engine, document: Document, step: Step) -> None:
    """Sum the weighted votes of the admitted shelves.

    Short rows' links are added without asking whether they were admitted: the test would cost more
    than the addition, and no other shelf is ever read.
    """
    votes, evidence = step.votes, step.evidence
    for shelf in step.shelves[: step.shelf_count]:
        summed = load(document.recency.votes, shelf * SHELF, SHELF) * step.recent_weight
        levels, long_rows = repeated(0, SHELF), step.found.long_rows
        while long_rows:
            context, long_rows = lowest_bit(long_rows), long_rows & long_rows - 1
            roots = shelf_roots(engine.rows, step.found.places[context], shelf)
            summed += roots * roots * step.long_weights[context]
            levels |= evidence_of(roots, context)
        store(votes, shelf * SHELF, wide(summed) + step.floor_votes)
        store(evidence, shelf * SHELF, levels)
    for at in range(step.placed_links):
        seat = step.link_seats[at]
        votes[seat] += step.link_votes[at]
        evidence[seat] |= step.link_evidence[at]
    for at in range(step.placed_links, step.link_count):
        votes[step.link_seats[at]] += step.link_votes[at]
    for candidate in step.candidates[: step.candidate_count]:
        votes[candidate.seat] = candidate.votes
    if step.consulted.has_voted:
        tally_history(document, step)


@called
def tally_history(document: Document, step: Step) -> None:
    votes, consulted = step.votes, step.consulted
    for history in document.history:
        for shelf in step.shelves[: step.shelf_count]:
            uses = load(history.uses, shelf * SHELF, SHELF)
            fitting = (uses >> 6) * gather(consulted.affinities, uses & CLASSES - 1)
            summed = load(votes, shelf * SHELF, SHELF) + wide(fitting) * consulted.use_votes
            store(votes, shelf * SHELF, summed)
        for at in range(consulted.link_count):
            votes[consulted.seats[at]] += consulted.votes[at]


@inlined
def token_of(standing: int) -> int:
    return _ID_MASK - (standing & _ID_MASK)


@inlined
def _standings(engine: Engine, step: Step, shelf: int) -> Lanes:
    """Numbers that order a shelf's tokens by votes, then lower id; 0 for those not admitted."""
    tokens = load(engine.board.tokens, shelf * SHELF, SHELF)
    standings = load(step.votes, shelf * SHELF, SHELF) << ID_BITS | tokens ^ _ID_MASK
    return where(chosen_by(step.admitted[shelf], SHELF), standings, 0)


@inlined
def best_token(engine: Engine, step: Step) -> int:
    """The admitted token that has most votes."""
    best = wide(repeated(0, SHELF))
    for shelf in step.shelves[: step.shelf_count]:
        standings = _standings(engine, step, shelf)
        best = where(standings > best, standings, best)
    return token_of(most(best))


@called
def _sink(heap: I64, at: int, standing: int) -> None:
    """Put a standing at a place of a binary heap, or as far below it as keeps the least on top."""
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += heap[min(child + 1, len(heap) - 1)] < heap[child]
        if heap[child] >= standing:
            break
        heap[at], at = heap[child], child
    heap[at] = standing


@inlined
def _heapify(heap: I64) -> None:
    for at in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, at, heap[at])


@called
def best_standings(engine: Engine, step: Step, room: I64) -> I64:
    """Those of the admitted tokens that have most votes, as many as fit, in no order."""
    count = least = 0
    for shelf in step.shelves[: step.shelf_count]:
        lanes = bits(_standings(engine, step, shelf) > least)
        while lanes:
            seat, lanes = shelf * SHELF + lowest_bit(lanes), lanes & lanes - 1
            standing = step.votes[seat] << ID_BITS | engine.board.tokens[seat] ^ _ID_MASK
            if count < len(room):
                room[count], count = standing, count + 1
                if count == len(room):
                    _heapify(room)
            elif standing > room[0]:
                _sink(room, 0, standing)
        least = room[0] if count == len(room) else 0
    return room[:count]


@called
def best_tokens(engine: Engine, step: Step, best: I64) -> None:
    """Write the admitted tokens that have most votes, in order, and then -1."""
    heap = best_standings(engine, step, best)
    _heapify(heap)
    for end in range(len(heap) - 1, -1, -1):
        least = heap[0]
        _sink(heap[: max(end, 1)], 0, heap[end])
        heap[end] = token_of(least)
    best[len(heap) :] = -1
