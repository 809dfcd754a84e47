"""The contexts that a step looks up. Each is a hash of a few things about the text so far."""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, Record, inlined
from cubbylm.text.traits import CAPITALISED, DIGIT, FULL_STOP, LOWER_CASE, MARK, SUFFIX, Traits
from cubbylm.text.vocabulary import BOUNDARY

KEY_BITS = 34
_RARE_WORD = 9

PAST = np.dtype([
    ("tokens", np.uint16, 5),  # the latest first, as in every list here
    ("words", np.int32, 3),  # hashes of whole words, folded; all numbers are one word
    ("rare", np.int32, 2),  # the starts of rare words
    ("opening", np.int32, 2),  # this message's first two tokens
    ("last_opening", np.int32),  # the previous message's
    ("sentence", np.int32),  # this sentence's first token
    ("speaker", np.int32),
    ("length", np.int32),  # of this message, up to 2
], align=True)  # fmt: skip


class Counting(NamedTuple):
    """How a context's successors are counted."""

    witness: int  # one count for each distinct token this far back; if 0, for each passage
    least_row: int  # in a large corpus, a context seen less often is dropped
    least_link: int  # and so is a successor


CONTEXTS = {
    "nothing": Counting(1, 1, 1),
    "last token": Counting(2, 1, 1),
    "last 2 tokens": Counting(3, 1, 1),
    "last 3 tokens": Counting(4, 2, 1),
    "speaker, last 5 tokens": Counting(0, 2, 1),
    "speaker, last 3 words": Counting(0, 2, 1),
    "speaker, sentence's first token, last token": Counting(0, 2, 1),
    "speaker, previous message's opening, last 2 tokens": Counting(0, 2, 1),
    "speaker, last rare word, last 2 tokens": Counting(0, 2, 2),
    "the rare word before that, last token": Counting(0, 2, 2),
    "last word and third-last word": Counting(0, 2, 2),
    "classes of the last 2 tokens": Counting(1, 2, 1),
    "speaker, classes of the last 4 tokens": Counting(0, 2, 2),
}
CONTEXT_COUNT = len(CONTEXTS)
NESTED = 5
"""The first contexts each extend the one before."""
NOTHING, LAST_TOKEN = 0, 1
"""The only contexts that know less than two tokens."""


@inlined
def _mix(state: int, value: int) -> int:
    state = (state ^ value) * -0x61C8864680B583EB
    return state ^ (state >> 29 & 0x7FFFFFFFF)


@inlined
def context_keys(past: Record, traits: Traits, keys: Array) -> None:
    """Write one key of KEY_BITS for each of CONTEXTS, in that order."""
    tokens, words, speaker = past.tokens, past.words, past.speaker << 32
    one = _mix(1 << 40, tokens[0])
    two = _mix(one, tokens[1])
    three = _mix(two, tokens[2])
    classes = traits.classes[tokens[0]] | traits.classes[tokens[1]] << 8
    earlier_classes = traits.classes[tokens[2]] << 16 | traits.classes[tokens[3]] << 24
    keys[0], keys[1], keys[2], keys[3] = 1, one, two, three
    keys[4] = _mix(_mix(three, tokens[3]), speaker | tokens[4])
    keys[5] = _mix(_mix(_mix(5 << 40, words[0]), words[1]), speaker | words[2])
    keys[6] = _mix(one, 6 << 40 | speaker | past.sentence)
    keys[7] = _mix(two, 7 << 40 | speaker | past.last_opening)
    keys[8] = _mix(two, 8 << 40 | speaker | past.rare[0])
    keys[9] = _mix(one, 9 << 40 | past.rare[1])
    keys[10] = _mix(_mix(10 << 40, words[0]), words[2])
    keys[11] = _mix(11 << 40, classes)
    keys[12] = _mix(12 << 40, speaker | earlier_classes | classes)
    for context in range(CONTEXT_COUNT):
        keys[context] &= (1 << KEY_BITS) - 1


@inlined
def _shift_in(latest_first: Array, value: int) -> None:
    for at in range(len(latest_first) - 1, 0, -1):
        latest_first[at] = latest_first[at - 1]
    latest_first[0] = value


@inlined
def advance(past: Record, traits: Traits, token: int, atom: int) -> None:
    """Move past one more token. The boundary mark forgets all before it."""
    if token == BOUNDARY:
        past.tokens[:] = past.words[:] = past.rare[:] = past.opening[:] = 0
        past.last_opening = past.sentence = past.speaker = past.length = 0
        return
    shape, before = traits.shapes[token], traits.shapes[past.tokens[0]]
    _shift_in(past.tokens, token)

    if shape == SUFFIX:
        past.words[0] = _mix(past.words[0], token) & 0x7FFFFFFF
    elif shape != DIGIT or before != DIGIT:
        _shift_in(past.words, 0 if shape == DIGIT else atom)
    if shape in (CAPITALISED, LOWER_CASE) and traits.rarity[token] >= _RARE_WORD:
        _shift_in(past.rare, atom)

    if shape == MARK:
        past.last_opening = _mix(past.opening[0] << 16, past.opening[1]) & 0x7FFFFFFF
        past.opening[:] = 0
        past.speaker, past.length = token, 0
        return
    if past.length < len(past.opening):
        past.opening[past.length] = token
        past.length += 1
    if before in (MARK, FULL_STOP):
        past.sentence = token
