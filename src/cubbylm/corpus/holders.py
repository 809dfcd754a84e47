"""Tell a conversation from its copies. Exports overlap, and a copy must not vouch for a secret."""

import itertools
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cubbylm.corpus.documents import Parsed

PUBLIC = -1
BYTES_FOR_A_CHAT = 100  # of memory, at the peak
_COPIES = 4  # more than this are a script that many people follow
_LAST = (1 << 32) - 1  # of the chats' numbers
_BATCH = 1024  # chats


def holders_of(documents: Iterable[Parsed]) -> list[int]:
    """For each document, the number of the one that stands for its conversation; or PUBLIC."""
    numbers = [number for number, each in enumerate(documents) if each.is_chat]
    holders = (numbers[each] for each in originals_of(documents))
    return [next(holders) if each.is_chat else PUBLIC for each in documents]


def originals_of(documents: Iterable[Parsed]) -> NDArray[Any]:
    """For each chat, the number among the chats of the one that stands for its conversation.

    A chat is a copy if another is the same, or begins or ends with all of it. It reads them twice.
    """
    hashes = array("q", itertools.chain.from_iterable(map(_wholes, _chats(documents))))
    if not hashes:
        return np.zeros(0, np.int64)
    wholes, known = np.reshape(hashes, (-1, 2)), np.sort(hashes)
    places = known.searchsorted(wholes)
    is_script = known.searchsorted(wholes[:, 0], "right") - places[:, 0] > _COPIES
    longest = _longest_holding(known, _chats(documents))[places].max(axis=1)
    originals = np.where(is_script, np.arange(len(wholes)), _LAST - (longest & _LAST))
    while (originals[originals] != originals).any():
        originals = originals[originals]
    return originals


def _longest_holding(known: NDArray[Any], chats: Iterator[list[str]]) -> NDArray[Any]:
    """By hash: length << 32 | _LAST - number, of the longest chat that begins or ends with it."""
    longest, numbered = np.zeros(len(known), np.int64), enumerate(chats)
    while True:
        parts, ranks = array("q"), array("q")
        for number, said in itertools.islice(numbered, _BATCH):
            parts.extend(_hashes(said, 0) + _hashes(said[::-1], 1))
            ranks.extend([len(said) << 32 | _LAST - number] * (2 * len(said)))
        if not parts:
            return longest
        places = known.searchsorted(parts) % len(known)
        np.maximum.at(longest, places, np.where(known[places] == parts, ranks, 0))


def _chats(documents: Iterable[Parsed]) -> Iterator[list[str]]:
    return (_said(each) for each in documents if each.is_chat)


def _said(chat: Parsed) -> list[str]:
    """Exports differ in their notices, and in whom they take for the user."""
    return [text.strip() for role, text in chat.messages if role != "system"] or [""]


def _hashes(texts: list[str], seed: int) -> list[int]:
    """Of the first text, of the first two, and so on."""
    return [seed := hash((seed, text)) for text in texts]


def _wholes(said: list[str]) -> tuple[int, int]:
    return _hashes(said, 0)[-1], _hashes(said[::-1], 1)[-1]
