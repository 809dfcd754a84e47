"""The prime-zeta table: a placement that needs no text, only each id's prime."""

import numpy as np

from cubbylm.board.roots import ROOTS, Shape
from cubbylm.board.table import Table
from cubbylm.compiled.arrays import Array
from cubbylm.compiled.primes import first_primes
from cubbylm.format.schema import AXES

_ZETA_ZEROS = np.array([
    14.134725142, 21.022039639, 25.010857580, 30.424876126,
    32.935061588, 37.586178159, 40.918719012, 43.327073281,
    48.005150881, 49.773832478, 52.970321478, 56.446247697,
    59.347044003, 60.831778525, 65.112544048, 67.079810529,
]).reshape(4, 4)  # fmt: skip
_COSINE_AXES, _SINE_AXES = [0, 2, 3, 5], [1, 4, 7, 6]
_TAKEN = -(1 << 40)


def prime_zeta_table(tokens: int, shape: Shape) -> Table:
    """In id order, each token takes its best cell with room, then its best unused inner pair."""
    scores = _root_scores(tokens)
    row_roots, column_roots = shape.outer_roots().T
    room = np.full(shape.cells, shape.quota)
    used = np.zeros((shape.cells, 16, 16), bool)
    cells, inner = np.empty(tokens, np.int64), np.empty((tokens, 2), np.int64)
    for token, (first, second, third, last) in enumerate(scores):
        cell = np.where(room > 0, first[row_roots] + last[column_roots], _TAKEN).argmax()
        pair = divmod(np.where(used[cell], _TAKEN, second[:16, None] + third[:16]).argmax(), 16)
        cells[token], inner[token] = cell, pair
        room[cell] -= 1
        used[cell][pair] = True
    return Table(shape, cells, inner).recounted()


def _root_scores(tokens: int) -> Array:
    """(tokens, blocks, roots): how well each root matches the phases of each block."""
    angles = np.log(first_primes(tokens))[:, None, None] * _ZETA_ZEROS
    phases = np.zeros((tokens, 4, AXES), np.int64)
    phases[..., _COSINE_AXES] = np.rint(2**30 * np.cos(angles) / np.sqrt(2))
    phases[..., _SINE_AXES] = np.rint(2**30 * np.sin(angles) / np.sqrt(2))
    return np.stack([(phases * root).sum(axis=2) for root in ROOTS], axis=2)
