"""Tokenise long text. Most of its pieces come again, so the ids of each are cached."""

import numpy as np

from cubbylm.compiled.arrays import I32, U8, Array, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import load, store
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.spans import viewed
from cubbylm.tokens.characters import may_be_apostrophe
from cubbylm.tokens.encoding import Encoder, encode_span, span_end
from cubbylm.tokens.spelling import Spelling

# Half of an entry's bytes are a piece and its size, and half are its ids and their count.
_ENTRY, _KEY_BYTES, _ID_LANES = 32, 16, 8
_MOST_ENTRIES = 1 << 14


def piece_cache(text_bytes: int = 1 << 30) -> Array:
    """An empty one, of a size to suit the text. It serves one vocabulary and one apostrophe."""
    return np.zeros(_ENTRY * min(1 << (text_bytes >> 4).bit_length(), _MOST_ENTRIES), np.uint8)


@inlined
def _first_bytes(word: int, count: int) -> int:
    bits = 4 * min(max(count, 0), 8)
    return word & (1 << bits << bits) - 1  # in two steps, as a shift of 64 is undefined


@inlined
def write_next_ids(
    spelling: Spelling,
    encoder: Encoder,
    cache: U8,
    text: Bytes,
    start: int,
    apostrophe: int,
    room: I32,
) -> tuple[int, int]:
    """For the span at `start`: how many ids it has, and where it ends. The cache may be empty."""
    end = span_end(spelling.characters, text, start)
    size, known, low, high = end - start, viewed(cache[:0], np.uint16), 0, 0
    key, fits = viewed(cache[:0], np.int64), size < _KEY_BYTES <= min(len(text) - start, len(cache))
    if fits and not may_be_apostrophe(text[start]):  # whose ids depend on what is before it
        words = viewed(text[start:], np.int64)
        low, high = _first_bytes(words[0], size), _first_bytes(words[1], size - 8) << 8 | size
        mixed = (low * -0x61C8864680B583EB ^ high) * -0x61C8864680B583EB
        entry = cache[mixed >> 44 & len(cache) - _ENTRY :]
        key, known = viewed(entry, np.int64), viewed(entry[_KEY_BYTES:], np.uint16)
        if (key[0] == low) & (key[1] == high):
            store(room, 0, load(known, 0, _ID_LANES))
            return known[_ID_LANES - 1], end
    ids = encode_span(spelling, encoder, text[:end], start, apostrophe)
    for at in range(len(ids)):
        room[at] = ids[at]
    if len(key) and len(ids) < _ID_LANES:
        store(known, 0, load(room, 0, _ID_LANES))
        key[0], key[1], known[_ID_LANES - 1] = low, high, len(ids)
    return len(ids), end


@kernel
def encode(
    spelling: Spelling, encoder: Encoder, cache: U8, text: Bytes, apostrophe: int, ids: I32
) -> int:
    """Write the ids and return how many. They are at most the bytes, or twice with `apostrophe`."""
    at = count = 0
    while at < len(text):
        more, at = write_next_ids(spelling, encoder, cache, text, at, apostrophe, ids[count:])
        count += more
    return count
