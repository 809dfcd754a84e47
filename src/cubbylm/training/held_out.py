"""Set some of the text aside, to fit weights and placement on what the counts have not seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.tokens.spelling import BOUNDARY, MARKS
from cubbylm.training.stream import Stream

SMALLEST_CORPUS = 16_000  # tokens
_SHARE = 18  # per cent
_MOST = 560_000
_SHORTLIST = 16  # of a large text, only this many times what is needed is shuffled
_PASSAGES = 128  # a document longer than this part of the corpus is cut


class HeldOut(NamedTuple):
    ids: Array  # the passages in a random order, each opening like a document
    levels: Array  # beside them
    ranges: Array  # their starts and ends in the corpus, in order


def hold_out(stream: Stream, seed: int, wanted: int = 0) -> list[HeldOut]:
    """One share of the text; or as many folds, one after another, as make `wanted` tokens."""
    share = min(len(stream) * _SHARE // 100, max(_MOST, wanted))
    shares = share * np.arange(1, min(max(wanted // share, 1), 100 // _SHARE) + 1)
    random, passages = np.random.default_rng(seed), _passages(stream)
    if (chance := _SHORTLIST * shares[-1] / len(stream)) < 1:
        passages = (each[random.random(len(each)) < chance] for each in passages)
    shuffled = random.permutation(np.concatenate(list(passages)))
    ends = np.diff(shuffled).cumsum().searchsorted(shares) + 1
    return [_fold(stream, each) for each in np.split(shuffled, ends)[:-1]]


def _passages(stream: Stream) -> Iterator[Array]:
    """Their starts and ends, some at a time."""
    longest, bounds = min(len(stream) // _PASSAGES, _MOST // 16), np.zeros(0, np.int64)
    for start, tokens in stream.batches():
        bounds = np.append(bounds[-1:], start + 1 + np.flatnonzero(tokens["id"] == BOUNDARY))
        pieces = -(-np.diff(bounds) // longest)
        numbers = np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
        starts = bounds[:-1].repeat(pieces) + longest * numbers
        yield np.column_stack([starts, np.minimum(starts + longest, bounds[1:].repeat(pieces))])


def _fold(stream: Stream, passages: Array) -> HeldOut:
    tokens, lengths = stream.tokens.read(*passages.tolist()), np.diff(passages).ravel()
    ids, starts = tokens["id"].astype(np.int32), lengths.cumsum() - lengths
    unbounded = starts[(starts == 0) | (ids[starts - 1] != BOUNDARY)]
    unmarked = starts[ids[starts] >= MARKS]
    places = np.append(unbounded, unmarked)
    marks = np.append(np.full(len(unbounded), BOUNDARY), tokens["speaker"][unmarked])
    levels = np.insert(tokens["level"], places, 0)
    return HeldOut(np.insert(ids, places, marks), levels, np.sort(passages, axis=0))
