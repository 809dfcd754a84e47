"""The learned integer weights of recall. A score is the sum of its features' weights."""

import bisect
import contextlib
import functools
import json
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from cubbylm.errors import CubbyError
from cubbylm.memory.forest import Forest

FORMAT = "cubbylm ranker 1"
SHIPPED = Path(str(resources.files("cubbylm.memory") / "ranker.json"))
WHOLE = 1 << 16


Weights = dict[str, int]


def total(weights: Weights, features: Iterable[str]) -> int:
    return sum(filter(None, map(weights.get, features)))


class Ranker(NamedTuple):
    values: Weights  # which span of a clause is its value
    spans: Weights  # which span of a fact answers a question
    facts: Weights  # how much better than no answer a fact is,
    forest: Forest  # together with this
    margins: list[int]  # the gate's steps, rising
    shares: list[int]  # out of WHOLE; one more than there are steps

    def verdict(self, features: set[str]) -> int:
        return total(self.facts, features) + self.forest.score(features)

    def gate(self, margin: int) -> int:
        """The share of the votes that a slot takes when its score is `margin` above no answer."""
        return self.shares[bisect.bisect(self.margins, margin)]

    def to_json(self) -> str:
        fields = {"format": FORMAT, **self._asdict(), "forest": self.forest.trees}
        return json.dumps(fields, separators=(",", ":")) + "\n"

    @classmethod
    def read(cls, path: Path) -> "Ranker":
        with contextlib.suppress(
            ValueError, LookupError, TypeError, AttributeError, RecursionError
        ):
            fields = json.loads(path.read_bytes())
            if fields.pop("format") == FORMAT:
                return cls(**fields | {"forest": Forest(fields["forest"])})
        raise CubbyError(f"{path} is not a ranker that this version's `cubbylm teach` wrote")


@functools.cache
def shipped_ranker() -> Ranker:
    return Ranker.read(SHIPPED)
