"""Gather the messages of every export, and cut them into conversations.

One conversation can lie in several files, and privacy counts conversations. So none is given out
until all the files are read.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from cubbylm.corpus.bylines import Byline, time_of
from cubbylm.corpus.documents import Parsed, Turns, as_chats

HOUR = 3600
_GAP = 6 * HOUR  # of silence, which ends a conversation
_FIRST_ANSWER = 24 * HOUR  # how long one that nobody has answered stays open


class Post(NamedTuple):
    """A message in a messenger."""

    time: float  # in Unix seconds
    speaker: str
    text: str
    thread: str | None = None
    name: str | None = None  # where `speaker` is an id
    is_local: bool = False  # the time is a wall clock's, in an unknown zone


class Mail(NamedTuple):
    time: float
    speaker: str
    text: str
    id: str | None
    references: list[str]  # the ids of earlier mail
    topic: Hashable  # its subject and its people
    is_reply: bool
    name: str | None


class Archive:
    def __init__(self) -> None:
        self._channels: defaultdict[Hashable, list[Post]] = defaultdict(list)
        self._mail: dict[Hashable, Mail] = {}

    def add_posts(self, channel: Hashable, posts: Iterable[Post]) -> None:
        self._channels[channel].extend(post for post in posts if post.text)

    def add_mail(self, mail: Iterable[Mail]) -> None:
        for each in mail:  # a copy in a second folder is the same mail
            self._mail.setdefault((each.id or each.time, each.speaker, each.text), each)

    def chats(self, bylines: bool = False) -> list[Parsed]:
        conversations: list[Sequence[Post | Mail]] = [
            *(some for posts in self._channels.values() for some in _cut(posts)),
            *_threads(self._mail.values()),
        ]
        if bylines:
            return as_chats(_signed(conversations), bylines)
        return as_chats([[(each.speaker, each.text) for each in some] for some in conversations])


def _signed(conversations: list[Sequence[Post | Mail]]) -> list[Turns]:
    """An export may give a speaker's name with only some of their messages."""
    names = {each.speaker: each.name for some in conversations for each in some if each.name}

    def byline(message: Post | Mail) -> Byline:
        at = time_of(message.time)
        if at and isinstance(message, Post) and message.is_local:
            at = at.replace(tzinfo=None)
        return Byline(names.get(message.speaker, message.speaker), at)

    return [[(byline(each), each.text) for each in some] for some in conversations]


def _cut(posts: list[Post]) -> list[list[Post]]:
    """At long silences. A reply in a thread joins its thread, however late it is."""
    conversations: list[list[Post]] = []
    threads: dict[str, list[Post]] = {}
    speakers: set[str] = set()
    latest = 0.0
    for post in sorted(posts, key=attrgetter("time")):
        turns = threads.get(post.thread or "")
        if turns is None:
            is_first_answer = len(speakers) == 1 and post.speaker not in speakers
            if not speakers or post.time - latest >= (_FIRST_ANSWER if is_first_answer else _GAP):
                conversations.append([])
                speakers = set()
            turns = conversations[-1]
        if turns is conversations[-1]:
            speakers.add(post.speaker)
            latest = post.time
        if post.thread:
            threads[post.thread] = turns
        turns.append(post)
    return conversations


def _threads(mail: Iterable[Mail]) -> Iterator[list[Mail]]:
    """Union-find over ids. A reply that names no id follows the latest mail on its topic."""
    parents: dict[Hashable, Hashable] = {}

    def root(key: Hashable) -> Hashable:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parents[key]
        return key

    in_order = sorted(mail, key=lambda each: (each.time, each.is_reply))
    latest: dict[Hashable, int] = {}
    for number, each in enumerate(in_order):
        links: list[Hashable] = [*each.references, each.id or number]
        if each.is_reply and not each.references:
            links.append(latest.get(each.topic, number))
        for link in links:
            parents[root(link)] = root(number)
        latest[each.topic] = number

    threads: defaultdict[Hashable, list[Mail]] = defaultdict(list)
    for number, each in enumerate(in_order):
        if each.text:
            threads[root(number)].append(each)
    return iter(threads.values())
