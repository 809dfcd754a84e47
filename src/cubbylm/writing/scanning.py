"""Find words in UTF-8, as the patterns of `tokens.words` do in a string."""

from cubbylm.compiled.arrays import Bytes
from cubbylm.compiled.lanes import bit_length, bits, load, lowest_bit
from cubbylm.compiled.parts import called, inlined
from cubbylm.tokens.characters import (
    CURLY,
    DIGIT,
    IN_WORD,
    Characters,
    character_at,
    character_before,
    classes_of,
)
from cubbylm.tokens.encoding import LINE_BREAK
from cubbylm.tokens.words import LONGEST_WORD

FULL_STOP, COMMA, COLON, SLASH = b".,:/"
_JOINERS = tuple(b"-'._@/+&,:")
_BLOCK = 32  # bytes that are compared at once


@called
def classes_at(characters: Characters, text: Bytes, at: int) -> tuple[int, int]:
    """Those of the character that starts here, and where it ends."""
    code, end = character_at(text, at)
    return classes_of(characters, code), end


@called
def classes_before(characters: Characters, text: Bytes, end: int) -> tuple[int, int]:
    """Those of the character that ends here, and where it starts."""
    code, start = character_before(text, end)
    return classes_of(characters, code), start


@inlined
def _is_scheme_end(text: Bytes, at: int) -> bool:
    is_inside = 0 <= at <= len(text) - 3
    return is_inside and (text[at] == COLON) & (text[at + 1] == SLASH) & (text[at + 2] == SLASH)


@called
def _is_joiner(code: int) -> bool:
    return code == CURLY or code in _JOINERS


@inlined
def _joiner_end(text: Bytes, at: int) -> int:
    """`at` itself, if none starts there."""
    code, end = character_at(text, at)
    return at + 3 if _is_scheme_end(text, at) else end if _is_joiner(code) else at


@called
def _joiner_start(text: Bytes, end: int) -> int:
    code, start = character_before(text, end)
    return end - 3 if _is_scheme_end(text, end - 3) else start if _is_joiner(code) else end


@called
def _joins(characters: Characters, text: Bytes, start: int, end: int) -> bool:
    """Whether text[start:end], a joiner or nothing, makes one word of its two sides."""
    both = classes_before(characters, text, start)[0] & classes_at(characters, text, end)[0]
    needs_digits = end == start + 1 and text[start] in (COMMA, COLON)
    return both & (DIGIT if needs_digits else IN_WORD) != 0


@called
def word_end(characters: Characters, text: Bytes, start: int) -> int:
    """`start` itself, if no word starts there."""
    end = start
    while True:
        classes, further = classes_at(characters, text, end)
        if not classes & IN_WORD:
            further = _joiner_end(text, end)
            if end == start or not _joins(characters, text, end, further):
                return end
        end = further


@called
def open_word_start(characters: Characters, text: Bytes) -> int:
    """Of the word that is still being typed, which may end in a joiner; or the text's end."""
    start = _joiner_start(text, len(text))
    if not classes_before(characters, text, start)[0] & IN_WORD:
        return len(text)
    at = start
    for _ in range(LONGEST_WORD - (start < len(text))):
        classes, before = classes_before(characters, text, at)
        if classes & IN_WORD:
            at = start = before
        else:
            before = _joiner_start(text, at)
            if not _joins(characters, text, before, at):
                break
            at = before
    return start


@called
def common_start(one: Bytes, other: Bytes) -> int:
    """How many first bytes agree."""
    at, end = 0, min(len(one), len(other))
    while at + _BLOCK <= end:
        differences = bits(load(one, at, _BLOCK) != load(other, at, _BLOCK))
        if differences:
            return at + lowest_bit(differences)
        at += _BLOCK
    while at < end and one[at] == other[at]:
        at += 1
    return at


@called
def find_last(text: Bytes, wanted: Bytes) -> int:
    """As `bytes.rfind`, for something that is not empty."""
    end, last = len(text), len(wanted) - 1
    while end > last:
        if end >= _BLOCK:
            end -= _BLOCK - bit_length(bits(load(text, end - _BLOCK, _BLOCK) == wanted[last]))
        if end > last and common_start(text[end - 1 - last :], wanted) > last:
            return end - 1 - last
        end -= 1
    return -1


@called
def is_listed(lines: Bytes, word: Bytes) -> bool:
    """Whether it is one of the lines, each of which ends in a line break."""
    start = 0
    for end in range(len(lines)):
        if lines[end] == LINE_BREAK:
            if end - start == len(word) == common_start(lines[start:], word):
                return True
            start = end + 1
    return False
