import hashlib
import itertools
from collections import Counter

import numpy as np
import pytest

from cubbylm.board.admission import SCRATCH, UNIT, board_of, nearest_cells
from cubbylm.board.placements import TABLES, named_table
from cubbylm.board.roots import ROOTS, Shape
from cubbylm.board.table import Table
from cubbylm.board.zeta import prime_zeta_table
from cubbylm.compiled.arrays import I32
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.primes import first_primes
from cubbylm.errors import CubbyError
from cubbylm.format.schema import Board
from cubbylm.tokens.bigrams import Bigrams
from cubbylm.training.refit import reassign


def zipf_bigrams(tokens, seed):
    ids = np.random.default_rng(seed).zipf(1.3, 4000) % tokens
    return ids, Bigrams.of(ids[:-1], ids[1:], tokens)


def test_distances_around_any_cell():
    for row in Shape().distances():
        assert Counter(row.tolist()) == {0: 1, 4: 4, 8: 30, 12: 52, 16: 169}


def test_prime_zeta_table_matches_its_published_hash():
    table = prime_zeta_table(4096, Shape())
    assert first_primes(4096)[-1] == 38_873
    assert table.roots()[[0, 1, 2, 4095]].tolist() == [
        [8, 1, 11, 8], [6, 12, 9, 2], [1, 3, 5, 3], [7, 9, 3, 2]
    ]  # fmt: skip
    assert hashlib.sha256(ROOTS[table.roots()].astype("<i4").tobytes()).hexdigest() == (
        "e9e03bcd95b78632a7f18d1b27c07d37f0ba82c52eee692c37da011eadac8804"
    )


@pytest.mark.parametrize("seed", range(3))
def test_predecessor_table_matches_a_plain_reference(seed):
    shape = Shape(8, 4, 4)
    ids, bigrams = zipf_bigrams(120, seed)
    pairs, frequency = Counter(itertools.pairwise(ids)), Counter(ids[1:])
    distances, fallback = shape.distances(), prime_zeta_table(120, shape).cells
    placed = {}
    for token in sorted(range(120), key=lambda token: (-frequency[token], token)):
        pulls = [(placed[s], n) for (s, t), n in pairs.items() if t == token and s in placed]
        costs = sum(n * distances[cell] for cell, n in pulls or [(fallback[token], 1)])
        free = [cell for cell in range(32) if list(placed.values()).count(cell) < shape.quota]
        placed[token] = min(free, key=costs.__getitem__)
    found = named_table("predecessor", bigrams, shape, 0).cells
    assert found.tolist() == [placed[token] for token in range(120)]


@pytest.mark.parametrize("name", TABLES)
def test_a_full_vocabulary_fills_every_cell_with_distinct_vectors(name):
    table = named_table(name, zipf_bigrams(512, 0)[1], Shape.holding(512, 8, 4), seed=1)
    assert set(np.bincount(table.cells)) == {16}
    assert len(np.unique(ROOTS[table.roots()], axis=0)) == 512


def test_the_recount_refuses_a_crowded_cell_and_equal_vectors():
    with pytest.raises(CubbyError, match="quota"):
        Table.of_cells(Shape(4, 4, 2), np.array([3, 3, 3]))
    with pytest.raises(CubbyError, match="same vector"):
        Table(Shape(4, 4, 2), np.array([3, 3]), np.zeros((2, 2), int)).recounted()


@kernel
def nearest(board: Board, centre: I32, count: int, cells: I32, scratch: I32):
    return nearest_cells(board, centre, count, cells, scratch)


@pytest.mark.parametrize("sides", [(16, 16), (8, 4), (32, 16), (4, 32), (32, 32)])
@pytest.mark.usefixtures("uncached")
def test_admission_opens_the_nearest_occupied_cells(sides):
    dice, shape = np.random.default_rng(0), Shape(*sides, 16)
    table = Table.of_cells(shape, dice.integers(shape.cells, size=shape.cells))
    board, occupied = board_of(table), np.unique(table.cells)
    cells, scratch = np.zeros(shape.cells, np.int32), np.zeros(SCRATCH, np.int32)
    for step in (1, UNIT) * 50:  # coarse centres make ties
        centre = (dice.integers(-2 * UNIT, 2 * UNIT, 16) // step * step).astype(np.int32)
        count = int(dice.choice([1, 8, 34, shape.cells]))
        distances = np.abs(shape.points()[occupied] * UNIT - centre).sum(axis=1)
        found = nearest(board, centre, count, cells, scratch)
        assert list(cells[:found]) == list(occupied[distances.argsort(kind="stable")][:count])


def test_reassignment_leaves_no_swap_that_gains():
    credit = np.random.default_rng(0).integers(100, size=(60, 16), dtype=np.int32)
    cells = reassign(credit, np.arange(60) % 16, 4)
    gains = credit[:, cells] - credit[np.arange(60), cells][:, None]
    assert np.bincount(cells).max() == 4
    assert (gains + gains.T).max() == 0
