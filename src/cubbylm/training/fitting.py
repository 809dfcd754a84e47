"""Fit the weight tables on held-out text, in floats, and export them as integers.

A row earns its share of the mixture's vote for the true token, and spends its share of the weight.
Each table in turn is multiplied by earned over spent, which raises the text's likelihood.
"""

from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, frozen, inlined, kernel, offline
from cubbylm.compiled.lanes import load, store
from cubbylm.reader.mixture import push, read, row_votes
from cubbylm.reader.rows import ROW_TOTAL
from cubbylm.reader.state import Cursor, Reader
from cubbylm.reader.weights import (
    BUCKETS,
    CUE_STARTS,
    CUES,
    FACTOR_BITS,
    FLOOR,
    KINDS,
    RECENT,
    TOPIC,
    Weights,
)
from cubbylm.tensorfile import read_tensors

DEFAULTS_FILE = resources.files("cubbylm.training") / "default_weights.safetensors"
_PASSES = 10
_PRIOR = 4.0  # an entry stays near its default until it has been used about this often
_OVERSHOOT = 1.4  # plain updates converge slowly
_ONE = 1 << FACTOR_BITS


class Observations(NamedTuple):
    """What each held-out step saw."""

    shares: Array  # (steps, KINDS): each row's share of its votes for the true token
    buckets: Array  # (steps, KINDS)
    cues: Array  # (steps, CUES)


def default_weights(tokens: int) -> Weights:
    """The shipped weights. Cues that depend on the vocabulary have no effect in them."""
    with resources.as_file(DEFAULTS_FILE) as path:
        shipped = read_tensors(path)[0]
    factors = np.full((CUE_STARTS[-1] + tokens, KINDS), _ONE, np.uint16)
    factors[: len(shipped["factors"])] = shipped["factors"]
    return Weights(frozen(shipped["buckets"].copy()), frozen(factors))


def observe(reader: Reader, ids: Array) -> Observations:
    """`ids` open with a boundary mark, which is not a target."""
    steps = len(ids) - 1
    votes, totals = np.empty((steps, KINDS), np.int32), np.empty((steps, 2), np.int32)
    buckets, cues = np.empty((steps, KINDS), np.uint8), np.empty((steps, CUES), np.int32)
    _observe(reader, Cursor.empty(reader), ids, Observations(votes, buckets, cues), totals)
    shares = votes.astype(np.float32)
    shares[:, :FLOOR] /= ROW_TOTAL
    shares[:, FLOOR] /= len(reader.board.seats)
    shares[:, [RECENT, TOPIC]] /= np.maximum(totals, 1)
    return Observations(shares, buckets, cues)


@kernel
def _observe(reader: Reader, cursor: Cursor, ids: Array, seen: Observations, totals: Array) -> None:
    step = cursor.step
    for at in range(len(ids) - 1):
        push(reader, cursor, ids[at])
        read(reader, cursor)
        row_votes(reader, cursor, ids[at + 1], seen.shares[at])
        totals[at, 0], totals[at, 1] = cursor.window.trail.recent_total, step.topic_total
        store(seen.buckets, at * KINDS, load(step.buckets, 0, KINDS))
        store(seen.cues, at * CUES, load(step.cues, 0, CUES))


def fit(seen: Observations, start: Weights, cues: int = CUES) -> Weights:
    """Float weights, from integer ones. Only the first `cues` cues are fitted."""
    priors = Weights(start.buckets.astype(np.float32), start.factors / np.float32(_ONE))
    weights = Weights(priors.buckets.copy(), priors.factors.copy())
    ends = (*CUE_STARTS[1:], len(weights.factors))
    tables = [(-1, 0, slice(1, BUCKETS))]
    tables += [(cue, 1, slice(CUE_STARTS[cue], ends[cue])) for cue in range(cues)]
    middle = len(seen.cues) // 2
    halves = [Observations(*(each[part] for each in seen)) for part in np.s_[:middle, middle:]]

    with ThreadPoolExecutor(2) as pool:
        for cue, which, part in tables * _PASSES:
            first, second = pool.map(_accounts, halves, [weights] * 2, [cue] * 2)
            earned, spent = first[:, part] + second[:, part]
            table, prior = weights[which][part], priors[which][part]
            table *= ((earned + _PRIOR) / (spent + _PRIOR * table / prior)) ** _OVERSHOOT
            if which:
                np.clip(table, 1 / _ONE, 16 - 1 / _ONE, out=table)
    return weights


@inlined
def _mix(
    seen: Observations, weights: Weights, at: int, rows: Array
) -> tuple[np.float32, np.float32]:
    """Write a step's row weights. Returns the mixture's vote for the true token, and its total."""
    for kind in range(KINDS):
        rows[kind] = weights.buckets[seen.buckets[at, kind], kind]
    for cue in range(CUES):
        factors = weights.factors[seen.cues[at, cue]]
        for kind in range(KINDS):
            rows[kind] *= factors[kind]
    vote = total = np.float32(0)
    for kind in range(KINDS):
        vote += rows[kind] * seen.shares[at, kind]
        total += rows[kind]
    return vote, total


def _accounts(seen: Observations, weights: Weights, cue: int) -> Array:
    """What each entry of one cue's table earned and spent; of the buckets', if `cue` is -1."""
    accounts = np.zeros((2, len(weights.factors) if cue >= 0 else BUCKETS, KINDS), np.float32)
    _settle(seen, weights, cue, accounts, np.empty(KINDS, np.float32))
    return accounts


@kernel
def _settle(seen: Observations, weights: Weights, cue: int, accounts: Array, rows: Array) -> None:
    for at in range(len(seen.cues)):
        vote, total = _mix(seen, weights, at, rows)
        per_vote, per_total = np.float32(1) / vote, np.float32(1) / total
        if cue >= 0:
            earned, spent = accounts[0, seen.cues[at, cue]], accounts[1, seen.cues[at, cue]]
            for kind in range(KINDS):
                earned[kind] += rows[kind] * seen.shares[at, kind] * per_vote
                spent[kind] += rows[kind] * per_total
        else:
            for kind in range(KINDS):
                accounts[0, seen.buckets[at, kind], kind] += (
                    rows[kind] * seen.shares[at, kind] * per_vote
                )
                accounts[1, seen.buckets[at, kind], kind] += rows[kind] * per_total


@offline
def float_bits(seen: Observations, weights: Weights) -> float:
    rows, bits = np.empty(KINDS, np.float32), 0.0
    for at in range(len(seen.cues)):
        vote, total = _mix(seen, weights, at, rows)
        bits += np.log2(total / vote)
    return bits


def export(weights: Weights) -> Weights:
    buckets = np.maximum(np.rint(weights.buckets * (65_535 / weights.buckets.max())), 1)
    buckets[0] = 0
    factors = np.rint(weights.factors * _ONE)
    return Weights(frozen(buckets.astype(np.uint16)), frozen(factors.astype(np.uint16)))
