"""What is known of each English word. `scripts/make_word_table.py` makes the table."""

import functools
import zlib
from pathlib import Path

import numpy as np

from cubbylm.recall import english

PATH = Path(__file__).with_name("table.npz")
KINDS_KEPT, NEIGHBOURS = 14, 4
UNKNOWN = 0  # the row of a word that the table lacks


def number_of(name: str) -> int:
    """A 16-bit hash that is the same in every process."""
    return zlib.crc32(name.encode()) & 0xFFFF or 1


class WordTable:
    """Arrays by row."""

    def __init__(self) -> None:
        with np.load(PATH) as arrays:
            self.words: list[str] = arrays["words"].tobytes().decode().split("\n")
            self.codes = arrays["codes"].view(np.uint64)  # alike words differ in few of 512 bits
            self.traits = arrays["traits"]  # a class of 64, one of 512, WordNet's field, rarity
            self.kinds = arrays["kinds"]  # what it is a kind of, as numbers of stems
            self._neighbours = arrays["neighbours"]
        self.traits[UNKNOWN] = 0, 0, 0, 15
        self._rows = dict(zip(self.words, range(len(self.words)), strict=True))

    def row(self, word: str) -> int:
        rows = self._rows
        return rows.get(word) or rows.get(word.removesuffix("s")) or rows.get(english.stem(word), 0)

    def neighbours(self, word: str) -> set[str]:
        """The stems of the words most like it."""
        near = self._neighbours[row].tolist() if (row := self.row(word)) else ()
        return {english.stem(self.words[each]) for each in near if each}


word_table = functools.cache(WordTable)
