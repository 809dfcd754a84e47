"""Logarithms in fixed point, so that tables built from them match on every machine."""

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.compiled.kernels import offline
from cubbylm.compiled.lanes import bit_length

LOG_BITS = 24


@offline
def fixed_log2(numbers: Array) -> Array:
    """log2 of each number below 2**31, in units of 2**-LOG_BITS. Zero gives zero."""
    logs = np.zeros(len(numbers), np.int64)
    for i in range(len(numbers)):
        number = max(numbers[i], 1)
        log = bit_length(number) - 1
        mantissa = number << (30 - log)
        for _ in range(LOG_BITS):  # squaring doubles the log, which lifts out its next bit
            mantissa = mantissa * mantissa >> 30
            carry = mantissa >> 31
            mantissa >>= carry
            log = 2 * log + carry
        logs[i] = log
    return logs
