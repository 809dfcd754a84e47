"""The weights that come with the package. `make weights` rebuilds them."""

from importlib import resources

import safetensors.numpy

from cubbylm.compiled.arrays import Array
from cubbylm.format.schema import Weights

SHIPPED_FILE = resources.files("cubbylm.format") / "default_weights.safetensors"


def shipped_tables(name: str) -> list[Array]:
    """The buckets and the factors of the "mixture", of "scoring" or of the "history"."""
    tables = safetensors.numpy.load(SHIPPED_FILE.read_bytes())
    return [tables[f"{name}.{table}"] for table in Weights.fields]


def shipped_history() -> Weights:
    buckets, factors = shipped_tables("history")
    return Weights(buckets=buckets, factors=factors)
