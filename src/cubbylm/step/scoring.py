"""Score text by a few contexts alone, with neither the pointer nor the ranking.

All the ids are known, so a block of them goes through each stage together: while one token's rows
are read, those of the others are on their way from memory.
"""

import math
from typing import Annotated

import numpy as np

from cubbylm.compiled.arrays import I32, I64, Array, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import bit_length, load, lowest_bit, repeated, store, total, where, wide
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format.contexts import FIELDS, hash_contexts
from cubbylm.format.rows import ROW_TOTAL, SHELF, prefetch_seat, seat_root
from cubbylm.format.schema import Engine
from cubbylm.step import finding
from cubbylm.step.document import advance
from cubbylm.step.state import Found
from cubbylm.step.weights import find_cues, weigh_rows
from cubbylm.tokens.encoding import MOST_PIECE_IDS, Encoder, next_ids

_BLOCK = 32
_MANTISSA_BITS = 27  # a step's total is below 2**36


class _Scored(Struct):
    past: Annotated[I32, FIELDS]
    found: Found
    votes: int
    total: int


class Scoring(Struct):
    past: Annotated[I32, FIELDS]
    block: Annotated[list[_Scored], _BLOCK]
    encoder: Encoder
    ids: Annotated[I32, _BLOCK + MOST_PIECE_IDS]


class Scorer:
    """Each call goes on from the last, so a document should end with its boundary mark."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._scoring = engine, Scoring()

    def text_bits(self, text: bytes) -> tuple[float, int]:
        """The surprise of marked text, with either apostrophe read alike; and its tokens."""
        count, votes, totals, halvings = score_text(self._engine, self._scoring, text)
        return halvings + math.log2(totals / votes), count

    def id_bits(self, ids: Array) -> Array:
        """The surprise of each."""
        votes, totals = np.empty((2, len(ids)), np.int64)
        _score_ids(self._engine, self._scoring, ids, votes, totals)
        return np.log2(totals / votes)


@inlined
def _mix(engine: Engine, found: Found, seat: int) -> tuple[int, int]:
    """A seat's votes, and the total."""
    rows, short_rows, long_rows = engine.rows, found.short_rows, found.long_rows
    own = every = wide(repeated(0, SHELF))
    while short_rows:
        context, _, seats, roots = finding.next_links(rows, found, short_rows)
        votes, short_rows = roots * roots * found.weights[context], short_rows & short_rows - 1
        own, every = own + where(seats == seat, votes, 0), every + votes
    tokens = len(engine.board.seats)
    floor = max(found.weights[engine.scoring.contexts] * ROW_TOTAL // tokens, 1)
    part, whole = total(own) + floor, total(every) + floor * tokens
    while long_rows:
        context, long_rows = lowest_bit(long_rows), long_rows & long_rows - 1
        each, summed = finding.long_weight(rows, found, context)
        root = seat_root(rows, found.places[context], seat)
        part, whole = part + root * root * each, whole + summed
    return part, whole


@called
def _score_block(engine: Engine, scoring: Scoring, ids: I32) -> list[_Scored]:
    rows, mixture, seats, block = (
        engine.rows,
        engine.scoring,
        engine.board.seats,
        scoring.block[: len(ids)],
    )
    for at in range(len(ids)):
        store(block[at].past, 0, load(scoring.past, 0, FIELDS))
        hash_contexts(mixture.links, scoring.past, block[at].found.hashes)
        finding.request_starts(rows, mixture, block[at].found)
        advance(scoring.past, engine.traits, ids[at], engine.registry.atoms[ids[at]])
    for each in block:
        finding.request_lines(rows, mixture, each.found)
    for each in block:
        finding.find_rows(rows, mixture, each.found)
        find_cues(engine.traits, mixture, each.past, each.found)
    for at in range(len(ids)):
        found = block[at].found
        weigh_rows(mixture, found)
        long_rows = found.long_rows
        while long_rows:
            context, long_rows = lowest_bit(long_rows), long_rows & long_rows - 1
            prefetch_seat(rows, found.places[context], seats[ids[at]])
    for at in range(len(ids)):
        block[at].votes, block[at].total = _mix(engine, block[at].found, seats[ids[at]])
    return block


@inlined
def _times(mantissa: int, factor: int) -> tuple[int, int]:
    """The product, rounded to _MANTISSA_BITS, and how many bits that dropped."""
    dropped = max(bit_length(mantissa * factor) - _MANTISSA_BITS, 0)
    return mantissa * factor + (1 << dropped >> 1) >> dropped, dropped


@kernel
def score_text(engine: Engine, scoring: Scoring, text: Bytes) -> tuple[int, int, int, int]:
    """Go on through marked text. Returns its tokens, and its probability as a / b / 2**c."""
    spelling, waiting, at, count, scored = engine.spelling, scoring.ids, 0, 0, 0
    votes, totals, halvings = 1, 1, 0
    while at < len(text) or count:
        while at < len(text) and count < _BLOCK:
            ids, at = next_ids(spelling, scoring.encoder, text, at, spelling.apostrophe)
            for token in ids:
                waiting[count], count = token, count + 1
        block = _score_block(engine, scoring, waiting[: min(count, _BLOCK)])
        for each in block:
            votes, gained = _times(votes, each.votes)
            totals, lost = _times(totals, each.total)
            halvings += lost - gained
        count, scored = count - len(block), scored + len(block)
        waiting[:count] = waiting[len(block) :]
    return scored, votes, totals, halvings


@kernel
def _score_ids(engine: Engine, scoring: Scoring, ids: I32, votes: I64, totals: I64) -> None:
    for first in range(0, len(ids), _BLOCK):
        block = _score_block(engine, scoring, ids[first : first + _BLOCK])
        for at in range(len(block)):
            votes[first + at], totals[first + at] = block[at].votes, block[at].total
