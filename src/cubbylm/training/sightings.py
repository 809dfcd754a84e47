"""The map step of counting: turn a shard of the text into sightings, grouped by their keys.

A sighting has all that counting needs to know of one position, so counting never reads the text.
"""

from typing import NamedTuple, Self

import numpy as np

from cubbylm.compiled.arrays import F32, I32, I64, U8, U16, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct
from cubbylm.corpus.holders import PUBLIC
from cubbylm.corpus.private import HIDDEN
from cubbylm.corpus.scratch import Column
from cubbylm.format.contexts import (
    FIELDS,
    IN_DOCUMENT,
    KEY_BITS,
    MOST_CONTEXTS,
    TOKEN_1,
    hash_contexts,
    links_of,
)
from cubbylm.step.document import advance
from cubbylm.tokens.spelling import MARKS
from cubbylm.tokens.traits import Traits
from cubbylm.training.contexts import Context
from cubbylm.training.stream import NO_RANGES, Stream, is_target, is_within
from cubbylm.training.workers import Workers

NUMBER_BITS = 63 - KEY_BITS
"""These number the sightings that are sorted together, not those of the whole text."""
PRIVATE_PAIR = 1 << 16  # the token or the one before it has a level
SIGHTING = np.dtype([("link", "<i8"), ("source", "<i8")])
"""They are key << NUMBER_BITS | PRIVATE_PAIR or 0 | token, and passage << 16 | witness.

A passage above 0 is a conversation, and one below 0 is a stretch of prose.
"""


class Shard(NamedTuple):
    start: int
    end: int
    past: Array  # at its start, which may be in the middle of a document


class Text(NamedTuple):
    """What is counted."""

    tokens: Column
    length: int
    speaker: int
    traits: Traits
    atoms: Array
    shards: list[Shard]
    left_out: Array = NO_RANGES

    @classmethod
    def of(cls, stream: Stream, traits: Traits, atoms: Array, size: int, workers: Workers) -> Self:
        past, shards = np.zeros(FIELDS, np.int32), []
        for start, end in stream.tokens.ranges(size):
            first = max(start, 1)  # nothing foretells the first boundary mark
            shards.append(Shard(first, end, past.copy()))
            tokens = stream.tokens.read((first, end))
            _pass(_Scan(ids=tokens["id"], levels=tokens["level"], traits=traits, atoms=atoms), past)
        return cls(
            workers.shared(stream.tokens), len(stream), stream.speaker, traits, atoms, shards
        )


class Sighted(NamedTuple):
    """One context's sightings. Each shard's begin where the shard does, and go by partition."""

    sightings: Column
    places: Column  # of each in its shard
    chances: Column  # as the earlier contexts left them
    updated: Column  # and as this one leaves them


class _Scan(Struct):
    ids: U16
    levels: U8
    holders: I32
    is_counted: U8
    traits: Traits
    atoms: I32
    start: int
    level_before: int
    passage_length: int
    witness: int
    # The result, in the order of the text.
    sightings: I64
    places: I32


class _Grouped(Struct):
    sightings: I64
    places: I32
    chances: F32


def sight(
    text: Text, context: Context, count: int, earlier: Sighted | None, into: Sighted, shard: Shard
) -> Array:
    """Returns the bounds of the `count` partitions among the shard's sightings."""
    start, end, past = shard
    read = text.tokens.read((start - 1, end))
    tokens, size = read[1:], end - start
    scan = _Scan(
        ids=tokens["id"],
        levels=tokens["level"],
        holders=tokens["holder"],
        is_counted=is_target(tokens, text.speaker) & ~is_within(text.left_out, start, size),
        traits=text.traits,
        atoms=text.atoms,
        start=start,
        level_before=read["level"][0],
        passage_length=min(max(text.length >> 9, 16), 4096),
        witness=context.witness,
        sightings=np.empty(2 * size, np.int64),
        places=np.empty(size, np.int32),
    )
    links, hashes = np.array(links_of(0, context.fields)), np.zeros(MOST_CONTEXTS, np.int64)
    sizes = np.zeros(count, np.int64)
    found = _sight(scan, links, past.copy(), hashes, sizes)

    chances, own = np.full(size, 1 / len(text.atoms), np.float32), (start, start + found)
    if earlier:  # every context sights the same positions
        chances[earlier.places.read(own)] = earlier.updated.read(own)
    grouped = _Grouped(
        sightings=np.empty(2 * found, np.int64),
        places=np.empty(found, np.int32),
        chances=np.empty(found, np.float32),
    )
    bounds = np.append(0, sizes.cumsum())
    _group(scan, chances, bounds[:-1].copy(), grouped)
    into.sightings.write(grouped.sightings.view(SIGHTING), own)
    into.places.write(grouped.places, own)
    into.chances.write(grouped.chances, own)
    return bounds.astype(np.int32)


@inlined
def _shown(scan: _Scan, at: int) -> int:
    """A hidden token has a stand-in, the NUL byte."""
    return MARKS if scan.levels[at] == HIDDEN else scan.ids[at]


@inlined
def _partition(link: int, count: int) -> int:
    return (link >> NUMBER_BITS) * count >> KEY_BITS


@kernel
def _pass(scan: _Scan, past: I32) -> None:
    for at in range(len(scan.ids)):
        token = _shown(scan, at)
        advance(past, scan.traits, token, scan.atoms[token])


@kernel
def _sight(scan: _Scan, links: I64, past: I32, hashes: I64, sizes: I64) -> int:
    found, before = 0, scan.level_before
    into_passage = past[IN_DOCUMENT] % scan.passage_length
    for at in range(len(scan.ids)):
        token, level, holder = _shown(scan, at), scan.levels[at], scan.holders[at]
        if (past[IN_DOCUMENT] == 0) | (into_passage == scan.passage_length):
            into_passage = 0
        hash_contexts(links, past, hashes)
        link = (hashes[0] & (1 << KEY_BITS) - 1) << NUMBER_BITS | token
        passage = into_passage - scan.start - at if holder == PUBLIC else holder + 1
        scan.sightings[2 * found] = link | PRIVATE_PAIR * (level | before != 0)
        scan.sightings[2 * found + 1] = passage << 16 | past[TOKEN_1 + scan.witness - 1]
        scan.places[found] = at
        is_counted = (scan.is_counted[at] != 0) & (level != HIDDEN)
        found += is_counted
        sizes[_partition(link, len(sizes))] += is_counted
        before, into_passage = level, into_passage + 1
        advance(past, scan.traits, token, scan.atoms[token])
    return found


@kernel
def _group(scan: _Scan, chances: F32, ends: I64, grouped: _Grouped) -> None:
    """A counting sort, which keeps the order of the text within a partition."""
    for at in range(len(grouped.places)):
        link, place = scan.sightings[2 * at], scan.places[at]
        partition = _partition(link, len(ends))
        to = ends[partition]
        ends[partition] += 1
        grouped.sightings[2 * to], grouped.sightings[2 * to + 1] = link, scan.sightings[2 * at + 1]
        grouped.places[to], grouped.chances[to] = place, chances[place]
