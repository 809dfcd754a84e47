"""A conversation in the caller's memory, and what is offered for its next message."""

from cubbylm.compiled.addresses import Address, address_of, offset_of, on_stack, overlay
from cubbylm.compiled.ahead import part_of
from cubbylm.compiled.arrays import I64, U8, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.corpus.documents import ROLES
from cubbylm.export import calls
from cubbylm.export.calls import (
    HEAD_ROOM,
    MODEL,
    NEXT_ROLE,
    PROFILE,
    SESSION,
    Block,
    block_at,
    body_of,
    is_open,
    is_text,
    text_end,
)
from cubbylm.export.models import engine_of
from cubbylm.export.profiles import profile_in
from cubbylm.format.schema import Engine
from cubbylm.step import scoring
from cubbylm.step.chances import CERTAIN
from cubbylm.step.ranking import vote
from cubbylm.step.scoring import Scoring, rounded_product
from cubbylm.tokens.characters import character_before
from cubbylm.tokens.encoding import (
    FIRST_MARK,
    LINE_BREAK,
    LONGEST_PIECE,
    SPACE_BYTE,
    next_ids,
    piece_end,
)
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.writing import keystroke
from cubbylm.writing.drafts import read_draft
from cubbylm.writing.keystroke import NO_GHOST
from cubbylm.writing.letters import next_letters
from cubbylm.writing.state import MOST_WORDS, Writer

_USER, _ASSISTANT, _TOOL = map(ROLES.index, ("user", "assistant", "tool"))
_MILLION = 1_000_000


class Offer(Struct):
    offset: int
    size: int
    start: int
    chance: int


class Letter(Struct):
    code: int
    chance: int


class Fit(Struct):
    size: int
    tokens: int
    votes: int
    total: int
    halvings: int


class _Session(Struct):
    profile: int  # the address of its block, or 0
    turn: int  # a role
    scoring: Scoring
    writer: Writer  # what it reserves follows it


_FIXED_SIZE, _AFTER_PROFILE = HEAD_ROOM + _Session.byte_size, offset_of(_Session, "turn")
_session_at, _new_writer = overlay(_Session), on_stack(Writer)
_lay_out, _append = part_of(keystroke.lay_out), part_of(keystroke.append)
_attach, _keystroke = part_of(keystroke.attach), part_of(keystroke.keystroke)
_next_letters, _score_text = part_of(next_letters), part_of(scoring.score_text)


def session_size(model: Block) -> int:
    return _size(engine_of(model)) if is_open(model, MODEL) else calls.NOT_OPEN


def session_open(memory: U8, model: Block) -> int:
    if not is_open(model, MODEL):
        return calls.NOT_OPEN
    engine, block = engine_of(model), block_at(address_of(memory))
    if not calls.has_cleared(memory, _size(engine)):
        return calls.NO_ROOM
    _lay_out(engine, _in(block).writer)
    _start(engine, _in(block))
    calls.seal(block, SESSION, model)
    return calls.OK


def session_reset(block: Block) -> int:
    if not _is_usable(block):
        return calls.NOT_OPEN
    engine, session = engine_of(block), _in(block)
    calls.wipe(address_of(session) + _AFTER_PROFILE, address_of(block) + _size(engine))
    _lay_out(engine, session.writer)
    _start(engine, session)
    _draw_on(session, session.profile)
    return calls.OK


def session_attach(block: Block, profile: Address) -> int:
    if not is_open(block, SESSION) or (profile and not is_open(block_at(profile), PROFILE)):
        return calls.NOT_OPEN
    if profile and block_at(profile).checksum != block.checksum:
        return calls.BAD_ARGUMENT
    _draw_on(_in(block), profile)
    return calls.OK


def session_add(block: Block, role: int, text: Bytes) -> int:
    mark = _mark_of(block, role, text)
    if mark < 0:
        return mark
    engine, session, read = engine_of(block), _in(block), 0
    writer, role = session.writer, session.turn if role == NEXT_ROLE else role
    while mark:
        marked, read = _marked(engine, mark, text, read, writer.words)
        at = 0
        while at < len(marked):
            ids, at = next_ids(engine.spelling, writer.encoder, marked, at, 0)
            _append(engine, writer, ids)
        mark *= read < len(text)
    session.turn = _ASSISTANT if role in (_USER, _TOOL) else _USER
    return calls.OK


def suggest(block: Block, role: int, draft: Bytes, offers: list[Offer], text: U8) -> int:
    mark = _mark_of(block, role, draft)
    if mark < 0 or not 0 < len(offers) <= MOST_WORDS:
        return mark if mark < 0 else calls.BAD_ARGUMENT
    writer = _in(block).writer
    size = _keystroke(
        engine_of(block), writer, draft, mark, len(offers), False, NO_GHOST, draft[:0]
    )
    if size > len(text):
        return calls.NO_ROOM
    count = start = 0
    for end in range(size):
        if writer.words[end] == LINE_BREAK and count < len(offers):
            offer, kept = offers[count], len(draft)
            for _ in range(writer.covers[count]):
                kept = max(character_before(draft, kept)[1], 0)
            offer.offset, offer.start, offer.chance = start, kept, writer.chances[count]
            offer.size = _copy_text(writer.words[start:end], text[start:])
            count, start = count + 1, end + 1
    return count


def complete(block: Block, role: int, draft: Bytes, confidence: int, ghost: Offer, text: U8) -> int:
    mark = _mark_of(block, role, draft)
    if mark < 0 or not 0 <= confidence <= _MILLION:
        return mark if mark < 0 else calls.BAD_ARGUMENT
    writer, least = _in(block).writer, (confidence * CERTAIN + _MILLION // 2) // _MILLION
    _keystroke(engine_of(block), writer, draft, mark, 0, False, least, draft[:0])
    if writer.ghost_figures[0] >= len(text):
        return calls.NO_ROOM
    ghost.offset, ghost.start, ghost.chance = 0, len(draft), writer.ghost_figures[1]
    ghost.size = _copy_text(writer.ghost[: writer.ghost_figures[0]], text)
    return int(ghost.size > 0)


def letters(block: Block, role: int, draft: Bytes, best: list[Letter]) -> int:
    mark = _mark_of(block, role, draft)
    if mark < 0:
        return mark
    count = _next_letters(engine_of(block), _in(block).writer, draft, mark)
    found = _in(block).writer.letters
    for number in range(count):  # an insertion sort, which drops what falls off the end
        place, chance = min(number, len(best)), found.chances[number]
        while place and best[place - 1].chance < chance:
            if place < len(best):
                best[place] = best[place - 1]
            place -= 1
        if place < len(best):
            best[place].code, best[place].chance = found.codes[number], chance
    return min(count, len(best))


def votes(block: Block, role: int, draft: Bytes, by_token: I64) -> int:
    mark = _mark_of(block, role, draft)
    if mark < 0:
        return mark
    engine, writer = engine_of(block), _in(block).writer
    seats, cursor = engine.board.seats, writer.cursor
    if len(by_token) < len(seats):
        return calls.NO_ROOM
    read_draft(engine, writer, draft, mark)
    vote(engine, cursor.document, cursor.step, len(engine.board.filled))
    for token in range(len(seats)):
        by_token[token] = cursor.step.votes[seats[token]]
    return len(seats)


def score(block: Block, role: int, text: Bytes, fit: Fit) -> int:
    mark = _mark_of(block, _USER if role == NEXT_ROLE else role, text)
    if mark < 0:
        return mark
    engine, session, read = engine_of(block), _in(block), 0
    fit.size, fit.tokens, fit.votes, fit.total, fit.halvings = len(text) + 1, 0, 1, 1, 0
    while mark:
        room = session.writer.words
        marked, read = _marked(engine, mark, text, read, room[: len(room) - 1])
        room[len(marked)], mark = FIRST_MARK + BOUNDARY, mark * (read < len(text))
        tokens, votes, total, halvings = _score_text(
            engine, session.scoring, room[: len(marked) + (mark == 0)]
        )
        fit.votes, gained = rounded_product(fit.votes, votes)
        fit.total, lost = rounded_product(fit.total, total)
        fit.tokens, fit.halvings = fit.tokens + tokens, fit.halvings + halvings + lost - gained
    return calls.OK


@inlined
def _in(block: Block) -> _Session:
    return _session_at(body_of(block))


@called
def _size(engine: Engine) -> int:
    writer = _new_writer()
    _lay_out(engine, writer)
    return _FIXED_SIZE + writer.extent


@called
def _start(engine: Engine, session: _Session) -> None:
    writer = session.writer
    writer.lacks_recall, writer.spelled[0] = 1, BOUNDARY
    _append(engine, writer, writer.spelled[:1])


@called
def _draw_on(session: _Session, profile: int) -> None:
    writer, session.profile = session.writer, profile
    if profile:
        _attach(writer, profile_in(block_at(profile)).learned)
    else:
        document = writer.cursor.document
        writer.learned, document.history = writer.learned[:0], document.history[:0]
        writer.search.root_cells = 0


@called
def _is_usable(block: Block) -> bool:
    if not is_open(block, SESSION):
        return False
    profile = block_at(_in(block).profile)
    return address_of(profile) == 0 or (
        is_open(profile, PROFILE) and profile.checksum == block.checksum
    )


@called
def _mark_of(block: Block, role: int, text: Bytes) -> int:
    """The speaker's, or a status."""
    if not _is_usable(block):
        return calls.NOT_OPEN
    speakers = engine_of(block).spelling.speakers
    if not NEXT_ROLE <= role < len(speakers):
        return calls.BAD_ARGUMENT
    mark = speakers[_in(block).turn if role == NEXT_ROLE else role]
    return mark if is_text(text) else calls.BAD_TEXT


@called
def _marked(engine: Engine, mark: int, text: Bytes, start: int, room: U8) -> tuple[U8, int]:
    """The next stretch of a message as the tokeniser takes it, and where that ends in the text."""
    lead = 0 if start else 1 + (len(text) > 0)
    room[0], room[1] = FIRST_MARK + mark, SPACE_BYTE
    end = min(lead + len(text) - start, len(room))
    room[lead:end] = text[start:]
    if start + end - lead < len(text):  # cut between pieces
        end = 0
        while end < len(room) - 2 * LONGEST_PIECE:
            end = piece_end(engine.spelling.characters, room, end)
    return room[:end], start + end - lead


@called
def _copy_text(text: U8, copy: U8) -> int:
    """Without any part of a character, and with a final zero. Returns the size."""
    at = size = 0
    while at < len(text):
        end = text_end(text, at)
        copy[size : size + end - at] = text[at:]
        size, at = size + end - at, end + 1
    copy[size] = 0
    return size
