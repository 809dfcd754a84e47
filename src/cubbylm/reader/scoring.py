"""From integer votes to bits, for people to read. No choice of the model depends on them."""

import numpy as np

from cubbylm.compiled.jit import Array
from cubbylm.reader.state import Cursor, Reader
from cubbylm.reader.steps import score_all


def token_bits(reader: Reader, cursor: Cursor, ids: Array) -> Array:
    """Push the ids, and return the surprise of each."""
    shares = np.empty((2, len(ids)), np.int64)
    score_all(reader, cursor, ids, shares)
    return np.log2(shares[1] / shares[0])
