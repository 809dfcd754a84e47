"""Packed rows, read back by a plain reader."""

import numpy as np
import pytest

from cubbylm.board.admission import board_of
from cubbylm.board.roots import Shape
from cubbylm.board.table import Table
from cubbylm.format.packing import FINE_TOTAL, SHORT, LooseRows, pack, packed_bytes
from cubbylm.format.rows import CENTRE_UNIT, MOST_ROWS_IN_LINE, NARROW, ROW_TOTAL, WIDE
from cubbylm.format.schema import Engine
from tests.plain_rows import rows_in

TOKENS = 3000


def random_rows(dice, lengths, lines):
    shares = [dice.dirichlet(np.full(length, dice.choice([0.1, 3]))) for length in lengths]
    return LooseRows(
        line_count=max(lines) + 2,
        lines=lines,
        fingerprints=dice.choice(2**14, len(lengths), replace=False),
        buckets=dice.permutation(255)[: len(lengths)] + 1,
        starts=np.cumsum([0, *lengths]),
        tokens=np.concatenate([dice.choice(TOKENS, length, replace=False) for length in lengths]),
        votes=np.concatenate(shares) * (FINE_TOTAL - 1),
    )


def packed(dice, loose, link_size):
    shape = Shape(quota=16 if link_size == NARROW else 40)
    cells = dice.permutation(shape.cells * shape.quota)[:TOKENS] // shape.quota
    board = board_of(Table.of_cells(shape, cells))
    return Engine(board=board, rows=pack(loose, board, link_size)), shape.points()[cells]


@pytest.mark.parametrize("link_size", [NARROW, WIDE])
def test_rows_come_back_with_each_vote_at_its_nearest_root(link_size):
    dice = np.random.default_rng(link_size)
    lengths = [1, 16, 17, SHORT, SHORT + 1, TOKENS, *dice.integers(1, 90, 200)]
    loose = random_rows(dice, lengths, dice.permutation(len(lengths)) // 7)
    engine, points = packed(dice, loose, link_size)
    rows, board = engine.rows, engine.board
    size = rows.starts.nbytes + rows.lines.nbytes + rows.long.nbytes
    assert size == packed_bytes(loose, board, link_size)

    lines = [rows_in(engine, line) for line in range(loose.line_count)]
    assert sum(map(len, lines)) == len(lengths)
    for number, length in enumerate(lengths):
        row = lines[loose.lines[number]][loose.fingerprints[number]]
        links = slice(*loose.starts[number : number + 2])
        tokens, votes = loose.tokens[links], loose.votes[links].astype(np.int64)
        assert (row.bucket, len(row.roots)) == (loose.buckets[number], length)
        assert (row.centre is not None) == (length > SHORT)

        roots = np.array([row.roots[seat] for seat in board.seats[tokens]])
        whole = max(votes.max() + 1, ROW_TOTAL) if length > SHORT else FINE_TOTAL
        exact = np.sqrt(votes * ROW_TOTAL // whole)
        if link_size == NARROW and length <= SHORT:
            assert (roots == np.clip(np.rint(np.sqrt(exact)), 1, 16) ** 2).all()
        else:
            assert (roots == np.clip(np.rint(exact), 1, 255)).all()
        if length > SHORT:
            centre = CENTRE_UNIT * np.average(points[tokens], axis=0, weights=roots**2)
            assert np.abs(row.centre - centre).max() < 0.51


@pytest.mark.parametrize(("length", "kept"), [(1, MOST_ROWS_IN_LINE), (SHORT, 511 // SHORT)])
def test_a_full_line_keeps_the_rows_that_rest_on_most(length, kept):
    dice = np.random.default_rng(0)
    loose = random_rows(dice, [length] * 31, [0] * 30 + [1])
    engine, _ = packed(dice, loose, NARROW)
    best = np.argsort(loose.buckets[:30])[-kept:]
    assert rows_in(engine, 0).keys() == set(loose.fingerprints[best])
    assert rows_in(engine, 1).keys() == {loose.fingerprints[30]}
