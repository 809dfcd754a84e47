"""`corpus.identifiers` for kernels: where a code, a long number or a street address ends."""

from cubbylm.compiled.arrays import Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import literal
from cubbylm.export.patterns import IN_WORD, choices_end, classes_at, classes_before, classes_end
from cubbylm.tokens.characters import (
    DIGIT,
    LETTER,
    Characters,
    cases_of,
    character_at,
    count_characters,
)
from cubbylm.writing.scanning import common_start, find_last

CODE_STOPS = '"“”«»<>()[]{},;|、。，：「」'
_LOWER_CASE = "abcdefghijklmnopqrstuvwxyz"
_IN_NUMBERS = " \u00a0\u202f().-\u2010\u2011\u2012\u2013/"
_SHORTEST_CODE, _HUMPS_IN_A_KEY, _LONG_RUN, _PHONE_DIGITS = 4, 4, 5, 7
_SMALL_A, _SMALL_Z, _CAPITAL_A, _CAPITAL_Z, _AT, _UNDERSCORE = b"azAZ@_"
_SHORTEST_PASSWORD = 8


@inlined
def _is_measure(characters: Characters, chunk: Bytes) -> bool:
    """Such as 3rd, $5k, 10:30am or 2-day."""
    classes, second = classes_at(characters, chunk, 0)
    start = at = 0 if classes & IN_WORD or chunk[0] == _UNDERSCORE else second
    for _ in range(6):
        further = classes_end(characters, DIGIT, chunk, at, 1)
        at = max(further, choices_end(literal(":.-/"), chunk, at, 1))
    if at > start and classes_end(characters, LETTER, chunk, at, 2) == len(chunk):
        return True
    at = classes_end(characters, DIGIT, chunk, 0, 2)
    if at and choices_end(literal(_LOWER_CASE), chunk, at, len(chunk)) == len(chunk):
        return True
    at = classes_end(characters, DIGIT, chunk, 0, 3)
    while at and choices_end(literal("-"), chunk, at, 1) > at:
        end = choices_end(literal(_LOWER_CASE), chunk, at + 1, len(chunk))
        at = end * (end > at + 1)
    return at == len(chunk)


@called
def is_code(characters: Characters, chunk: Bytes) -> bool:
    if count_characters(chunk) < _SHORTEST_CODE:
        return False
    held = humps = 0
    for at in range(len(chunk)):
        held |= classes_at(characters, chunk, at)[0]
        if at:
            humps += _SMALL_A <= chunk[at - 1] <= _SMALL_Z and _CAPITAL_A <= chunk[at] <= _CAPITAL_Z
        if chunk[at] == _AT and 0 < at < len(chunk) - 1:
            before = (
                chunk[at - 1] == _UNDERSCORE or classes_before(characters, chunk, at) & IN_WORD > 0
            )
            after = (
                chunk[at + 1] == _UNDERSCORE
                or classes_at(characters, chunk, at + 1)[0] & IN_WORD > 0
            )
            if before and after:
                return True
    if find_last(chunk, literal("://")) >= 0 or common_start(chunk, literal("www.")) == 4:
        return True
    is_mixed = held & DIGIT != 0 and held & LETTER != 0
    return humps >= _HUMPS_IN_A_KEY or (is_mixed and not _is_measure(characters, chunk))


@called
def is_joined(run: Bytes) -> bool:
    """Whether printable ASCII holds words that are joined as no prose joins them."""
    for at in range(1, len(run) * (len(run) >= _SHORTEST_PASSWORD)):
        end = choices_end(literal("!#$%*+=?^~"), run, at, len(run) * _is_letter(run[at - 1]))
        if at < end < len(run) and _is_letter(run[end]):
            return True
    return False


@inlined
def _is_letter(byte: int) -> bool:
    return _SMALL_A <= byte | 0x20 <= _SMALL_Z


@called
def number_end(characters: Characters, text: Bytes, at: int) -> tuple[int, bool]:
    """Of digits in groups, and whether they are enough to identify someone."""
    end, digits, longest = at, 0, 0
    while classes_at(characters, text, at)[0] & DIGIT:
        end = classes_end(characters, DIGIT, text, at, len(text))
        run = count_characters(text[at:end])
        digits, longest = digits + run, max(longest, run)
        at = choices_end(literal(_IN_NUMBERS), text, end, 2)
    return end, digits >= _PHONE_DIGITS or longest >= _LONG_RUN


@called
def _name_end(characters: Characters, text: Bytes, at: int, shortest: int) -> int:
    """Of a space and a word with a capital, or else `at`."""
    first = character_at(text, at + 1)[0]
    if choices_end(literal(" "), text, at, 1) == at or cases_of(characters, first)[1] == first:
        return at
    end = classes_end(characters, IN_WORD, text, at + 1, len(text))
    return end if count_characters(text[at + 1 : end]) >= shortest else at


@called
def place_at(characters: Characters, text: Bytes, start: int) -> tuple[int, int]:
    """A number beside a name, such as "14 rue Victor Hugo" or "at Hauptstrasse 5"; or nothing."""
    is_after_word = classes_before(characters, text, start) & IN_WORD != 0
    at = _name_end(characters, text, start, 4) if is_after_word else start
    if at > start and choices_end(literal(" "), text, at, 1) > at:
        end = classes_end(characters, DIGIT, text, at + 1, 4)
        if end > at + 1 and not classes_at(characters, text, end)[0] & IN_WORD:
            return start + 1, end
    at = classes_end(characters, DIGIT, text, start, 5)
    if is_after_word or at == start:
        return start, start
    at = choices_end(literal(","), text, choices_end(literal(_LOWER_CASE), text, at, 1), 1)
    for _ in range(2):
        if choices_end(literal(" "), text, at, 1) > at:
            end = choices_end(literal(_LOWER_CASE), text, at + 1, 6)
            at = end if end > at + 2 else at
    names = 0
    while names < 4 and _name_end(characters, text, at, 2) > at:
        names, at = names + 1, _name_end(characters, text, at, 2)
    return start, at if names >= 2 else start
