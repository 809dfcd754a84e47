"""Contexts as data: what a step knows of the text so far, and how that is hashed into keys."""

from collections.abc import Sequence

import numpy as np

from cubbylm.compiled.arrays import I32, I64
from cubbylm.compiled.lanes import repeated, store
from cubbylm.compiled.parts import inlined

KEY_BITS = 34
MOST_CONTEXTS = 16
NESTED = 5
"""The first contexts each extend the one before."""

# The fields of a document's past. A file names them by number, so new ones go at the end.
(
    NOTHING,
    TOKEN_1, TOKEN_2, TOKEN_3, TOKEN_4, TOKEN_5, TOKEN_6,  # the latest first, as in every list here
    WORD_1, WORD_2, WORD_3,  # hashes of whole words, folded; all numbers are one word
    RARE_1, RARE_2,  # the starts of rare words
    OPENING_1, OPENING_2,  # this message's first two tokens
    LAST_OPENING,  # a hash of them for the message before
    SENTENCE,  # this sentence's first token
    SPEAKER,
    BREAK, LINE,  # the last token that broke a line, with any indentation; and this line's first
    BRACKETS, BRACKET,  # those still open, two bits each, the innermost lowest; and that one alone
    CLASSES_2, CLASSES_4,  # of that many last tokens, a byte each
    SUBCLASSES_1, SUBCLASSES_2, SUBCLASSES_3,
    IN_SENTENCE, IN_MESSAGE, IN_DOCUMENT,  # tokens so far
) = range(29)  # fmt: skip
FIELDS = 32

LINK = 4
"""A link is a context's number, a salt, and two fields, which it mixes into that context's key."""


def links_of(number: int, fields: Sequence[int]) -> list[list[int]]:
    padded = [*fields, NOTHING, NOTHING]
    salt = int.from_bytes(bytes([1, *fields])) * 0x2545F4914F6CDD1D % 2**63
    return [[number, salt, *padded[at : at + 2]] for at in range(0, len(fields) or 1, 2)]


def all_links(contexts: Sequence[Sequence[int]]) -> I64:
    return np.concatenate([links_of(*each) for each in enumerate(contexts)])


@inlined
def mix(state: int, value: int) -> int:
    state = (state ^ value) * -0x61C8864680B583EB
    return state ^ (state >> 29 & 0x7FFFFFFFF)


@inlined
def hash_contexts(links: I64, past: I32, hashes: I64) -> None:
    """The low KEY_BITS of a context's hash are its key."""
    store(hashes, 0, repeated(0, MOST_CONTEXTS))
    for at in range(0, len(links), LINK):
        value = links[at + 1] ^ past[links[at + 2]] ^ past[links[at + 3]] << 32
        hashes[links[at]] = mix(hashes[links[at]], value)
