"""The prime registry: every canonical token is an atom with a prime, rarer ones a larger."""

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.compiled.logs import LOG_BITS, fixed_log2
from cubbylm.compiled.primes import first_primes
from cubbylm.format.schema import Registry

NAT = 256
"""Key scores are natural logs in 256ths."""
_LN2 = 45_426  # in 65536ths


def registry_of(fold: Array, frequencies: Array) -> Registry:
    canonical, which = np.unique(fold, return_inverse=True)
    folded = np.zeros(len(canonical), np.int64)
    np.add.at(folded, which, frequencies)
    atoms = np.argsort(np.argsort(-folded, kind="stable"))[which] + 1
    return Registry(atoms=atoms, logs=fixed_ln(np.append(1, first_primes(len(canonical)))))


def fixed_ln(numbers: Array) -> Array:
    shift = LOG_BITS + 16
    return (fixed_log2(numbers) * _LN2 * NAT + (1 << shift - 1)) >> shift
