"""Taking up a model file that has changed."""

import shutil
import threading

import httpx
import pytest

import cubbylm
from cubbylm.serve.served import ServedFile
from tests.conftest import in_process, serving

THANKS = {"prompt": "Thank you", "temperature": 0}


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A smaller file, with other tokens."""
    path = tmp_path_factory.mktemp("other") / "other.cubby"
    cubbylm.train([[{"role": "user", "content": "Thank you kindly."}]] * 20).save(path)
    return path


@pytest.fixture
def path(model_path, tmp_path):
    return shutil.copyfile(model_path, tmp_path / "served.cubby")


def settle(served):
    for _ in range(4):
        served.refresh()


def test_copying_over_the_file_drops_no_request(path, other):
    answers, is_taken_up = [], threading.Event()

    def ask():
        with httpx.Client(base_url=address, trust_env=False) as http:
            is_last = False
            while not is_last:
                is_last = is_taken_up.is_set()
                found = http.post("/v1/completions", json=THANKS).json()
                answers.append(found["choices"][0]["text"])
                has_begun.set()

    with serving(path) as (address, process):
        asker, has_begun = threading.Thread(target=ask, daemon=True), threading.Event()
        asker.start()
        assert has_begun.wait(60)
        shutil.copyfile(other, path)
        next(line for line in process.stdout if "took up" in line)
        is_taken_up.set()
        asker.join()
    assert list(dict.fromkeys(answers)) == [" very much.", " kindly."]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, new: path.write_bytes(new[: len(new) // 2]),
        lambda path, new: path.write_bytes(new[:-9] + b"different"),
        lambda path, _: path.write_bytes(b""),
        lambda path, _: path.unlink(),
    ],
    ids=["half", "altered", "empty", "gone"],
)
def test_a_damaged_file_is_named_once_and_the_old_model_stays(path, other, model, damage):
    notes = []
    served = ServedFile(path, notes.append)
    damage(path, other.read_bytes())
    settle(served)
    [note] = notes
    assert "keeping the old model" in note and str(path) in note and "Errno" not in note
    assert served.model.suggest("Thank you ") == model.suggest("Thank you ")
    shutil.copyfile(other, path)
    settle(served)
    assert served.model.complete("Thank you") == " kindly."


def test_a_file_that_is_still_growing_is_left_alone(path, other):
    notes, new = [], other.read_bytes()
    served = ServedFile(path, notes.append)
    for size in (100, 200, 300):
        path.write_bytes(new[:size])
        served.refresh()
    assert notes == []


def test_a_session_carries_on_under_the_new_model(path, other):
    said = ["My locker is 47.", "My order is ZX-48213.", "My seat is 9C.", "No, my locker is 52."]
    served = ServedFile(path, print)
    with in_process(served) as http:
        messages = [{"role": "user", "content": each} for each in said]
        name = http.post("/v1/sessions", json={"messages": messages}).json()["id"]
        assert http.delete(f"/v1/sessions/{name}/facts/2").status_code == 204
        before = http.get(f"/v1/sessions/{name}").json()

        def offered(text):
            asked = {"session": name, "text": text, "role": "user"}
            return [
                each["text"] for each in http.post("/v1/suggest", json=asked).json()["suggestions"]
            ]

        assert offered("Thank you ")[0] == "very"
        shutil.copyfile(other, path)
        settle(served)
        assert (offered("Thank you ")[0], offered("My locker is ")[0]) == ("kindly", "52")
        assert "ZX-48213" not in offered("My order is Z")
        assert http.get(f"/v1/sessions/{name}").json() == before
