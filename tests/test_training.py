import re

import numpy as np
import pytest

import cubbylm
from cubbylm.corpus.documents import parse
from cubbylm.evaluation.prediction import next_token
from cubbylm.format.schema import Ranking, tensors_of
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
    assert (guarded.engine.board.seats == start.engine.board.seats).all()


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


def test_the_least_budget_that_a_refusal_names_shrinks_the_fixed_tables_too(chats, model, tmp_path):
    with pytest.raises(cubbylm.CubbyError, match=r"at least \d+KB") as refusal:
        cubbylm.train(chats, max_size="150KB")
    kilobytes = int(re.findall(r"(\d+)KB", str(refusal.value))[-1])
    small = cubbylm.train(chats, max_size=f"{kilobytes}KB")
    small.save(tmp_path / "small")
    assert (tmp_path / "small").stat().st_size <= 1000 * kilobytes

    less, usual = tensors_of(small.engine), tensors_of(model.engine)
    for name in ("mixture.weights.factors", "traits.affinity", "ranking.factors", "rows.lines"):
        assert less[name].size < usual[name].size, name
    assert small.complete("Thank you v", max_tokens=3) == "ery much."


def test_the_ranking_saves_bits_on_unseen_text(model, unseen):
    unranked = cubbylm.Model(model.engine.replaced(ranking=Ranking(factors=[0])), model.notes)
    assert figures(model, unseen)["bits_per_byte"] < figures(unranked, unseen)["bits_per_byte"]


@pytest.mark.parametrize(
    "shapes",
    [({}, {"board": (8, 4)}), ({"quota": 64}, {"board": (32, 16), "vocabulary": 16_384})],
    ids=["narrow links", "wide links"],
)
def test_other_shapes_give_the_same_votes(chats, unseen, shapes):
    one, other = (cubbylm.train(chats[:50], **settings) for settings in shapes)
    assert other.score(unseen[0]) == one.score(unseen[0])
    assert other.suggest("I would like t")[0].text == one.suggest("I would like t")[0].text == "to"


def test_narrow_links_lose_little(chats, unseen):
    narrow, wide = (figures(cubbylm.train(chats[:50], quota=each), unseen) for each in (16, 32))
    assert narrow["bits_per_byte"] == pytest.approx(wide["bits_per_byte"], rel=0.005)
