"""Steps to match text by, as kernels have no regular expressions."""

import unicodedata

from cubbylm.compiled.arrays import Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import literal
from cubbylm.corpus.identifiers import EDGES
from cubbylm.tokens.characters import (
    BLANK,
    LETTER,
    NUMBER,
    Characters,
    character_at,
    character_before,
    classes_of,
)
from cubbylm.writing import records

END = ord(records.END)
IN_WORD = LETTER | NUMBER
_MARKS = "".join(chr(unicodedata.category(chr(code))[0] == "M") for code in range(0xE00))
"""By code, as far as the scripts of India: 1 for an accent or a vowel sign."""


@called
def classes_at(characters: Characters, text: Bytes, at: int) -> tuple[int, int]:
    """As `re` sees them: a mark is no letter. And where the character ends."""
    code, end = character_at(text, at)
    is_mark = code < len(literal(_MARKS)) and literal(_MARKS)[code] > 0
    return 0 if is_mark else classes_of(characters, code), end


@called
def classes_before(characters: Characters, text: Bytes, end: int) -> int:
    return classes_at(characters, text, character_before(text, end)[1])[0] if end else 0


@called
def is_blank(characters: Characters, code: int) -> bool:
    """The characters that records use count."""
    return code <= END or classes_of(characters, code) & BLANK != 0


@called
def is_among(choices: Bytes, code: int) -> bool:
    at = 0
    while at < len(choices):
        choice, at = character_at(choices, at)
        if choice == code:
            return True
    return False


@called
def choices_end(choices: Bytes, text: Bytes, at: int, most: int) -> int:
    """Of a run of up to `most` of those characters."""
    for _ in range(most):
        code, end = character_at(text, at)
        if not is_among(choices, code):
            break
        at = end
    return at


@called
def classes_end(characters: Characters, wanted: int, text: Bytes, at: int, most: int) -> int:
    """Of a run of up to `most` characters, each of one of those classes."""
    for _ in range(most):
        classes, end = classes_at(characters, text, at)
        if not classes & wanted:
            break
        at = end
    return at


@called
def chunk_end(characters: Characters, stops: Bytes, classes: int, text: Bytes, at: int) -> int:
    """Where the next blank starts, or the next of those stops or classes."""
    while at < len(text):
        code, end = character_at(text, at)
        if is_blank(characters, code) or classes_of(characters, code) & classes:
            break
        if is_among(stops, code):
            break
        at = end
    return at


@inlined
def spaces_end(text: Bytes, at: int) -> int:
    """Within the line."""
    return choices_end(literal(" \t\0\1\2\3\4\5\6\7\b"), text, at, len(text))


@called
def blanks_end(characters: Characters, text: Bytes, at: int) -> int:
    while is_blank(characters, character_at(text, at)[0]):
        at = character_at(text, at)[1]
    return at


@called
def bare(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """That stretch, without the marks around it."""
    start = choices_end(literal(EDGES), text[:end], start, end)
    while end > start and is_among(literal(EDGES), character_before(text, end)[0]):
        end = character_before(text, end)[1]
    return start, end
