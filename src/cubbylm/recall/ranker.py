"""All that recall has learned, as integers: the shipped reader, and what `teach` adds to it."""

import contextlib
import functools
import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cubbylm.errors import CubbyError
from cubbylm.recall.evidence import Array
from cubbylm.recall.forest import Forest
from cubbylm.recall.spans import joined

FORMAT = "cubbylm ranker 2"
SHIPPED = Path(__file__).with_name("reader.npz")
WHOLE = 1 << 16
"""The trees give a span's chance of being right, out of this."""
ENOUGH = WHOLE * 38 // 100
_TAUGHT_PAIR = 120  # the least weight, in a file of version 1, of two words that mean the same


class Ranker(NamedTuple):
    values: dict[str, int]  # which span of a clause is its value
    weights: Array  # which spans could answer a question
    forest: Forest  # how likely each of those is to be right
    related: dict[str, list[str]]  # for a question's stem, others that mean the same

    @classmethod
    def read(cls, path: Path) -> "Ranker":
        """The shipped one, as a file from `teach` adapts it."""
        shipped = shipped_ranker()
        with contextlib.suppress(
            ValueError, LookupError, TypeError, AttributeError, RecursionError
        ):
            fields = json.loads(path.read_bytes())
            if fields["format"] == "cubbylm ranker 1":
                return shipped._replace(related=_pairs_of_version_1(fields))
            if fields["format"] == FORMAT:
                changes = np.array(fields["changes"], np.int64).reshape(-1, 4)
                weights = shipped.weights.copy()
                weights[changes[:, 0]] += joined(changes[:, 1:].clip(-1024, 1024))
                related = {word: list(map(str, same)) for word, same in fields["related"].items()}
                return shipped._replace(weights=weights, related=related)
        raise CubbyError(f"{path} is not a ranker that this version's `cubbylm teach` wrote")


def taught_file(related: dict[str, list[str]], changes: Array) -> bytes:
    """`changes` are to the shipped weights, by place and lane."""
    moved = np.flatnonzero(changes.any(axis=1))
    rows = np.column_stack([moved, changes[moved]]).tolist()
    fields = {"format": FORMAT, "related": related, "changes": rows}
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def _pairs_of_version_1(fields: dict[str, Any]) -> dict[str, list[str]]:
    related = defaultdict(list)
    for feature, weight in fields["facts"].items():
        kind, *pair = feature.split()
        if kind == "swap" and weight >= _TAUGHT_PAIR and len(pair) == 2 and "".join(pair).isalpha():
            related[pair[0]].append(pair[1])
    return dict(related)


def write_shipped(path: Path, values: dict[str, int], lanes: Array, forest: Forest) -> None:
    listed = np.frombuffer(json.dumps(values).encode(), np.uint8)
    np.savez_compressed(path, value_weights=listed, lanes=lanes.T.copy(), **forest._asdict())


def shipped_lanes() -> Array:
    with np.load(SHIPPED) as arrays:
        return arrays["lanes"].T


@functools.cache
def shipped_ranker() -> Ranker:
    with np.load(SHIPPED) as arrays:
        values = json.loads(arrays["value_weights"].tobytes())
        forest = Forest(*(arrays[name].astype(np.intp) for name in Forest._fields))
    return Ranker(values, joined(shipped_lanes()), forest, {})
