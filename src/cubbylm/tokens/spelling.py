"""The bytes of each token, arranged for the tokeniser and for the search for whole words."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import regex

from cubbylm.compiled.arrays import I32, U8, U16
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.spans import viewed
from cubbylm.compiled.structs import Struct
from cubbylm.corpus.documents import ROLES
from cubbylm.tokens.characters import STRAIGHT, Characters, unicode_tables
from cubbylm.tokens.words import JOINER, LETTER, UNSPACED

BOUNDARY = 0
MARKS = 1 + len(ROLES)
"""The boundary and the speakers have the first ids. They have no bytes, so no text makes one."""
SMALLEST = MARKS + 256
"""The single bytes come next, in order."""
GLUES, JOINS, OPENS, SPACE, UNIT, BREAKS = range(6)
"""A token's edge is what it does to a word before it. A UNIT opens in a script without spaces."""
PADDING = 8  # bytes are compared eight at a time

_EDGES = regex.compile(rf"(?V1)(['’]?{LETTER})|({JOINER}\Z)|( {LETTER})|( \Z)")
_UNIT = regex.compile(f" ?{UNSPACED}")
_CONTRACTION = re.compile("('|’)[a-z]".encode())


class Spelling(Struct):
    characters: Characters
    letters: U8  # every token's bytes, end to end, then PADDING
    starts: I32  # token t is letters[starts[t] : starts[t + 1]]
    slots: U16  # a hash table from bytes to tokens, with linear probing; 0 where empty
    alphabetical: U16  # the ids in the order of their bytes
    edges: U8
    speakers: U8  # the mark for each of ROLES
    apostrophe: int  # the commoner one in the training text


def spelling_of(tokens: Sequence[bytes], roles: Sequence[str]) -> Spelling:
    """A speaker that training never met would have no contexts, so it borrows the first's mark."""
    apostrophes = (ord(found[1].decode()) for found in map(_CONTRACTION.search, tokens) if found)
    spelling = Spelling(
        characters=unicode_tables(),
        letters=np.frombuffer(b"".join(tokens) + bytes(PADDING), np.uint8),
        starts=np.cumsum([0, *map(len, tokens)]),
        slots=np.zeros(2 << (len(tokens) - 1).bit_length()),
        alphabetical=sorted(range(len(tokens)), key=tokens.__getitem__),
        edges=list(map(edge_of, tokens)),
        speakers=[1 + ROLES.index(role if role in roles else roles[0]) for role in ROLES],
        apostrophe=next(apostrophes, STRAIGHT),  # the commoner was merged first
    )
    _fill_slots(spelling)
    return spelling


def edge_of(token: bytes) -> int:
    if _UNIT.match((token + b"\xa0\xa0").decode(errors="replace")):  # first bytes tell the script
        return UNIT
    # Part of a character decodes to U+FFFD, which is a letter here, so a word runs through it.
    edge = _EDGES.match(token.decode(errors="replace"))
    return (edge.lastindex or 0) - 1 if edge else BREAKS


def tokens_of(letters: U8, starts: I32) -> list[bytes]:
    joined = letters.tobytes()
    return [joined[start:end] for start, end in itertools.pairwise(starts.tolist())]


@inlined
def letters_of(spelling: Spelling, token: int) -> U8:
    return spelling.letters[spelling.starts[token] : spelling.starts[token + 1]]


@inlined
def _opening(padded: U8, size: int) -> int:
    """Up to eight of the first `size` bytes, as one number."""
    return viewed(padded, np.int64)[0] << 64 - 8 * min(size, PADDING)


@inlined
def slot_of(spelling: Spelling, padded: U8, size: int) -> int:
    """Where the token padded[:size] is, or else where it would go."""
    slots, opening = spelling.slots, _opening(padded, size)
    slot = (opening ^ opening >> 32 ^ size) * -0x61C8864680B583EB >> 40 & len(slots) - 1
    while slots[slot]:
        start, end = spelling.starts[slots[slot]], spelling.starts[slots[slot] + 1]
        if end - start == size and _opening(spelling.letters[start:], size) == opening:
            at = PADDING
            while at < size and spelling.letters[start + at] == padded[at]:
                at += 1
            if at >= size:
                break
        slot = slot + 1 & len(slots) - 1
    return slot


@kernel
def _fill_slots(spelling: Spelling) -> None:
    for token in range(SMALLEST, len(spelling.edges)):
        size = len(letters_of(spelling, token))
        spelling.slots[slot_of(spelling, spelling.letters[spelling.starts[token] :], size)] = token
