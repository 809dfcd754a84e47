"""Fit the weight tables on held-out text, in floats, and export them as integers.

At each step a row earns its share of the mixture's vote for the true token, and spends its share of
all votes. Each entry that weighed it is multiplied up or down by the difference. As in AdaGrad, an
entry moves less the more it has been used.
"""

import math
from typing import Annotated

import numpy as np

from cubbylm.compiled.arrays import F32, I32, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import load, total, where
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format import kinds
from cubbylm.format.contexts import all_links
from cubbylm.format.kinds import CUE_STARTS, CUES, FACTOR_BITS, MOST_KINDS, NLET, RECENCY
from cubbylm.format.rows import (
    BUCKETS,
    ROW_TOTAL,
    long_total,
    seat_root,
)
from cubbylm.format.schema import Engine, Mixture, Weights
from cubbylm.format.shipped import shipped_tables
from cubbylm.pointer.recency import TOPICS
from cubbylm.step.cursor import Cursor, start
from cubbylm.step.document import is_by, push
from cubbylm.step.finding import next_links
from cubbylm.step.mixture import find_all_rows
from cubbylm.step.state import Consulted, Found
from cubbylm.training.contexts import Context

RATE, _PRIOR = 0.1, 0.1
_ONE = 1 << FACTOR_BITS


class FloatWeights(Struct):
    """The bucket table and then the factors, as one table."""

    values: F32
    squares: F32  # the sum of each entry's squared differences so far
    # By kind, for the step in hand.
    hits: Annotated[F32, MOST_KINDS]  # the row's votes for the true token
    totals: Annotated[F32, MOST_KINDS]  # and for all
    weights: Annotated[F32, MOST_KINDS]
    differences: Annotated[F32, MOST_KINDS]


def default_mixture(name: str, contexts: list[Context], routes: int, groups: int) -> Mixture:
    """With the shipped weights of that name. Cues that depend on the vocabulary have no effect."""
    buckets, factors = (
        kinds.columns_for(each, len(contexts), routes) for each in shipped_tables(name)
    )
    missing = CUE_STARTS[-1] + groups - len(factors)
    factors = np.pad(factors, [(0, missing), (0, 0)], constant_values=_ONE)
    links = all_links([context.fields for context in contexts])
    weights = Weights(buckets=buckets, factors=factors)
    return Mixture(contexts=len(contexts), links=links, routes=routes, weights=weights)


def float_weights(weights: Weights) -> FloatWeights:
    values = np.append(weights.buckets, weights.factors) / _ONE
    return FloatWeights(values=values, squares=np.full(len(values), _PRIOR))


def fit(
    engine: Engine,
    ids: Array,
    floats: FloatWeights,
    rate: float,
    cues: int = CUES,
    speaker: int = 0,
) -> float:
    """One pass, which moves the buckets and the first `cues` cues. Returns the text's bits.

    `floats` are for the engine's mixture. `ids` open with a boundary mark, which is not a target.
    """
    return _fit(engine, start(engine), ids, floats, rate, cues, speaker)


def exported(floats: FloatWeights, mixture: Mixture) -> Mixture:
    return mixture.replaced(weights=integer_weights(floats, mixture.weights))


def integer_weights(floats: FloatWeights, like: Weights) -> Weights:
    buckets, factors = np.split(floats.values, [len(like.buckets)])
    buckets = np.ceil(buckets / buckets.max() * 65_535)
    factors = np.clip(np.rint(factors * _ONE), 1, 16 * _ONE - 1)
    return Weights(buckets=buckets, factors=factors)


@inlined
def _observe(engine: Engine, cursor: Cursor, token: int, floats: FloatWeights) -> None:
    """Write each row's own votes. All but a short row's are scaled to ROW_TOTAL."""
    step, recency, hits, totals = cursor.step, cursor.document.recency, floats.hits, floats.totals
    rows, seat, contexts = engine.rows, engine.board.seats[token], engine.mixture.contexts
    found, short_rows = step.found, step.found.short_rows
    hits[:], totals[:], totals[:contexts] = 0, ROW_TOTAL, 0
    while short_rows:
        context, _, seats, roots = next_links(rows, found, short_rows)
        hits[context] += total(where(seats == seat, roots * roots, 0))
        totals[context] += total(roots * roots)
        short_rows &= short_rows - 1
    for context in range(contexts):
        if found.long_rows >> context & 1:
            place, totals[context] = found.places[context], ROW_TOTAL
            hits[context] = ROW_TOTAL * seat_root(rows, place, seat) ** 2 / long_total(rows, place)
    hits[contexts] = ROW_TOTAL / len(engine.board.seats)
    if engine.mixture.routes & RECENCY:
        is_its = load(recency.topics, 0, TOPICS) >> 6 == seat
        topical = total(where(is_its, load(step.topic_votes, 0, TOPICS), 0))
        hits[contexts + 1] = ROW_TOTAL * recency.votes[seat] / recency.total
        hits[contexts + 2] = ROW_TOTAL * topical / max(step.topic_total, 1)
    for route in range(2):
        copies, first = (
            step.copies[route],
            kinds.first_kind(contexts, engine.mixture.routes, NLET << route),
        )
        for rank in range(copies.count):
            hits[first + rank] = ROW_TOTAL * (copies.ranked[rank].token == token)


@called
def _weigh(found: Found | Consulted, floats: FloatWeights, width: int) -> float:
    """Write what each kind earned less what it spent. Returns the bits."""
    weights = floats.weights[:width]
    for kind in range(width):
        weights[kind] = floats.values[found.buckets[kind] * width + kind]
    for cue in found.cues:
        factors = floats.values[(BUCKETS + cue) * width :]
        for kind in range(width):
            weights[kind] *= factors[kind]
    hit = whole = 0.0
    for kind in range(width):
        hit += weights[kind] * floats.hits[kind]
        whole += weights[kind] * floats.totals[kind]
    per_hit, per_total = np.float32(1 / hit), np.float32(1 / whole)
    for kind in range(width):
        earned, spent = floats.hits[kind] * per_hit, floats.totals[kind] * per_total
        floats.differences[kind] = weights[kind] * (earned - spent)
    return math.log2(whole / hit)


@inlined
def move(values: F32, squares: F32, at: int, difference: np.float32, rate: np.float32) -> None:
    squares[at] += difference * difference
    values[at] += values[at] * rate * difference / np.sqrt(squares[at])


@called
def _move_row(floats: FloatWeights, row: int, width: int, rate: float) -> None:
    for kind in range(width):
        move(
            floats.values,
            floats.squares,
            row * width + kind,
            floats.differences[kind],
            np.float32(rate),
        )


@inlined
def adjust(
    found: Found | Consulted, floats: FloatWeights, width: int, rate: float, cues: int
) -> float:
    """Move the entries that weighed the observed rows. Returns the bits."""
    bits = _weigh(found, floats, width)
    for kind in range(width):
        entry = found.buckets[kind] * width + kind
        move(floats.values, floats.squares, entry, floats.differences[kind], np.float32(rate))
    for cue in found.cues[:cues]:
        _move_row(floats, BUCKETS + cue, width, rate)
    return bits


@kernel
def _fit(
    engine: Engine,
    cursor: Cursor,
    ids: I32,
    floats: FloatWeights,
    rate: float,
    cues: int,
    speaker: int,
) -> float:
    document, step, bits = cursor.document, cursor.step, 0.0
    width = kinds.padded_kinds(engine.mixture.contexts, engine.mixture.routes)
    for at in range(1, len(ids)):
        if is_by(document, speaker):
            find_all_rows(engine, document, step)
            _observe(engine, cursor, ids[at], floats)
            bits += adjust(step.found, floats, width, rate, cues)
        push(engine, document, ids[at])
    return bits
