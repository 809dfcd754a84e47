"""What the public calls return."""

import math
import sys
from typing import Any, NamedTuple

from cubbylm.compiled.arrays import Array


class Suggestion(NamedTuple):
    """Accepting it gives `draft[:start] + text`."""

    text: str
    start: int
    probability: float


class Ghost(NamedTuple):
    """Text to show after the caret, and the probability that the message goes on with it."""

    text: str
    probability: float  # 0 when there is no text


class Letters(dict[str, float]):
    """The next character's probabilities, the likeliest first. "" is the message's end.

    The characters that it does not list share what little is left.
    """

    def __missing__(self, character: str) -> float:
        if not (isinstance(character, str) and len(character) == 1):
            raise KeyError(character)
        return (1 - math.fsum(self.values())) / (sys.maxunicode + 2 - len(self))

    def get(self, character: str, default: Any = None) -> Any:
        return self[character] if isinstance(character, str) and len(character) <= 1 else default


class Score(NamedTuple):
    bits: float
    bytes: int
    tokens: int
    bits_per_byte: float

    @classmethod
    def of(cls, bits: float, size: int, tokens: int) -> "Score":
        return cls(float(bits), size, tokens, float(bits) / max(size, 1))

    @property
    def perplexity(self) -> float:
        """For each token. Unlike bits per byte, it compares only models with one vocabulary."""
        return 2 ** (self.bits / max(self.tokens, 1))


class Scores(NamedTuple):
    """Of a batch: the first three are by document."""

    bits: Array
    bytes: Array
    tokens: Array
    ids: Array  # of them all, each closed by the boundary mark

    @property
    def bits_per_byte(self) -> Array:
        return self.bits / self.bytes.clip(1)

    @property
    def perplexity(self) -> Array:
        return 2 ** (self.bits / self.tokens)


class Admitted(NamedTuple):
    """What a step may rank."""

    cells: Array  # nearest first
    board_ids: Array
    pointer_ids: Array  # those outside the cells


class Token(NamedTuple):
    """One generated token. It had `votes` of the `total`."""

    id: int
    text: str  # empty while a character is unfinished, and for the mark that ends the message
    votes: int
    total: int
    rivals: list[tuple[int, int]]  # the best ids of the step, with their votes


class Source(NamedTuple):
    """A span of a session's message. The draft has the number after the last message."""

    message: int
    start: int
    end: int


class Support(NamedTuple):
    """A suggestion, and the shares of its votes. They sum to 1."""

    suggestion: Suggestion
    contexts: float
    pointer: float
    slot: float
    source: Source | None
    cell: int  # of its first token


class Evidence(NamedTuple):
    cells: list[int]  # those opened for the word, nearest first
    supports: list[Support]
