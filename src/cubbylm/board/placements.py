"""The placements that need no reader, by name."""

import numpy as np

from cubbylm.board.predecessor import predecessor_table, shuffled_table
from cubbylm.board.roots import Shape
from cubbylm.board.table import Table
from cubbylm.board.zeta import prime_zeta_table
from cubbylm.errors import CubbyError
from cubbylm.tokens.bigrams import Bigrams

TABLES = ("predecessor", "neighbour", "shuffled", "prime-zeta", "random")


def named_table(name: str, bigrams: Bigrams, shape: Shape, seed: int) -> Table:
    match name:
        case "predecessor":
            return predecessor_table(bigrams, shape)
        case "neighbour":  # successors pull as well as predecessors
            edges = (
                np.append(*pair) for pair in zip(bigrams[:3], bigrams.reversed()[:3], strict=True)
            )
            first, second, counts = edges
            return predecessor_table(Bigrams.merged(first, second, counts, bigrams.tokens), shape)
        case "shuffled":
            return shuffled_table(bigrams, shape, seed)
        case "prime-zeta":
            return prime_zeta_table(bigrams.tokens, shape)
        case "random":
            seats = np.random.default_rng(seed).permutation(shape.cells * shape.quota)
            return Table.of_cells(shape, seats[: bigrams.tokens] // shape.quota)
    raise CubbyError(f"a table is one of {', '.join(TABLES)}, not {name!r}")
