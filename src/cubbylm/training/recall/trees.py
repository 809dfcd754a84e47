"""Boosted trees over yes-or-no features. Each corrects the squared hinge of those before it."""

import numpy as np

from cubbylm.compiled.jit import Array, offline
from cubbylm.memory.forest import Tree
from cubbylm.training.recall.hinge import UNIT, Choices, Packed, common_features

_TREES, _LEAVES = 300, 40
_RATE = 0.07
_LEAST_LEAF = 12
_SHRINK = 5.0
_FEATURES_TRIED = 0.3


def boost(choices: Choices, seed: int) -> list[Tree]:
    """The sum of the trees is about UNIT for a right choice, and -UNIT for a wrong one."""
    packed, names = choices.packed(), list(choices.names)
    dice = np.random.default_rng(seed)
    signs, scores = np.where(packed.costs == 0, 1.0, -1.0), np.zeros(len(packed.costs))
    is_common = common_features(packed, np.arange(len(packed.sources)), len(names), _LEAST_LEAF)
    described = np.flatnonzero(np.diff(packed.feature_ends))
    trees = []
    for _ in range(_TREES):
        shortfall = np.maximum(1 - signs * scores, 0)
        pulls = np.column_stack([signs * shortfall, (shortfall > 0) + 0.05, np.ones(len(signs))])
        tried = is_common & (dice.random(len(names)) < _FEATURES_TRIED)
        splits, leaves = _grow(*_only(packed, tried), described, pulls, int(tried.sum()), scores)
        trees.append(_nested(0, splits, leaves, [names[at] for at in np.flatnonzero(tried)]))
    return trees


def _only(packed: Packed, tried: Array) -> tuple[Array, Array]:
    """The choices' features and their ends, renumbered among those tried."""
    is_kept = tried[packed.features]
    ends = np.append(0, is_kept.cumsum())[packed.feature_ends]
    return (tried.cumsum() - 1)[packed.features[is_kept]], ends


def _nested(node: int, splits: Array, leaves: Array, names: list[str]) -> Tree:
    feature, absent = splits[node]
    if feature < 0:
        return round(leaves[node] * UNIT)
    return [names[feature], *(_nested(absent + side, splits, leaves, names) for side in (0, 1))]


@offline
def _sums(features: Array, ends: Array, members: Array, pulls: Array, size: int) -> Array:
    """By feature, and last for all: the members' gradient, curvature and number."""
    sums = np.zeros((size + 1, 3))
    for member in members:
        for part in range(3):
            sums[size, part] += pulls[member, part]
        for at in range(ends[member], ends[member + 1]):
            for part in range(3):
                sums[features[at], part] += pulls[member, part]
    return sums


@offline
def _best_split(sums: Array) -> tuple[float, int]:
    whole, best_gain, best = sums[-1], 0.0, -1
    for feature in range(len(sums) - 1):
        gradient, curvature, count = sums[feature]
        if min(count, whole[2] - count) >= _LEAST_LEAF:
            gain = gradient**2 / (curvature + _SHRINK) - whole[0] ** 2 / (whole[1] + _SHRINK)
            gain += (whole[0] - gradient) ** 2 / (whole[1] - curvature + _SHRINK)
            if gain > best_gain:
                best_gain, best = gain, feature
    return best_gain, best


@offline
def _grow(
    features: Array, ends: Array, everyone: Array, pulls: Array, size: int, scores: Array
) -> tuple[Array, Array]:
    """Split the most promising leaf each time. Adds the tree's values to `scores`."""
    members, sums = [everyone], [_sums(features, ends, everyone, pulls, size)]
    offers = [_best_split(sums[0])]
    splits, leaves = np.full((2 * _LEAVES, 2), -1), np.zeros(2 * _LEAVES)
    for _ in range(_LEAVES - 1):
        node = int(np.array([gain for gain, _ in offers]).argmax())
        feature, offers[node] = offers[node][1], (0.0, -1)
        if feature < 0:
            break
        has = np.zeros(len(members[node]), np.bool_)
        for place, member in enumerate(members[node]):
            for at in range(ends[member], ends[member + 1]):
                has[place] |= features[at] == feature
        present = _sums(features, ends, members[node][has], pulls, size)
        splits[node, 0], splits[node, 1] = feature, len(members)
        for side, side_sums in ((~has, sums[node] - present), (has, present)):
            members.append(members[node][side])
            sums.append(side_sums)
            offers.append(_best_split(side_sums))
    for node in range(len(members)):
        if splits[node, 0] < 0:
            leaves[node] = _RATE * sums[node][-1, 0] / (sums[node][-1, 1] + _SHRINK)
            scores[members[node]] += leaves[node]
    return splits, leaves
