"""`Memory.search` beside BM25: how often the answering message is in the top five of 1,000."""

import argparse
import itertools
import random
import re
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import bm25s
import Stemmer

import cubbylm
from benchmarks.common import print_table
from benchmarks.recall import Chat, by_chat, first_messages, made_up
from cubbylm.recall.rows import Row, read_rows

SIZE, TOP, SHOWN = 1_000, 5, 3
_PRONOUNS = {
    "I": re.compile(r"\b(?:i|me|my|mine|myself)\b", re.IGNORECASE),
    "you": re.compile(r"\b(?:you|your|yours|yourself)\b", re.IGNORECASE),
    "we": re.compile(r"\b(?:we|us|our|ours)\b", re.IGNORECASE),
}


class Query(NamedTuple):
    text: str
    asker: str
    listener: str
    answering: set[int]  # places in the memory


class Setting(NamedTuple):
    stop_words: str
    k1: float
    b: float
    names: int  # how many times a name is put in the query

    def __str__(self) -> str:
        return "BM25: `{}`, k1 {}, b {}, names x{}".format(*self)


SETTINGS = [
    Setting(*each)
    for each in itertools.product(("en", "en_plus"), (0.2, 0.6, 1.5), (0, 0.4, 0.75), (1, 2, 4))
]
Joined = tuple[Chat, list[Query]]
Search = Callable[[Query], list[int]]


def answering(row: Row) -> list[int]:
    """The labelled message; in a row without `at`, each that holds a right span as whole words."""
    if row.at is not None:
        return [row.at]
    spans = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, row.answers))})(?!\w)", re.IGNORECASE)
    return [at for at, (_, text) in enumerate(row.messages[:-1]) if spans.search(text)]


def memories(rows: list[Row], is_named: bool) -> Iterator[Joined]:
    """Each chat is asked about in one memory, whole. The chats after it fill what room is left."""
    labelled = by_chat(rows)
    chats, first = list(labelled), 0
    while first < len(chats):
        taken = first_messages(chats[first:] + chats[:first], SIZE)
        whole = [each for each, kept in zip(chats[first:], taken, strict=False) if [*each] == kept]
        if not whole:
            raise ValueError(f"a chat has more than {SIZE:,} messages")
        unused = map(str.title, made_up(2 * len(taken), random.Random(first)))
        told, queries = [], []
        for place, chat in enumerate(taken):
            names = {role: next(unused) if is_named else role for role in ("user", "assistant")}
            for row in labelled[whole[place]] if place < len(whole) else ():
                if row.answer is not None:
                    places = {len(told) + at for at in answering(row)}
                    queries.append(Query(row.messages[-1][1], *names.values(), places))
            told += [(names.get(role, role), text) for role, text in chat]
        yield told, queries
        first += len(whole)


def by_memory(told: Chat, spells_out: bool = False) -> Search:
    """A message's time is its place, so that a hit says which message it is."""
    memory = cubbylm.Memory()
    for place, (speaker, text) in enumerate(told):
        memory.tell(text, speaker, at=place)

    def search(query: Query) -> list[int]:
        def name(you: re.Match[str]) -> str:
            return query.listener + "'s" * (you[0].lower() in ("your", "yours"))

        text = _PRONOUNS["you"].sub(name, query.text) if spells_out else query.text
        return [int(hit.at.timestamp()) for hit in memory.search(text, TOP, query.asker)]

    return search


def by_bm25(told: Chat, setting: Setting) -> Search:
    """A message opens with its speaker's name, and a query's pronouns become names."""
    terms = partial(
        bm25s.tokenize,
        stopwords=setting.stop_words,
        stemmer=Stemmer.Stemmer("english"),
        return_ids=False,
        show_progress=False,
    )
    index = bm25s.BM25(k1=setting.k1, b=setting.b)
    index.index(terms([f"{speaker} {text}" for speaker, text in told]), show_progress=False)

    def search(query: Query) -> list[int]:
        meant = {"I": [query.asker], "you": [query.listener], "we": [query.asker, query.listener]}
        text, names = query.text, set()
        for pronoun, pattern in _PRONOUNS.items():
            text, count = pattern.subn("", text)
            names.update(meant[pronoun] if count else ())
        asked = terms(" ".join([text, *sorted(names) * setting.names]))
        return index.retrieve(asked, k=TOP, show_progress=False).documents[0].tolist()

    return search


class Result(NamedTuple):
    found: int
    times: list[float]

    def cells(self) -> list[str]:
        share = f"{self.found} of {len(self.times)} ({self.found / len(self.times):.1%})"
        return [share, f"{1e3 * statistics.median(self.times):.2f} ms"]


def measured(joined: list[Joined], indexed: Callable[[Chat], Search]) -> Result:
    found, times = 0, []
    for told, queries in joined:
        search = indexed(told)
        for query in queries:
            began = time.perf_counter()
            places = search(query)
            times.append(time.perf_counter() - began)
            found += not query.answering.isdisjoint(places)
    return Result(found, times)


def compare(rows: list[Row], is_named: bool, most: int | None) -> None:
    joined = list(itertools.islice(memories(rows, is_named), most))
    results = {"`Memory.search`": measured(joined, by_memory)}
    if is_named:  # `search` is told who asks, but not whom; BM25 is told both
        results['The same, with the name in place of "you"'] = measured(
            joined, partial(by_memory, spells_out=True)
        )
    theirs = {str(each): measured(joined, partial(by_bm25, setting=each)) for each in SETTINGS}
    results |= sorted(theirs.items(), key=lambda pair: -pair[1].found)[:SHOWN]
    title = "Speakers with names" if is_named else "User and assistant"
    cells = {name: result.cells() for name, result in results.items()}
    print_table([title, f"In the top {TOP}", "A search, median"], cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--rows", type=Path, default="recall/chitchat/dev.jsonl.gz", help="a path from DATA"
    )
    parser.add_argument("--memories", type=int, help="only the first few")
    given = parser.parse_args()
    rows = list(read_rows(given.data / given.rows))
    for is_named in (True, False):
        compare(rows, is_named, given.memories)
