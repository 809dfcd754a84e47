"""The kernels of a drafter. They take and give an LLM's ids."""

from typing import Annotated

from cubbylm.compiled.arrays import I32, I64, U16
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct, alone
from cubbylm.corpus.documents import ROLES
from cubbylm.format.contexts import FIELDS, IN_MESSAGE
from cubbylm.format.schema import Engine
from cubbylm.pointer.history import GAP, PUBLIC, History, extend, reserve_history
from cubbylm.step.chances import CERTAIN, share_of
from cubbylm.step.cursor import Cursor
from cubbylm.step.document import push, remember, rewind
from cubbylm.step.gauging import gauge
from cubbylm.step.ranking import vote
from cubbylm.step.tallying import best_token
from cubbylm.tokens.spelling import BOUNDARY

ASSISTANT = ROLES.index("assistant")
MOST_PROPOSED = 256
GAUGED_EVERY = 8  # tokens
_FOLLOWERS = 32
_BATCH = 256


class Answers(Struct):
    """What a drafter has seen."""

    extent: int
    history: History
    llm_ids: I32  # by token: the last that it stood for
    batch: Annotated[I32, _BATCH]


class Proposal(Struct):
    past: Annotated[I32, FIELDS]
    ids: Annotated[I32, MOST_PROPOSED]
    chances: Annotated[I64, MOST_PROPOSED]  # that it and all before it are right, out of CERTAIN


def answers_for(engine: Engine, tokens: int) -> Answers:
    """With room for this many, a power of two."""
    layout = Answers()
    _lay_out(engine, layout, tokens)
    answers = layout.with_room(is_cleared=True)
    answers.llm_ids = engine.borrowed.llm_ids.copy()
    return answers


@kernel
def _lay_out(engine: Engine, answers: Answers, tokens: int) -> None:
    reserve_history(answers, answers.history, engine, tokens, _FOLLOWERS)


@kernel
def add_answers(engine: Engine, answers: Answers, ids: U16) -> None:
    """Each is closed by the boundary mark."""
    batch, count = answers.batch, 1
    batch[0] = engine.spelling.speakers[ASSISTANT]
    for token in ids:
        batch[count], count = token, count + 1
        if token == BOUNDARY or count == len(batch):
            extend(engine, answers.history, batch[:count], PUBLIC)
            batch[0], count = engine.spelling.speakers[ASSISTANT], int(token == BOUNDARY)


@inlined
def _own_id(engine: Engine, answers: Answers, llm_id: int) -> int:
    token = engine.borrowed.own_ids[llm_id]
    answers.llm_ids[token] = llm_id
    return token


@called
def _are_ids(engine: Engine, llm_ids: I64) -> bool:
    is_inside = True
    for llm_id in llm_ids:
        is_inside &= (llm_id >= 0) & (llm_id < len(engine.borrowed.own_ids))
    return is_inside


@kernel
def read_prompt(engine: Engine, answers: Answers, cursor: Cursor, llm_ids: I64) -> bool:
    """Into a new cursor. Returns False, and reads none, if one is no id of the LLM's."""
    if not _are_ids(engine, llm_ids):
        return False
    document = cursor.document
    document.history = alone(answers.history)
    push(engine, document, engine.spelling.speakers[0])
    for llm_id in llm_ids[max(len(llm_ids) - engine.reach, 0) :]:
        push(engine, document, _own_id(engine, answers, llm_id))
    push(engine, document, engine.spelling.speakers[ASSISTANT])
    return True


@kernel
def read_answer(engine: Engine, answers: Answers, cursor: Cursor, llm_ids: I64) -> bool:
    """As `read_prompt`."""
    if not _are_ids(engine, llm_ids):
        return False
    for llm_id in llm_ids:
        token = _own_id(engine, answers, llm_id)
        if cursor.document.past[IN_MESSAGE] % GAUGED_EVERY == GAUGED_EVERY - 1:
            gauge(engine, cursor, answers.history, token)
        push(engine, cursor.document, token)
    return True


@kernel
def propose(
    engine: Engine, answers: Answers, cursor: Cursor, most: int, least: int, proposal: Proposal
) -> int:
    """Go on greedily, while the chance of it all is at least `least`. Returns how many ids."""
    document, step, chance, count = cursor.document, cursor.step, CERTAIN, 0
    remember(document, proposal.past)
    while count < most:
        vote(engine, document, step, engine.cells)
        for mark in range(GAP + 1):  # the LLM has no id for these
            step.votes[engine.board.seats[mark]] = 0
        token = max(best_token(engine, step), GAP + 1)
        chance = share_of(chance, step.votes[engine.board.seats[token]], step.total)
        if chance < least:
            break
        proposal.ids[count], proposal.chances[count] = max(answers.llm_ids[token], 0), chance
        push(engine, document, token)
        count += 1
    rewind(engine, document, proposal.past)
    return count
