"""Write a document's record without its identifiers and secrets, as `records.record_of` does.

The texts are copied, what is private is overwritten in the copy, and then its gaps are closed.
"""

from typing import Annotated

from cubbylm.compiled.arrays import I32, I64, U8, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import literal
from cubbylm.compiled.structs import Struct
from cubbylm.corpus.documents import ROLES
from cubbylm.corpus.private import ENOUGH, LATE_ANSWERS, USERS_SIDE
from cubbylm.export.identifiers import CODE_STOPS, is_code, is_joined, number_end, place_at
from cubbylm.export.patterns import (
    END,
    bare,
    blanks_end,
    choices_end,
    chunk_end,
    is_among,
    spaces_end,
)
from cubbylm.export.secrets import (
    LINKS,
    LOOSE,
    MINE,
    SURE,
    clause_end,
    folded,
    is_edge,
    link_end,
    listed_end,
)
from cubbylm.tokens.characters import LETTER, NUMBER, UNSPACED, Characters, character_at, classes_of
from cubbylm.tokens.encoding import LINE_BREAK, SPACE_BYTE
from cubbylm.writing import records
from cubbylm.writing.scanning import find_last

_WITHHELD = ord(records.WITHHELD)
_USERS_SIDE = tuple(map(ROLES.index, USERS_SIDE))
_WORD_STOPS = "。、，！？：；「」"
_QUESTION, _DELETE = b"?\x7f"
_SHORT_MESSAGE, _NEAR = 6, 320  # words and bytes
_SLOTS = 4096
_FIRST_PICTURE = 0x2600


class Echoes(Struct):
    """A hash table of the words of a document's secrets, which are hidden wherever it says them."""

    count: int
    hashes: Annotated[I64, _SLOTS]
    spare: Annotated[I32, _SLOTS]  # in prose, a word that is said more often than this is common


@called
def write_document(
    characters: Characters,
    echoes: Echoes,
    is_chat: bool,
    roles: I32,
    sizes: I32,
    texts: Bytes,
    record: U8,
) -> int:
    """Returns the record's size, or 0 if it would say nothing."""
    copies = record[2 * len(sizes) : 2 * len(sizes) + len(texts)]
    for at in range(len(texts)):
        copies[at] = texts[at] if texts[at] > END else SPACE_BYTE
    start, asker, awaited = 0, -1, 0
    for message in range(len(sizes)):
        role, end = roles[message], start + sizes[message]
        text, copy, start = texts[start:end], copies[start:end], end
        is_users = role in _USERS_SIDE
        if awaited and role != asker:
            awaited -= 1
            _hide(characters, echoes, text, copy, 0, len(text) * _is_short(characters, text))
        if _hide_secrets(characters, echoes, is_users, text, copy):
            asker, awaited = role, LATE_ANSWERS
        for at in range(len(text) * (is_chat and is_users)):
            first, last = place_at(characters, text, at)
            _hide(characters, echoes, text, copy, first, last)
    if not is_chat:
        _visit_words(characters, echoes, texts, copies[:0], -1)
    start = size = 0
    for message in range(len(sizes)):
        end = start + sizes[message]
        text, copy, start = texts[start:end], copies[start:end], end
        _visit_words(characters, echoes, text, copy, 0)
        _hide_identifiers(characters, text, copy)
        _hide_joined(copy)
        if blanks_end(characters, text, 0) < len(text):
            record[size], record[size + 1] = 1 + roles[message], SPACE_BYTE
            size = _close_gaps(copy, record, size + 2)
    record[size] = END
    echoes.hashes[:], echoes.spare[:], echoes.count = 0, 0, 0
    return (size + 1) * _says_something(characters, record[:size])


@inlined
def _is_short(characters: Characters, text: Bytes) -> bool:
    at = blanks_end(characters, text, 0)
    for _ in range(_SHORT_MESSAGE):
        at = blanks_end(characters, text, chunk_end(characters, text[:0], 0, text, at))
    return at == len(text)


@called
def _hide(
    characters: Characters, echoes: Echoes, text: Bytes, copy: U8, start: int, end: int
) -> None:
    first, last = bare(text, start, end)
    if first < last:
        copy[start:end] = _WITHHELD
        _visit_words(characters, echoes, text[start:end], copy[:0], ENOUGH)


@called
def _hide_clause(
    characters: Characters, echoes: Echoes, text: Bytes, copy: U8, start: int, most_words: int
) -> None:
    _hide(characters, echoes, text, copy, start, clause_end(characters, text, start, most_words))


@called
def _visit_words(characters: Characters, echoes: Echoes, text: Bytes, copy: U8, spare: int) -> None:
    """Add `spare` to each word's: a gain lists it too. With none to add, hide the listed words."""
    at = 0
    while at < len(text) and (echoes.count or spare > 0):
        chunk = chunk_end(characters, literal(_WORD_STOPS), 0, text, at)
        (start, end), at = bare(text, at, chunk), character_at(text, chunk)[1]
        key, read = 1, start
        while read < end:
            code, read = character_at(text, read)
            key = (key ^ folded(characters, code)) * 0x100000001B3 | 1 << 62
        slot = (key ^ key >> 24) & _SLOTS - 1
        while echoes.hashes[slot] and echoes.hashes[slot] != key:
            slot = slot + 1 & _SLOTS - 1
        if spare > 0 and start < end and not echoes.hashes[slot] and echoes.count < _SLOTS - 1:
            echoes.hashes[slot], echoes.count = key, echoes.count + 1
        if echoes.hashes[slot]:
            echoes.spare[slot] += spare
            if spare == 0 and echoes.spare[slot] >= 0:
                copy[start:end] = _WITHHELD


@inlined
def _hide_secrets(
    characters: Characters, echoes: Echoes, is_users: bool, text: Bytes, copy: U8
) -> bool:
    """Returns whether the message asks for one."""
    at, has_name = 0, False
    while at < len(text):
        end = at
        if is_edge(characters, text, at):
            end = listed_end(characters, literal(SURE), text, at)
            if end > at:
                has_name = True
                _hide_before(characters, echoes, text, copy, at)
                _hide_after(characters, echoes, text, copy, end)
            elif is_users:
                end = listed_end(characters, literal(LOOSE), text, at)
                value = link_end(characters, text, end) if end > at else end
                _hide_clause(characters, echoes, text, copy, value, 6 * (value > end))
        at = max(end, character_at(text, at)[1])
    return has_name and (not is_users or find_last(text, literal("?")) >= 0)


@inlined
def _hide_before(characters: Characters, echoes: Echoes, text: Bytes, copy: U8, name: int) -> None:
    """As in "marzipan is my password"."""
    mine = find_last(text[: max(name - 1, 0)], literal(" ")) + 1
    if name < 2 or mine < 2 or listed_end(characters, literal(MINE), text, mine) != name - 1:
        return
    link = find_last(text[: mine - 1], literal(" ")) + 1
    if link > 1 and listed_end(characters, literal(LINKS), text, link) == mine - 1:
        start = link - 1
        while start and text[start - 1] > SPACE_BYTE:
            start -= 1
        _hide(characters, echoes, text, copy, start, link - 1)


@inlined
def _hide_after(characters: Characters, echoes: Echoes, text: Bytes, copy: U8, name: int) -> None:
    """The next two words; what a link soon after introduces; and the answer on the next line."""
    _hide_clause(characters, echoes, text, copy, spaces_end(text, name), 2)
    at = name
    for _ in range(5):
        value, word = link_end(characters, text, at), spaces_end(text, at)
        if value > at and clause_end(characters, text, value, 1) > value:
            _hide_clause(characters, echoes, text, copy, value, 24)
            break
        if word == at:
            break
        at = chunk_end(characters, literal(",;.?!:"), 0, text, word)
    near, at = text[: name + 4 * _NEAR], name
    while at < len(near) and near[at] != LINE_BREAK and near[at] != _QUESTION:
        at += 1
    line = spaces_end(near, at + 1)
    if (
        at < len(near)
        and near[at] == _QUESTION
        and choices_end(literal("\n"), near, line, 1) > line
    ):
        at = last = end = spaces_end(near, line + 1)
        while chunk_end(characters, near[:0], 0, near, at) > at:
            last, end = at, chunk_end(characters, near[:0], 0, near, at)
            at = spaces_end(near, end)
        _hide(characters, echoes, text, copy, last, end * (end < len(near) or end == len(text)))


@inlined
def _hide_identifiers(characters: Characters, text: Bytes, copy: U8) -> None:
    at = 0
    while at < len(text):
        chunk = chunk_end(characters, literal(CODE_STOPS), UNSPACED, text, at)
        (start, end), at = bare(text, at, chunk), character_at(text, chunk)[1]
        if is_code(characters, text[start:end]):
            copy[start:end] = _WITHHELD
    at = 0
    while at < len(text):
        end, is_long = number_end(characters, text, at)
        if is_long:
            for _ in range(2):
                at -= at > 0 and is_among(literal("+("), text[at - 1])
            copy[at:end] = _WITHHELD
        at = max(end, character_at(text, at)[1])


@inlined
def _hide_joined(copy: U8) -> None:
    start = 0
    for end in range(len(copy) + 1):
        if end == len(copy) or not SPACE_BYTE < copy[end] < _DELETE:
            if is_joined(copy[start:end]):
                copy[start:end] = _WITHHELD
            start = end + 1


@inlined
def _close_gaps(copy: U8, record: U8, size: int) -> int:
    """Append the copy, which lies further on in the record. A gap takes the space before it."""
    last = SPACE_BYTE
    for byte in copy:
        if byte != _WITHHELD or last != _WITHHELD:
            size -= byte == _WITHHELD and last == SPACE_BYTE
            record[size], size = byte, size + 1
        last = byte
    return size


@inlined
def _says_something(characters: Characters, record: U8) -> bool:
    at = 0
    while at < len(record):
        code, at = character_at(record, at)
        if classes_of(characters, code) & (LETTER | NUMBER) or code >= _FIRST_PICTURE:
            return True
    return False
