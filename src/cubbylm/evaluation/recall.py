"""Grade recall on a panel: chats that each end in a question, with its answer or null."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cubbylm.corpus.documents import parse
from cubbylm.corpus.jsonfile import read_records
from cubbylm.errors import CubbyError
from cubbylm.memory.memory import Memory
from cubbylm.memory.ranker import Ranker

COUNTS = ("answerable", "right", "exact", "missed", "unanswerable", "abstained", "wrong")
_SPARE_WORDS = 2


class Row(NamedTuple):
    kind: str
    messages: list[tuple[str, str]]  # the last is the question
    answer: str | None
    distractors: list[str]

    def is_right(self, value: str) -> bool:
        if self.answer is None or len(value.split()) > len(self.answer.split()) + _SPARE_WORDS:
            return False
        folded = value.casefold()
        is_clean = not any(each.casefold() in folded for each in self.distractors)
        return is_clean and self.answer.casefold() in folded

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


def is_panel(path: Path, encoding: str | None = None) -> bool:
    """By its first record. A pipe cannot be read twice, so it never is."""
    with contextlib.suppress(CubbyError):
        return path.is_file() and next(read_records(path, _is_row, encoding), False)
    return False


def _is_row(record: object) -> bool:
    return isinstance(record, dict) and {"messages", "answer"} <= record.keys()


def read_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    return read_records(path, _row, encoding)


def _row(record: Any) -> Row:
    if not _is_row(record) or not (messages := parse(record).messages):
        raise CubbyError('a recall row has "messages", which end in a question, and an "answer"')
    answer, distractors = record["answer"], record.get("distractors") or []
    if not isinstance(distractors, list) or isinstance(answer, list | dict):
        raise CubbyError('"answer" is a string or null, and "distractors" is a list')
    answer = None if answer is None else str(answer)
    return Row(str(record.get("kind", "other")), messages, answer, list(map(str, distractors)))


def grade(rows: Iterable[Row], recall: Callable[[Row], str | None]) -> dict[str, dict[str, int]]:
    """Each of COUNTS, by kind and for "all"."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        counts[row.kind].update(outcomes(row, recall(row)))
    counts["all"] = sum(counts.values(), Counter())
    return {kind: {name: found[name] for name in COUNTS} for kind, found in counts.items()}


def outcomes(row: Row, value: str | None) -> list[str]:
    if row.answer is None:
        return ["unanswerable", "abstained" if value is None else "wrong"]
    if value is None:
        return ["answerable", "missed"]
    return ["answerable", "right" if row.is_right(value) else "wrong"] + ["exact"] * (
        value == row.answer
    )
