"""Cheap tests of a whole document, which spare most of its messages the costly searches."""

import functools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from cubbylm.corpus.identifiers import may_hold_code, units_in
from cubbylm.corpus.secrets import may_hold_name

_PIECE_SIZE, _OVERRUN = 4096, 256  # characters, and those by which a piece may finish its word
PIECE = re.compile(rf"[^\n]{{1,{_PIECE_SIZE}}}+\S{{0,{_OVERRUN}}}+")
_BLOCK = re.compile(rf"(?:[^\n]{{0,{_PIECE_SIZE}}}+\n){{1,256}}+|{PIECE.pattern}")
_CHUNKS_CACHED = 1 << 16
_MOST_NEEDLES = 32  # beyond this, it is quicker to split each text into words


class Sifted(NamedTuple):
    """A chunk is what stands between spaces."""

    units: set[str]  # if they were asked for
    codes: set[str]  # the chunks that may hold one
    names: set[str]  # and those that may hold part of a secret's name


class Sieve:
    """Tests each distinct chunk once. Its cache holds private text, so do not keep it."""

    def __init__(self) -> None:
        self._plain: set[str] = set()
        self._may_hold_name = functools.lru_cache(_CHUNKS_CACHED)(may_hold_name)
        self._may_hold_code = functools.lru_cache(_CHUNKS_CACHED)(may_hold_code)

    def sift(self, texts: Sequence[str], with_units: bool) -> Sifted:
        units, codes, names = sifted = Sifted(set(), set(), set())
        for block in blocks(texts):
            chunks = set(block.split())
            if len(self._plain) > _CHUNKS_CACHED:
                self._plain.clear()
            for chunk in chunks - self._plain:
                if len(chunk) >= _OVERRUN or self._may_hold_code(chunk):  # a long one may be cut
                    codes.add(chunk)
                if self._may_hold_name(chunk):
                    names.add(chunk)
                elif chunk not in codes:
                    self._plain.add(chunk)
            if with_units:
                units |= units_in(" ".join(chunks))
        return sifted


def may_hold(texts: Sequence[str], needles: Collection[str]) -> Collection[int]:
    """The numbers of the texts that hold any; or of all, if the search would cost too much."""
    if len(needles) > _MOST_NEEDLES:
        return range(len(texts))
    return {at for needle in needles for at, text in enumerate(texts) if needle in text}


def blocks(texts: Iterable[str]) -> Iterator[str]:
    """Of a bounded size, and with the same words as the pieces."""
    return (block[0] for block in _BLOCK.finditer("\n".join([*texts, ""])))
