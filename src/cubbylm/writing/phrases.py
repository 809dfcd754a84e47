"""Blocked and approved phrases. Case, the kind of apostrophe and the width of a gap do not count.

A polynomial hash can be rolled either way, so text is matched backwards from where it ends.
"""

from cubbylm.compiled.arrays import I32, I64, U8, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct, reserved
from cubbylm.tokens.characters import (
    BLANK,
    CURLY,
    LETTER,
    NUMBER,
    STRAIGHT,
    UNSPACED,
    Characters,
    cases_of,
    character_at,
    character_before,
    classes_of,
)
from cubbylm.tokens.encoding import SPACE_BYTE
from cubbylm.writing.records import LONGEST_LISTED
from cubbylm.writing.scanning import classes_at, classes_before

BRANCHES = 4
"""Of the approved phrases that begin alike, the latest this many are offered."""
_FIRST_WORDS, _FIRST_BYTES = 2, 8  # either of these calls up an approved phrase, as does half of it
_BASE, _APPROVED = 0x2545F4914F6CDD1D, 0x1234567
_PART, _WHOLE = 1, 2


class Phrases(Struct):
    """A hash table. It holds the last words of blocked phrases, and each start of approved ones."""

    size: int  # of the phrases so far, with a byte for each one's end
    is_full: int
    has_blocked: int
    longest_approved: int
    keys: I64
    values: I32  # _PART or _WHOLE; or where the rest of an approved phrase is in `letters`
    letters: U8  # a 0 ends each phrase


@inlined
def reserve_phrases(head: Struct, phrases: Phrases, size: int) -> None:
    phrases.keys = reserved(head, phrases.keys, 2 * size)
    phrases.values = reserved(head, phrases.values, 2 * size)
    phrases.letters = reserved(head, phrases.letters, size)


@called
def _folded(characters: Characters, code: int) -> int:
    if code < 128 and code > SPACE_BYTE:
        return code | (0x41 <= code <= 0x5A) << 5
    if classes_of(characters, code) & BLANK:
        return SPACE_BYTE
    return STRAIGHT if code == CURLY else cases_of(characters, code)[1]


@called
def is_boundary(characters: Characters, text: Bytes, at: int) -> bool:
    """Whether a phrase may start or end here: anywhere but between two letters of a word."""
    for classes in (classes_before(characters, text, at)[0], classes_at(characters, text, at)[0]):
        if classes & UNSPACED or not classes & (LETTER | NUMBER):
            return True
    return False


@called
def _back(
    characters: Characters, text: Bytes, at: int, hashed: int, power: int
) -> tuple[int, int, int]:
    """Roll the hash back to the boundary before `at`. Returns all three anew."""
    while True:
        code, at = character_before(text, at)
        code = _folded(characters, code)
        while code == SPACE_BYTE and classes_before(characters, text, at)[0] & BLANK:
            at = character_before(text, at)[1]
        hashed, power = hashed + code * power, power * _BASE
        if is_boundary(characters, text, at):
            return at, hashed, power


@inlined
def _key(hashed: int) -> int:
    return hashed * -0x61C8864680B583EB | 1


@called
def _slot(phrases: Phrases, key: int, skipped: int) -> int:
    """The key's next slot after `skipped` others, or else an empty one."""
    slot = key >> 38 & len(phrases.keys) - 1
    while phrases.keys[slot] and (phrases.keys[slot] != key or skipped):
        skipped -= phrases.keys[slot] == key
        slot = slot + 1 & len(phrases.keys) - 1
    return slot


@inlined
def _take_room(phrases: Phrases, text: Bytes) -> bool:
    if phrases.size + len(text) >= len(phrases.letters):
        phrases.is_full = 1
    elif 0 < len(text) <= LONGEST_LISTED:
        phrases.size += len(text) + 1
        return True
    return False


@called
def block(characters: Characters, phrases: Phrases, text: Bytes) -> None:
    at, hashed, power = len(text) * _take_room(phrases, text), 0, 1
    while at > 0:
        at, hashed, power = _back(characters, text, at, hashed, power)
        slot = _slot(phrases, _key(hashed), 0)
        phrases.values[slot] = max(phrases.values[slot], _PART if at else _WHOLE)
        phrases.keys[slot], phrases.has_blocked = _key(hashed), 1


@called
def blocked_end(characters: Characters, phrases: Phrases, text: Bytes, start: int) -> int:
    """Where the first blocked phrase ends, after `start`; or 0."""
    end = start
    while phrases.has_blocked and end < len(text):
        end = character_at(text, end)[1]
        at, hashed, power = end * is_boundary(characters, text, end), 0, 1
        while at > 0:
            at, hashed, power = _back(characters, text, at, hashed, power)
            found = phrases.values[_slot(phrases, _key(hashed), 0)]
            if found == _WHOLE:
                return end
            at *= found == _PART
    return 0


@called
def approve(characters: Characters, phrases: Phrases, text: Bytes) -> None:
    """It has single spaces between its words."""
    start = phrases.size
    if not _take_room(phrases, text):
        return
    phrases.letters[start : start + len(text)] = text
    code, at = character_at(text, 0)
    hashed = words = 0
    while at < len(text):
        hashed, words = hashed * _BASE + _folded(characters, code), words + (text[at] == SPACE_BYTE)
        if words >= _FIRST_WORDS or at >= min(_FIRST_BYTES, len(text) + 1 >> 1):
            rest, key = start + at, _key(hashed + _APPROVED)
            for branch in range(BRANCHES):  # each moves the older ones down
                slot = _slot(phrases, key, branch)
                phrases.values[slot], rest = rest, phrases.values[slot]
                phrases.keys[slot] = key
                if rest == 0:
                    break
        code, at = character_at(text, at)
    phrases.longest_approved = max(phrases.longest_approved, len(text))


@called
def approved_key(characters: Characters, phrases: Phrases, text: Bytes) -> int:
    """For the longest start of an approved phrase that ends the text; or 0."""
    at, hashed, power, found = len(text), 0, 1, 0
    while at > max(len(text) - phrases.longest_approved, 0):
        at, hashed, power = _back(characters, text, at, hashed, power)
        key = _key(hashed + _APPROVED)
        found = key if phrases.keys[_slot(phrases, key, 0)] else found
    return found


@called
def approved_rest(phrases: Phrases, key: int, branch: int) -> U8:
    """The rest of one of the phrases that start so, the latest first; then nothing."""
    start = end = phrases.values[_slot(phrases, key, branch)] if key else 0
    while start and phrases.letters[end]:
        end += 1
    return phrases.letters[start:end]
