import json

import numpy as np
import pytest

from cubbylm.board.placements import named_table
from cubbylm.board.roots import Shape
from cubbylm.corpus.documents import parse
from cubbylm.lab import keys, learning, placement, pointer
from cubbylm.lab.census import Placed, count
from cubbylm.lab.geometry import geometry
from cubbylm.lab.learning import Learner, Plan, Progress, divide
from cubbylm.lab.report import Report
from cubbylm.lab.rows import Study
from cubbylm.lab.statistics import interval, paired
from cubbylm.recall.rows import Row
from cubbylm.recall.store import CURRENT
from cubbylm.training.guard import TOLERANCE

SAID = "My locker is 47.", "My locker is 52.", "Ben lives in Oslo.", "What is my locker?"
LOCKERS = Row("update", [("user", text) for text in SAID], "52", ["47"])


@pytest.fixture(scope="module")
def study(chats, unseen):
    return Study.of(map(parse, chats), map(parse, unseen), replies_only=False)


@pytest.fixture(scope="module")
def learner(study):
    roots, tables = named_table("predecessor", study.bigrams, Shape(), 0).roots(), geometry()
    return lambda **plan: Learner(tables, roots, study.train, Plan(**plan))


@pytest.fixture
def lab(cli, tmp_path):
    def run(experiment, *words):
        found = cli("lab", experiment, *words, "-o", tmp_path, "--json").json()
        assert json.loads((tmp_path / f"{experiment}.json").read_text()) == found
        page = (tmp_path / f"{experiment}.html").read_text()
        assert "<svg" in page and "src=" not in page and "<link" not in page
        return found

    return run


def test_a_paired_gain_needs_24_rows_and_two_deviations():
    def verdict(gained, lost):
        ours = np.arange(gained + lost) < gained
        return paired(ours, ~ours)["verdict"]

    found = [verdict(*counts) for counts in ((24, 0), (25, 0), (0, 25), (1040, 960), (1050, 950))]
    assert found == ["no verdict", "gain", "loss", "no verdict", "gain"]
    assert interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_preflight(lab, chat_files, study):
    found = lab("preflight", *chat_files)
    arms = found["arms"]
    assert arms["A16"]["reach"] > arms["A8"]["reach"] > 2 * arms["S8"]["reach"]
    assert len(set(arms["S8"]["reach_by_seed"])) == 3
    assert arms["S8"]["reach"] == pytest.approx(np.mean(arms["S8"]["reach_by_seed"]))

    cells = named_table("predecessor", study.bigrams, Shape(), 0).cells
    occupied = np.unique(cells)
    opened = occupied[Shape().distances()[:, occupied].argsort(kind="stable")[:, :8]]
    reached = (opened[cells[study.dev.last]] == cells[study.dev.wanted, None]).any(axis=1)
    assert arms["A8"]["reach"] == reached.mean()


def test_a_census_counts_aliases_and_crowds():
    roots = np.array([[0, 1, 1, 0], [0, 1, 1, 0], [0, 2, 2, 0], [5, 1, 1, 5], [5, 1, 1, 5]])
    assert count(Placed(roots), targets=np.array([0, 1, 1, 2, 4, 3])) == {
        "tokens": 5, "distinct_vectors": 3, "occupied_cells": 2, "fullest_cell": 3,
        "tied_tokens": 4, "crowded_cells": 1, "crowded_tokens": 3,
        "rows": 6, "alias_ceiling_rows": 3, "tie_lost_rows": 3, "crowded_rows": 4,
    }  # fmt: skip


def test_a_table_is_exported_and_checked_on_import(cli, lab, model_path, chat_files, tmp_path):
    path = tmp_path / "table.json"
    ours = lab("census", model_path, chat_files[1], "--export", path)
    assert lab("census", path)["hashes"]["table"] == ours["hashes"]["table"]
    assert ours["alias_ceiling_rows"] == ours["rows"]
    fields = json.loads(path.read_text())
    for root, message in (((fields["roots"][0][1] + 1) % 16, "altered"), (99, "not a table")):
        fields["roots"][0][1] = root
        path.write_text(json.dumps(fields))
        assert message in cli("lab", "census", path, "-o", tmp_path).refusal()


def test_seeds_differ_and_the_anchor_is_never_learned(study):
    (learned, anchor), (other, _) = divide(study.train, 0), divide(study.train, 1)
    assert anchor.is_copy.all() and not np.isin(anchor.targets, learned.targets).any()
    assert (learned.targets[:64] != other.targets[:64]).any()


def sabotaged(learner, intervals):
    """In these intervals, a move throws every token out of place. Nothing else is learned."""

    def learn_batch(number, reached):
        flock = learner.progress.flock
        if number // learning.INTERVAL in intervals and number % learning.INTERVAL == 0:
            flock.roots[:] = np.random.default_rng(number).integers(16, size=flock.roots.shape)
            return learner.anchored(flock)
        return reached

    learner._learn_batch = learn_batch
    return learner


@pytest.mark.parametrize(
    ("bad", "batches", "stop"),
    [
        ({1}, 7 * 64, None),
        ({1, 2, 3}, 4 * 64, "three rejections in a row"),
        ({0, 1, 3, 4}, 5 * 64, "more than half rejected"),
    ],
)
def test_the_interval_guard_rejects_restores_and_stops(learner, tmp_path, bad, batches, stop):
    start = learner().progress.flock.roots
    state = sabotaged(learner(arm="interval", batches=7 * 64), bad).run(tmp_path / "state")
    assert (state.batch, state.stop, state.guard.rejected) == (batches, stop, len(bad))
    assert (state.flock.roots == start).all()


def test_an_unguarded_run_stops_at_the_first_checkpoint(learner, tmp_path):
    state = sabotaged(learner(batches=640, checkpoint=128), {0}).run(tmp_path / "state")
    assert (state.batch, state.stop) == (128, "reach too low at the first checkpoint")


def test_screening_refuses_the_moves_that_eject(learner, tmp_path):
    screened, dice = learner(arm="screened", batches=256), np.random.default_rng(0)
    screened.best_value = lambda _, __, tried: int(dice.integers(16)) * (tried.table == "roots")
    state = screened.run(tmp_path / "state")
    assert min(reach for _, reach in state.curve) >= state.guard.start - TOLERANCE
    refused = [move for move in state.moves if not move["kept"]]
    assert refused and all(move["ejected"] and move["reach_change"] < 0 for move in refused)


def test_the_anchor_is_kept_up_move_by_move(learner, tmp_path):
    ours = learner(batches=128)
    state = ours.run(tmp_path / "state")
    exact = ours.anchored(state.flock).reached.sum()
    assert state.curve[-1][1] == exact != state.guard.start
    assert state.guard.start + sum(move["reach_change"] for move in state.moves) == exact


def test_a_killed_run_resumes_to_the_same_result(learner, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_SAVED_EVERY", 128)
    learner(batches=256).run(tmp_path / "whole")
    doomed = learner(batches=256)
    learn = doomed._learn_batch
    doomed._learn_batch = lambda number, reached: learn(number, reached) if number < 200 else 1 / 0
    with pytest.raises(ZeroDivisionError):
        doomed.run(tmp_path / "resumed")
    assert Progress.read(tmp_path / "resumed").batch == 128
    learner(batches=256).run(tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()


def test_dose(lab, chat_files):
    found = lab("dose", *chat_files, "--batches", 128, "--seeds", 2, "--arm", "unguarded")
    assert len(set(found["hashes"].values())) >= 5
    for run in found["runs"]:
        assert not np.any(run["control"]["dials"])
        assert run["paired"]["top-1 against the successor table"]["verdict"] == "loss"


def test_placement(lab, chat_files, monkeypatch):
    variants = {"default": {}, "small": {"board": (8, 8), "cells": 64}}
    monkeypatch.setattr(placement, "VARIANTS", variants)
    arms = lab("placement", chat_files[1], chat_files[1])["arms"]
    assert arms["small"]["reach"] == 1 > arms["default"]["reach"]


def test_pointer(lab, chat_files, monkeypatch):
    monkeypatch.setattr(pointer, "_GENERATED_ROWS", 40)
    found = lab("pointer", chat_files[1], chat_files[1], "--seeds", 1)
    right = {arm: each["right"]["share"] for arm, each in found["arms"].items()}
    assert right["true span, forced"] >= right["slot key"] > right["copy the latest, alone"] + 0.2
    assert right["distractor's span, forced"] == 0
    assert found["key_scores"]["largest_gap_nats"] < 6 / 512


def test_keys_only_trains_one_model_and_grades_a_panel(
    cli, model, chat_files, tmp_path, monkeypatch
):
    trained = []
    monkeypatch.setattr(pointer, "train", lambda _, seed: trained.append(seed) or model)
    messages = [{"role": role, "content": text} for role, text in LOCKERS.messages]
    panel = tmp_path / "panel.jsonl"
    panel.write_text(json.dumps({"messages": messages, "answer": "52"}))
    words = *chat_files, "--panel", panel, "--keys-only", "--seeds", 2, "-o", tmp_path, "--json"
    found = cli("lab", "pointer", *words).json()
    assert trained == [0, 1] and "no pointer" not in found["arms"]
    assert found["rows_in_40_gained_over"]["copy the latest, alone"] == [40, 40]


def test_the_slot_key_arm_is_ask_and_the_controls_point_by_tokens(model):
    with LOCKERS.told() as memory:
        arms = keys.by_keys(LOCKERS, memory, keys.sources(model, LOCKERS, memory))
    assert arms["slot key"].value == LOCKERS.recalled() == "52"
    assert arms["copy the latest, alone"].admitted == ["Oslo", "52", "47"]
    assert arms["n-let, alone"].value == "52"


def test_a_control_key_leaves_nothing_of_the_slot_key():
    with LOCKERS.told() as memory:
        question, admitted = memory.admitted("What is my locker?", "user")
    before = [entry for each in admitted for entry in each.entries]
    shown = keys.rekeyed(question, admitted, before[-1].number)
    after = [entry for each in shown for entry in each.entries]
    assert before[0].state != CURRENT
    assert all(each.state == CURRENT and each.origin == each.number for each in after)
    assert [each.slot for each in after] == [(), (), ("@user", "locker")]
    assert [each.value for each in after] == [each.value for each in before]


def test_text_in_a_report_stays_text(tmp_path):
    report = Report("census", {"table": "<script>"}, {}, tables={"<b>": [("",), ("<img>",)]})
    page = report.write(tmp_path)[1].read_text()
    assert not any(tag in page for tag in ("<script>", "<b>", "<img>"))
