"""Choose the next token."""

from cubbylm.compiled.arrays import I64
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import lowest_bit
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.powers import raised
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Engine
from cubbylm.pointer.window import FIRST, Window
from cubbylm.step.cursor import Cursor
from cubbylm.step.document import push
from cubbylm.step.ranking import vote, votes_for
from cubbylm.step.state import Step
from cubbylm.step.tallying import best_tokens
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.tokens.traits import DIGIT

NONE = -1
_LONGEST_CYCLE = 512  # tokens
_LEAST_LOOP, _LEAST_LOOP_OF_DIGITS = 3, 16  # a card's number may well repeat itself


@called
def _walk(step: Step, top: int, exponent: int, limit: int) -> tuple[int, int]:
    """Sum the admitted seats' raised votes until they pass `limit`. Returns the sum and seat."""
    whole = seat = 0
    for shelf in step.shelves[: step.shelf_count]:
        lanes = step.admitted[shelf]
        while lanes and whole <= limit:
            seat, lanes = shelf * SHELF + lowest_bit(lanes), lanes & lanes - 1
            whole += raised(step.votes[seat], top, exponent)
    return whole, seat


@inlined
def _sample(engine: Engine, step: Step, draw: int, exponent: int, best: int) -> int:
    top = step.votes[engine.board.seats[best]]
    whole, _ = _walk(step, top, exponent, 1 << 62)
    return engine.board.tokens[_walk(step, top, exponent, draw % whole)[1]]


@called
def has_looped(engine: Engine, window: Window, written: int) -> bool:
    """Whether the last `written` tokens end by saying again all that came just before.

    The pointer would feed on its own copies for ever, so a loop ends the message.
    """
    tokens = window.tokens
    is_digit = engine.traits.shapes[tokens[window.position]] == DIGIT
    least = _LEAST_LOOP_OF_DIGITS if is_digit else _LEAST_LOOP
    for period in range(1, min(written, _LONGEST_CYCLE) + 1):
        length, at = max(period, least), window.position
        first = at - length
        if length <= written and first - period >= FIRST:
            while at > first and tokens[at] == tokens[at - period]:
                at -= 1
            if at == first:
                return True
    return False


@kernel
def next_token(
    engine: Engine, cursor: Cursor, forced: int, draw: int, exponent: int, written: int, best: I64
) -> tuple[int, int, int]:
    """Push `forced`; else a sample of the votes raised to `exponent`; else the best token.

    Returns it, its votes and the total. `best` gets the best tokens, and the cursor keeps theirs.
    """
    document, step = cursor.document, cursor.step
    if forced == NONE and has_looped(engine, document.window, written):
        forced = BOUNDARY
    vote(engine, document, step, engine.cells)
    best_tokens(engine, step, best)
    token = best[0] if forced == NONE else forced
    if forced == NONE and draw != NONE:
        token = _sample(engine, step, draw, exponent, token)
    votes = votes_for(engine, document, step, token)
    push(engine, document, token)
    return token, votes, step.total
