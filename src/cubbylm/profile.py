"""`Profile`: what one typist or desk has taught since training."""

import contextlib
import os
import unicodedata
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import regex

from cubbylm.corpus.documents import Document, Parsed, checked_text, parse
from cubbylm.corpus.identifiers import UNSPACED
from cubbylm.errors import CubbyError, in_bytes, whole_number
from cubbylm.writing import records
from cubbylm.writing.record_store import Place, RecordStore
from cubbylm.writing.records import APPROVED, BLOCKED, LONGEST_LISTED, WITHHELD

if TYPE_CHECKING:  # a profile compiles nothing until a session draws on it
    from cubbylm.writing.learning import Learned
    from cubbylm.writing.typist import Typist

MOST_BYTES = 32_000_000
LONGEST_DOCUMENT = 2_000_000  # bytes
_IN_WORD = rf"[\p{{L}}\p{{M}}\p{{N}}--[{UNSPACED}]]"
_BOUNDARY = f"(?:(?<!{_IN_WORD})|(?!{_IN_WORD}))"
_SAYS_SOMETHING = regex.compile(r"[\p{L}\p{N}\p{So}]")


class _Index(NamedTuple):
    """The records in one model's tokens."""

    revision: tuple[int, int]
    place: Place
    learned: "Learned"


class Profile:
    """In this process, or in an SQLite file. Threads, processes and models can share one."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, max_size: int | str = MOST_BYTES
    ) -> None:
        """Past `max_size` of text, the oldest goes."""
        self._most_bytes = whole_number("max_size", in_bytes(max_size), 1, MOST_BYTES)
        self._store, self._writes = RecordStore(None if path is None else Path(path)), 0
        self._indexes: weakref.WeakKeyDictionary[object, _Index] = weakref.WeakKeyDictionary()

    def learn(self, document: Document | Parsed, role: str | None = None) -> None:
        """From the next key on. A string is prose by `role`, and a list of messages is a chat."""
        self.learn_all([document], role)

    def learn_all(self, documents: Iterable[Document | Parsed], role: str | None = None) -> int:
        """All of them or none, in one write. Returns how many had any text."""
        if isinstance(documents, str):
            raise CubbyError("learn_all takes documents; give a single string to learn")
        most = min(LONGEST_DOCUMENT, self._most_bytes)
        learned = []
        for document in (parse(each, role) for each in documents):
            if document.size > most:
                raise CubbyError(f"a document may have {most:,} bytes, not {document.size:,}")
            if _SAYS_SOMETHING.search(record := records.record_of(document)):
                learned.append((record, document.is_chat))
        with self._writing():
            for record, is_chat in learned:
                (self._store.add_chat if is_chat else self._store.add_prose)(record)
            self._store.trim(self._most_bytes)
        return len(learned)

    def forget(self, text: str) -> int:
        """Remove a word, phrase or sentence from all that was learned, blocked or approved.

        It leaves the file's bytes too. Returns how many places held it.
        """
        said = _phrase(text, LONGEST_DOCUMENT)
        as_learned = records.record_of(Parsed([("user", said)], is_chat=False))[1:].strip()
        texts = [said, *filter(_SAYS_SOMETHING.search, [as_learned])]
        spellings = (unicodedata.normalize(form, each) for each in texts for form in ("NFC", "NFD"))
        forms = "|".join(map(_pattern, dict.fromkeys([*texts, *spellings])))
        mention, places = regex.compile(f"(?V1i) ?{_BOUNDARY}(?:{forms}){_BOUNDARY}"), 0

        def edited(record: str) -> str:
            nonlocal places
            record, found = mention.subn(WITHHELD, record)
            places += found
            return record if not found or _SAYS_SOMETHING.search(record) else ""

        with self._writing():
            self._store.edit(edited)
        self._store.scrub()
        return places

    def block(self, *texts: str) -> None:
        """Never offer these words or phrases, whatever holds them."""
        self._list(BLOCKED, texts)

    def approve(self, *texts: str) -> None:
        """Offer each of these phrases whole, once its first words are typed."""
        self._list(APPROVED, texts)

    def clear(self) -> None:
        """Forget everything."""
        with self._writing():
            self._store.clear()
        self._store.scrub()

    def documents(self, last: int | None = None) -> list[str | list[dict[str, str]]]:
        """What was learned, the oldest first. `…` stands where text was withheld or forgotten."""
        most = -1 if last is None else whole_number("last", last, 0, 2**62)
        with self._store.transaction():
            found = self._store.documents(most)
        return [_shown(record, is_chat=bool(conversation)) for record, conversation in found]

    def blocked(self) -> list[str]:
        return self._listed(BLOCKED)

    def approved(self) -> list[str]:
        return self._listed(APPROVED)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def inform(self, typist: "Typist") -> None:
        """Bring a typist up to date. Sessions call it before each key."""
        index = self._indexes.get(typist.vocabulary)
        if not index or index.revision != (self._writes, self._store.outside_changes()):
            index = self._catch_up(typist)
        if typist.learned is not index.learned:
            typist.draw_on(index.learned)

    def _catch_up(self, typist: "Typist") -> _Index:
        from cubbylm.writing.learning import added_to, learned_from

        store = self._store
        with store.transaction():
            place, old = store.place(), self._indexes.pop(typist.vocabulary, None)
            # If this is interrupted the index is gone, so that no record is read twice.
            if (
                old
                and old.place.removals == place.removals
                and added_to(typist.engine, old.learned, store.records_after(old.place.id))
            ):
                learned = old.learned
            else:
                learned = learned_from(typist.engine, store.records_after(0))
            revision = self._writes, store.outside_changes()
            index = self._indexes[typist.vocabulary] = _Index(revision, place, learned)
        return index

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._store.transaction(writes=True):
            self._writes += 1
            yield

    def _list(self, kind: str, texts: Iterable[str]) -> None:
        phrases = [_phrase(text, LONGEST_LISTED) for text in texts]
        with self._writing():
            for phrase in phrases:
                self._store.add_phrase(f"{kind} {phrase}", phrase.lower().replace("’", "'"))
            self._store.check_phrases()

    def _listed(self, kind: str) -> list[str]:
        with self._store.transaction():
            return [record[2:] for record in self._store.phrases() if record[0] == kind]


def _phrase(text: str, most_bytes: int) -> str:
    phrase = " ".join(records.plain(checked_text(text)).split())
    if not 0 < len(phrase.encode()) <= most_bytes:
        raise CubbyError(
            f"the text must have 1 to {most_bytes:,} bytes, not {len(phrase.encode()):,}"
        )
    return phrase


def _pattern(phrase: str) -> str:
    """With either apostrophe, and any gap between words. `documents` shows a gap as `…`."""
    choices = {
        " ": r"\s+",
        "'": "['’]",
        "’": "['’]",
        "…": f"[…{WITHHELD}]",
        " …": rf"(?:\s+…|{WITHHELD})",
    }
    return "".join(
        choices.get(each) or regex.escape(each) for each in regex.findall("(?s) …|.", phrase)
    )


def _shown(record: str, is_chat: bool) -> str | list[dict[str, str]]:
    messages = records.messages_in(record.replace(WITHHELD, " …"))
    return (
        [{"role": role, "content": text} for role, text in messages] if is_chat else messages[0][1]
    )
