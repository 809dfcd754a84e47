"""The primes that atoms are given."""

import functools
import math

_BASES = (2, 3, 5, 7, 11, 13, 17)


@functools.lru_cache(1 << 12)
def next_prime(number: int) -> int:
    """Miller-Rabin, which these bases make exact below 3 x 10**14."""
    while True:
        number += 1
        if number in _BASES:
            return number
        if math.gcd(number, math.prod(_BASES)) > 1:
            continue
        twos = ((number - 1) & (1 - number)).bit_length() - 1
        odd = (number - 1) >> twos
        if all(
            pow(base, odd, number) == 1
            or any(pow(base, odd << n, number) == number - 1 for n in range(twos))
            for base in _BASES
        ):
            return number
