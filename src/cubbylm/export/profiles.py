"""A profile in the caller's memory. Teaching it writes a record, which the caller stores."""

from typing import Annotated

import numpy as np

from cubbylm.compiled.addresses import Address, address_of, bytes_at, on_stack, overlay
from cubbylm.compiled.ahead import part_of
from cubbylm.compiled.arrays import I32, U8, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import viewed
from cubbylm.compiled.structs import Struct
from cubbylm.corpus.documents import ROLES
from cubbylm.export import calls
from cubbylm.export.calls import (
    HEAD_ROOM,
    MODEL,
    NEXT_ROLE,
    PROFILE,
    Block,
    block_at,
    body_of,
    is_open,
    is_text,
)
from cubbylm.export.models import engine_of
from cubbylm.export.patterns import END, is_blank
from cubbylm.export.withholding import Echoes, write_document
from cubbylm.format.schema import Engine
from cubbylm.pointer.history import MOST_HISTORY
from cubbylm.profile import LONGEST_DOCUMENT
from cubbylm.tokens.characters import character_at
from cubbylm.tokens.encoding import SPACE_BYTE
from cubbylm.writing import learning, records
from cubbylm.writing.learning import LEAST_HISTORY, Learned, history_for
from cubbylm.writing.records import LONGEST_LISTED

_BLOCKED, _APPROVED = ord(records.BLOCKED), ord(records.APPROVED)
_ROLES, _MOST_CONVERSATIONS, _SPARE_ROOM = len(ROLES), 1 << 30, 16
_ZERO = ord("0")


class Profile(Struct):
    tokens: int  # that its history has room for
    records_size: int
    has_fitted: int
    echoes: Echoes
    learned: Learned  # what it reserves follows it


class _Prose(Struct):
    roles: Annotated[I32, 1]
    sizes: Annotated[I32, 1]


_FIXED_SIZE = HEAD_ROOM + Profile.byte_size
_profile_at, _new_learned, _new_prose = overlay(Profile), on_stack(Learned), on_stack(_Prose)
_lay_out, _learn_records = part_of(learning.lay_out_learned), part_of(learning.learn_records)


def profile_size(model: Block, records_size: int) -> int:
    if not is_open(model, MODEL):
        return calls.NOT_OPEN
    size = _size(engine_of(model), history_for(records_size))
    return size if records_size >= 0 else calls.BAD_ARGUMENT


def profile_open(memory: U8, model: Block, stored: Bytes) -> int:
    if not is_open(model, MODEL):
        return calls.NOT_OPEN
    engine, block, tokens = engine_of(model), block_at(address_of(memory)), LEAST_HISTORY
    while tokens < MOST_HISTORY and _size(engine, 2 * tokens) <= len(memory):
        tokens *= 2
    if not calls.has_cleared(memory, _size(engine, tokens)):
        return calls.NO_ROOM
    status = _check_records(stored)
    if status == calls.OK:
        profile_in(block).tokens = tokens
        _lay_out(engine, profile_in(block).learned, tokens)
        calls.seal(block, PROFILE, model)
        _read(block, stored)
    return status


def profile_wants(block: Block) -> int:
    if not is_open(block, PROFILE):
        return calls.NOT_OPEN
    profile = profile_in(block)
    if profile.has_fitted or profile.tokens == MOST_HISTORY:
        return 0
    return _size(engine_of(block), max(2 * profile.tokens, history_for(profile.records_size)))


def learn(block: Block, role: int, text: Bytes, record: U8) -> int:
    prose = _new_prose()
    prose.roles[0], prose.sizes[0] = 0 if role == NEXT_ROLE else role, len(text)
    return _learn(block, 0, prose.roles, prose.sizes, text, record)


def learn_chat(
    block: Block, conversation: int, roles: Address, sizes: I32, texts: Bytes, record: U8
) -> int:
    if not 0 < conversation < _MOST_CONVERSATIONS or (len(sizes) and not roles):
        return calls.BAD_ARGUMENT
    numbers = viewed(bytes_at(roles, 4 * len(sizes)), np.int32)
    return _learn(block, conversation, numbers, sizes, texts, record)


def block(profile: Block, text: Bytes, record: U8) -> int:
    return _list(profile, _BLOCKED, text, record)


def approve(profile: Block, text: Bytes, record: U8) -> int:
    return _list(profile, _APPROVED, text, record)


@inlined
def profile_in(block: Block) -> Profile:
    return _profile_at(body_of(block))


@called
def _size(engine: Engine, tokens: int) -> int:
    learned = _new_learned()
    _lay_out(engine, learned, tokens)
    return _FIXED_SIZE + learned.extent


@inlined
def _check_records(stored: Bytes) -> int:
    """A last record with no end is let be, as a write may have been cut short."""
    start = 0
    for end in range(len(stored)):
        if stored[end] == END:
            if not is_text(stored[start:end]):
                return calls.BAD_TEXT
            if stored[start] in (_BLOCKED, _APPROVED) and end - start - 2 > LONGEST_LISTED:
                return calls.DAMAGED
            start = end + 1
    return calls.OK


@called
def _read(block: Block, stored: Bytes) -> int:
    profile = profile_in(block)
    profile.has_fitted = _learn_records(engine_of(block), profile.learned, stored)
    profile.records_size += len(stored)
    return len(stored)


@called
def _check(block: Block, text: Bytes, messages: int, record: U8) -> int:
    if not is_open(block, PROFILE):
        return calls.NOT_OPEN
    distance = address_of(record) - address_of(text)
    if len(text) > LONGEST_DOCUMENT or (len(text) and -len(record) < distance < len(text)):
        return calls.BAD_ARGUMENT
    if len(record) < len(text) + 2 * messages + _SPARE_ROOM:
        return calls.NO_ROOM
    return calls.OK if is_text(text) else calls.BAD_TEXT


@called
def _learn(
    block: Block, conversation: int, roles: I32, sizes: I32, texts: Bytes, record: U8
) -> int:
    status, rest = _check(block, texts, len(sizes), record), texts
    if status != calls.OK:
        return status
    for message in range(len(sizes)):
        if not (0 <= roles[message] < _ROLES and 0 <= sizes[message] <= len(rest)):
            return calls.BAD_ARGUMENT
        rest = rest[sizes[message] :]
        if len(rest) and rest[0] >> 6 == 2:  # inside a character
            return calls.BAD_TEXT
    if len(rest):
        return calls.BAD_ARGUMENT
    digits, power = 0, 1_000_000_000
    while power:
        record[digits] = _ZERO + conversation // power % 10
        digits, power = digits + (conversation >= power), power // 10
    characters, echoes = engine_of(block).spelling.characters, profile_in(block).echoes
    size = write_document(
        characters, echoes, conversation > 0, roles, sizes, texts, record[digits:]
    )
    return _read(block, record[: digits + size]) if size else 0


@called
def _list(block: Block, kind: int, text: Bytes, record: U8) -> int:
    """The phrase is recorded with one space before each word."""
    status = _check(block, text, 1, record)
    if status != calls.OK:
        return status
    characters, at, size, is_apart = engine_of(block).spelling.characters, 0, 1, True
    while at < len(text):
        code, end = character_at(text, at)
        if not is_blank(characters, code):
            record[size], size = SPACE_BYTE, size + is_apart
            record[size : size + end - at], size = text[at:], size + end - at
        at, is_apart = end, is_blank(characters, code)
    record[0], record[size] = kind, END
    return (
        _read(block, record[: size + 1]) if 0 < size - 2 <= LONGEST_LISTED else calls.BAD_ARGUMENT
    )
