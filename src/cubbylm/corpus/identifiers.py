"""Find identifiers by their shape: phone numbers, addresses on the net, keys and codes."""

import itertools
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}"
"""The letters of scripts that leave no space between words."""

_WORD = re.compile(r"[^\s。、，！？：；「」]+")
_PAIR = regex.compile(f"[{UNSPACED}]{{2}}")
_HINT = re.compile(r"[\d@]|://|www\.|[a-z][A-Z]")
_NUMBER = re.compile(
    r"\d(?=(?:\D{0,2}\d){4})\d*+(?:[ \u00a0\u202f().\-\u2010-\u2013/]{1,2}\d++)*+"
)  # `re` skips quickly to a pattern's first digit, so the marks before it are added afterwards
_CHUNK = regex.compile(rf"""(?V1)[^\s"“”«»<>()\[\]{{}},;|、。，：「」{UNSPACED}]++""")
_MEASURE = re.compile(
    r"\W?[\d:.\-/]{1,6}[^\W\d]{1,2}|\d{1,3}(?:-[a-z]+)+|\d{1,2}[a-z]+"
)  # 3rd, 2-day
_ON_THE_NET = re.compile(r"\w@\w|://|^www\.")
_HUMP = re.compile(r"[a-z][A-Z]")
_NOT_DIGIT = re.compile(r"\D")
EDGES = "\"'`“”‘’„«»()[]{}<>.,;:!?¿¡*…-–—"
_LONG_RUN = re.compile(r"\d{5}")
_PHONE_DIGITS = 7
_TELLING_DIGITS = 9  # so that a number is the same with and without its country's code
_SHORTEST_CODE = 4
_HUMPS_IN_A_KEY = 4


class Value(NamedTuple):
    """A span of a message that may be private."""

    start: int
    end: int
    key: str  # the same however the value is spaced or cased
    is_sure: bool  # or else it only stands where a secret might


def words_in(text: str) -> Iterator[str]:
    """What stands between spaces, in lower case, without the marks around it."""
    return map(str.strip, _chunks(text.lower()), itertools.repeat(EDGES))


def units_in(text: str) -> set[str]:
    """Its words. Where a script has no spaces, each pair of letters stands for a word too."""
    pairs = () if text.isascii() else _PAIR.findall(text, overlapped=True)
    return {*words_in(text), *pairs}


def placed_units(piece: re.Match[str], wanted: Container[str]) -> Iterator[tuple[int, int, str]]:
    """Those of the same that are wanted, each after its offsets."""
    text, (start, end) = piece.string, piece.span()
    if not text.isascii():
        pairs = _PAIR.finditer(text, start, end, overlapped=True)
        yield from ((*pair.span(), pair[0]) for pair in pairs if pair[0] in wanted)
    for chunk in _chunks(piece[0]):
        bare = chunk.strip(EDGES)
        if bare.lower() in wanted:
            first = text.index(bare, start)
            yield first, first + len(bare), bare.lower()
        start = text.index(chunk, start) + len(chunk)


def _chunks(text: str) -> list[str]:
    return text.split() if text.isascii() else _WORD.findall(text)


def codes(text: str) -> Iterator[Value]:
    for start, end in _hinted(text):
        for chunk in _CHUNK.finditer(text, start, end):
            bare = chunk[0].strip(EDGES)
            if _is_code(bare):
                at = text.index(bare, chunk.start())
                yield Value(at, at + len(bare), bare.casefold(), is_sure=True)


def may_hold_code(text: str) -> bool:
    if text.strip(EDGES).isalpha() and text[1:].islower():
        return False  # an ordinary word, as most are
    return any(_is_code(chunk.strip(EDGES)) for chunk in _CHUNK.findall(text))


def numbers(text: str) -> Iterator[Value]:
    for number in _NUMBER.finditer(text):
        digits = _NOT_DIGIT.sub("", number[0])
        if len(digits) >= _PHONE_DIGITS or _LONG_RUN.search(number[0]):
            start, end = number.span()
            lead = text[max(start - 2, 0) : start]
            start -= len(lead) - len(lead.rstrip("+("))
            yield Value(start, end, digits[-_TELLING_DIGITS:], is_sure=True)


def _hinted(text: str) -> Iterator[tuple[int, int]]:
    """The stretches between spaces that are worth a closer look."""
    end = 0
    while hint := _HINT.search(text, end):
        start, space = text.rfind(" ", end, hint.start()) + 1, text.find(" ", hint.end())
        end = len(text) if space < 0 else space
        yield start, end


def _is_code(chunk: str) -> bool:
    if len(chunk) < _SHORTEST_CODE:
        return False
    if _ON_THE_NET.search(chunk) or len(_HUMP.findall(chunk)) >= _HUMPS_IN_A_KEY:
        return True
    is_mixed = any(map(str.isdigit, chunk)) and any(map(str.isalpha, chunk))
    return is_mixed and not _MEASURE.fullmatch(chunk)
