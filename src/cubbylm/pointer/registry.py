"""The prime registry: every canonical token is an atom with a prime, rarer ones a larger."""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, frozen
from cubbylm.compiled.logs import LOG_BITS, fixed_log2
from cubbylm.compiled.primes import first_primes

NAT = 256
"""Key scores are natural logs in 256ths."""
_LN2 = 45_426  # in 65536ths


class Registry(NamedTuple):
    """Atom n has the n-th prime. Atom 0 stands for no token at all, and has 1."""

    atoms: Array  # by token
    logs: Array  # by atom: ln p

    @classmethod
    def of(cls, fold: Array, frequencies: Array) -> "Registry":
        canonical, which = np.unique(fold, return_inverse=True)
        folded = np.zeros(len(canonical), np.int64)
        np.add.at(folded, which, frequencies)
        atoms = np.argsort(np.argsort(-folded, kind="stable"))[which] + 1
        logs = fixed_ln(np.append(1, first_primes(len(canonical))))
        return cls(frozen(atoms.astype(np.uint16)), frozen(logs.astype(np.int32)))


def fixed_ln(numbers: Array) -> Array:
    shift = LOG_BITS + 16
    return (fixed_log2(numbers) * _LN2 * NAT + (1 << shift - 1)) >> shift
