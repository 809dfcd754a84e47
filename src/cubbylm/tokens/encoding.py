"""The tokeniser: byte-pair encoding (Sennrich, Haddow and Birch, 2016) of UTF-8, piece by piece."""

from typing import Annotated

from cubbylm.compiled.arrays import I32, U8, Bytes
from cubbylm.compiled.lanes import bits, least, load, lowest_bit, repeated, store
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.tokens.characters import (
    BLANK,
    BROKEN,
    CURLY,
    LETTER,
    NUMBER,
    STRAIGHT,
    Characters,
    character_at,
    classes_of,
    copy_with_apostrophe,
)
from cubbylm.tokens.spelling import MARKS, Spelling, slot_of

PIECES = r" ?[\p{L}\p{M}]+(?:['’][\p{L}\p{M}]+)*| ?\p{N}| ?[^\s\p{L}\p{M}\p{N}]+|\n|[^\S \n]+| +"
"""No token crosses a word's edge or a line's end, and every digit stands alone."""
LONGEST_PIECE = 256
"""A piece is cut once it has this many bytes, as merging takes the square of its size."""
LOOKAHEAD = 8
"""No byte further than this beyond a piece's end decides where it ends."""
MOST_PIECE_IDS = 1024
"""Room for a piece with the wider apostrophe, and its padding."""
FIRST_MARK = 0xF8
"""In a text of several messages, this byte plus a mark's id stands for it. UTF-8 has none such."""
SPACE_BYTE, LINE_BREAK = b" \n"

_A, _Z = b"az"
_RUN = 16
_PLACE_BITS = 10
_NO_PAIR = 1 << 30
_SORTS = LETTER | NUMBER | BLANK | BROKEN


class Encoder(Struct):
    """Room to encode one piece. Each array is by byte, and is meaningful where a token starts."""

    piece: Annotated[U8, MOST_PIECE_IDS]
    ids: Annotated[I32, MOST_PIECE_IDS]
    ends: Annotated[I32, MOST_PIECE_IDS]
    befores: Annotated[I32, MOST_PIECE_IDS]  # where the token before starts
    pairs: Annotated[I32, MOST_PIECE_IDS]  # its merge with the next << _PLACE_BITS | the byte


@called
def piece_end(characters: Characters, text: Bytes, start: int) -> int:
    """Where the match of PIECES at `start` ends."""
    limit = min(start + LONGEST_PIECE, len(text))
    code, end = character_at(text, start)
    if code == SPACE_BYTE:
        following, its_end = character_at(text, end)
        if classes_of(characters, following) & (BLANK | BROKEN):
            while end < limit and text[end] == SPACE_BYTE:
                end += 1
            return end
        code, end = following, its_end
    sort = classes_of(characters, code) & _SORTS
    if sort == LETTER and end + _RUN <= limit:  # most words then end with no loop to mispredict
        lowered = load(text, end, _RUN) | 0x20
        end += lowest_bit(~bits((lowered >= _A) & (lowered <= _Z)))
    if sort & (NUMBER | BROKEN) or code == LINE_BREAK:
        return end
    while end < limit:
        code, further = character_at(text, end)
        if sort == LETTER and code in (STRAIGHT, CURLY):
            code, further = character_at(text, further)
        if classes_of(characters, code) & _SORTS != sort or code in (SPACE_BYTE, LINE_BREAK):
            break
        end = further
    return end


@inlined
def _pair(spelling: Spelling, encoder: Encoder, at: int, size: int) -> None:
    following, token = encoder.ends[at], 0
    if following < size:
        token = spelling.slots[slot_of(spelling, encoder.piece[at:], encoder.ends[following] - at)]
    encoder.pairs[at] = token << _PLACE_BITS | at if token else _NO_PAIR


@called
def encode_piece(
    spelling: Spelling, encoder: Encoder, text: Bytes, start: int, apostrophe: int
) -> I32:
    """The ids of the piece text[start:], with `apostrophe` if that is not 0."""
    piece, ids, ends, pairs = encoder.piece, encoder.ids, encoder.ends, encoder.pairs
    size = copy_with_apostrophe(spelling.characters, text, start, apostrophe, piece)
    ids[0] = spelling.slots[slot_of(spelling, piece, size)] if size > 1 else MARKS + piece[0]
    if ids[0]:
        return ids[:1]

    for at in range(size):
        ids[at], ends[at], encoder.befores[at] = MARKS + piece[at], at + 1, at - 1
    for at in range(size):
        _pair(spelling, encoder, at, size)
    store(pairs, size, repeated(_NO_PAIR, 16))
    while True:  # a lower id was merged sooner
        best = _NO_PAIR
        for at in range(0, size, 16):
            best = min(best, least(load(pairs, at, 16)))
        if best == _NO_PAIR:
            break
        at = best & (1 << _PLACE_BITS) - 1
        ids[at], pairs[ends[at]] = best >> _PLACE_BITS, _NO_PAIR
        ends[at] = ends[ends[at]]
        encoder.befores[ends[at]] = at
        _pair(spelling, encoder, at, size)
        if at:
            _pair(spelling, encoder, encoder.befores[at], size)

    at = count = 0
    while at < size:
        ids[count], at = ids[at], ends[at]
        count += 1
    return ids[:count]


@inlined
def _is_mark(byte: int) -> bool:
    return FIRST_MARK <= byte < FIRST_MARK + MARKS


@inlined
def span_end(characters: Characters, text: Bytes, start: int) -> int:
    """A span is a piece or a mark."""
    return start + 1 if _is_mark(text[start]) else piece_end(characters, text, start)


@inlined
def encode_span(
    spelling: Spelling, encoder: Encoder, text: Bytes, start: int, apostrophe: int
) -> I32:
    if _is_mark(text[start]):
        encoder.ids[0] = text[start] - FIRST_MARK
        return encoder.ids[:1]
    return encode_piece(spelling, encoder, text, start, apostrophe)


@inlined
def next_ids(
    spelling: Spelling, encoder: Encoder, text: Bytes, start: int, apostrophe: int
) -> tuple[I32, int]:
    """The ids of the span at `start`, and where it ends."""
    end = span_end(spelling.characters, text, start)
    return encode_span(spelling, encoder, text[:end], start, apostrophe), end


@called
def encode_text(spelling: Spelling, encoder: Encoder, text: Bytes, room: I32) -> I32:
    """With the model's apostrophe."""
    at = count = 0
    while at < len(text):
        ids, at = next_ids(spelling, encoder, text, at, spelling.apostrophe)
        for token in ids:
            room[count], count = token, count + 1
    return room[:count]
