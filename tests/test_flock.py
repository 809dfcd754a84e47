"""The vector readers and the dose's move choice, against plain references."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest

from cubbylm.board.roots import ROOTS as ALL_ROOTS
from cubbylm.lab.flock import Flock
from cubbylm.lab.geometry import GENERATORS, geometry
from cubbylm.lab.learning import Learner, Plan, coordinate
from cubbylm.lab.outcomes import measure
from cubbylm.lab.rows import WINDOW, Rows

ROOTS = ALL_ROOTS[:16]
L1 = np.abs(ROOTS[:, None] - ROOTS).sum(axis=2).tolist()
HAMMING = (ROOTS[:, None] != ROOTS).sum(axis=2).tolist()


@pytest.fixture(scope="module")
def tables():
    return geometry()


class Node(NamedTuple):
    frame: int
    payload: int
    leaf: int  # its first


def snap(vectors):
    gaps = sum(vectors) - len(vectors) * ROOTS
    return min(zip(np.abs(gaps).sum(axis=1), (gaps != 0).sum(axis=1), range(16), strict=True))[2]


def links(levels, depth, at, window):
    """The nodes behind each of the five dials."""
    level, node = levels[depth], levels[depth][at]
    has_parent = at // 3 < len(level) // 3
    family = levels[depth + 1][at // 3 :][:1] if depth < 4 else []
    family += levels[depth - 1][3 * at : 3 * at + 3] if depth else []
    siblings = [level[n] for n in (at - 1, at + 1) if has_parent and n // 3 == at // 3]
    twins = [leaf for leaf in levels[0][: node.leaf] if window[leaf.leaf] == window[node.leaf]]
    alike = [other for other in level[:at] if other.frame == node.frame]
    return family, siblings, level[:at][-1:], twins[-1:], alike[-1:]


def plain_read(carry, flock, window, block):
    by = 0 if block else 3
    roots = flock.roots[window].tolist()
    here = roots[-1][by]

    def consensus(nodes, frame):
        return snap([ROOTS[carry[node.frame, frame, node.payload]] for node in nodes])

    levels = [[Node(each[by], each[block], at) for at, each in enumerate(roots[:-1])]]
    for _ in range(4):
        triples = zip(*[iter(levels[-1])] * 3, strict=False)
        levels.append([t[0]._replace(payload=consensus(t, t[0].frame)) for t in triples])
    terms = [ROOTS[roots[-1][block]]]
    for depth, level in enumerate(levels):
        if level and flock.gates[block, depth]:
            order = []
            for at, node in enumerate(level):
                linked = zip(flock.dials[depth], links(levels, depth, at, window), strict=True)
                score = sum(dial * (8 - L1[n.frame][here]) for dial, each in linked for n in each)
                order.append((-score, L1[node.frame][here], HAMMING[node.frame][here], -at, node))
            kept = [each[-1] for each in sorted(order)[:8]]
            terms.append(flock.gates[block, depth] * ROOTS[consensus(kept, here)])
    return snap(terms)


def plain_outcome(carry, flock, window, target, k):
    output = [plain_read(carry, flock, window, block) for block in range(4)]
    roots = flock.roots.tolist()
    cells = [16 * each[0] + each[3] for each in roots]
    far = [sum(L1[a][b] for a, b in zip(output, each, strict=True)) for each in roots]
    away = {cell: L1[output[0]][cell // 16] + L1[output[3]][cell % 16] for cell in sorted(cells)}
    ranked = sorted(away, key=away.get)
    admitted = sorted(
        (t for t, cell in enumerate(cells) if cell in ranked[:k]), key=far.__getitem__
    )
    home, rank = cells[target], ranked.index(cells[target]) + 1
    t = max(0, 32 + far[target] - min(far[token] for token in admitted if token != target))
    a = max(0, 8 + away[home] - min(away[cell] for cell in ranked[:k] if cell != home))
    place = admitted.index(target) + 1 if target in admitted else 0
    return 16 * output[0] + output[3], rank, place, 8 * t + 32 * a, 8 * t + 32 * max(0, rank - k)


def plain_outcomes(tables, flock, rows, k):
    return [
        plain_outcome(tables.transport, flock, rows.ids[start:end], rows.ids[end], k)
        for start, end in zip(rows.starts, rows.targets, strict=True)
    ]


def test_transport_has_its_check_value(tables):
    assert "".join(f"{root:x}" for root in tables.transport[0, 3]) == "3ed12a956bc87f04"
    assert all(tables.transport[a, b, a] == b for a in range(16) for b in range(16))


def test_the_generators_are_products_of_octonion_left_multiplications():
    left = np.zeros((8, 8, 8), int)
    for i in range(1, 8):
        left[i, i, 0], left[i, 0, i] = 1, -1
    for triple in ("124", "235", "346", "457", "561", "672", "713"):
        for turn in range(3):
            a, b, c = map(int, triple[turn:] + triple[:turn])
            left[a, c, b], left[b, c, a] = 1, -1
    products = [ROOTS @ (left[i] @ left[j]).T for i, j in itertools.combinations(range(1, 7), 2)]
    assert (np.array(products) == ROOTS[GENERATORS]).all()


def test_rows_know_their_window_and_their_copies():
    rows = Rows.of(np.array([0, 1, 7, 8, 7, 8, 7, 9, 2, 7, 9, 0, 1, 7, 9, *[6] * 300, 0]), False)
    assert rows.targets[rows.is_copy][:3].tolist() == [5, 6, 10]
    assert 14 not in rows.targets[rows.is_copy]
    assert (rows.starts[13], (rows.targets - rows.starts).max()) == (11, WINDOW)
    assert Rows.of(rows.ids, replies_only=True).wanted.tolist() == [7, 9, 0]


@pytest.mark.parametrize("reader", ["last token", "flock", "gates", "relation", "relation again"])
def test_a_reader_matches_its_reference(tables, reader):
    dice = np.random.default_rng(len(reader))
    flock = Flock.on(dice.integers(16, size=(90, 4)), leaf_gate=reader != "last token")
    if reader not in ("last token", "flock"):
        flock.gates[:] = dice.integers(-1, 2, flock.gates.shape)
    if "relation" in reader:
        flock.dials[:] = dice.integers(-1, 2, flock.dials.shape)
    rows = Rows.of(np.append(0, dice.integers(1, 90, 260)), False)
    rows = rows.only(np.r_[0:12, 12:260:11])
    found = np.transpose(measure(tables, flock, rows, 8))
    assert list(map(tuple, found.tolist())) == plain_outcomes(tables, flock, rows, 8)


@pytest.mark.parametrize(("objective", "column"), [("margin", 3), ("rank", 4)])
def test_the_move_choice_matches_its_reference(tables, objective, column):
    dice = np.random.default_rng(0)
    rows = Rows.of(dice.integers(12, size=3000), False)
    learner = Learner(tables, dice.integers(16, size=(12, 4)), rows, Plan(objective=objective, k=3))
    flock, moved = learner.progress.flock, 0
    for number in range(16):
        batch = learner.rows.only(slice(4 * number, 4 * number + 4))
        tried = coordinate(learner.plan, number, batch)
        assert (tried.table == "roots") == (number % 8 != 7)
        chosen, table = learner.best_value(flock, batch, tried), getattr(flock, tried.table)
        best = old = int(table[tried.place])
        least = sum(each[column] for each in plain_outcomes(tables, flock, batch, 3))
        for value in GENERATORS[:, old] if tried.table == "roots" else (-1, 0, 1):
            table[tried.place] = value
            loss = sum(each[column] for each in plain_outcomes(tables, flock, batch, 3))
            best, least = (value, loss) if loss < least else (best, least)
        assert chosen == best
        table[tried.place], moved = best, moved + (best != old)
    assert moved > 3
