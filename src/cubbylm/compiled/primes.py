"""The primes, which both the board and the pointer number things by."""

import math

import numpy as np

from cubbylm.compiled.arrays import Array


def first_primes(count: int) -> Array:
    limit = 16 + count * count.bit_length()  # the n-th prime is below n log2 n
    is_prime = np.ones(limit, bool)
    is_prime[:2] = False
    for factor in range(2, math.isqrt(limit) + 1):
        if is_prime[factor]:
            is_prime[factor * factor :: factor] = False
    return np.flatnonzero(is_prime)[:count]
