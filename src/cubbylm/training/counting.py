"""Count what followed each context, one context at a time, and prune the counts to a budget.

A sighting is one integer: key | seat | witness. Sorting brings equal links together, and a link's
count is its number of distinct witnesses. The count then takes the witness's bits.

In chats, a link needs two conversations behind it. Passages as witnesses show whether it has them:
a conversation is one passage, and a witness that needs no second has its top bit set.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, Record, inlined, offline, record_of
from cubbylm.corpus.holders import PUBLIC
from cubbylm.reader.contexts import (
    CONTEXT_COUNT,
    CONTEXTS,
    KEY_BITS,
    LAST_TOKEN,
    NOTHING,
    PAST,
    Counting,
    advance,
    context_keys,
)
from cubbylm.text.traits import Traits
from cubbylm.text.vocabulary import BOUNDARY

KEY_SHIFT = 63 - KEY_BITS
GENTLEST = 16
"""Pruning multiplies the least counts by a level, in 16ths."""
_SMALL_CORPUS = 200_000  # tokens; below this, everything seen is kept


class Text(NamedTuple):
    """What counting reads."""

    ids: Array
    skipped: Array  # true where a token is not to be counted
    levels: Array  # above 0 for the tokens of private words
    holders: Array  # by document
    traits: Traits
    atoms: Array
    seats: Array
    count_bits: int  # what a key and a seat leave


class Tally(NamedTuple):
    """One context's links in order, and beside each the count of its whole row before pruning."""

    links: Array
    seen: Array
    counting: Counting
    count_bits: int
    withheld: int  # links that one conversation alone held

    def pruned(self, level: int) -> "Tally":
        kept = _prune(self, level)
        return self._replace(links=self.links[:kept].copy(), seen=self.seen[:kept].copy())


def tallies(text: Text, workers: int) -> Iterator[Tally]:
    """One tally for each of CONTEXTS. No more than `workers` are unpruned at a time."""

    def count(context: int) -> Tally:
        counting = list(CONTEXTS.values())[context]
        if len(text.ids) < _SMALL_CORPUS:
            counting = counting._replace(least_row=1, least_link=1)
        room = np.empty(len(text.ids), np.int64)

        def sorted_sightings(witness: int) -> Array:
            sightings = room[: _sight(text, context, witness, record_of(PAST), room)]
            sightings.sort()
            return sightings

        is_shared = np.ones(len(text.ids), bool)
        is_filtered = has_chats and context != NOTHING
        sightings = sorted_sightings(0 if is_filtered else counting.witness)
        if is_filtered:
            _find_shared(sightings, text.count_bits, is_shared)
            sightings = sorted_sightings(counting.witness) if counting.witness else sightings
        seen = np.empty(len(sightings), np.int32)
        links = _merge(sightings, is_shared, seen, text.count_bits)
        withheld = len(is_shared) - int(np.count_nonzero(is_shared))
        tally = Tally(sightings[:links], seen[:links], counting, text.count_bits, withheld)
        return tally.pruned(GENTLEST)

    has_chats = bool((text.holders != PUBLIC).any())
    with ThreadPoolExecutor(workers) as pool:
        for first in range(0, CONTEXT_COUNT, workers):
            yield from pool.map(count, range(first, min(first + workers, CONTEXT_COUNT)))


@offline
def _sight(text: Text, context: int, witness: int, past: Record, sightings: Array) -> int:
    keys = np.zeros(CONTEXT_COUNT, np.int64)
    longest = min(max(len(text.ids) >> 9, 16), 4096)
    public = 1 << text.count_bits - 1
    found = document = passage = length = 0
    for at in range(1, len(text.ids)):
        token, holder = text.ids[at], text.holders[document]
        if not text.skipped[at]:
            context_keys(past, text.traits, keys)
            if witness:
                mark = past.tokens[witness - 1] & 2 * public - 1
            elif holder == PUBLIC:
                mark = public | passage & public - 1
            elif context == LAST_TOKEN and not (text.levels[at] or text.levels[at - 1]):
                mark = public
            else:
                mark = holder & public - 1
            sightings[found] = (
                keys[context] << KEY_SHIFT | text.seats[token] << text.count_bits | mark
            )
            found += 1
        advance(past, text.traits, token, text.atoms[token])
        length += 1
        document += token == BOUNDARY
        if token == BOUNDARY or length == longest:
            passage, length = passage + 1, 0
    return found


@inlined
def run_end(numbers: Array, start: int, shift: int) -> int:
    """Where the numbers stop agreeing with numbers[start] above `shift` bits."""
    end = start + 1
    while end < len(numbers) and numbers[end] >> shift == numbers[start] >> shift:
        end += 1
    return end


@offline
def _find_shared(sightings: Array, count_bits: int, is_shared: Array) -> None:
    """Say for each link in turn whether it is public, or has two conversations behind it."""
    at = link = 0
    while at < len(sightings):
        end = run_end(sightings, at, count_bits)
        last = sightings[end - 1]
        is_shared[link] = last != sightings[at] or last >> count_bits - 1 & 1
        at, link = end, link + 1


@offline
def _merge(sightings: Array, is_shared: Array, seen: Array, count_bits: int) -> int:
    """Turn sorted sightings into the links that are shared, in place, and return how many."""
    at = link = kept = 0
    while at < len(sightings):
        row_end, first, row_count = run_end(sightings, at, KEY_SHIFT), kept, 0
        while at < row_end:
            link_end, count = run_end(sightings, at, count_bits), 1
            for other in range(at + 1, link_end):
                count += sightings[other] != sightings[other - 1]
            count = min(count, (1 << count_bits) - 1)
            sightings[kept] = sightings[at] >> count_bits << count_bits | count
            kept += is_shared[link]
            at, link, row_count = link_end, link + 1, row_count + count
        seen[first:kept] = row_count
    return kept


@offline
def _prune(tally: Tally, level: int) -> int:
    """Keep, in place, the links that are seen often enough. A higher level keeps a subset."""
    least_row = tally.counting.least_row * level
    least_link = tally.counting.least_link * max(level // 2, GENTLEST)
    kept = 0
    for at in range(len(tally.links)):
        link, seen = tally.links[at], tally.seen[at]
        count = link & (1 << tally.count_bits) - 1
        luck = link >> KEY_SHIFT & GENTLEST - 1  # breaks ties, so size falls smoothly with level
        if GENTLEST * seen + luck >= least_row and GENTLEST * count + luck >= least_link:
            tally.links[kept], tally.seen[kept] = link, seen
            kept += 1
    return kept
