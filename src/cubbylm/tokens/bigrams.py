"""Which tokens follow which, and how often."""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array

_BATCH = 1 << 21


class Bigrams(NamedTuple):
    """Distinct pairs, sorted by their second token."""

    first: Array
    second: Array
    counts: Array
    starts: Array  # the pairs that end in token t are starts[t] : starts[t + 1]

    @classmethod
    def of(cls, first: Array, second: Array, tokens: int) -> "Bigrams":
        """Count first[i] -> second[i], a batch at a time to bound memory."""
        pairs = counts = np.zeros(0, np.int64)
        for at in range(0, len(first), _BATCH):
            batch = second[at : at + _BATCH].astype(np.int64) * tokens + first[at : at + _BATCH]
            new_pairs, new_counts = np.unique(batch, return_counts=True)
            pairs, counts = np.append(pairs, new_pairs), np.append(counts, new_counts)
        return cls.merged(pairs % tokens, pairs // tokens, counts, tokens)

    @classmethod
    def merged(cls, first: Array, second: Array, counts: Array, tokens: int) -> "Bigrams":
        """Sum the counts of equal pairs."""
        pairs, which = np.unique(second * tokens + first, return_inverse=True)
        summed = np.zeros(len(pairs), np.int64)
        np.add.at(summed, which, counts)
        starts = np.searchsorted(pairs // tokens, np.arange(tokens + 1))
        return cls(pairs % tokens, pairs // tokens, summed, starts)

    @property
    def tokens(self) -> int:
        return len(self.starts) - 1

    def among(self, tokens: int) -> "Bigrams":
        """Of the first so many tokens."""
        if tokens >= self.tokens:
            return self
        is_kept = (self.first < tokens) & (self.second < tokens)
        return self.merged(self.first[is_kept], self.second[is_kept], self.counts[is_kept], tokens)

    def reversed(self) -> "Bigrams":
        return self.merged(self.second, self.first, self.counts, self.tokens)

    def frequencies(self) -> Array:
        """How often each token came second."""
        return np.diff(np.append(0, self.counts.cumsum())[self.starts])

    def commonest(self) -> Array:
        """The ids by falling frequency, ties to the lower id."""
        return np.argsort(-self.frequencies(), kind="stable")

    def successor_table(self) -> Array:
        """Each token's commonest successor, ties to the lower id."""
        order = np.lexsort((self.second, -self.counts, self.first))
        known, best = np.unique(self.first[order], return_index=True)
        table = np.full(self.tokens, self.commonest()[0])
        table[known] = self.second[order[best]]
        return table
