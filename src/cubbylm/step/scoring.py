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
from cubbylm.tokens.spelling import BOUNDARY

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
        self._engine, self.scoring = engine, Scoring()

    def text_bits(self, text: bytes) -> tuple[float, int]:
        """The surprise of marked text, with either apostrophe read alike; and its tokens."""
        count, votes, totals, halvings = score_text(self._engine, self.scoring, text)
        return halvings + math.log2(totals / votes), count

    def document_bits(self, ids: Array) -> tuple[Array, Array]:
        """The same of each document. The boundary mark closes each."""
        figures = np.empty((np.count_nonzero(ids == BOUNDARY), 4), np.int64)
        _score_documents(self._engine, self.scoring, ids, figures.ravel())
        counts, votes, totals, halvings = figures.T
        logs = map(math.log2, (totals / votes).tolist())  # NumPy's may differ in the last place
        return halvings + np.fromiter(logs, float), counts

    def id_bits(self, ids: Array) -> Array:
        """The surprise of each."""
        votes, totals = np.empty((2, len(ids)), np.int64)
        _score_ids(self._engine, self.scoring, ids, votes, totals)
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
def rounded_product(mantissa: int, factor: int) -> tuple[int, int]:
    """The product, rounded to _MANTISSA_BITS, and how many bits that dropped."""
    dropped = max(bit_length(mantissa * factor) - _MANTISSA_BITS, 0)
    return mantissa * factor + (1 << dropped >> 1) >> dropped, dropped


@inlined
def _with_token(votes: int, totals: int, halvings: int, token: _Scored) -> tuple[int, int, int]:
    """The probability votes / totals / 2**halvings, times the token's."""
    votes, gained = rounded_product(votes, token.votes)
    totals, lost = rounded_product(totals, token.total)
    return votes, totals, halvings + lost - gained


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
            votes, totals, halvings = _with_token(votes, totals, halvings, each)
        count, scored = count - len(block), scored + len(block)
        waiting[:count] = waiting[len(block) :]
    return scored, votes, totals, halvings


@kernel
def _score_documents(engine: Engine, scoring: Scoring, ids: I32, figures: I64) -> None:
    """Write what `score_text` returns, for each. Blocks run across documents, so all are full."""
    start, votes, totals, halvings = 0, 1, 1, 0
    for first in range(0, len(ids), _BLOCK):
        block = _score_block(engine, scoring, ids[first : first + _BLOCK])
        for at in range(first, first + len(block)):
            votes, totals, halvings = _with_token(votes, totals, halvings, block[at - first])
            if ids[at] == BOUNDARY:
                figures[0], figures[1] = at + 1 - start, votes
                figures[2], figures[3] = totals, halvings
                figures, start, votes, totals, halvings = figures[4:], at + 1, 1, 1, 0


@kernel
def _score_ids(engine: Engine, scoring: Scoring, ids: I32, votes: I64, totals: I64) -> None:
    for first in range(0, len(ids), _BLOCK):
        block = _score_block(engine, scoring, ids[first : first + _BLOCK])
        for at in range(len(block)):
            votes[first + at], totals[first + at] = block[at].votes, block[at].total
