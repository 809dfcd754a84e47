"""The step's kernels, against a plain reference and against each other."""

import functools
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import cubbylm
from cubbylm.board.admission import UNIT, cells_of
from cubbylm.compiled.logs import LOG_BITS, fixed_log2
from cubbylm.format.kinds import FACTOR_BITS, RANKS
from cubbylm.format.rows import ROW_TOTAL
from cubbylm.format.schema import Ranking
from cubbylm.step.scoring import Scorer
from cubbylm.tokens.spelling import BOUNDARY, SMALLEST
from tests.plain_step import Reference

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(scope="module")
def reference(model):
    return Reference(model.engine)


def chat_ids(model, unseen):
    """The second message is said three times, so that a match runs long."""
    first = model.encode([*unseen[0], *unseen[0][1:4] * 2])
    return np.append(first, model.encode(unseen[1][:3])[1:])


def noise_ids(model):
    return np.append(0, np.random.default_rng(0).integers(len(model.vocabulary), size=150))


@pytest.fixture(params=["chat", "noise"])
def ids(request, model, unseen):
    return chat_ids(model, unseen) if request.param == "chat" else noise_ids(model)


def steps(reference, ids):
    return (reference.step(ids[:end]) for end in range(1, len(ids) + 1))


def assert_same_step(session, step, cells):
    admitted = session.admitted(cells)
    assert admitted.cells.tolist() == step.opened(cells)
    assert {*admitted.board_ids, *admitted.pointer_ids} == step.admitted(cells)
    assert session.votes().tolist() == step.votes.tolist()


def test_fixed_point_logs():
    numbers = np.random.default_rng(0).integers(1, 2**31, 500)
    assert np.abs(fixed_log2(numbers) - np.log2(numbers) * 2**LOG_BITS).max() < 2


def test_admission_and_the_ranked_votes_match_the_reference(model, reference, ids):
    session, reweighed = model.session(), 0
    for token, step in zip(ids, steps(reference, ids), strict=True):
        session.push(token)
        assert_same_step(session, step, 8)
        reweighed += (step.votes != step.mixed).any()
    assert reweighed > len(ids) / 2


def test_every_ranking_feature_matches_the_reference(model, ids):
    """A trained model uses only some of the facts and cues, and most of its factors are 1."""
    dice = np.random.default_rng(0)
    ranking = Ranking(
        least_share=4,
        facts=dice.integers(2**62, size=32),
        evidence=dice.integers(2**30, size=32),
        cues=dice.permutation(64) % 57,
        factors=dice.integers(32, 110, 1024),
    )
    other = cubbylm.Model(model.engine.replaced(ranking=ranking), model.notes)
    session = other.session()
    for token, step in zip(ids, steps(Reference(other.engine), ids), strict=True):
        session.push(token)
        assert session.votes().tolist() == step.votes.tolist()


@pytest.mark.parametrize("kind", ["wide, with every route", "version 1"])
def test_other_models_match_the_reference(chats, unseen, kind):
    if kind == "version 1":
        model = cubbylm.load(RELEASED / "0.1.0-fitted.cubby")
    else:
        routes = "nlet", "shared-atom", "identity", "recency"
        model = cubbylm.train(chats[:60], board=(32, 8), quota=40, routes=routes)
    ids, session = np.append(chat_ids(model, unseen), noise_ids(model)[:60]), model.session()
    for token, step in zip(ids, steps(Reference(model.engine), ids), strict=True):
        session.push(token)
        assert_same_step(session, step, 3)


def test_a_document_longer_than_the_window_matches_the_reference(model, reference, chats):
    ids = model.encode([message for chat in chats[:350] for message in chat])[:-1]
    assert len(ids) > 35_000  # the window has had to slide
    bits = model.bits(ids)
    for end in (33, 129, 513, 4000, 4001, 4002, 30_224, 30_225, 30_226, 35_000):
        votes = reference.step(ids[:end]).votes
        assert bits[end - 1] == np.log2(votes.sum() / votes[ids[end]])


def test_a_stored_row_holds_discounted_continuation_counts(chats):
    model = cubbylm.train(chats[:8], vocabulary=SMALLEST + 20, quota=32, keep_private=True)
    documents = [model.encode(chat).tolist() for chat in chats[:8]]
    witnesses = defaultdict(lambda: defaultdict(set))
    for ids in documents:
        for before, last, following in zip([BOUNDARY, *ids], ids, ids[1:], strict=False):
            witnesses[last][following].add(before)

    # Chen and Goodman's discounts, from how many links have each count and a prior.
    counts = [len(seen) for row in witnesses.values() for seen in row.values()]
    n1, n2, n3, n4 = (counts.count(n) + prior for n, prior in enumerate((60, 16, 8, 5), 1))
    y = n1 / (n1 + 2 * n2)
    discounts = [1 - 2 * y * n2 / n1, 2 - 3 * y * n3 / n2, 3 - 4 * y * n4 / n3]
    discounts = np.clip(discounts, 0.3, [0.95, 1.7, 2.7])
    for step in steps(Reference(model.engine), documents[0]):
        row, stored = witnesses[step.ids[-1]], step.own_votes[1]
        held = {token: len(seen) - discounts[min(len(seen), 3) - 1] for token, seen in row.items()}
        assert stored.keys() == held.keys()
        for token, count in held.items():
            exact = math.sqrt(count / sum(held.values()) * ROW_TOTAL)
            assert abs(math.sqrt(stored[token]) - min(exact, 255)) < 0.55


def test_weights_are_the_product_of_their_tables(reference, ids):
    for step in steps(reference, ids):
        exact = (np.array(step.entries()) / 2**FACTOR_BITS).prod(axis=1)
        assert (
            np.abs(np.divide(step.weights, sum(step.weights)) - exact / exact.sum()).max() < 0.005
        )


def test_the_centre_is_the_vote_weighted_mean_of_the_cells(reference, ids):
    for step in steps(reference, ids):
        votes = np.zeros(len(reference.points))
        for kind, row in enumerate(step.own_votes):
            if row and not step.is_recency(kind):
                scale = ROW_TOTAL / sum(row.values()) if step.is_long(kind) else 1
                votes[list(row)] += np.array(list(row.values())) * scale * step.weights[kind]
        exact = np.average(reference.points, axis=0, weights=votes)
        assert np.abs(step.centre / UNIT - exact).max() < 1 / 32


@pytest.mark.parametrize("cells", [1, 8, 256])
def test_predict_bits_and_a_session_agree(model, ids, cells):
    session, predicted, first = model.session(), *(model.predict(ids, k, cells) for k in (5, 1))
    bits, opened, home = model.bits(ids), model.opened(ids, cells), cells_of(model.engine.board)
    for at, token in enumerate(ids):
        session.push(token)
        votes, admitted = session.votes(), session.admitted(cells)
        assert votes.min() > 0
        assert set(home[admitted.board_ids]) == set(admitted.cells) == set(opened[at]) & set(home)
        assert len(admitted.cells) <= cells and len(admitted.pointer_ids) <= RANKS
        allowed = [*admitted.board_ids, *admitted.pointer_ids]
        best = sorted(allowed, key=lambda token: (-votes[token], token))
        assert predicted[at].tolist() == [*best, *[-1] * 5][:5]
        assert first[at] == best[0]
        if at + 1 < len(ids):
            assert bits[at] == np.log2(votes.sum() / votes[ids[at + 1]])


def test_the_default_score_matches_a_reference_with_no_pointer_or_ranking(model, reference, ids):
    bits = Scorer(model.engine).id_bits(ids[1:].astype(np.int32))
    for end in range(1, len(ids)):
        step = reference.step(ids[:end], model.engine.scoring)
        assert len(step.weights) == len(step.rows) + 1  # the contexts and the floor
        assert bits[end - 1] == np.log2(step.mixed.sum() / step.mixed[ids[end]])


def test_a_score_is_the_sum_of_its_tokens_bits(model, unseen):
    for document in (unseen[0], "Where is my zebu? " * 40, ""):
        ids, plain = model.encode(document), model.score(document)
        assert plain.tokens == len(ids) - 1
        assert plain.bits == pytest.approx(Scorer(model.engine).id_bits(ids[1:]).sum(), abs=1e-4)
        assert model.score(document, copy=True).bits == pytest.approx(model.bits(ids).sum())


def test_repetition_earns_nothing_unless_copying_is_asked_for(model):
    def cost(repeats, copy):
        score = functools.partial(model.score, copy=copy)
        line = " The zebu quaffed a jorum of wassail."
        return score("Oh." + line * repeats).bits - score("Oh." + line * (repeats - 1)).bits

    assert cost(9, False) == pytest.approx(cost(2, False))
    assert cost(9, False) == pytest.approx(cost(1, False), rel=0.1)
    assert cost(9, True) < cost(1, True) / 2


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
