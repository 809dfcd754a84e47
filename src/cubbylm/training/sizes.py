"""Share the size of a model file among its tables."""

from typing import NamedTuple, Self

from cubbylm.errors import CubbyError, in_bytes
from cubbylm.format.schema import Engine, tensors_of
from cubbylm.tokens.lexicon import MOST_WORDS
from cubbylm.training.settings import Settings

_HEADER_BYTES = 6144
_BYTES_FOR_A_WORD = 400  # of the file; the lexicon then takes about a twentieth
_BYTES_FOR_A_GROUP = 5000  # and the rows of the commonest tokens in the wide tables a thirtieth
_BYTES_FOR_A_FACTOR = 16
_MOST_FACTORS = 1 << 19  # more would not stay in the processor's cache
_ROW_BYTES_FOR_A_TOKEN, _UNPRUNED_BYTES = 8, 16_000_000  # beyond both, rows save next to nothing


class Sizes(NamedTuple):
    file: int  # bytes at most

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(in_bytes(settings.memory if settings.max_size is None else settings.max_size))

    @property
    def words(self) -> int:
        return min(self.file // _BYTES_FOR_A_WORD, MOST_WORDS)

    @property
    def own_groups(self) -> int:
        return self.file // _BYTES_FOR_A_GROUP

    def factors(self, tokens: int) -> int:
        """For the ranking, after training on this many tokens: a power of two."""
        most = min(self.file // _BYTES_FOR_A_FACTOR, tokens, _MOST_FACTORS)
        return 1 << max(most.bit_length() - 1, 1)

    def rows(self, rowless: Engine, tokens: int, factors: int) -> int:
        """The bytes that are left for rows."""
        fixed = _HEADER_BYTES + factors + sum(each.nbytes for each in tensors_of(rowless).values())
        # The row of no context is never pruned: a vote for each token, and their directory.
        least = fixed + 2 * len(rowless.board.tokens) + 1024
        if self.file < least:
            raise CubbyError(
                f"a model with this vocabulary needs at least {least * 9 // 8000 + 1}KB"
            )
        return min(self.file - fixed, max(_ROW_BYTES_FOR_A_TOKEN * tokens, _UNPRUNED_BYTES))
