"""`serve --profile`, and the route for letters."""

import sys

import pytest

import cubbylm
from cubbylm.serve import limits
from cubbylm.serve.profiles import ServedProfile
from cubbylm.serve.served import Served
from tests.conftest import in_process

NOTHING = {"documents": [], "blocked": [], "approved": []}
THANKS = {"prompt": "Thank you", "temperature": 0, "logprobs": 2}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "desk.db"


@pytest.fixture
def served(model, path):
    with ServedProfile(path) as profile:
        yield Served(model, "desk", profile)


@pytest.fixture
def http(served):
    with in_process(served) as client:
        yield client


def post(http, route, **body):
    answer = http.post(f"/v1/{route}", json=body)
    assert answer.is_success, answer.text
    return answer.json() if answer.content else None


def offered(http, text, **body):
    return [each["text"] for each in post(http, "suggest", text=text, **body)["suggestions"]]


def teach(http):
    for text in ("Ask Zorblax", "Tell Zorblax"):
        assert post(http, "profile/learn", text=text) == {"learned": 1}


def test_what_is_learned_reaches_every_route_until_it_is_forgotten(http, path):
    session = post(http, "sessions")["id"]
    assert "Zorblax" not in offered(http, "Ask Zo", session=session)
    teach(http)
    for body in ({}, {"session": session}, {"messages": [{"role": "system", "content": "Hi"}]}):
        assert offered(http, "Ask Zo", explain=True, **body)[0] == "Zorblax"
        assert next(iter(post(http, "letters", text="Ask Zorb", **body)["letters"])) == "l"
    assert http.get("/v1/profile?last=1").json() == NOTHING | {"documents": ["Tell Zorblax"]}
    assert post(http, "profile/forget", text="Zorblax") == {"places": 2}
    assert "Zorblax" not in offered(http, "Ask Zo", session=session)
    assert b"Zorblax" not in path.read_bytes()


def test_phrases_are_blocked_approved_and_cleared(http):
    chat = [{"role": "user", "content": "Hello"}]
    post(http, "profile/learn", messages=chat)
    post(http, "profile/block", phrases=["very"])
    post(http, "profile/approve", phrases=["Kind regards from the desk"])
    assert "very" not in offered(http, "Thank you v")
    assert (
        post(http, "suggest", text="Kind regards f", complete=True)["completion"] == "rom the desk"
    )
    held = {"documents": [chat], "blocked": ["very"], "approved": ["Kind regards from the desk"]}
    assert http.get("/v1/profile").json() == held
    post(http, "profile/clear")
    assert http.get("/v1/profile").json() == NOTHING and "very" in offered(http, "Thank you v")


def test_it_outlasts_the_model_and_the_server(http, served, model, path):
    session = post(http, "sessions")["id"]
    teach(http)
    served.take_up(cubbylm.train(["Other tokens altogether."] * 20))
    assert offered(http, "Ask Zo", session=session)[0] == "Zorblax"
    with ServedProfile(path) as again, in_process(Served(model, "desk", again)) as restarted:
        assert offered(restarted, "Ask Zo")[0] == "Zorblax"


def test_no_other_route_teaches_it(http):
    said = [{"role": "user", "content": "Ask Zorblax"}]
    session = post(http, "sessions", messages=said)["id"]
    post(http, f"sessions/{session}/messages", content="Tell Zorblax", reply=True)
    post(http, "chat/completions", messages=said)
    offered(http, "Ask Zorblax", messages=said)
    assert http.get("/v1/profile").json() == NOTHING


def test_openai_routes_give_the_models_own_text_short_of_what_is_blocked(http, path):
    def answers():
        said = [{"role": "user", "content": "Thank you very much."}]
        chat = post(http, "chat/completions", messages=said, temperature=0)["choices"][0]
        return post(http, "completions", **THANKS)["choices"][0], chat["message"]["content"]

    completion, reply = answers()
    assert (completion["text"], reply) == (" very much.", "You are welcome.")
    for _ in range(9):
        post(http, "profile/learn", text="Thank you kindly.")
    post(http, "profile/block", phrases=["unheard"])
    assert answers() == (completion, reply)
    with cubbylm.Profile(path) as elsewhere:
        elsewhere.block("much", "welcome")
    completion, reply = answers()
    assert completion["text"] == " very" and "welcome" not in reply


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("learn", {}),
        ("learn", {"text": "Hi", "messages": [{"role": "user", "content": "Hi"}]}),
        ("learn", {"text": "Hi", "role": "wizard"}),
        ("block", {"phrases": ["fine", " "]}),
        ("block", {"phrases": ["a"] * (limits.PHRASES + 1)}),
        ("approve", {"phrases": "not a list"}),
        ("forget", {"text": ""}),
    ],
)
def test_a_refusal_changes_nothing(http, route, body):
    assert http.post(f"/v1/profile/{route}", json=body).status_code == 400
    assert http.get("/v1/profile").json() == NOTHING


def test_a_damaged_file_is_not_named_to_clients(http, path):
    path.write_bytes(b"not a database" * 100)
    answer = http.get("/v1/profile")
    assert answer.status_code == 503 and path.name not in answer.text


def test_its_routes_are_behind_the_gate_and_on_the_api_page(served):
    with in_process(served, api_key="sesame") as http:
        page, paths = http.get("/docs").text, http.get("/openapi.json").json()["paths"]
        routes = [(verb, each) for each in paths if "profile" in each for verb in paths[each]]
        assert len(routes) == 6
        for verb, route in routes:
            assert f"{verb.upper()} {route}<" in page
            assert http.request(verb, route).status_code == 401


def test_every_origin_with_no_key_is_refused(cli, model_path, path):
    refusal = cli("serve", model_path, "--profile", path, "--allow-origin", "*").refusal()
    assert "could read the profile" in refusal and not path.exists()


def test_without_one_its_routes_say_so_and_letters_still_answers(model):
    with in_process(Served(model, "desk")) as http:
        for answer in (http.get("/v1/profile"), http.post("/v1/profile/learn", json={"text": "a"})):
            assert answer.status_code == 404 and "--profile" in answer.json()["error"]["message"]
        found = post(http, "letters", text="Thank you v")
    assert found["letters"] == model.session().letters("Thank you v") and found["other"] > 0
    unlisted = sys.maxunicode + 2 - len(found["letters"])
    assert sum(found["letters"].values()) + unlisted * found["other"] == pytest.approx(1, abs=1e-12)
