"""Unicode for kernels. The model file holds these tables, so every machine reads text alike."""

import functools

import numpy as np

from cubbylm.compiled.arrays import U8, U16, U32, Bytes
from cubbylm.compiled.lanes import bit_length
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.tokens import words

LETTER, NUMBER, BLANK, IN_WORD, DIGIT, UNSPACED, BROKEN = (1 << bit for bit in range(7))
_CLASSES = {
    LETTER: r"[\p{L}\p{M}]",
    NUMBER: r"\p{N}",
    BLANK: r"\p{White_Space}",
    IN_WORD: words.LETTER,
    DIGIT: r"\d",
    UNSPACED: words.UNSPACED,
}
ASCII = 128
NO_CHARACTER = 0x110000
"""What a byte reads as when it is no part of a whole character. Its class is BROKEN."""
STRAIGHT, CURLY = ord("'"), ord("’")


class Characters(Struct):
    ranges: U32  # first code << 8 | classes, in order; each ASCII code has a range of its own
    cased: U16  # the codes that have another case, in order
    upper: U16  # beside them
    lower: U16


@functools.cache
def unicode_tables() -> Characters:
    import regex

    codes = np.arange(NO_CHARACTER + 1, dtype=np.uint32)
    everything = codes[:-1].astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    classes = np.zeros(len(codes), np.uint32)
    for bit, pattern in _CLASSES.items():
        for run in regex.finditer(f"(?V1){pattern}+", everything):
            classes[run.start() : run.end()] |= bit
    classes[NO_CHARACTER] = BROKEN
    starts = (classes != np.roll(classes, 1)) | (codes <= ASCII)
    cases = ((each, each.upper(), each.lower()) for each in everything[: 1 << 16])
    cased, upper, lower = np.array(
        [list(map(ord, case)) for case in cases if case[1] != case[2] and len("".join(case)) == 3]
    ).T
    return Characters(ranges=(codes << 8 | classes)[starts], cased=cased, upper=upper, lower=lower)


@inlined
def character_at(text: Bytes, at: int) -> tuple[int, int]:
    """The code that starts at a byte of UTF-8, and where it ends."""
    if at < len(text) and text[at] < ASCII:
        return text[at], at + 1
    return _wide_character_at(text, at)


@called
def _wide_character_at(text: Bytes, at: int) -> tuple[int, int]:
    size = 8 - bit_length(text[at] ^ 0xFF) if at < len(text) else 0
    if not 2 <= size <= min(4, len(text) - at):
        return NO_CHARACTER, at + 1
    code = text[at] & 0x7F >> size
    for byte in text[at + 1 : at + size]:
        if byte >> 6 != 2:
            return NO_CHARACTER, at + 1
        code = code << 6 | byte & 0x3F
    return min(code, NO_CHARACTER), at + size


@called
def character_before(text: Bytes, end: int) -> tuple[int, int]:
    """The code that ends at `end`, and where it starts."""
    at = end - 1
    while at > max(end - 4, 0) and text[at] >> 6 == 2:
        at -= 1
    if at >= 0:
        code, its_end = character_at(text, at)
        if its_end == end:
            return code, at
    return NO_CHARACTER, end - 1


@called
def count_characters(text: Bytes) -> int:
    count = 0
    for byte in text:
        count += byte >> 6 != 2
    return count


@called
def write_character(code: int, text: U8, at: int) -> int:
    """Write a code below 2**16, and return where it ends."""
    size = 1 + (code >= ASCII) + (code >= 1 << 11)
    for later in range(size - 1, 0, -1):
        text[at + later], code = 0x80 | code & 0x3F, code >> 6
    text[at] = code | (0xF00 >> size) * (size > 1)
    return at + size


@called
def last_at_most(ascending: U32 | U16, value: int) -> int:
    """Its place; or 0 if all are greater."""
    low, high = 0, len(ascending)
    while high - low > 1:
        middle = low + high >> 1
        low, high = (middle, high) if ascending[middle] <= value else (low, middle)
    return low


@inlined
def classes_of(characters: Characters, code: int) -> int:
    ranges = characters.ranges
    return ranges[code if code < ASCII else last_at_most(ranges, code << 8 | 0xFF)] & 0xFF


@called
def cases_of(characters: Characters, code: int) -> tuple[int, int]:
    """In upper case, and in lower."""
    at = last_at_most(characters.cased, code)
    if characters.cased[at] == code:
        return characters.upper[at], characters.lower[at]
    return code, code


@inlined
def may_be_apostrophe(first_byte: int) -> bool:
    return (first_byte == STRAIGHT) | (first_byte == 0xE2)


@called
def copy_with_apostrophe(
    characters: Characters, text: Bytes, start: int, apostrophe: int, copy: U8
) -> int:
    """Copy text[start:], which may come to three times its size, and return the copy's size.

    Keyboards differ in the apostrophe that they type, and people mean nothing by it. So each one
    after a letter becomes `apostrophe`, unless that is 0.
    """
    at, size = start, 0
    while at < len(text):
        if apostrophe and may_be_apostrophe(text[at]):
            code, end = character_at(text, at)
            before = classes_of(characters, character_before(text, at)[0])
            if code in (STRAIGHT, CURLY) and before & (LETTER | NUMBER):
                at, size = end, write_character(apostrophe, copy, size)
                continue
        copy[size] = text[at]
        at, size = at + 1, size + 1
    return size
