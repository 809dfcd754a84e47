"""Fractional powers in fixed point, by multiplying and taking square roots."""

from cubbylm.compiled.arrays import I64
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import bit_length
from cubbylm.compiled.parts import called, inlined

FIRST_POWER = 16
"""Exponents are in 16ths."""
_BITS = 30


@inlined
def _square_root(number: int) -> int:
    """Rounded down, by Newton's method from above."""
    root = 1 << (bit_length(number) + 1) // 2
    while root * root > number:
        root = (root + number // root) // 2
    return root


@called
def raised(votes: int, top: int, exponent: int) -> int:
    """A number in proportion to votes ** exponent, among votes up to `top`."""
    if exponent == FIRST_POWER:
        return votes
    dropped = max(bit_length(top) - 32, 0)
    ratio = (votes << _BITS - dropped) // (top >> dropped)
    result, square, whole = 1 << _BITS, ratio, exponent // FIRST_POWER
    while whole:
        if whole & 1:
            result = result * square >> _BITS
        square, whole = square * square >> _BITS, whole >> 1
    part = FIRST_POWER // 2
    while part:
        ratio = _square_root(ratio << _BITS)
        if exponent & part:
            result = result * ratio >> _BITS
        part >>= 1
    return result


@kernel
def raise_all(descending: I64, exponent: int) -> None:
    top = descending[0]
    for at in range(len(descending)):
        descending[at] = raised(descending[at], top, exponent)
