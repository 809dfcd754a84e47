"""Fit the words' weights by AdaGrad on a hinge loss: a right span must beat all others, and none.

Each fold has a model that never learns from it. All lie side by side in one table, so one look-up
serves them all.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.compiled.kernels import offline
from cubbylm.compiled.lanes import prefetch
from cubbylm.compiled.parts import inlined
from cubbylm.recall.features import BITS, GROUPS, ROWS, WIDE, places
from cubbylm.recall.spans import LONGEST
from cubbylm.recall.teaching.cases import EXACT, FOLDS, LOOSE, Case

UNIT = 100
"""An exported score of this much is the margin that training asks for."""
_WIDTH = 16  # three weights for each fold, in one cache line
_RATE, _DAMPING = 0.035, 6.0
_DROPOUT, _NEW_WORDING = 0.15, 0.35
_RIVALS = 3
_LOOSE_MARGIN, _NO_ANSWER_MARGIN = 0.4, 0.5
_BATCH = 128
_TAG = ROWS.index("tag") - len(WIDE)
_IS_WORDING = np.isin(GROUPS, ("wording", "theme"))


def fit_lanes(
    cases: Sequence[Case],
    passes: int,
    seed: int,
    progress: Callable[[str], None],
    start: Array | None = None,
) -> Array:
    """Float weights by fold, place and lane: the mean of the later passes."""
    dice = np.random.default_rng(seed)
    weights = np.zeros((1 << BITS, _WIDTH), np.float32)
    if start is not None:
        weights[:, : 3 * FOLDS] = np.tile(start / UNIT, FOLDS)
    squares, mean = np.full_like(weights, _DAMPING), np.zeros_like(weights)

    def hashed(batch: Array) -> list[Array]:
        return [places(cases[at].words, cases[at].question) for at in batch]

    with ThreadPoolExecutor(1) as pool:
        for number in range(passes):
            progress(f"Weighing words, pass {number + 1} of {passes}")
            batches = np.array_split(dice.permutation(len(cases)), 1 + len(cases) // _BATCH)
            ahead = pool.submit(hashed, batches[0])
            for batch, following in zip(batches, [*batches[1:], batches[0][:0]], strict=True):
                ready, ahead = ahead.result(), pool.submit(hashed, following)
                for at, found in zip(batch, ready, strict=True):
                    _, narrow, _, right, fold, _ = cases[at]
                    is_kept = dice.random(len(GROUPS)) > _DROPOUT
                    is_kept &= ~(_IS_WORDING & (dice.random() < _NEW_WORDING))
                    _learn(weights, squares, found, is_kept.nonzero()[0], narrow[_TAG], right, fold)
            if number >= passes // 3:
                mean += weights
    mean /= passes - passes // 3
    return mean[:, : 3 * FOLDS].reshape(-1, FOLDS, 3).transpose(1, 0, 2)


def exported(lanes: Array) -> Array:
    return np.rint(lanes * UNIT).clip(-127, 127).astype(np.int8)


@offline
def _learn(
    weights: Array,
    squares: Array,
    found: Array,
    templates: Array,
    tags: Array,
    right: Array,
    fold: int,
) -> None:
    count = len(tags)
    sums, pulls = np.zeros((count, _WIDTH), np.float32), np.zeros((count, _WIDTH), np.float32)
    for template in templates:
        for at in range(count):
            prefetch(weights, found[template, min(at + 12, count - 1)] * _WIDTH)
            row = weights[found[template, at]]
            for lane in range(_WIDTH):
                sums[at, lane] += row[lane]
    sums /= 1 - _DROPOUT

    margins = np.ones(count * LONGEST, np.float32)
    best_kind = right[:, 1].min() if len(right) else EXACT
    for span, kind in right:
        margins[span] = 0 if kind == best_kind else _LOOSE_MARGIN if kind == LOOSE else -np.inf
    for model in range(FOLDS):
        if model != fold:
            _pull(sums[:, 3 * model :], pulls[:, 3 * model :], tags, margins, len(right) > 0)

    for at in range(count):
        if pulls[at].any():
            for template in templates:
                row, square = weights[found[template, at]], squares[found[template, at]]
                for lane in range(_WIDTH):
                    square[lane] += pulls[at, lane] ** 2
                    row[lane] += np.float32(_RATE) * pulls[at, lane] / np.sqrt(square[lane])


@offline
def _pull(sums: Array, pulls: Array, tags: Array, margins: Array, has_answer: bool) -> None:
    """Toward the best right span, and away from the few that beat it by most."""
    rivals, lengths = np.full(len(tags), -np.inf), np.zeros(len(tags), np.int64)
    right, right_score = -1, -np.inf if has_answer else -_NO_ANSWER_MARGIN + 1
    for first in range(len(tags)):
        inside = sums[first, 0]
        for last in range(first, min(first + LONGEST, len(tags))):
            if tags[last] == 0:
                break
            inside += sums[last, 2]
            score, margin = inside + sums[last, 1], margins[first * LONGEST + last - first]
            if margin == 0 and score > right_score:
                right, right_score = first * LONGEST + last - first, score
            elif margin > 0 and score + margin > rivals[first]:
                rivals[first], lengths[first] = score + margin, last - first
    beating = np.argsort(-rivals)[: min((rivals > right_score).sum(), _RIVALS)]
    for first in beating:
        _add(pulls, first, first + lengths[first], -1 / len(beating))
    if has_answer and (len(beating) or right_score < _NO_ANSWER_MARGIN):
        _add(pulls, right // LONGEST, right // LONGEST + right % LONGEST, 1.0)


@inlined
def _add(pulls: Array, first: int, last: int, pull: float) -> None:
    pulls[first, 0] += pull
    pulls[last, 1] += pull
    for at in range(first, last + 1):
        pulls[at, 2] += pull / 2
