"""Tables that put each token near the tokens it follows."""

import numpy as np

from cubbylm.board.roots import Shape
from cubbylm.board.table import Table
from cubbylm.board.zeta import prime_zeta_table
from cubbylm.compiled.arrays import Array
from cubbylm.compiled.kernels import offline
from cubbylm.tokens.bigrams import Bigrams


def predecessor_table(bigrams: Bigrams, shape: Shape) -> Table:
    """Commonest first, each token takes the cell with room nearest its placed predecessors."""
    fallback = prime_zeta_table(bigrams.tokens, shape).cells
    order = bigrams.commonest()
    return Table.of_cells(shape, _place(bigrams, order, fallback, shape.distances(), shape.quota))


def shuffled_table(bigrams: Bigrams, shape: Shape, seed: int) -> Table:
    """The control: the same frequencies and packing, with the predecessors scrambled."""
    scrambled = np.random.default_rng(seed).permutation(bigrams.tokens)[bigrams.first]
    return predecessor_table(bigrams._replace(first=scrambled), shape)


@offline
def _place(bigrams: Bigrams, order: Array, fallback: Array, distances: Array, quota: int) -> Array:
    cells = np.full(len(order), -1)
    held = np.zeros(len(distances), np.int64)
    costs = np.zeros(len(distances), np.int64)
    for token in order:
        costs[:] = 0
        pulled = False
        for pair in range(bigrams.starts[token], bigrams.starts[token + 1]):
            source = cells[bigrams.first[pair]]
            if source >= 0:
                pulled = True
                for cell in range(len(costs)):
                    costs[cell] += bigrams.counts[pair] * distances[source, cell]
        choice = costs if pulled else distances[fallback[token]]
        best = -1
        for cell in range(len(costs)):
            if held[cell] < quota and (best < 0 or choice[cell] < choice[best]):
                best = cell
        cells[token] = best
        held[best] += 1
    return cells
