"""Decide what training withholds, from how many conversations and documents hold each thing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cubbylm.corpus import secrets
from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.holders import PUBLIC, holders_of
from cubbylm.corpus.identifiers import Value, identifiers, placed_units, units_in, words_in

RARE, HIDDEN = 1, 2
"""A rare word teaches only what other conversations teach too. A hidden one teaches nothing."""

ENOUGH = 5  # holders, for a value to be learned
_CROWD = 100  # a word stands out if under one conversation in this many holds it
_COMMON = 20  # and it is no secret if one document in this many does
_USERS_SIDE = ("user", "tool")  # a tool's output is, as a rule, the user's record
_LATE_ANSWERS = 3  # messages in which a secret that was asked for may still come
_PIECE = re.compile(r"[^\n]{1,4096}+\S{0,256}+")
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
    spans = [_spans(*each, levels, census) for each in zip(documents, values, strict=True)]
    return Withheld(holders, spans)


class _Census:
    """How many hold each word and each value."""

    def __init__(self) -> None:
        self._documents = self._chats = 0
        self._in_chats: Counter[str] = Counter()
        self._from_users: Counter[str] = Counter()  # the chats where a user said it first
        self._in_lone_rows: Counter[str] = Counter()  # which may all be of one conversation
        self._in_prose: Counter[str] = Counter()
        self._in_values: Counter[str] = Counter()
        self._by_users: Counter[str] = Counter()  # values, by who brought them up
        self._by_others: Counter[str] = Counter()

    def read(self, document: Parsed, is_copy: bool) -> Found:
        found, words, from_users = _read(document)
        if is_copy:
            return found
        self._documents += 1
        if len(document.messages) == 1:
            self._in_lone_rows.update(words)
        else:
            self._chats += 1
            self._in_chats.update(words)
            self._from_users.update(from_users)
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
                chats <= 1 or self._from_users[word] == chats <= self._chats // _CROWD
            ):
                levels[word] = HIDDEN  # one conversation's rows, or one customer's chats
        return levels

    def is_common(self, word: str) -> bool:
        held = self._in_chats[word] + self._in_lone_rows[word] + self._in_prose[word]
        return held - self._in_values[word] >= max(ENOUGH, self._documents // _COMMON)


def _read(document: Parsed) -> tuple[Found, set[str], set[str]]:
    """Its values; and of a chat, its words and those that a user said first."""
    found: Found = []
    seen: set[str] = set()
    from_users: set[str] = set()
    asker, awaited = "", 0
    for at, (role, text) in enumerate(document.messages):
        is_users, values = role in _USERS_SIDE, list(identifiers(text))
        if document.is_chat and is_users and _DIGIT.search(text):
            values += secrets.places(text)
        if awaited and role != asker:
            values += secrets.answer(text, is_sure=awaited == _LATE_ANSWERS)
            awaited -= 1
        for piece in _PIECE.finditer(text):
            words = units_in(piece[0])
            if any(map(secrets.may_be_name, words)):
                values += secrets.introduced(text, *piece.span(), is_users)
                if (not is_users or "?" in piece[0]) and secrets.names_secret(text, *piece.span()):
                    asker, awaited = role, _LATE_ANSWERS
            if document.is_chat:
                if is_users:
                    from_users |= words - seen
                seen |= words
        found += ((at, value) for value in values)
    return found, seen, from_users


def _words_of(found: Found) -> set[str]:
    return {word for _, value in found for word in value.key.split()}


def _all_words(document: Parsed) -> Iterator[str]:
    for _, text in document.messages:
        for piece in _PIECE.finditer(text):
            yield from words_in(piece[0])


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
    for at, (_, text) in enumerate(document.messages if echoes or levels else ()):
        for piece in _PIECE.finditer(text):
            words = units_in(piece[0])
            if wanted := levels.keys() & words | echoes & words:
                spans[at] += (
                    Span(start, end, HIDDEN if word in echoes else levels[word])
                    for start, end, word in placed_units(text, *piece.span())
                    if word in wanted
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
