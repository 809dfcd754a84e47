"""Decision trees over yes-or-no features, all walked at once.

A tree's leaves are bits, numbered with the absent side first. A feature that is present clears the
leaves on the absent side of its nodes, and the lowest bit left is the leaf that a walk would reach.
"""

from collections import defaultdict
from typing import Any, TypeAlias

import numpy as np

Tree: TypeAlias = "int | list[Any]"
"""A score, or [feature, the tree for when it is absent, the tree for when it is present]."""
MOST_LEAVES = 62


class Forest:
    def __init__(self, trees: list[Tree]) -> None:
        self.trees = trees
        cleared: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._leaves = np.zeros((len(trees), MOST_LEAVES), np.int64)

        def lay_out(tree: int, node: Tree, first: int) -> int:
            """Returns the number of the leaf after this node's."""
            if isinstance(node, int):
                self._leaves[tree, first] = node
                return first + 1
            feature, absent, present = node
            middle = lay_out(tree, absent, first)
            cleared[feature].append((tree, (1 << middle) - (1 << first)))
            return lay_out(tree, present, middle)

        for number, root in enumerate(trees):
            lay_out(number, root, 0)
        self._rows = {feature: row for row, feature in enumerate(cleared)}
        self._masks = np.full((len(cleared), len(trees)), -1, np.int64)
        for row, nodes in enumerate(cleared.values()):
            for number, leaves in nodes:
                self._masks[row, number] &= ~leaves
        self._numbers = np.arange(len(trees))

    def score(self, features: set[str]) -> int:
        rows = [self._rows[feature] for feature in features & self._rows.keys()]
        left = np.bitwise_and.reduce(self._masks[rows])
        return int(self._leaves[self._numbers, np.bitwise_count((left & -left) - 1)].sum())
