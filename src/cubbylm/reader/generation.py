"""Choose the next token."""

from cubbylm.board.admission import SHELF
from cubbylm.compiled.jit import Array, inlined, kernel
from cubbylm.compiled.powers import raised
from cubbylm.pointer.window import RING
from cubbylm.reader.mixture import push, read
from cubbylm.reader.ranking import admit, admit_token, rank, tally
from cubbylm.reader.state import Cursor, Reader
from cubbylm.text.traits import DIGIT
from cubbylm.text.vocabulary import BOUNDARY

NONE = -1
_LONGEST_CYCLE = 512  # tokens
_LEAST_LOOP, _LEAST_LOOP_OF_DIGITS = 3, 16  # a card's number may well repeat itself


@inlined
def _admitted_token(reader: Reader, cursor: Cursor, place: int) -> tuple[int, int]:
    """The token at a place among the admitted shelves' seats, and its votes; or -1 and none."""
    shelf, lane = cursor.shelves[place // SHELF], place % SHELF
    token = reader.board.tokens[shelf * SHELF + lane]
    if token >= 0 and cursor.admitted[shelf] >> lane & 1:
        return token, cursor.votes[shelf * SHELF + lane]
    return -1, 0


@inlined
def _sample(reader: Reader, cursor: Cursor, draw: int, exponent: int, best: int) -> int:
    top, whole = cursor.votes[reader.board.seats[best]], 0
    for place in range(cursor.step.shelf_count * SHELF):
        whole += raised(_admitted_token(reader, cursor, place)[1], top, exponent)
    draw %= whole
    for place in range(cursor.step.shelf_count * SHELF):
        token, votes = _admitted_token(reader, cursor, place)
        draw -= raised(votes, top, exponent)
        if draw < 0:
            break
    return token


@inlined
def _has_looped(reader: Reader, cursor: Cursor, written: int) -> bool:
    """Whether the last `written` tokens end by saying again all that came just before."""
    trail = cursor.window.trail
    is_digit = reader.traits.shapes[trail.tokens[trail.position % RING]] == DIGIT
    least = _LEAST_LOOP_OF_DIGITS if is_digit else _LEAST_LOOP
    for period in range(1, min(written, _LONGEST_CYCLE) + 1):
        length, at = max(period, least), trail.position
        first = at - length
        if length <= written and first - period >= RING:
            while at > first and trail.tokens[at % RING] == trail.tokens[(at - period) % RING]:
                at -= 1
            if at == first:
                return True
    return False


@kernel
def next_token(
    reader: Reader,
    cursor: Cursor,
    cells: int,
    forced: int,
    draw: int,
    exponent: int,
    written: int,
    best: Array,
) -> int:
    """Push and return `forced`; else a sample of the votes raised to `exponent`; else the best.

    The pointer would feed on its own copies for ever, so a loop in the `written` tokens ends the
    message. `best` gets the step's ranking, and the cursor keeps its votes.
    """
    if forced == NONE and _has_looped(reader, cursor, written):
        forced = BOUNDARY
    read(reader, cursor)
    admit(reader, cursor, cells)
    if forced != NONE:
        admit_token(reader, cursor, forced)
    tally(reader, cursor)
    rank(reader, cursor, best)
    token = best[0] if forced == NONE else forced
    if forced == NONE and draw != NONE:
        token = _sample(reader, cursor, draw, exponent, token)
    push(reader, cursor, token)
    return token
