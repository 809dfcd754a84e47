"""Files that a release wrote must open, whole, in every later one. Never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest

import cubbylm

FOLDER = Path(__file__).parent / "released"
RELEASES = ["0.1.0"]


def golden(release):
    return json.loads((FOLDER / f"{release}.json").read_text("utf-8"))


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_model_gives_its_outputs(release):
    model, expected = cubbylm.load(FOLDER / f"{release}.cubby"), golden(release)
    ids, session = model.encode(expected["text"]), model.session()
    assert ids.tolist() == expected["ids"]
    assert model.predict(ids, 3).tolist() == expected["predicted"]
    for token in ids[:-1]:
        session.push(token)
    assert session.votes().tolist() == expected["votes"]
    assert model.complete(expected["prompt"], seed=1) == expected["sampled"]
    assert [each.text for each in model.suggest(expected["prompt"])] == expected["suggested"]


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_memory_gives_its_facts(release, tmp_path):
    path = shutil.copy(FOLDER / f"{release}.sqlite", tmp_path)
    for scope, expected in golden(release)["scopes"].items():
        with cubbylm.Memory(path, scope) as memory:
            histories = [[each.value for each in memory.history(fact)] for fact in memory.facts()]
            assert histories == expected["histories"]
            assert {q: memory.ask(q).value for q in expected["answers"]} == expected["answers"]
