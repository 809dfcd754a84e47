import numpy as np
import pytest

import cubbylm
from cubbylm.corpus.documents import parse
from cubbylm.evaluation.prediction import next_token
from cubbylm.training import refit
from cubbylm.training.guard import TOLERANCE, Guard


def figures(model, chats, cells=None):
    return next_token(model, list(map(parse, chats)), cells)


def test_the_same_corpus_and_seed_give_the_same_bytes(chats, model_path, tmp_path):
    for seed, is_same in ((0, True), (1, False)):
        cubbylm.train(iter(chats), seed).save(tmp_path / "again")
        assert ((tmp_path / "again").read_bytes() == model_path.read_bytes()) == is_same


def test_the_model_beats_both_controls(model, unseen):
    ours = figures(model, unseen)
    assert ours["top1"] > ours["successor_table_top1"] + 0.1
    assert ours["reach"] > ours["fixed_list_reach"]
    assert ours["top1"] > figures(model, unseen, cells=256)["top1"] - 0.004


def test_integer_weights_lose_little(model):
    held = model.info()["held_out"]
    assert held["integer_bits"] == pytest.approx(held["float_bits"], rel=0.002)


def test_the_refit_adds_reach_and_the_guard_undoes_a_bad_one(chats, unseen, monkeypatch):
    start = cubbylm.train(chats, placement="predecessor", cells=2, quota=4, vocabulary=1024)
    refitted = cubbylm.train(chats, cells=2, quota=4, vocabulary=1024)
    assert figures(refitted, unseen)["reach"] > figures(start, unseen)["reach"]

    monkeypatch.setattr(refit, "reassign", lambda _credit, cells, _quota: np.roll(cells, 300))
    guarded = cubbylm.train(chats, cells=2, quota=4, vocabulary=1024)
    assert (guarded.parts.reader.board.seats == start.parts.reader.board.seats).all()


def test_the_guard_stops_after_a_streak_or_a_majority():
    streak, majority = Guard(100, intervals=10), Guard(100, intervals=5)
    for reach in (0, 0, 100 - TOLERANCE, 0, 0):
        assert streak.accepts(reach) == (reach > 0)
        assert streak.stop is None
    streak.accepts(99 - TOLERANCE)
    assert streak.stop == "three rejections in a row"
    for reach in (0, 100, 0, 100, 0):
        majority.accepts(reach)
    assert majority.stop == "more than half rejected"


def test_one_long_file_is_cut_into_passages_to_hold_some_out(chats):
    text = "\n".join(message["content"] for chat in chats[:300] for message in chat)
    model = cubbylm.train([text])
    assert "held_out" in model.info()
    assert model.complete("Thank you v", max_tokens=3) == "ery much."


def test_a_size_budget_is_kept(chats, unseen, model_path, tmp_path):
    budget = model_path.stat().st_size * 2 // 3
    small = cubbylm.train(chats, max_size=budget)
    small.save(tmp_path / "small")
    assert 0.9 * budget < (tmp_path / "small").stat().st_size <= budget
    assert figures(small, unseen)["bits_per_byte"] < 0.5


@pytest.mark.parametrize(
    "settings", [{"board": (8, 4)}, {"board": (32, 16), "vocabulary": 16_384}, {"quota": 64}]
)
def test_other_shapes_give_the_same_votes(chats, unseen, settings):
    usual, other = cubbylm.train(chats[:50]), cubbylm.train(chats[:50], **settings)
    assert other.score(unseen[0]).bits == pytest.approx(usual.score(unseen[0]).bits, rel=0.001)
    assert other.suggest("I would like t")[0].text == "to"
