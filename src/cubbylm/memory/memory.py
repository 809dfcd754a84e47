"""`Memory`: tell it facts, and ask for them back."""

import functools
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from cubbylm.corpus.documents import checked_text, role_named
from cubbylm.errors import CubbyError
from cubbylm.memory.admission import admit
from cubbylm.memory.answering import Admitted, judged
from cubbylm.memory.forgetting import erase
from cubbylm.memory.keeping import keep
from cubbylm.memory.questions import Question, read_question
from cubbylm.memory.ranker import Ranker, shipped_ranker
from cubbylm.memory.slots import Discourse
from cubbylm.memory.store import CURRENT, WITHDRAWN, Atom, Entry, Store

LONGEST_MESSAGE = 2_000_000  # characters


class Fact(NamedTuple):
    """`source[span[0] : span[1]]` is the value."""

    value: str
    speaker: str
    source: str  # the whole message
    span: tuple[int, int]
    clause: tuple[int, int]  # the part of the source that states it
    slot: tuple[str, ...]  # the atoms that name it
    key: int  # the product of the primes of all its atoms
    id: int

    def fields(self, with_source: bool = True) -> dict[str, Any]:
        """For JSON, where the key is too large for a number."""
        fields = self._asdict() | {"key": str(self.key)}
        return {name: each for name, each in fields.items() if with_source or name != "source"}


class Answer(NamedTuple):
    """A fact that a question admitted, with its best span as the value."""

    fact: Fact
    score: int  # no answer scores 0
    primes: dict[str, int]  # of the atoms that the two keys share

    @property
    def gcd(self) -> int:
        return math.prod(self.primes.values())


class Memory:
    """Stated facts: in this process, or in an SQLite file, where each `scope` is kept apart."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        scope: str = "",
        ranker: str | os.PathLike[str] | Ranker | None = None,
    ) -> None:
        if not isinstance(ranker, Ranker):
            ranker = shipped_ranker() if ranker is None else Ranker.read(Path(ranker))
        self.ranker = ranker
        if not isinstance(scope, str):
            raise CubbyError(f"scope must be a string, not {type(scope).__name__}")
        self._store = Store(None if path is None else Path(path), checked_text(scope))
        self._discourse: Discourse | None = None
        self._tellings = self._forgettings = 0

    def tell(self, text: str, speaker: str = "user") -> list[Fact]:
        """Store the facts that a message states, and return them."""
        speaker = role_named(speaker)
        if len(checked_text(text)) > LONGEST_MESSAGE:
            raise CubbyError(f"a message to remember has at most {LONGEST_MESSAGE:,} characters")
        with self._store.transaction(writes=True):
            kept = keep(self._store, speaker, text, self._context().read(text, speaker))
            self._tellings += 1
        return [_fact(entry, speaker, text) for entry in kept]

    def ask(self, question: str, speaker: str = "user") -> Fact | None:
        """The fact that answers the question, or None if none was told."""
        answers = self.explain(question, speaker)
        return answers[0].fact if answers and answers[0].score > 0 else None

    def explain(self, question: str, speaker: str = "user", is_blank: bool = False) -> list[Answer]:
        """What the question admits, best first. With `is_blank`, it is a statement to finish."""
        with self._store.transaction():
            asked = self.question(question, speaker, is_blank)
            atoms, admitted = self.admitted(asked)
        answers = []
        for each, choice, features in judged(asked, admitted, self.ranker):
            shared = _shared(atoms, each.entry)
            fact = _fact(each.entry, each.speaker, each.source, each.offsets(choice))
            answers.append(Answer(fact, self.ranker.verdict(features), shared))
        best: dict[int, Answer] = {}
        for answer in sorted(answers, key=lambda answer: (-answer.score, -answer.fact.id)):
            best.setdefault(answer.fact.id, answer)
        return list(best.values())

    def facts(self, past: bool = False) -> list[Fact]:
        """Those that stand, oldest first. With `past`, those replaced or taken back too."""
        with self._store.transaction():
            return self._facts(self._store.entries("(? OR state = ?)", past, CURRENT))

    def history(self, fact: Fact) -> list[Fact]:
        """Each value that the fact's slot has held, oldest first."""
        with self._store.transaction():
            entry = self._entry(fact)
            facts = self._facts(self._store.history(entry) if entry else [])
        return [[*same][-1] for _, same in itertools.groupby(facts, key=lambda each: each.value)]

    def forget(self, fact: Fact) -> None:
        """Remove a fact and its history, from the file's bytes too."""
        with self._store.transaction(writes=True):
            if entry := self._entry(fact):
                erase(self._store, entry, fact.value)
            self._discourse = Discourse(self.ranker)
            self._forgettings += 1
        self._store.rewrite()

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # For sessions and for teaching the ranker.

    def revision(self) -> tuple[int, int, int]:
        """Numbers that move with each `tell`, each `forget`, and each write by another process."""
        outside = self._store.outside_changes() if self._store.path else 0
        return self._tellings, self._forgettings, outside

    def retell(self, messages: list[tuple[str, str]]) -> Iterator[list[Fact]]:
        """Tell each message, unless it is stored: an old chat must not undo later corrections."""
        with self._store.transaction():
            stored = self._store.numbers_of(text for _, text in messages)
        for speaker, text in messages:
            if numbers := stored.get((speaker, text)):
                with self._store.transaction():
                    facts = self._facts(self._store.entries("message = ?", numbers.pop()))
            else:
                facts = self.tell(text, speaker)
            yield facts

    def holds(self, fact: Fact) -> bool:
        """Whether it is still stored, current or not."""
        with self._store.transaction():
            return self._entry(fact) is not None

    def lapsed(self, facts: Iterable[Fact]) -> set[int]:
        """The ids of those that were replaced or taken back."""
        with self._store.transaction():
            return self._store.lapsed(fact.id for fact in facts)

    def question(self, text: str, speaker: str = "user", is_blank: bool = False) -> Question:
        referent = self._context().referent
        return read_question(checked_text(text), role_named(speaker), referent, is_blank)

    def admitted(self, question: Question) -> tuple[dict[str, Atom], list[Admitted]]:
        """The question's atoms that some fact holds, and the facts that it admits."""
        atoms = self._store.atoms(term.word.atom for term in question.terms)
        if question.is_new(atoms):
            return atoms, []
        found = map(self._store.entry, admit(self._store, question))
        entries = [entry for entry in found if entry and entry.state != WITHDRAWN]
        if all(question.is_new(_shared(atoms, entry)) for entry in entries):
            return atoms, []
        message = functools.cache(self._store.message)
        return atoms, [Admitted.of(question, entry, *message(entry.message)) for entry in entries]

    def _context(self) -> Discourse:
        """A file's conversation goes on from the last message that it holds."""
        if self._discourse is None:
            self._discourse = Discourse(self.ranker)
            for entry in self._store.entries(last=1):
                speaker, text = self._store.message(entry.message)
                sentence = text[entry.places.sentence_start : entry.places.sentence_end]
                list(self._discourse.read(sentence, speaker))
                self._discourse.rename_last(entry.slot)
        return self._discourse

    def _entry(self, fact: Fact) -> Entry | None:
        """A fact from another memory may have the id of one of ours."""
        if not isinstance(fact, Fact):
            raise CubbyError(f"this takes a Fact, not {type(fact).__name__}")
        entry = self._store.entry(fact.id)
        source = self._store.message(entry.message)[1] if entry else ""
        return entry if source[slice(*fact.span)] == fact.value else None

    def _facts(self, entries: list[Entry]) -> list[Fact]:
        message = functools.cache(self._store.message)
        return [_fact(entry, *message(entry.message)) for entry in entries]


def _shared(atoms: dict[str, Atom], entry: Entry) -> dict[str, int]:
    return {word: prime for word, (prime, _) in atoms.items() if entry.key % prime == 0}


def _fact(entry: Entry, speaker: str, source: str, span: tuple[int, int] | None = None) -> Fact:
    start, end = span or entry.places.value
    places = (start, end), entry.places.clause
    return Fact(source[start:end], speaker, source, *places, entry.slot, entry.key, entry.number)
