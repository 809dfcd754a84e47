"""`Memory`: tell it what was said, and ask for it back."""

import datetime
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from cubbylm.corpus.documents import ROLES, checked_text, speaker_named
from cubbylm.errors import CubbyError, whole_number
from cubbylm.recall import answering, keeping, keys
from cubbylm.recall.english.questions import Question, read_question
from cubbylm.recall.english.slots import Discourse, stating
from cubbylm.recall.evidence import Admitted
from cubbylm.recall.facts import Answer, Fact, Forgotten, Hit
from cubbylm.recall.forgetting import erase
from cubbylm.recall.ranker import Ranker, shipped_ranker
from cubbylm.recall.retelling import Said, recognised
from cubbylm.recall.store import CURRENT, PUT, Entry, Message, Store

LONGEST_MESSAGE = 2_000_000  # characters
MOST_HITS = 1_000
_CONTEXT = 400  # characters of an earlier message that the next may lean on
Time = datetime.datetime | str | float | None


class Heard(NamedTuple):
    """A message as the memory has it, with blanks where something was forgotten."""

    number: int
    text: str
    facts: list[Fact]
    is_new: bool = True


class Memory:
    """What was said: in this process, or in an SQLite file, where each `scope` is kept apart."""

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
        self._store = Store(
            None if path is None else Path(path), checked_text(scope), keys.index_all
        )
        self._discourse = Discourse(ranker.values)
        self._read: Message | None = None  # the last that the discourse has read
        self._tellings = self._forgettings = 0

    def tell(self, text: str, speaker: str = "user", at: Time = None) -> list[Fact]:
        """Keep a message, and return the facts that it states. `at` is now by default."""
        return self.hear(text, speaker, at).facts

    def tell_all(self, messages: Iterable[tuple[str, str] | tuple[str, str, Time]]) -> list[Heard]:
        """Keep a chat of (speaker, text) or (speaker, text, at), but for what is kept already."""
        chat = [_checked(*message) for message in messages]
        heard: list[Heard] = []
        with self._store.transaction(writes=True):
            previous = self._latest()
            for said, known in zip(chat, list(recognised(self._store, chat)), strict=True):
                if known:
                    facts = self._facts(self._store.entries_in(known.number))
                    heard.append(Heard(known.number, known.text, facts, is_new=False))
                else:
                    if previous and previous != self._latest() and not heard[-1].facts:
                        # A question that was asked before is now asked again.
                        self._keep(Said(previous.speaker, previous.text), None)
                        previous = self._read
                    heard.append(self._keep(said, previous))
                previous = known or self._read
        return heard

    def put(self, entity: str, attribute: str, value: str) -> Fact:
        """Set a slot's value exactly as given. The entity "user" is the one who says "my"."""
        for name, each in (("entity", entity), ("attribute", attribute), ("value", value)):
            if not checked_text(each).strip():
                raise CubbyError(f"the {name} is empty")
        text, slot = stating(entity.strip(), attribute.strip(), value := value.strip())
        said, span = _checked("user", text), (len(text) - len(value), len(text))
        with self._store.transaction(writes=True):
            message = self._store.add_message("user", said.text, _now(), None)
            same = self._store.entries("slot = ? AND state = ?", "\t".join(slot), CURRENT)
            for other in same[:-1]:
                self._store.withdraw(other)
            entry = Entry(0, message.number, (0, len(text)), span, slot, PUT, 0, 0, CURRENT)
            entry = keeping.add(self._store, entry, [], same[-1] if same else None)
            keys.index(self._store, message)
            self._tellings += 1
        return Fact.of(entry, message)

    def ask(self, question: str, speaker: str = "user") -> Fact | None:
        """The span that answers the question, or None unless one is likely to."""
        answers = self._answers(question, speaker, False, 1)
        return answers[0].fact if answers and answers[0].score > 0 else None

    def explain(self, question: str, speaker: str = "user", is_blank: bool = False) -> list[Answer]:
        """The spans that were weighed, best first. With `is_blank`, it is a statement to finish."""
        return self._answers(question, speaker, is_blank, None)

    def search(self, question: str, k: int = 5, speaker: str = "user") -> list[Hit]:
        """The whole messages that bear most on the question, best first."""
        k = whole_number("k", k, 1, MOST_HITS)
        with self._store.transaction():
            asked = self._question(question, speaker, False)
            return answering.search(self._store, self.ranker, asked, question.strip(), k)

    def facts(self, past: bool = False) -> list[Fact]:
        """Those that stand, oldest first. With `past`, those replaced or taken back too."""
        with self._store.transaction():
            return self._facts(self._store.entries("(? OR state = ?)", past, CURRENT))

    def history(self, fact: Fact) -> list[Fact]:
        """Each value that the fact's slot has held, oldest first."""
        with self._store.transaction():
            held = [(part, self._entry(part)) for part in _parts(fact) if self._holds(part)]
            facts = [
                f for p, e in held for f in (self._facts(self._store.history(e)) if e else [p])
            ]
        return [[*same][-1] for _, same in itertools.groupby(facts, key=lambda each: each.value)]

    def forget(self, fact: Fact) -> Forgotten:
        """Remove a value and its history from every message, and from the file's bytes."""
        with self._store.transaction(writes=True):
            done = [erase(self._store, p, self._entry(p)) for p in _parts(fact) if self._holds(p)]
            self._forgotten()
        self._store.scrub()
        changed = {number for _, numbers in done for number in numbers}
        return Forgotten([each for facts, _ in done for each in facts], len(changed))

    def clear(self) -> None:
        """Remove everything in this scope, from the file's bytes too."""
        with self._store.transaction(writes=True):
            self._store.clear()
            self._forgotten()
        self._store.scrub()

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # For sessions and for teaching.

    def hear(self, text: str, speaker: str, at: Time = None, is_echo: bool = False) -> Heard:
        """As `tell`. An echo is the memory's own answer: it is kept, but is evidence of nothing."""
        said = _checked(speaker, text, at)
        with self._store.transaction(writes=True):
            return self._keep(said, self._latest(), is_echo)

    def revision(self) -> tuple[int, int, int]:
        """Numbers that move with each `tell`, each `forget`, and each write by another process."""
        return self._tellings, self._forgettings, self._store.outside_changes()

    def text_of(self, number: int) -> str | None:
        """A message as it now stands."""
        with self._store.transaction():
            return message.text if (message := self._store.message(number)) else None

    def holds(self, fact: Fact) -> bool:
        """Whether it is still stored, current or not."""
        with self._store.transaction():
            return all(map(self._holds, _parts(fact)))

    def lapsed(self, facts: Iterable[Fact]) -> set[int]:
        """The ids of those that were replaced or taken back."""
        with self._store.transaction():
            return self._store.lapsed(fact.id for fact in facts)

    def admitted(
        self, text: str, speaker: str, is_blank: bool = False
    ) -> tuple[Question, list[Admitted]]:
        """The question as it is read, and the passages that it admits."""
        with self._store.transaction():
            return self._admitted(text, speaker, is_blank)

    def _admitted(self, text: str, speaker: str, is_blank: bool) -> tuple[Question, list[Admitted]]:
        question = self._question(text, speaker, is_blank)
        if is_blank and not question.terms:  # "That is " names nothing, and is typed often
            return question, []
        passages = keys.admit(self._store, question, self.ranker.related, text.strip())
        return question, answering.with_entries(self._store, passages)

    def _answers(self, text: str, speaker: str, is_blank: bool, most: int | None) -> list[Answer]:
        with self._store.transaction():
            question, admitted = self._admitted(text, speaker, is_blank)
            found: Iterator[Answer] = answering.answers(
                self._store, self.ranker, question, admitted
            )
            return list(itertools.islice(found, most)) if admitted and question.words else []

    def _question(self, text: str, speaker: str, is_blank: bool) -> Question:
        speaker = speaker_named(speaker)
        listener = "" if speaker in ROLES[:1] else self._store.partner_of(speaker)
        return read_question(checked_text(text), speaker, self._referent, is_blank, listener)

    def _referent(self, pronoun: str) -> tuple[str, ...]:
        """Only a question with a pronoun needs the last messages to be read."""
        self._go_on_from(self._latest())
        return self._discourse.referent(pronoun)

    def _keep(self, said: Said, previous: Message | None, is_echo: bool = False) -> Heard:
        self._go_on_from(previous)
        self._read = None  # until the discourse has read all of this one
        message = self._store.add_message(
            *said[:2], said.at or _now(), previous and previous.number
        )
        entries = []
        if not is_echo:
            entries = keeping.keep(
                self._store, message, self._discourse.read(said.text, said.speaker)
            )
            keys.index(self._store, message)
        self._read, self._tellings = message, self._tellings + 1
        return Heard(message.number, said.text, [Fact.of(entry, message) for entry in entries])

    def _latest(self) -> Message | None:
        return next(iter(self._store.messages(last=1)), None)

    def _go_on_from(self, message: Message | None) -> None:
        """The conversation may have gone on in another process, or gone back in a retelling."""
        if message != self._read or message is None:
            self._discourse, self._read = Discourse(self.ranker.values), message
            for each in filter(None, (message and self._store.message(message.previous), message)):
                list(self._discourse.read(each.text[-_CONTEXT:], each.speaker))
                for entry in self._store.entries_in(each.number)[-1:]:
                    self._discourse.rename_last(entry.slot)

    def _forgotten(self) -> None:
        self._read, self._forgettings = None, self._forgettings + 1

    def _holds(self, fact: Fact) -> bool:
        """A fact from another memory may have the numbers of one of ours."""
        message = self._store.message(fact.message)
        is_there = message is not None and message.text[slice(*fact.span)] == fact.value
        return is_there and (not fact.id or self._entry(fact) is not None)

    def _entry(self, fact: Fact) -> Entry | None:
        return next(iter(self._store.entries("id = ?", fact.id)), None)

    def _facts(self, entries: list[Entry]) -> list[Fact]:
        messages = {n: self._store.messages("id = ?", n)[0] for n in {e.message for e in entries}}
        return [Fact.of(entry, messages[entry.message]) for entry in entries]


def _parts(fact: Fact) -> tuple[Fact, ...]:
    if not isinstance(fact, Fact):
        raise CubbyError(f"this takes a Fact, not {type(fact).__name__}")
    return fact.parts or (fact,)


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def _checked(speaker: str, text: str, at: Time = None) -> Said:
    if len(checked_text(text)) > LONGEST_MESSAGE:
        raise CubbyError(f"a message to remember has at most {LONGEST_MESSAGE:,} characters")
    try:
        if isinstance(at, int | float) and not isinstance(at, bool):
            at = datetime.datetime.fromtimestamp(at, datetime.UTC)
        when = None if at is None else datetime.datetime.fromisoformat(str(at)).isoformat()
    except (ValueError, OverflowError, OSError):
        raise CubbyError(
            f"a time is a datetime, ISO 8601 text or Unix seconds, not {at!r}"
        ) from None
    return Said(speaker_named(speaker), text, when)
