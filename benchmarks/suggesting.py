"""The time of `suggest` beside release 0.1.0's. Each has its own process, and they take turns."""

import contextlib
import itertools
import math
import random
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, print_columns, read
from benchmarks.drafts import DRAFTS, SHORT
from benchmarks.peers.released import versions
from benchmarks.workers import Worker, worker
from cubbylm.corpus.documents import Parsed

DOCUMENTS = 60
TYPED = 20_000  # characters, or thereabouts
LONGEST = 5_000  # characters typed of any one message
LAST_KEYS = 150
STATISTICS = {
    "median": np.median,
    "mean": np.mean,
    "99th percentile": partial(np.percentile, q=99),
}
Chat = list[tuple[str, str, list[int]]]  # each message's role, its text, and where it is cut


def key_by_key(documents: list[Parsed]) -> Iterator[Chat]:
    """Evenly spaced messages are typed in full."""
    size = sum(len(text[:LONGEST]) for each in documents for _, text in each.messages)
    chosen = itertools.cycle([True] + [False] * (size // TYPED))
    for each in documents:
        yield [
            (role, text, list(range(len(text[:LONGEST]))) if next(chosen) else [])
            for role, text in each.messages
        ]


def new_drafts(documents: list[Parsed]) -> Iterator[Chat]:
    """Each message is cut once, at random, so the call has to read the whole draft."""
    dice = random.Random(0)
    for each in documents:
        yield [(role, text, [dice.randint(0, len(text[:LONGEST]))]) for role, text in each.messages]


def microseconds(timers: list[Worker], chats: Iterable[Chat]) -> np.ndarray:
    """A row for each version, and a column for each cut."""
    return 1e6 * np.hstack([[timer(chat) for timer in timers] for chat in chats])


def beside(now: float, then: float) -> str:
    return f"**{now / then:.2f}** ({now:.0f} / {then:.0f} µs)"


def on_corpus(timers: list[Worker], dev: list[Parsed]) -> dict[str, str]:
    stride = max(2, math.ceil(len(dev) / DOCUMENTS))
    timed, others = dev[::stride], dev[1::stride]
    microseconds(timers, key_by_key(others))  # to compile, and to page the models in
    keys, drafts = (microseconds(timers, cut(timed)) for cut in (key_by_key, new_drafts))
    return {
        f"`suggest` {when}, {name}, as a share of 0.1.0's time": beside(*statistic(times, axis=1))
        for when, times in (("at each key", keys), ("on a new draft", drafts))
        for name, statistic in STATISTICS.items()
    }


def on_hard_drafts(timers: list[Worker]) -> dict[str, str]:
    means = {}
    for name, text in DRAFTS.items():
        chat = [("user", text, list(range(len(text) - LAST_KEYS, len(text) + 1)))]
        microseconds(timers, [[("user", text, [20, 21])]])  # a script may need its own kernel
        means[name] = microseconds(timers, [chat])[:, 1:].mean(axis=1)  # the first is a new draft
    return {
        f"A key after {name}, mean, against the short draft": f"{now / means[SHORT][0]:.1f}x "
        f"({now:.0f} µs; 0.1.0 takes {then:.0f})"
        for name, (now, then) in means.items()
    }


def measure(corpus: Path) -> dict[str, str]:
    with contextlib.ExitStack() as stack:
        timers = [stack.enter_context(worker("suggest", *each)) for each in versions(corpus)]
        return on_corpus(timers, read(corpus, "dev")) | on_hard_drafts(timers)


def main(corpora: list[Path]) -> None:
    print_columns({corpus.name: measure(corpus) for corpus in corpora})


if __name__ == "__main__":
    main(arguments(__doc__))
