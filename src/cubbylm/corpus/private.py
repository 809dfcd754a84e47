"""Decide what training withholds, from how many conversations and documents hold each thing."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from cubbylm.corpus import secrets
from cubbylm.corpus.counts import MOST_IN_MEMORY, Counts
from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.holders import PUBLIC, originals_of
from cubbylm.corpus.identifiers import Value, codes, numbers, placed_units, units_in, words_in
from cubbylm.corpus.scratch import Spool
from cubbylm.corpus.sieve import PIECE, Sieve, Sifted, blocks, may_hold

RARE, HIDDEN = 1, 2
"""A rare word teaches only what other conversations teach too. A hidden one teaches nothing."""

ENOUGH = 5  # holders, for a value to be learned
_CROWD = 100  # a word stands out if under one conversation in this many holds it
_COMMON = 20  # and it is no secret if one document in this many does
USERS_SIDE = ("user", "tool")  # a tool's output is, as a rule, the user's record
LATE_ANSWERS = 3  # messages in which a secret that was asked for may still come
_VERDICTS_CACHED = 1 << 16
_FILTER_SIZE = 1 << 24  # bytes
_DIGIT = re.compile(r"\d")

Found = list[tuple[int, Value]]
"""A document's values, each with the number of its message."""
_Plain = list[tuple[int, tuple[int, int, str, bool]]]  # the same, as a spool keeps them


class Span(NamedTuple):
    start: int
    end: int
    level: int


Spans = dict[int, list[Span]]
"""By the number of each message that has any: in order, and not overlapping."""


def withhold(documents: Iterable[Parsed]) -> Iterator[tuple[Parsed, int, Spans]]:
    """Each document, with its conversation's number or PUBLIC, and what is withheld of it.

    The documents are read several times, so they cannot be an iterator.
    """
    census = _Census()
    notes = Spool(_read(documents, census))
    private = Spool(census.keep_private(values) for _, values, _ in notes)
    census.count_prose(documents)
    level_of = functools.lru_cache(_VERDICTS_CACHED)(census.level_of)
    for document, (holder, _, suspects), values in zip(documents, notes, private, strict=True):
        levels = {word: level for word in suspects.split() if (level := level_of(word))}
        found = [(at, Value._make(value)) for at, value in values]
        yield document, holder, _spans(document, found, levels, census) if found or levels else {}


def _read(documents: Iterable[Parsed], census: "_Census") -> Iterator[tuple[int, _Plain, str]]:
    """Each one's holder, its values, and its words that may yet get a level."""
    chats = enumerate(map(int, originals_of(documents)))
    for document in documents:
        number, holder = next(chats) if document.is_chat else (PUBLIC, PUBLIC)
        found, suspects = census.read(document, is_copy=holder != number)
        yield holder, [(at, value[:]) for at, value in found], " ".join(suspects)


def hidden_in(document: Parsed) -> Spans:
    """Its values, wherever it says them. No other document can vouch for one."""
    census = _Census()
    found, _ = census.read(document, is_copy=True)
    return _spans(document, found, {}, census) if found else {}


class _Census:
    """How many hold each word and each value."""

    def __init__(self) -> None:
        self._sieve = Sieve()
        self._documents = self._chats = 0
        self._has_prose = False
        self._in_chats = Counts()
        self._from_others = Counts()  # in some chat, it was no user who said it first
        self._cleared: set[str] = set()  # some of those that two chats hold, so have no level
        self._in_lone_rows = Counts()  # which may all be of one conversation
        self._in_prose = Counts()
        self._in_values = Counts()
        self._by_users = Counts()  # values, by who brought them up
        self._by_others = Counts()

    def read(self, document: Parsed, is_copy: bool) -> tuple[Found, set[str]]:
        """Its values, and its words that may yet get a level."""
        texts = [text for _, text in document.messages]
        sifted = self._sieve.sift(texts, with_units=document.is_chat)
        found, words = _values(document, texts, sifted), sifted.units
        suspects = words - self._cleared
        if is_copy:
            return found, suspects
        self._documents += 1
        self._has_prose |= not document.is_chat
        if len(document.messages) == 1:
            self._in_lone_rows.update(words)
        else:
            self._chats += 1
            self._in_chats.update(words)
            unheard = {word for word in suspects if not self._from_others[word]}
            self._from_others.update(_first_from_others(document, unheard))
            if len(self._cleared) < MOST_IN_MEMORY:
                self._cleared.update(suspects - unheard)
        for key, at in {value.key: at for at, value in reversed(found)}.items():
            is_users = document.is_chat and document.messages[at][0] in USERS_SIDE
            (self._by_users if is_users else self._by_others).update([key])
        return found, suspects

    def keep_private(self, values: _Plain) -> _Plain:
        """Those of a document's values that too few hold. Every document has been read."""
        kinds = {kind for kind in {value[2:] for _, value in values} if self._is_private(*kind)}
        self._in_values.update({word for key, _ in kinds for word in key.split()})
        return [(at, value) for at, value in values if value[2:] in kinds]

    def _is_private(self, key: str, is_sure: bool) -> bool:
        users, others = self._by_users[key], self._by_others[key]
        if not is_sure:
            return users + others < ENOUGH
        return others < ENOUGH * max(users, 1)  # a customer may quote the shop's number

    def count_prose(self, documents: Iterable[Parsed]) -> None:
        """Prose may have millions of words, so a Bloom filter picks those that may matter."""
        if not self._has_prose:
            return
        is_wanted = bytearray(_FILTER_SIZE)
        for word in itertools.chain(self._in_values, self._in_chats, self._in_lone_rows):
            is_wanted[hash(word) % _FILTER_SIZE] = True
        for document in documents if True in is_wanted else ():
            if not document.is_chat:
                words = set(_all_words(document))
                self._in_prose.update([w for w in words if is_wanted[hash(w) % _FILTER_SIZE]])

    def level_of(self, word: str) -> int:
        """For a word of a chat."""
        if word in self._cleared or self._in_prose[word]:
            return 0
        chats, rows = self._in_chats[word], self._in_lone_rows[word]
        if chats + rows <= 1:
            return RARE
        if chats + rows - self._in_values[word] < ENOUGH and (
            chats <= 1 or not self._from_others[word] and chats <= self._chats // _CROWD
        ):
            return HIDDEN  # one conversation's rows, or one customer's chats
        return 0

    def is_common(self, word: str) -> bool:
        held = self._in_chats[word] + self._in_lone_rows[word] + self._in_prose[word]
        return held - self._in_values[word] >= max(ENOUGH, self._documents // _COMMON)


def _values(document: Parsed, texts: list[str], sifted: Sifted) -> Found:
    found = [(at, value) for at in may_hold(texts, sifted.codes) for value in codes(texts[at])]
    for at in itertools.compress(itertools.count(), map(_DIGIT.search, texts)):
        values = list(numbers(texts[at]))
        if document.is_chat and document.messages[at][0] in USERS_SIDE:
            values += secrets.places(texts[at])
        found += zip(itertools.repeat(at), values)
    if sifted.names:
        found += _secrets(document, may_hold(texts, sifted.names), sifted.names)
    return sorted(found)


def _secrets(document: Parsed, naming: Container[int], chunks: set[str]) -> Found:
    """Names are sought only in those messages, and in the pieces that hold one of those chunks."""
    found: Found = []
    asker, awaited = "", 0
    for at, (role, text) in enumerate(document.messages):
        if awaited and role != asker:
            found += ((at, each) for each in secrets.answer(text, is_sure=awaited == LATE_ANSWERS))
            awaited -= 1
        for piece in PIECE.finditer(text) if at in naming else ():
            if not chunks.isdisjoint(piece[0].split()):
                is_users, names = role in USERS_SIDE, secrets.names_in(text, *piece.span())
                found += ((at, each) for each in secrets.introduced(text, names, is_users))
                if (not is_users or "?" in piece[0]) and secrets.any_sure(names):
                    asker, awaited = role, LATE_ANSWERS
    return found


def _first_from_others(chat: Parsed, words: set[str]) -> Iterator[str]:
    """Those of the words that no user was the first to say."""
    unsaid = words - {""}
    for at, _, held in _pieces_with(chat, unsaid.copy()):
        if chat.messages[at][0] not in USERS_SIDE:
            yield from held & unsaid
        unsaid -= held
        if not unsaid:
            return


def _pieces_with(
    document: Parsed, words: set[str]
) -> Iterator[tuple[int, re.Match[str], set[str]]]:
    """In order, each between its message's number and the words that it holds."""
    lowered = [text.lower() for _, text in document.messages] if words else []
    for at in sorted(may_hold(lowered, words)):
        for piece in PIECE.finditer(document.messages[at][1]):
            if held := words & units_in(piece[0]):
                yield at, piece, held


def _words_of(found: Found) -> set[str]:
    return {word for _, value in found for word in value.key.split()}


def _all_words(document: Parsed) -> Iterator[str]:
    texts = (text for _, text in document.messages)
    return itertools.chain.from_iterable(map(words_in, blocks(texts)))


def _spans(document: Parsed, private: Found, levels: Mapping[str, int], census: _Census) -> Spans:
    """A secret is hidden where it is said again, too, with no name before it."""
    echoes = {word for word in _words_of(private) if not census.is_common(word)}
    if not document.is_chat:  # in one long text, only its own counts show which words are common
        said = Counter(word for _, value in private for word in value.key.split())
        counts = Counter(filter(echoes.__contains__, _all_words(document)) if echoes else ())
        echoes, levels = {word for word in counts if counts[word] <= ENOUGH * said[word]}, {}
    spans = defaultdict(list)
    for at, value in private:
        spans[at].append(Span(value.start, value.end, HIDDEN))
    for at, piece, held in _pieces_with(document, {*echoes, *levels}):
        spans[at] += (
            Span(start, end, HIDDEN if word in echoes else levels[word])
            for start, end, word in placed_units(piece, held)
        )
    return {at: _merged(each) for at, each in spans.items()}


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            last = merged.pop()
            span = Span(last.start, max(last.end, span.end), max(last.level, span.level))
        merged.append(span)
    return merged
