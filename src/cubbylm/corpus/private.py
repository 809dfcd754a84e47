"""Decide what training withholds, from how many conversations and documents hold each thing."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from cubbylm.corpus import secrets
from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.holders import PUBLIC, holders_of
from cubbylm.corpus.identifiers import Value, codes, numbers, placed_units, units_in, words_in
from cubbylm.corpus.sieve import PIECE, Sieve, Sifted, may_hold

RARE, HIDDEN = 1, 2
"""A rare word teaches only what other conversations teach too. A hidden one teaches nothing."""

ENOUGH = 5  # holders, for a value to be learned
_CROWD = 100  # a word stands out if under one conversation in this many holds it
_COMMON = 20  # and it is no secret if one document in this many does
_USERS_SIDE = ("user", "tool")  # a tool's output is, as a rule, the user's record
_LATE_ANSWERS = 3  # messages in which a secret that was asked for may still come
_DIGIT = re.compile(r"\d")

Found = list[tuple[int, Value]]
"""A document's values, each with the number of its message."""


class Span(NamedTuple):
    start: int
    end: int
    level: int


Spans = dict[int, list[Span]]
"""By the number of each message that has any: in order, and not overlapping."""


class Withheld(NamedTuple):
    """By document."""

    holders: list[int]
    spans: list[Spans]


def withhold(documents: Iterable[Parsed]) -> Withheld:
    """The documents are read several times, so they cannot be an iterator."""
    holders, census = holders_of(documents), _Census()
    values = [
        census.read(document, is_copy=holder not in (number, PUBLIC))
        for number, (document, holder) in enumerate(zip(documents, holders, strict=True))
    ]
    values = [[(at, value) for at, value in found if census.is_private(value)] for found in values]
    census.finish(documents, values)
    levels = census.word_levels()
    spans = [
        _spans(document, found, {w: levels[w] for w in words.split() if w in levels}, census)
        for document, found, words in zip(documents, values, census.suspects, strict=True)
    ]
    return Withheld(holders, spans)


def hidden_in(document: Parsed) -> Spans:
    """Its values, wherever it says them. No other document can vouch for one."""
    census = _Census()
    found = census.read(document, is_copy=True)
    return _spans(document, found, {}, census) if found else {}


class _Census:
    """How many hold each word and each value."""

    def __init__(self) -> None:
        self.suspects: list[str] = []  # each document's words that may yet get a level, joined
        self._sieve = Sieve()
        self._documents = self._chats = 0
        self._in_chats: Counter[str] = Counter()
        self._from_others: set[str] = set()  # in some chat, it was no user who said it first
        self._cleared: set[str] = set()  # those of them that two chats hold, so have no level
        self._in_lone_rows: Counter[str] = Counter()  # which may all be of one conversation
        self._in_prose: Counter[str] = Counter()
        self._in_values: Counter[str] = Counter()
        self._by_users: Counter[str] = Counter()  # values, by who brought them up
        self._by_others: Counter[str] = Counter()

    def read(self, document: Parsed, is_copy: bool) -> Found:
        texts = [text for _, text in document.messages]
        sifted = self._sieve.sift(texts, with_units=document.is_chat)
        found, words = _values(document, texts, sifted), sifted.units
        suspects = words - self._cleared
        self.suspects.append(" ".join(suspects))
        if is_copy:
            return found
        self._documents += 1
        if len(document.messages) == 1:
            self._in_lone_rows.update(words)
        else:
            self._chats += 1
            self._in_chats.update(words)
            self._from_others.update(_first_from_others(document, suspects - self._from_others))
            self._cleared.update(w for w in suspects & self._from_others if self._in_chats[w] > 1)
        for key, at in {value.key: at for at, value in reversed(found)}.items():
            is_users = document.is_chat and document.messages[at][0] in _USERS_SIDE
            (self._by_users if is_users else self._by_others)[key] += 1
        return found

    def is_private(self, value: Value) -> bool:
        users, others = self._by_users[value.key], self._by_others[value.key]
        if not value.is_sure:
            return users + others < ENOUGH
        return others < ENOUGH * max(
            users, 1
        )  # a customer may quote the shop's number now and then

    def finish(self, documents: Iterable[Parsed], private: list[Found]) -> None:
        """Prose may have millions of words, so only those that matter are counted in it."""
        for found in private:
            self._in_values.update(_words_of(found))
        wanted = {*self._in_values, *self._in_chats, *self._in_lone_rows}
        for document in documents if wanted else ():
            if not document.is_chat:
                self._in_prose.update(wanted.intersection(_all_words(document)))

    def word_levels(self) -> dict[str, int]:
        levels = {}
        for word in {*self._in_chats, *self._in_lone_rows} - self._in_prose.keys() - {""}:
            chats, rows = self._in_chats[word], self._in_lone_rows[word]
            if chats + rows == 1:
                levels[word] = RARE
            elif chats + rows - self._in_values[word] < ENOUGH and (
                chats <= 1 or word not in self._from_others and chats <= self._chats // _CROWD
            ):
                levels[word] = HIDDEN  # one conversation's rows, or one customer's chats
        return levels

    def is_common(self, word: str) -> bool:
        held = self._in_chats[word] + self._in_lone_rows[word] + self._in_prose[word]
        return held - self._in_values[word] >= max(ENOUGH, self._documents // _COMMON)


def _values(document: Parsed, texts: list[str], sifted: Sifted) -> Found:
    found = [(at, value) for at in may_hold(texts, sifted.codes) for value in codes(texts[at])]
    for at in itertools.compress(itertools.count(), map(_DIGIT.search, texts)):
        values = list(numbers(texts[at]))
        if document.is_chat and document.messages[at][0] in _USERS_SIDE:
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
            found += ((at, each) for each in secrets.answer(text, is_sure=awaited == _LATE_ANSWERS))
            awaited -= 1
        for piece in PIECE.finditer(text) if at in naming else ():
            if not chunks.isdisjoint(piece[0].split()):
                is_users, names = role in _USERS_SIDE, secrets.names_in(text, *piece.span())
                found += ((at, each) for each in secrets.introduced(text, names, is_users))
                if (not is_users or "?" in piece[0]) and secrets.any_sure(names):
                    asker, awaited = role, _LATE_ANSWERS
    return found


def _first_from_others(chat: Parsed, words: set[str]) -> Iterator[str]:
    """Those of the words that no user was the first to say."""
    unsaid = words - {""}
    for at, _, held in _pieces_with(chat, unsaid.copy()):
        if chat.messages[at][0] not in _USERS_SIDE:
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
    pieces = (piece[0] for _, text in document.messages for piece in PIECE.finditer(text))
    return itertools.chain.from_iterable(map(words_in, pieces))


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
