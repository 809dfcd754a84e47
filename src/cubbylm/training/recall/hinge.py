"""Fit weights so that in each group of choices a right one wins by a margin."""

import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, offline

UNIT = 1000
"""An exported score of this much is the margin that training asks for."""
FOLDS = 4
_PASSES = 20
_RATE = 0.06
_DROPOUT = 0.15
_DECAY = 0.02  # each pass; it keeps rare features small
_LEAST_GROUPS = 3  # a feature that fewer groups have could only learn those by heart


class Choices:
    """Groups of choices, each with its features and its cost. A group's cheapest are right."""

    def __init__(self) -> None:
        self.names: dict[str, int] = {}
        self._features, self._feature_ends = array.array("i"), array.array("q", [0])
        self._costs, self._group_ends = array.array("d"), array.array("q", [0])
        self._sources = array.array("i")

    def add(self, group: Iterable[tuple[Sequence[str], float]], source: int) -> None:
        """Variants of one dialogue share a `source`."""
        names = self.names
        for features, cost in group:
            self._features.extend([names.setdefault(each, len(names)) for each in features])
            self._feature_ends.append(len(self._features))
            self._costs.append(cost)
        self._group_ends.append(len(self._costs))
        self._sources.append(source)

    def packed(self) -> "Packed":
        columns = self._features, self._feature_ends, self._costs, self._group_ends, self._sources
        return Packed(*(np.frombuffer(each, each.typecode) for each in columns))

    def fit(self, seed: int, without_fold: int = -1, unit: int = UNIT) -> dict[str, int]:
        packed = self.packed()
        groups = np.flatnonzero(packed.sources % FOLDS != without_fold)
        weights = descend(packed, groups, len(self.names), seed)
        rounded = np.rint(weights * unit).astype(int).tolist()
        return {name: each for name, each in zip(self.names, rounded, strict=True) if abs(each) > 9}


class Packed(NamedTuple):
    features: Array
    feature_ends: Array
    costs: Array
    group_ends: Array
    sources: Array


@offline
def common_features(choices: Packed, groups: Array, size: int, least: int) -> Array:
    """Those that at least this many dialogues have."""
    seen, last = np.zeros(size, np.int64), np.full(size, -1)
    for group in groups:
        first, end = choices.feature_ends[choices.group_ends[group : group + 2]]
        for feature in choices.features[first:end]:
            seen[feature] += last[feature] != choices.sources[group]
            last[feature] = choices.sources[group]
    return seen >= least


@offline
def descend(choices: Packed, groups: Array, size: int, seed: int) -> Array:
    """AdaGrad on the structured hinge, with dropout; the mean of the later passes."""
    np.random.seed(seed)
    is_common = common_features(choices, groups, size, _LEAST_GROUPS)
    weights, mean, squares = np.zeros(size), np.zeros(size), np.ones(size)
    steps, chances = np.zeros(size), np.random.random(2 * size)
    kept = np.where(chances > _DROPOUT, 1 / (1 - _DROPOUT), 0.0)
    for number in range(_PASSES):
        for group in np.random.permutation(groups):
            scale = kept[np.random.randint(size) :]
            first, end = choices.group_ends[group], choices.group_ends[group + 1]
            least = choices.costs[first:end].min()
            right = rival = int(first)
            right_score = rival_score = -np.inf
            for choice in range(first, end):
                score = choices.costs[choice]
                for at in range(choices.feature_ends[choice], choices.feature_ends[choice + 1]):
                    score += weights[choices.features[at]] * scale[choices.features[at]]
                if choices.costs[choice] == least and score > right_score:
                    right, right_score = choice, score
                if score > rival_score:
                    rival, rival_score = choice, score
            if rival_score <= right_score:
                continue
            up = choices.features[choices.feature_ends[right] : choices.feature_ends[right + 1]]
            down = choices.features[choices.feature_ends[rival] : choices.feature_ends[rival + 1]]
            for feature in up:
                steps[feature] += 1
            for feature in down:
                steps[feature] -= 1
            for feature in np.concatenate((up, down)):
                step, steps[feature] = steps[feature] * scale[feature] * is_common[feature], 0
                squares[feature] += step * step
                weights[feature] += _RATE * step / np.sqrt(squares[feature])
        weights *= 1 - _DECAY
        if number >= _PASSES // 2:
            mean += weights / (_PASSES - _PASSES // 2)
    return mean
