"""Score text by a few contexts alone, with neither the pointer nor the ranking.

All the ids are known, so a block of them goes through each stage together: while one token's rows
are read, those of the others are on their way from memory.
"""

import math
from typing import Annotated

import numpy as np

from cubbylm.compiled.arrays import I32, I64, U8, Array, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import bit_length, load, lowest_bit, repeated, store, total, where, wide
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format.contexts import FIELDS, MOST_CONTEXTS, hash_contexts
from cubbylm.format.rows import ROW_TOTAL, SHELF, prefetch_seat, seat_root
from cubbylm.format.schema import Engine
from cubbylm.step import finding
from cubbylm.step.document import advance
from cubbylm.step.state import Found
from cubbylm.step.weights import find_cues, weigh_stored
from cubbylm.tokens.bulk import piece_cache, write_next_ids
from cubbylm.tokens.encoding import MOST_PIECE_IDS, Encoder
from cubbylm.tokens.spelling import BOUNDARY

_BLOCK = 16  # tokens; what is known of them stays in the first cache
_MANTISSA_BITS = 27  # a step's total is below 2**36


class _Scored(Struct):
    past: Annotated[I32, FIELDS]
    found: Found
    seat: int
    votes: int
    total: int


class Scoring(Struct):
    past: Annotated[I32, FIELDS]
    block: Annotated[list[_Scored], _BLOCK]
    long_rows: Annotated[I32, _BLOCK * MOST_CONTEXTS]
    encoder: Encoder
    pieces: U8  # a cache of their ids
    ids: Annotated[I32, _BLOCK + MOST_PIECE_IDS]


class Scorer:
    """Each call goes on from the last, so a document should end with its boundary mark."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.scoring = engine, Scoring(pieces=piece_cache())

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
def _mix_short(engine: Engine, found: Found, seat: int) -> tuple[int, int]:
    """A seat's votes from the floor and the short rows, and their total."""
    rows, short_rows = engine.rows, found.short_rows
    own = every = wide(repeated(0, SHELF))
    while short_rows:
        context, _, seats, roots = finding.next_links(rows, found, short_rows)
        votes, short_rows = roots * roots * found.weights[context], short_rows & short_rows - 1
        own, every = own + where(seats == seat, votes, 0), every + votes
    tokens = len(engine.board.seats)
    floor = max(found.weights[engine.scoring.contexts] * ROW_TOTAL // tokens, 1)
    return total(own) + floor, total(every) + floor * tokens


@inlined
def _long_rows(block: list[_Scored], room: I32) -> I32:
    """Each as its token's place << 4 | its context. One list spares each token its own loops."""
    count = 0
    for first in range(0, len(block), 4):
        rows = 0
        for at in range(first, min(first + 4, len(block))):
            rows |= block[at].found.long_rows << MOST_CONTEXTS * (at - first)
        while rows:
            room[count], count = MOST_CONTEXTS * first + lowest_bit(rows), count + 1
            rows &= rows - 1
    return room[:count]


@called
def _score_block(engine: Engine, scoring: Scoring, ids: I32) -> list[_Scored]:
    rows, mixture, block = engine.rows, engine.scoring, scoring.block[: len(ids)]
    for at in range(len(ids)):
        store(block[at].past, 0, load(scoring.past, 0, FIELDS))
        block[at].seat = engine.board.seats[ids[at]]
        advance(scoring.past, engine.traits, ids[at], engine.registry.atoms[ids[at]])
    for each in block:
        hash_contexts(mixture.links, each.past, each.found.hashes)
        finding.request_starts(rows, mixture, each.found)
    for each in block:
        finding.request_lines(rows, mixture, each.found)
    for each in block:
        finding.find_heads(rows, mixture, each.found)
    for each in block:
        finding.read_heads(mixture, each.found)
    long_rows = _long_rows(block, scoring.long_rows)
    for row in long_rows:
        finding.request_long(rows, block[row >> 4].found, row & 15)
    for each in block:
        find_cues(engine.traits, mixture, each.past, each.found)
    for row in long_rows:
        prefetch_seat(rows, block[row >> 4].found.places[row & 15], block[row >> 4].seat)
    for each in block:
        weigh_stored(mixture, each.found)
    for each in block:
        each.votes, each.total = _mix_short(engine, each.found, each.seat)
    for row in long_rows:
        each, context = block[row >> 4], row & 15
        weight, whole = finding.long_weight(rows, each.found, context)
        root = seat_root(rows, each.found.places[context], each.seat)
        each.votes, each.total = each.votes + root * root * weight, each.total + whole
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
    spelling, encoder, waiting = engine.spelling, scoring.encoder, scoring.ids
    at = count = scored = 0
    votes, totals, halvings = 1, 1, 0
    while at < len(text) or count:
        while at < len(text) and count < _BLOCK:
            more, at = write_next_ids(
                spelling, encoder, scoring.pieces, text, at, spelling.apostrophe, waiting[count:]
            )
            count += more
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
