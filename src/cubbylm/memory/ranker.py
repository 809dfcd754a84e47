"""The learned integer weights of recall. A score is the sum of its features' weights."""

import bisect
import functools
import json
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from cubbylm.errors import CubbyError

FORMAT = "cubbylm ranker 1"
SHIPPED = Path(str(resources.files("cubbylm.memory") / "ranker.json"))
WHOLE = 1 << 16


class Ranker(NamedTuple):
    weights: dict[str, int]
    margins: list[int]  # the gate's steps, rising
    shares: list[int]  # out of WHOLE; one more than there are steps

    def score(self, features: Iterable[str]) -> int:
        return sum(filter(None, map(self.weights.get, features)))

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
            numbers = [*ranker.weights.values(), *ranker.margins, *ranker.shares]
            if is_ours and len(ranker.shares) == len(ranker.margins) + 1:
                if all(type(number) is int for number in numbers):
                    return ranker
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise CubbyError(f"{path} is not a ranker that `cubbylm teach` wrote")


@functools.cache
def shipped_ranker() -> Ranker:
    return Ranker.read(SHIPPED)
