"""What a memory gives back."""

import datetime
import math
from typing import Any, NamedTuple

from cubbylm.recall.store import Entry, Message


class Fact(NamedTuple):
    """`source[span[0] : span[1]]` is the value."""

    value: str
    speaker: str
    source: str  # the whole message; for several values at once, their joined text
    span: tuple[int, int]
    clause: tuple[int, int]  # the part of the source that states it
    slot: tuple[str, ...]  # the atoms that name it
    key: int  # the product of the primes of all its atoms
    id: int  # 0 for a span that answers a question but fills no stored slot
    message: int = 0
    parts: tuple["Fact", ...] = ()  # each of several values

    @classmethod
    def of(cls, entry: Entry, message: Message, span: tuple[int, int] | None = None) -> "Fact":
        start, end = span or entry.value
        said = message.text[start:end], message.speaker, message.text, (start, end)
        return cls(*said, entry.clause, entry.slot, entry.key, entry.number, message.number)

    @classmethod
    def joining(cls, parts: list["Fact"]) -> "Fact":
        if len(parts) == 1:
            return parts[0]
        text = ", ".join(part.value for part in parts)
        whole = 0, len(text)
        return parts[-1]._replace(
            value=text, source=text, span=whole, clause=whole, parts=(*parts,)
        )

    def fields(self, with_source: bool = True) -> dict[str, Any]:
        """For JSON, where the key is too large for a number."""
        fields = self._asdict() | {"key": str(self.key)}
        fields["parts"] = [part.fields(with_source) for part in self.parts]
        return {name: each for name, each in fields.items() if with_source or name != "source"}


class Answer(NamedTuple):
    """A span that could answer a question."""

    fact: Fact
    score: int  # no answer scores 0
    primes: dict[str, int]  # of the atoms that the two keys share

    @property
    def gcd(self) -> int:
        return math.prod(self.primes.values())


class Hit(NamedTuple):
    """A whole message that a search found."""

    text: str
    speaker: str
    at: datetime.datetime | None  # None for a message from a file of version 1
    score: int


class Forgotten(NamedTuple):
    """What `forget` removed."""

    facts: list[Fact]
    messages: int  # how many lost some of their text
