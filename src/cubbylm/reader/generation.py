"""Choose the next token."""

from cubbylm.board.admission import SHELF
from cubbylm.compiled.jit import Array, inlined, kernel
from cubbylm.reader.mixture import push, read
from cubbylm.reader.ranking import admit, admit_token, rank, tally
from cubbylm.reader.state import Cursor, Reader

NONE = -1


@inlined
def _admitted_token(reader: Reader, cursor: Cursor, place: int) -> tuple[int, int]:
    """The token at a place among the admitted shelves' seats, and its votes; or -1 and none."""
    shelf, lane = cursor.shelves[place // SHELF], place % SHELF
    token = reader.board.tokens[shelf * SHELF + lane]
    if token >= 0 and cursor.admitted[shelf] >> lane & 1:
        return token, cursor.votes[shelf * SHELF + lane]
    return -1, 0


@inlined
def _sample(reader: Reader, cursor: Cursor, draw: int) -> int:
    votes = 0
    for place in range(cursor.step.shelf_count * SHELF):
        votes += _admitted_token(reader, cursor, place)[1]
    draw %= votes
    for place in range(cursor.step.shelf_count * SHELF):
        token, votes = _admitted_token(reader, cursor, place)
        draw -= votes
        if draw < 0:
            break
    return token


@kernel
def next_token(
    reader: Reader, cursor: Cursor, cells: int, forced: int, draw: int, best: Array
) -> int:
    """Push and return `forced`; else the owner of admitted vote number `draw`; else the best.

    `best` gets the step's ranking, and the cursor keeps its votes.
    """
    read(reader, cursor)
    admit(reader, cursor, cells)
    if forced != NONE:
        admit_token(reader, cursor, forced)
    tally(reader, cursor)
    rank(reader, cursor, best)
    token = forced if forced != NONE else best[0] if draw == NONE else _sample(reader, cursor, draw)
    push(reader, cursor, token)
    return token
