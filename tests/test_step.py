"""The step's kernels, against plain references and against each other."""

import math
from collections import defaultdict

import numpy as np
import pytest
from cubbylm.compiled.jit import kernel
from cubbylm.step.rows import ROW_TOTAL
from cubbylm.step.steps import pushed, start, vote

import cubbylm
from cubbylm.board.admission import UNIT
from cubbylm.board.roots import Shape
from cubbylm.compiled.logs import LOG_BITS, fixed_log2
from cubbylm.step.mixture import row_votes
from cubbylm.step.weights import COPIED, FACTOR_BITS, FLOOR, KINDS
from cubbylm.tokens.vocabulary import BOUNDARY, SMALLEST


@kernel
def every_row(reader, cursor, rows):
    for token in range(len(rows)):
        row_votes(reader, cursor, token, rows[token])


def steps(model, ids):
    """After each id: the cursor, and every row's votes for every token."""
    reader = model.parts.reader
    cursor, rows = start(reader), np.zeros((len(model.vocabulary), KINDS), np.int32)
    for token in ids:
        vote(reader, pushed(reader, cursor, [token]), 8)
        every_row(reader, cursor, rows)
        yield cursor, rows.astype(np.int64)


@pytest.fixture(params=["chat", "noise"])
def ids(request, model, unseen):
    if request.param == "chat":
        return np.append(model.encode(unseen[0]), model.encode(unseen[1])[1:])
    return np.append(0, np.random.default_rng(0).integers(len(model.vocabulary), size=150))


def test_fixed_point_logs():
    numbers = np.random.default_rng(0).integers(1, 2**31, 500)
    assert np.abs(fixed_log2(numbers) - np.log2(numbers) * 2**LOG_BITS).max() < 2


def test_votes_sum_to_the_total(model, ids):
    for cursor, rows in steps(model, ids):
        assert set(rows[:, :FLOOR].sum(axis=0)) <= {0, ROW_TOTAL}
        votes = (rows * cursor.step["worth"]).sum(axis=1)
        assert votes.min() > 0
        assert votes.sum() == cursor.step["total"]


def test_a_stored_row_holds_discounted_continuation_counts(chats):
    model = cubbylm.train(chats[:8], vocabulary=SMALLEST + 20, keep_private=True)
    documents = [model.encode(chat).tolist() for chat in chats[:8]]
    witnesses = defaultdict(lambda: defaultdict(set))
    for ids in documents:
        for before, last, following in zip([BOUNDARY, *ids], ids, ids[1:], strict=False):
            witnesses[last][following].add(before)
    for last, (_, rows) in zip(documents[0], steps(model, documents[0]), strict=True):
        expected = np.zeros(len(rows))
        for token, seen in witnesses[last].items():
            expected[token] = {1: 0.35, 2: 0.95}.get(len(seen), len(seen) - 1.3)
        assert np.abs(rows[:, 1] - expected / expected.sum() * ROW_TOTAL).max() <= 1


def test_weights_are_the_product_of_their_tables(model, ids):
    tables = model.parts.reader.weights
    for cursor, _ in steps(model, ids):
        exact = tables.buckets[cursor.step["buckets"], np.arange(KINDS)].astype(float)
        exact *= (tables.factors[cursor.step["cues"]] / 2**FACTOR_BITS).prod(axis=0)
        served = cursor.step["weights"]
        assert np.abs(served / served.sum() - exact / exact.sum()).max() < 0.005


def test_the_centre_is_the_vote_weighted_mean_of_the_cells(model, ids):
    points = Shape().points()[model.parts.reader.board.cells()]
    for cursor, rows in steps(model, ids):
        weighted = rows * cursor.step["worth"]
        votes = weighted[:, :FLOOR].sum(axis=1) + weighted[:, COPIED:].sum(axis=1)
        exact = np.average(points, axis=0, weights=votes)
        assert np.abs(cursor.step["centre"] / UNIT - exact).max() < 1 / 32


@pytest.mark.parametrize("cells", [1, 8, 256])
def test_predict_score_and_a_session_agree(model, ids, cells):
    session, predicted = model.session(), model.predict(ids, 5, cells)
    bits, home = model.bits(ids), model.parts.reader.board.cells()
    for at, token in enumerate(ids):
        session.push(token)
        votes, admitted = session.votes(), session.admitted(cells)
        assert set(home[admitted.board_ids]) == set(admitted.cells)
        assert len(admitted.cells) <= cells and len(admitted.pointer_ids) <= 16
        allowed = [*admitted.board_ids, *admitted.pointer_ids]
        best = sorted(allowed, key=lambda token: (-votes[token], token))
        assert predicted[at].tolist() == [*best, *[-1] * 5][:5]
        if at + 1 < len(ids):
            assert bits[at] == pytest.approx(math.log2(votes.sum() / votes[ids[at + 1]]))


def test_no_output_depends_on_a_later_token(model, ids):
    dice = np.random.default_rng(1)
    for cut in dice.integers(2, len(ids), 20):
        other = np.append(ids[:cut], dice.integers(len(model.vocabulary), size=9))
        assert (model.predict(other, 3)[:cut] == model.predict(ids, 3)[:cut]).all()
        assert (model.bits(other)[: cut - 1] == model.bits(ids)[: cut - 1]).all()


def test_a_document_owes_nothing_to_the_one_before(model, unseen):
    first, second = model.encode(unseen[0]), model.encode(unseen[1])
    together = model.bits(np.append(first, second[1:]))
    assert (together[len(first) - 1 :] == model.bits(second)).all()
