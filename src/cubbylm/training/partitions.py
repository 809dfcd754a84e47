"""Count a context as a map over shards of the text, and then a reduce over partitions of its keys.

Distinct witnesses do not add across shards, so all of a row's sightings must meet in one task.
A task reads what earlier steps wrote and writes ranges of its own, so it can be run again.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.scratch import Column
from cubbylm.format.contexts import KEY_BITS
from cubbylm.training.contexts import Context
from cubbylm.training.counting import LongRow, Tally, Terms, count_rows, joined
from cubbylm.training.sightings import NUMBER_BITS, SIGHTING, Sighted, Text, sight
from cubbylm.training.workers import Cluster, Workers

_SAMPLED = 64  # one partition in this many
# So many shards' worth of sightings, or so many, are sorted at once.
_SKEW, _LEAST_ROOM = 2, 1 << 20


class Partitions:
    """The sightings of one context after another, each with the chances that the last one left."""

    def __init__(self, text: Text, workers: Workers) -> None:
        self._text, self._workers = text, workers
        self._room = max(_SKEW * text.shards[0].end, _LEAST_ROOM)
        self._sighted: Sighted | None = None

    def sight(self, context: Context) -> None:
        earlier, shards = self._sighted, self._text.shards
        # A cluster may run a task again after it has finished, so there nothing is written over.
        if not self._sighted or isinstance(self._workers, Cluster):
            new = self._workers.column
            self._sighted = Sighted(new(SIGHTING), new(np.int32), new(np.float32), new(np.float32))
        text = self._text._replace(shards=[])  # each task needs only its own
        task = functools.partial(sight, text, context, len(shards), earlier, self._sighted)
        self._bounds = np.array(self._workers.map(task, shards))

    def sample(self, terms: Terms) -> tuple[Tally, float]:
        """Some of the rows, and their share of all. Keys are hashes, so the first are typical."""
        count = -(-len(self._bounds) // _SAMPLED)
        return joined(self._tallies(terms, count, is_trial=True)), count / len(self._bounds)

    def count(self, terms: Terms) -> list[Tally]:
        """In the order of their keys."""
        return self._tallies(terms, len(self._bounds), is_trial=False)

    def _tallies(self, terms: Terms, count: int, is_trial: bool) -> list[Tally]:
        assert self._sighted
        starts = np.array([[shard.start] for shard in self._text.shards])
        task = functools.partial(_reduce, self._sighted, terms, self._room, is_trial)
        return self._workers.map(
            task, (starts + self._bounds[:, at : at + 2] for at in range(count))
        )


def _reduce(sighted: Sighted, terms: Terms, room: int, is_trial: bool, ranges: Array) -> Tally:
    """Count a partition, which is given as a range of sightings for each shard."""
    ranges = ranges[ranges[:, 0] < ranges[:, 1]]
    ends = np.diff(ranges).cumsum()
    if len(ends) and ends[-1] > room:
        groups = np.split(ranges, 1 + np.flatnonzero(np.diff(ends // (room // 8))))
        large = _LargePartition(sighted, terms, room, groups)
        tally = joined(large.tallies(0, 1 << KEY_BITS, int(ends[-1])))
        updated: Iterable[tuple[Array, Array]] = large.updated()
    else:
        sightings, chances = _read(sighted, ranges)
        tally, updated = count_rows(terms, sightings, chances), [(ranges, chances)]
    for group, chances in () if is_trial else updated:
        sighted.updated.write(chances, *group.tolist())
    return tally


def _read(sighted: Sighted, ranges: Array) -> tuple[Array, Array]:
    pairs = ranges.tolist()
    return sighted.sightings.read(*pairs), sighted.chances.read(*pairs)


class _Piece(NamedTuple):
    """Some of a group's sightings."""

    sightings: Array
    chances: Array
    group: int
    places: Array


class _LargePartition:
    """One that a few common keys make too large to sort. It is read a group of ranges at a time."""

    def __init__(self, sighted: Sighted, terms: Terms, room: int, groups: list[Array]) -> None:
        self._sighted, self._terms, self._room, self._groups = sighted, terms, room, groups
        self._updated, self._ranges = Column(np.float32), list[tuple[int, int]]()
        for group in groups:
            start = len(self._updated)
            self._updated.append(sighted.chances.read(*group.tolist()))
            self._ranges.append((start, len(self._updated)))

    def updated(self) -> Iterator[tuple[Array, Array]]:
        """Each group, with its chances."""
        return zip(self._groups, map(self._updated.read, self._ranges), strict=True)

    def tallies(self, low: int, high: int, count: int) -> Iterator[Tally]:
        """Of the keys from `low` up to `high`, which have `count` sightings."""
        if not count:
            return
        if count <= self._room:
            yield self._short_rows(list(self._pieces(low, high)))
        elif high == low + 1:
            yield self._long_row(low, count)
        else:  # split as quicksort does; a key that has most of the sightings is the median
            pivot, below, above = -1, 0, 0
            for piece in self._pieces(low, high):
                keys = piece.sightings["link"] >> NUMBER_BITS
                pivot = int(np.sort(keys)[len(keys) // 2]) if pivot < 0 else pivot
                below += int(np.count_nonzero(keys < pivot))
                above += int(np.count_nonzero(keys > pivot))
            yield from self.tallies(low, pivot, below)
            yield from self.tallies(pivot, pivot + 1, count - below - above)
            yield from self.tallies(pivot + 1, high, above)

    def _short_rows(self, pieces: list[_Piece]) -> Tally:
        chances = np.concatenate([piece.chances for piece in pieces])
        tally = count_rows(
            self._terms, np.concatenate([each.sightings for each in pieces]), chances
        )
        for piece in pieces:
            own, chances = np.split(chances, [len(piece.places)])
            self._update(piece._replace(chances=own))
        return tally

    def _long_row(self, key: int, count: int) -> Tally:
        row = LongRow(self._terms, key, count, (each[:2] for each in self._pieces(key, key + 1)))
        for piece in self._pieces(key, key + 1):
            row.update(piece.sightings, piece.chances)
            self._update(piece)
        return row.tally

    def _pieces(self, low: int, high: int) -> Iterator[_Piece]:
        for number, group in enumerate(self._groups):
            sightings, chances = _read(self._sighted, group)
            keys = sightings["link"] >> NUMBER_BITS
            places = np.flatnonzero((low <= keys) & (keys < high))
            if len(places):
                yield _Piece(sightings.take(places), chances.take(places), number, places)

    def _update(self, piece: _Piece) -> None:
        chances = self._updated.read(self._ranges[piece.group])
        chances[piece.places] = piece.chances
        self._updated.write(chances, self._ranges[piece.group])
