"""A labelled row: a chat that ends in a question, with its answer or null."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cubbylm.corpus.documents import parse
from cubbylm.corpus.jsonfile import read_records
from cubbylm.errors import CubbyError
from cubbylm.recall.memory import Memory
from cubbylm.recall.ranker import Ranker

_SPARE_WORDS = 2


class Row(NamedTuple):
    kind: str
    messages: list[tuple[str, str]]  # the last is the question
    answer: str | None
    distractors: list[str]
    accept: tuple[str, ...] = ()  # other spans that are right
    at: int | None = None  # the message that holds the answer, if that is known
    is_blank: bool = False  # the last message is a statement to finish

    @property
    def answers(self) -> list[str]:
        return [] if self.answer is None else [self.answer, *self.accept]

    def is_right(self, value: str) -> bool:
        folded, words = value.casefold(), len(value.split())
        return not any(each.casefold() in folded for each in self.distractors) and any(
            each.casefold() in folded and words <= len(each.split()) + _SPARE_WORDS
            for each in self.answers
        )

    def told(self, ranker: Ranker | None = None) -> Memory:
        """A memory of everything before the question."""
        memory = Memory(ranker=ranker)
        for role, content in self.messages[:-1]:
            memory.tell(content, role)
        return memory

    def recalled(self, ranker: Ranker | None = None) -> str | None:
        with self.told(ranker) as memory:
            role, question = self.messages[-1]
            fact = memory.ask(question, role)
        return fact.value if fact else None


def is_row(record: object) -> bool:
    return isinstance(record, dict) and {"messages", "answer"} <= record.keys()


def read_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    return read_records(path, _row, encoding)


def _row(record: Any) -> Row:
    if not is_row(record) or not (messages := parse(record).messages):
        raise CubbyError('a recall row has "messages", which end in a question, and an "answer"')
    answer, at = record["answer"], record.get("at")
    distractors, accept = (record.get(name) or [] for name in ("distractors", "accept"))
    if not (isinstance(distractors, list) and isinstance(accept, list)) or isinstance(
        answer, list | dict
    ):
        raise CubbyError('"answer" is a string or null, and "distractors" and "accept" are lists')
    return Row(
        str(record.get("kind", "other")), messages, None if answer is None else str(answer),
        list(map(str, distractors)), tuple(map(str, accept)), at if isinstance(at, int) else None,
    )  # fmt: skip
