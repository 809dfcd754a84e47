"""Files that a release wrote must open, whole, in every later one. Never rewrite them."""

import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cubbylm

FOLDER = Path(__file__).parent / "released"
RELEASES = ["0.1.0", "0.2.0"]


def texts(suggestions):
    return [each.text for each in suggestions]


def golden(release):
    return json.loads((FOLDER / f"{release}.json").read_text("utf-8"))


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_model_gives_its_outputs(release):
    model, expected = cubbylm.load(FOLDER / f"{release}.cubby"), golden(release)
    ids, session = model.encode(expected["text"]), model.session()
    assert ids.tolist() == expected["ids"]
    assert model.predict(ids)[:, 0].tolist() == [best[0] for best in expected["predicted"]]
    for token in ids[:-1]:
        session.push(token)
    now, then = session.votes(), np.array(expected["votes"])
    assert np.abs(now / now.sum() - then / then.sum()).sum() < 0.01
    assert [each.text for each in model.suggest(expected["prompt"])] == expected["suggested"]


@pytest.mark.parametrize("release", RELEASES)
def test_a_fitted_and_pruned_model_keeps_its_bits_and_suggestions(release):
    model, expected = cubbylm.load(FOLDER / f"{release}-fitted.cubby"), golden(f"{release}-fitted")
    for each in expected["documents"]:
        assert model.encode(each["document"]).tolist() == each["ids"]
        assert model.bits(each["ids"]).sum() == pytest.approx(each["bits"], rel=0.005)
    drafts = expected["suggested"]
    changed = [draft for draft in drafts if texts(model.suggest(draft)) != drafts[draft]]
    assert len(changed) <= 1  # votes are stored more coarsely, which can turn a near tie
    assert all(drafts[draft][0] in texts(model.suggest(draft, 2)) for draft in changed)


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_memory_gives_its_facts(release, tmp_path):
    path = shutil.copy(FOLDER / f"{release}.sqlite", tmp_path)
    for scope, expected in golden(release)["scopes"].items():
        with cubbylm.Memory(path, scope) as memory:
            histories = [[each.value for each in memory.history(fact)] for fact in memory.facts()]
            assert histories == expected["histories"]
            assert {q: memory.ask(q).value for q in expected["answers"]} == expected["answers"]


def test_a_memory_of_version_1_keeps_its_ids_and_its_forgetting(tmp_path):
    path = Path(shutil.copy(FOLDER / "0.1.0-forgotten.sqlite", tmp_path))
    with cubbylm.Memory(path) as memory:
        facts = {fact.id: fact.value for fact in memory.facts()}
        assert facts == {2: "4B", 3: "55120", 4: "Qorbin", 5: "Tallinn", 7: "14C", 8: "22A"}
        assert memory.ask("What is my order number?").value == "55120"
        assert memory.ask("Where does Qorbin live?").value == "Tallinn"
        assert memory.ask("What is my gate?") is memory.ask("What is my password?") is None
        [fact] = memory.tell("My seat is 3F.")
        assert [(each.id, each.value) for each in memory.history(fact)] == [(8, "22A"), (9, "3F")]
    assert b"marzipan" not in path.read_bytes()


def test_a_migration_survives_a_kill(tmp_path):
    path = shutil.copy(FOLDER / "0.1.0-forgotten.sqlite", tmp_path)
    dying = """import os, sys, cubbylm.recall.keys as keys, cubbylm
keys.index_all = lambda _: os._exit(9)
cubbylm.Memory(sys.argv[1])"""
    assert subprocess.run([sys.executable, "-c", dying, path]).returncode == 9
    assert sqlite3.connect(path).execute("PRAGMA user_version").fetchone() == (1,)
    assert cubbylm.Memory(path).ask("What is my desk?").value == "4B"


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_ranker_keeps_the_words_that_it_taught(release, tmp_path):
    path = tmp_path / "ranker.json"
    path.write_bytes(gzip.decompress((FOLDER / f"{release}.ranker.json.gz").read_bytes()))
    memory = cubbylm.Memory(ranker=path)
    memory.tell("Maeve's blick is 77.")
    assert memory.ask("What is Maeve's florp?").value == "77"


@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_released_profile_keeps_what_it_learned(release, model, tmp_path):
    with cubbylm.Profile(shutil.copy(FOLDER / f"{release}-profile.sqlite", tmp_path)) as profile:
        expected, session = golden(release)["profile"], model.session(profile=profile)
        assert {name: getattr(profile, name)() for name in expected} == expected
        assert session.suggest("Ask Zor")[0].text == "Zorblax"
        assert session.complete("Our returns w") == "indow is 45 days."
        assert "kettle" not in texts(session.suggest("the kett"))


@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_released_drafter_keeps_its_answers(release):
    model, answer = cubbylm.load(FOLDER / f"{release}-drafter.cubby"), golden(release)["answer"]
    request = cubbylm.Drafter(model, history=FOLDER / f"{release}-answers.safetensors").start([])
    request.accept(answer[:12])
    assert request.propose(8, confidence=0) == answer[12:20]
