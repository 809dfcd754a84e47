"""What a session has read, kept so that a forgotten fact can be taken out of it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cubbylm.errors import CubbyError
from cubbylm.memory.forgetting import blanked, traces
from cubbylm.memory.memory import Fact
from cubbylm.text.vocabulary import Vocabulary


class _Message(NamedTuple):
    role: str
    text: str
    facts: list[Fact]
    pushed: list[int]  # bare ids that came after it


class Transcript:
    def __init__(self) -> None:
        self._opening: list[int] = []
        self._messages: list[_Message] = []

    def add(self, role: str, text: str, facts: list[Fact]) -> None:
        self._messages.append(_Message(role, text, facts, []))

    def push(self, token: int) -> None:
        (self._messages[-1].pushed if self._messages else self._opening).append(token)

    def said(self) -> list[tuple[str, str]]:
        return [(message.role, message.text) for message in self._messages]

    def last(self) -> tuple[str, str]:
        if not self._messages:
            raise CubbyError("there is no message to reply to")
        return self._messages[-1][:2]

    def ids(self, vocabulary: Vocabulary) -> list[int]:
        ids = self._opening.copy()
        for role, text, _, pushed in self._messages:
            ids += vocabulary.encode_message(role, text) + pushed
        return ids

    def redact(self, holds: Callable[[Fact], bool], shown: Iterable[Fact]) -> bool:
        """Blank the facts that are no longer held, and their values anywhere. Says if any were."""
        told = [fact for message in self._messages for fact in message.facts]
        gone = {fact for fact in (*told, *shown) if not holds(fact)}
        pattern = traces([fact.value for fact in gone])
        for at, message in enumerate(self._messages if gone else ()):
            kept = [fact for fact in message.facts if fact not in gone]
            spans = [fact.clause for fact in message.facts if fact in gone]
            spans += [found.span() for found in pattern.finditer(message.text)]
            text = blanked(message.text, spans, [fact.clause for fact in kept])
            self._messages[at] = message._replace(text=text, facts=kept)
        return bool(gone)
