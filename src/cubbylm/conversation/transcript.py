"""What a session has read, kept so that it can read it again when something is forgotten."""

from collections.abc import Callable
from typing import NamedTuple

from cubbylm.errors import CubbyError
from cubbylm.tokens.vocabulary import Vocabulary


class Turn(NamedTuple):
    role: str
    speaker: str  # a name, or the role again
    text: str
    number: int  # in the memory
    pushed: list[int]  # bare ids that came after it


class Transcript:
    def __init__(self) -> None:
        self._opening: list[int] = []
        self.turns: list[Turn] = []

    def push(self, token: int) -> None:
        (self.turns[-1].pushed if self.turns else self._opening).append(token)

    def last(self) -> Turn:
        if not self.turns:
            raise CubbyError("there is no message to reply to")
        return self.turns[-1]

    def ids(self, vocabulary: Vocabulary) -> list[int]:
        ids = self._opening.copy()
        for turn in self.turns:
            ids += vocabulary.encode_message(turn.role, turn.text) + turn.pushed
        return ids

    def refresh(self, text_of: Callable[[int], str | None]) -> bool:
        """Take each message as the memory now has it. Says if any changed."""
        before = self.turns
        self.turns = [
            turn._replace(text=text_of(turn.number) or " " * len(turn.text)) for turn in before
        ]
        return self.turns != before
