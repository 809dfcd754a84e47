"""Every document's ids, on disk, with one boundary mark between neighbours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.scratch import Column
from cubbylm.tokens.bigrams import Bigrams
from cubbylm.tokens.spelling import BOUNDARY, MARKS

TOKEN = np.dtype([("id", "<u2"), ("level", "u1"), ("speaker", "u1"), ("holder", "<i4")])
"""A level is RARE, HIDDEN or 0, and a holder is a conversation's number or PUBLIC."""
NO_RANGES = np.zeros((0, 2), np.int64)
_BATCH = 1 << 16  # tokens
_BIGRAM_SAMPLE = 1 << 24  # tokens; more move few to another class or cell


class Batch(NamedTuple):
    ids: Array
    levels: Array
    holders: list[int]  # of each document that it has some of; the boundary mark ends one


@dataclass
class Stream:
    tokens: Column
    speaker: int  # if this is a mark, only that speaker's messages are learned
    targets: int = 0  # how many tokens those have
    private: int = 0  # how many have a level

    @classmethod
    def of(cls, batches: Iterable[Batch], speaker: int = 0) -> Self:
        stream, last_mark = cls(Column(TOKEN), speaker), BOUNDARY
        for ids, levels, holders in batches:
            tokens, is_end = np.empty(len(ids), TOKEN), ids == BOUNDARY
            tokens["id"], tokens["level"] = ids, levels
            tokens["speaker"] = speakers_of(ids, last_mark)
            tokens["holder"] = np.take(holders, is_end.cumsum() - is_end)
            last_mark = ids[-1] if ids[-1] < MARKS else tokens["speaker"][-1]
            stream.tokens.append(tokens)
            stream.targets += int(is_target(tokens, speaker).sum())
            stream.private += int(np.count_nonzero(levels))
        return stream

    def __len__(self) -> int:
        return len(self.tokens)

    def batches(self, every: int = 1) -> Iterator[tuple[int, Array]]:
        """One in so many, each after its start. If that is negative, they go backwards."""
        return ((each[0], self.tokens.read(each)) for each in self.tokens.ranges(_BATCH)[::every])

    def ids(self) -> Array:
        """All at once."""
        return np.concatenate([tokens["id"] for _, tokens in self.batches()])

    def bigrams(self, vocabulary: int) -> Bigrams:
        """Of the tokens that have no level, in a sample that is evenly spread."""
        firsts, seconds = [], []
        for start, end in self.tokens.ranges(_BATCH)[:: 1 + len(self) // _BIGRAM_SAMPLE]:
            tokens = self.tokens.read((max(start - 1, 0), end))
            is_shown = (tokens["level"][1:] | tokens["level"][:-1]) == 0
            firsts.append(tokens["id"][:-1][is_shown])
            seconds.append(tokens["id"][1:][is_shown])
        return Bigrams.of(np.concatenate(firsts), np.concatenate(seconds), vocabulary)

    def last_targets(self, most: int, left_out: Array) -> Array:
        found = np.zeros(0, np.uint16)
        for start, tokens in self.batches(-1):
            is_kept = is_target(tokens, self.speaker) & ~is_within(left_out, start, len(tokens))
            found = np.append(tokens["id"][is_kept], found)
            if len(found) >= most:
                break
        return found[-most:]


def speakers_of(ids: Array, last_mark: int) -> Array:
    """By position, the latest mark before it: the mark that follows a message is part of it."""
    marks = np.flatnonzero(ids < MARKS)
    return np.append(last_mark, ids[marks]).repeat(np.diff(marks, prepend=-1, append=len(ids) - 1))


def is_target(tokens: Array, speaker: int) -> Array:
    return tokens["speaker"] == speaker if speaker else np.ones(len(tokens), bool)


def is_within(ranges: Array, start: int, count: int) -> Array:
    """For so many positions from `start` on. The ranges are in order, and do not overlap."""
    edges = np.clip(ranges.ravel() - start, 0, count)
    return (np.arange(len(edges) + 1) % 2 == 1).repeat(np.diff(edges, prepend=0, append=count))
