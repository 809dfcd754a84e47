"""What a user can choose about training."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubbylm.board.placements import TABLES
from cubbylm.board.roots import Shape
from cubbylm.errors import CubbyError, in_bytes, whole_number
from cubbylm.format.rows import MOST_SEATS
from cubbylm.pointer.routes import route_bits
from cubbylm.tokens.borrowed import MOST_TOKENS
from cubbylm.tokens.spelling import SMALLEST

PLACEMENTS = ("refit", *TABLES)
_INNER_PAIRS = 256
DRAFTING_VOCABULARY, DRAFTING_BOARD = 16_384, (32, 32)


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    vocabulary: int = 4096
    board: tuple[int, int] = (16, 16)
    quota: int | None = None  # tokens to a cell; by default just enough for the vocabulary
    cells: int = 8
    placement: str = "refit"
    routes: Sequence[str] = ("nlet", "recency")
    max_size: int | str | None = None
    memory: int | str = "4GB"
    keep_private: bool = False
    tokenizer: object = None  # an LLM's; `vocabulary` is then how many of its tokens the cells hold

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0, 2**63 - 1)
        whole_number("vocabulary", self.vocabulary, SMALLEST, MOST_SEATS)
        if not isinstance(self.keep_private, bool):
            raise CubbyError(f"keep_private is True or False, not {self.keep_private!r}")
        if not isinstance(self.board, tuple | list) or len(self.board) != 2:
            raise CubbyError(f"board is (rows, columns), not {self.board!r}")
        shape = self.shape
        whole_number("cells", self.cells, 1, shape.cells)
        most = min(_INNER_PAIRS, MOST_SEATS // shape.cells // 16 * 16)
        whole_number("tokens to a cell", shape.quota, -(-self.vocabulary // shape.cells), most)
        if self.placement not in PLACEMENTS:
            raise CubbyError(
                f"a placement is one of {', '.join(PLACEMENTS)}, not {self.placement!r}"
            )
        if self.tokenizer is not None and shape.cells * -(-shape.quota // 16) * 16 >= MOST_TOKENS:
            raise CubbyError(f"with a tokenizer, the cells may have under {MOST_TOKENS:,} seats")
        route_bits(self.routes)
        in_bytes(self.memory)
        in_bytes(self.max_size or 0)

    @property
    def shape(self) -> Shape:
        shape = Shape.holding(self.vocabulary, *self.board)
        return shape if self.quota is None else shape._replace(quota=self.quota)
