"""Fit trees that say how likely a span is to be right, by squared loss, and export them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cubbylm.recall.evidence import Array
from cubbylm.recall.forest import DEPTH, Forest
from cubbylm.recall.ranker import WHOLE
from cubbylm.recall.spans import LONGEST, best_spans
from cubbylm.recall.teaching.cases import ELSEWHERE, EXACT, LOOSE, Case

_WORTH = {EXACT: 1.0, LOOSE: 0.8, ELSEWHERE: 0.8}
_TREES = 500
_SETTINGS = {
    "objective": "l2", "learning_rate": 0.05, "num_leaves": 100, "max_depth": DEPTH,
    "min_data_in_leaf": 100, "feature_fraction": 0.3, "lambda_l2": 50, "max_bin": 63,
    "deterministic": True, "force_col_wise": True, "verbosity": -1,
}  # fmt: skip


def examples(by_fold: list[Array], cases: Iterable[Case]) -> tuple[Array, Array, Array]:
    """The best spans by weights that never saw their case: their features, worths and weights."""
    features, worths, costs = [], [], []
    for case in cases:
        spans = best_spans(by_fold[case.fold], case.words, case.question)
        kinds = dict(case.right.tolist())
        if len(spans.firsts):
            features.append(spans.features.astype(np.int16))
            places = spans.firsts * LONGEST + spans.lasts - spans.firsts
            worths += [_WORTH.get(kinds.get(each, -1), 0.0) for each in places.tolist()]
            costs += [case.cost] * len(places)
    weights = np.where(worths, 1, costs)
    return np.concatenate(features, dtype=np.float32), np.array(worths), weights


def boost(features: Array, worths: Array, weights: Array, seed: int) -> Forest:
    import lightgbm

    data = lightgbm.Dataset(features, worths, weight=weights)
    trees = lightgbm.train(_SETTINGS | {"seed": seed}, data, _TREES).dump_model()["tree_info"]
    nodes: list[dict[str, Any]] = [each["tree_structure"] for each in trees]
    rows = []
    for number, node in enumerate(nodes):  # it grows as the children join it
        if "leaf_value" in node:
            rows.append((0, 2**31 - 1, number, round(node["leaf_value"] * WHOLE)))
        else:
            rows.append((node["split_feature"], node["threshold"] // 1, len(nodes), 0))
            nodes += node["left_child"], node["right_child"]
    return Forest(np.arange(len(trees), dtype=np.int32), *np.array(rows, np.int32).T)
