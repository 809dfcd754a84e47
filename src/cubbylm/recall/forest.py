"""Decision trees over integers, all walked at once."""

from typing import NamedTuple

import numpy as np

from cubbylm.recall.evidence import Array

DEPTH = 9


class Forest(NamedTuple):
    """Arrays by node. A node's two children are neighbours, and a leaf leads to itself."""

    roots: Array
    features: Array
    thresholds: Array  # a greater value goes to the second child
    children: Array
    values: Array

    def score(self, features: Array) -> Array:
        """The sum of the leaves that each row reaches."""
        flat, rows = features.reshape(-1), np.arange(len(features))[:, None] * features.shape[1]
        nodes = self.roots + rows * 0
        for _ in range(DEPTH):
            is_greater = flat.take(rows + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(nodes) + is_greater
        return self.values.take(nodes).sum(axis=1)
