"""What it takes to mend a slip of the finger: which letters are confused, and how words begin."""

import itertools
import string
import unicodedata
from collections import Counter

import numpy as np

from cubbylm.compiled.arrays import I64, U8, U16, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct
from cubbylm.tokens.lexicon import Lexicon
from cubbylm.tokens.spelling import UNIT, Spelling, letters_of, tokens_of

NEIGHBOUR, ACCENT = 1, 2
_KEYBOARDS = (
    "qwertyuiop asdfghjkl zxcvbnm",
    "qwertzuiopü asdfghjklöä yxcvbnm",
    "azertyuiop qsdfghjklm wxcvbn",
    "йцукенгшщзхъ фывапролджэ ячсмитьбю",
)
_KEYS_BESIDE = (0, 1), (1, -1), (1, 0)  # each row lies a little to the right of the one above
_UNDECOMPOSED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ß": "s"}
_ALWAYS = string.ascii_lowercase + "àáâäçèéêëíïñóôöúü"  # a learned name may have any
_MOST_LETTERS = 96
_BITS_FOR_A_WORD = 12  # of the filter; the lexicon ends each word twice


class Slips(Struct):
    prefixes: I64  # a Bloom filter of every word's first bytes
    alphabet: U16  # the letters in lower case, in order
    confusions: U8  # (typed, meant): NEIGHBOUR, ACCENT or 0


def slips_of(spelling: Spelling, lexicon: Lexicon) -> Slips:
    tokens = zip(tokens_of(spelling.letters, spelling.starts), spelling.edges, strict=True)
    text = b"\xff".join(token for token, edge in tokens if edge != UNIT).decode(errors="ignore")
    used = Counter(each for each in text.lower() if each.isalpha() and ord(each) < 1 << 16)
    alphabet = sorted([*dict.fromkeys([*_ALWAYS, *dict(used.most_common())])][:_MOST_LETTERS])
    neighbours = {pair for keyboard in _KEYBOARDS for pair in _neighbours(keyboard.split())}
    bare = {
        each: _UNDECOMPOSED.get(each) or unicodedata.normalize("NFD", each)[0] for each in alphabet
    }
    confusions = [
        ACCENT
        if typed != meant and bare[meant] == typed
        else NEIGHBOUR * ((typed, meant) in neighbours)
        for typed, meant in itertools.product(alphabet, alphabet)
    ]
    words = np.count_nonzero(lexicon.ends_word)
    prefixes = np.zeros(1 << int(words * _BITS_FOR_A_WORD >> 6).bit_length(), np.int64)
    _add_lexicon(spelling, lexicon, np.zeros(len(lexicon.tokens), np.int64), prefixes)
    return Slips(prefixes=prefixes, alphabet=list(map(ord, alphabet)), confusions=confusions)


def _neighbours(rows: list[str]) -> list[tuple[str, str]]:
    keys = {(row, at): key for row, letters in enumerate(rows) for at, key in enumerate(letters)}
    pairs = [
        (key, keys[row + down, at + right])
        for (row, at), key in keys.items()
        for down, right in _KEYS_BESIDE
        if (row + down, at + right) in keys
    ]
    return pairs + [pair[::-1] for pair in pairs]


@inlined
def lengthened(prefix: int, byte: int) -> int:
    """The hash of a prefix with one more byte. The empty one's is 0."""
    return (prefix ^ prefix >> 32 ^ byte) * -0x61C8864680B583EB


@inlined
def _bits(prefix: int) -> int:
    return 1 << (prefix >> 58 & 63) | 1 << (prefix >> 52 & 63) | 1 << (prefix >> 46 & 63)


@inlined
def may_begin_word(prefixes: I64, prefix: int) -> bool:
    return ~prefixes[prefix >> 24 & len(prefixes) - 1] & _bits(prefix) == 0


@inlined
def add_prefixes(prefixes: I64, prefix: int, letters: Bytes) -> int:
    """Each that goes on from `prefix` with these, spaces apart. Returns the longest."""
    for byte in letters:
        if byte != 0x20:
            prefix = lengthened(prefix, byte)
            prefixes[prefix >> 24 & len(prefixes) - 1] |= _bits(prefix)
    return prefix


@kernel
def _add_lexicon(spelling: Spelling, lexicon: Lexicon, before: I64, prefixes: I64) -> None:
    for node in range(len(before)):
        first, end = lexicon.children[node], lexicon.children[node + 1]
        if first < end or lexicon.ends_word[node]:
            letters = letters_of(spelling, lexicon.tokens[node])
            before[first:end] = add_prefixes(prefixes, before[node], letters)
