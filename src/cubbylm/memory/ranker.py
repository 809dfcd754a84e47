"""The learned integer weights of recall. A score is the sum of its features' weights."""

import bisect
import functools
import json
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from cubbylm.errors import CubbyError

FORMAT = "cubbylm ranker 1"
SHIPPED = Path(str(resources.files("cubbylm.memory") / "ranker.json"))
WHOLE = 1 << 16


Weights = dict[str, int]
Tree: TypeAlias = "int | list[Any]"
"""A score, or [feature, the tree for when it is absent, the tree for when it is present]."""


def total(weights: Weights, features: Iterable[str]) -> int:
    return sum(filter(None, map(weights.get, features)))


class Ranker(NamedTuple):
    values: Weights  # which span of a clause is its value
    spans: Weights  # which span of a fact answers a question
    facts: Weights  # how much better than no answer a fact is,
    trees: list[Tree]  # together with these
    margins: list[int]  # the gate's steps, rising
    shares: list[int]  # out of WHOLE; one more than there are steps

    def verdict(self, features: set[str]) -> int:
        score = total(self.facts, features)
        for node in self.trees:
            while isinstance(node, list):
                node = node[1 + (node[0] in features)]
            score += node
        return score

    def gate(self, margin: int) -> int:
        """The share of the votes that a slot takes when its score is `margin` above no answer."""
        return self.shares[bisect.bisect(self.margins, margin)]

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **self._asdict()}, indent=0, sort_keys=True) + "\n"

    @classmethod
    def read(cls, path: Path) -> "Ranker":
        try:
            fields = json.loads(path.read_bytes())
            is_ours = fields.pop("format") == FORMAT
            ranker = cls(**fields)
            numbers = [*ranker.facts.values(), *ranker.margins, *ranker.shares]
            if is_ours and len(ranker.shares) == len(ranker.margins) + 1:
                if all(type(number) is int for number in numbers):
                    return ranker
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise CubbyError(f"{path} is not a ranker that `cubbylm teach` wrote")


@functools.cache
def shipped_ranker() -> Ranker:
    return Ranker.read(SHIPPED)
