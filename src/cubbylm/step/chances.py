"""Probabilities as integers."""

from cubbylm.compiled.lanes import bit_length
from cubbylm.compiled.parts import inlined

CERTAIN = 1 << 32
"""Chances that leave a kernel are out of this."""


@inlined
def share_of(chance: int, part: int, whole: int) -> int:
    """chance x part / whole, for a part of the whole. It is good to about nine digits."""
    dropped, lifted = max(bit_length(whole) - 31, 0), max(bit_length(whole) - bit_length(part), 0)
    share = (part << lifted + 30 - dropped) // max(whole >> dropped, 1)
    return (chance >> 30) * share + ((chance & (1 << 30) - 1) * share >> 30) >> lifted
