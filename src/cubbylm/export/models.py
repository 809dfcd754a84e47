"""Open a model where its file's bytes lie.

The header is JSON as `write_model` spells it, so each entry is found by its text. The notes cannot
be taken for one, as their quotes are escaped.
"""

import functools
from typing import Annotated

import numpy as np

from cubbylm.compiled.addresses import address_of, offset_of, on_stack, overlay
from cubbylm.compiled.ahead import part_of
from cubbylm.compiled.arrays import U8, U32, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import literal, viewed
from cubbylm.compiled.structs import Struct
from cubbylm.export import calls
from cubbylm.export.calls import HEAD_ROOM, MODEL, Block, block_at, body_of, is_open
from cubbylm.format import checking
from cubbylm.format.files import OPENING, UNSIGNED
from cubbylm.format.schema import SCHEMA, VERSION, Engine
from cubbylm.writing.scanning import common_start, find_last

_OPENING = OPENING.decode()
_ENTRIES = "".join(
    f'\n"{name}":{{"dtype":"{kind[0].upper()}{8 * int(kind[1:])}","shape":['
    for name, kind in SCHEMA.items()
)
_OFFSETS = tuple(offset_of(Engine, name) for name in SCHEMA)
_ITEM_SIZES = tuple(int(kind[1:]) for kind in SCHEMA.values())
_ARE_NUMBERS = tuple(
    int(isinstance(functools.reduce(getattr, name.split("."), Engine()), int)) for name in SCHEMA
)
_MODEL_SIZE = HEAD_ROOM + Engine.byte_size
_POLYNOMIAL, _ALL_BITS, _SLICES = 0xEDB88320, 0xFFFFFFFF, 8
_ZERO = ord("0")
_MOST_DIGITS = 12


class _Number(Struct):
    value: int


class _Array(Struct):
    """An array's field holds its distance and its count, whatever its items are."""

    items: U8


class _Crc(Struct):
    remainders: Annotated[U32, 256 * _SLICES]


_engine_at, _number_at, _array_at = overlay(Engine), overlay(_Number), overlay(_Array)
_new_crc, _is_sound = on_stack(_Crc), part_of(checking.is_sound)


def model_size() -> int:
    return _MODEL_SIZE


def model_open(memory: U8, file: Bytes) -> int:
    if not calls.has_cleared(memory, _MODEL_SIZE):
        return calls.NO_ROOM
    if len(file) < 8 or common_start(file[8:], literal(_OPENING)) < len(literal(_OPENING)):
        return calls.NOT_A_MODEL
    model, header_size = block_at(address_of(memory)), viewed(file, np.int64)[0]
    if not 0 <= header_size <= len(file) - 8:
        return calls.CUT_OFF
    header, body = file[8 : 8 + header_size], file[8 + header_size :]
    key = literal('"version":"')
    version, _ = _number_after(header, key, _find(header, key))
    if version > VERSION:
        return calls.TOO_NEW
    if version < VERSION:
        return calls.TOO_OLD if version > 0 else calls.DAMAGED
    status = _find_tensors(body_of(model), header, body)
    if status != calls.OK:
        return status
    model.checksum = _checksum(file, 8 + header_size)
    if model.checksum < 0 or not _is_sound(_engine_at(body_of(model))):
        return calls.DAMAGED
    if _is_for_an_llm(_engine_at(body_of(model))):
        return calls.NOT_FOR_TEXT
    calls.seal(model, MODEL, model)
    return calls.OK


def model_tokens(model: Block) -> int:
    return len(engine_of(model).board.seats) if is_open(model, MODEL) else calls.NOT_OPEN


@inlined
def engine_of(block: Block) -> Engine:
    """For an open block of any kind."""
    return _engine_at(body_of(block_at(block.model)))


@called
def _is_for_an_llm(engine: Engine) -> bool:
    """Not inlined, or LLVM might read the field before it has been set."""
    return len(engine.borrowed.own_ids) > 0


@inlined
def _find(header: Bytes, text: Bytes) -> int:
    """Where it starts, or the header's end."""
    at = find_last(header, text)
    return at if at >= 0 else len(header)


@called
def _number_after(header: Bytes, lead: Bytes, at: int) -> tuple[int, int]:
    """The number after `lead`, which must stand at `at`, or else -1; and where it ends."""
    if common_start(header[at:], lead) < len(lead):
        return -1, len(header)
    first = at = at + len(lead)
    number = 0
    while at < min(len(header), first + _MOST_DIGITS) and 0 <= header[at] - _ZERO <= 9:
        number, at = 10 * number + header[at] - _ZERO, at + 1
    return (number, at) if at > first else (-1, len(header))


@called
def _find_tensors(engine: int, header: Bytes, body: Bytes) -> int:
    """Fill in the engine at that address."""
    entries, size, rest = literal(_ENTRIES), 0, header
    for tensor in range(len(_OFFSETS) - 1, -1, -1):
        entry = entries[find_last(entries, literal("\n")) + 1 :]
        entries = entries[: len(entries) - len(entry) - 1]
        count, at = _number_after(header, entry, _find(header, entry))
        start, at = _number_after(header, literal('],"data_offsets":['), at)
        end = _number_after(header, literal(","), at)[0]
        if end < 0 or end - start != count * _ITEM_SIZES[tensor]:
            return calls.DAMAGED
        if end > len(body):
            return calls.CUT_OFF
        if not _ARE_NUMBERS[tensor]:
            _array_at(engine + _OFFSETS[tensor]).items = body[start : start + count]
        elif count == 1:
            _number_at(engine + _OFFSETS[tensor]).value = viewed(body[start:], np.int64)[0]
        else:
            return calls.DAMAGED
        size, rest = size + end - start, rest[: max(find_last(rest, literal('"dtype":"')), 0)]
    has_others = find_last(rest, literal('"dtype":"')) >= 0
    return calls.DAMAGED if has_others or size != len(body) else calls.OK


@called
def _checksum(file: Bytes, body_start: int) -> int:
    """The file's CRC-32, or -1 unless its header says the same."""
    key, unsigned = literal('"crc32":"'), literal(UNSIGNED)
    at = _find(file[:body_start], key) + len(key)
    if at + len(unsigned) > body_start:
        return -1
    table = _new_crc().remainders
    for entry in range(len(table)):
        remainder = table[entry - 256] if entry >= 256 else entry
        for _ in range(8):
            remainder = remainder >> 1 ^ _POLYNOMIAL * (remainder & 1)
        table[entry] = remainder
    crc = _crc(table, _crc(table, _ALL_BITS, file[:at]), unsigned)
    crc = _crc(table, crc, file[at + len(unsigned) :]) ^ _ALL_BITS
    for digit in range(len(unsigned)):
        if file[at + digit] != literal("0123456789abcdef")[crc >> 28 - 4 * digit & 15]:
            return -1
    return crc


@called
def _crc(table: U32, crc: int, content: Bytes) -> int:
    """Slicing by eight bytes. Row n of the table is for a byte that n others follow."""
    for word in viewed(content, np.int64):
        mixed, crc = word ^ crc, 0
        for place in range(_SLICES):
            crc ^= table[256 * (_SLICES - 1 - place) + (mixed >> 8 * place & 0xFF)]
    for byte in content[len(content) & -_SLICES :]:
        crc = table[(crc ^ byte) & 0xFF] ^ crc >> 8
    return crc
