"""The server's own routes, and what it refuses."""

import json
import time

import httpx
import pytest
from fastapi import HTTPException

from cubbylm.serve import limits, shapes
from cubbylm.serve.sessions import Sessions
from tests.conftest import serving

SECRET = [{"role": "user", "content": "My order is ZX-48213."}]


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server, trust_env=False) as client:
        yield client


def test_suggest_score_and_recall_agree_with_python(http, model):
    found = http.post("/v1/suggest", json={"text": "I would l", "complete": True}).json()
    assert found["suggestions"] == [each._asdict() for each in model.suggest("I would l")]
    assert found["completion"] == model.session().complete("I would l")
    scored = http.post("/v1/score", json={"text": "Hi 😀 é", "pieces": True}).json()
    assert "".join(text for text, _ in scored.pop("pieces")) == "Hi 😀 é"
    assert scored == model.score("Hi 😀 é")._asdict()
    asked = {"messages": SECRET, "question": "What is my order?"}
    assert http.post("/v1/recall", json=asked).json()["fact"]["value"] == "ZX-48213"


def test_one_clients_text_never_reaches_another(http):
    def offered(**where):
        return "ZX" in http.post("/v1/suggest", json={"text": "My order is Z", **where}).text

    ours, theirs = (
        http.post("/v1/sessions", json={"messages": m}).json()["id"] for m in (SECRET, [])
    )
    assert offered(session=ours) and offered(messages=SECRET)
    assert not offered(session=theirs) and not offered()
    [fact] = http.get(f"/v1/sessions/{ours}").json()["facts"]
    assert http.delete(f"/v1/sessions/{theirs}/facts/{fact['id']}").status_code == 404
    assert http.delete(f"/v1/sessions/{ours}/facts/{fact['id']}").status_code == 204
    assert not offered(session=ours) and "ZX" not in http.get(f"/v1/sessions/{ours}").text
    http.delete(f"/v1/sessions/{ours}")
    assert http.get(f"/v1/sessions/{ours}").status_code == 404


def test_health_and_docs(http):
    assert http.get("/health").json() == {"status": "ok"}
    paths, page = http.get("/openapi.json").json()["paths"], http.get("/docs").text
    assert "/v1/recall" in paths and all(path in page for path in paths)
    assert "//" not in page + http.get("/").text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test:8000"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(http, server, headers):
    assert http.get("/v1/models", headers=headers).status_code == 403
    assert http.get("/v1/models", headers={"Origin": server}).status_code == 200


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b" " * (limits.BODY + 1), 413),
        (iter([b" " * limits.BODY, b"{}"]), 413),
        (b"{broken", 400),
        (b"[" * 100_000, 400),
        (b'{"text": "\\ud800"}', 400),
        (b'{"\\ud800": 1, "text": ""}', 400),
        (b'{"text": "a", "k": 0}', 400),
        (b'{"text": "a", "messages": [{"role": 5}]}', 400),
        (b'{"text": "a", "session": "guess"}', 404),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_a_4xx(http, body, status):
    answer = http.post("/v1/suggest", content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, bool(answer.json()["error"]["message"])) == (status, True)


def test_kept_state_has_limits(model, monkeypatch):
    for name, value in {"SESSIONS": 2, "SESSION_TEXT": 30, "ALL_SESSION_TEXT": 50}.items():
        monkeypatch.setattr(limits, name, value)
    sessions = Sessions(model, None)
    first, second = sessions.open(SECRET), sessions.open(SECRET)
    for refused, status in (
        (lambda: sessions.open([]), 429),
        (lambda: sessions.add(first, [("user", "x" * 10)]), 413),
        (lambda: sessions.add(second, [("user", "x" * 9)]), 429),
    ):
        with pytest.raises(HTTPException) as raised:
            refused()
        assert raised.value.status_code == status
    later = time.monotonic() + limits.IDLE + 1
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert sessions.open(SECRET) not in (first, second)


def test_another_address_needs_a_key(cli, model_path):
    assert "API_KEY" in cli("serve", model_path, "--host", "0.0.0.0").refusal()


def test_a_key_is_checked_and_prompts_are_not_logged(model_path):
    with serving(model_path, "--api-key", "sesame") as (address, process):
        for key, status in (("", 401), ("Bearer sesam", 401), ("Bearer sesame", 200)):
            answer = httpx.post(
                f"{address}/v1/completions?ZX",
                json={"prompt": "My order is ZX-48213"},
                headers={"Authorization": key},
                trust_env=False,
            )
            assert answer.status_code == status
        process.terminate()
        assert "ZX" not in process.stdout.read()


@pytest.mark.parametrize(
    "message", [{"role": "usr", "content": "Hi"}, {"role": "user", "content": [{"type": "image"}]}]
)
def test_a_mistaken_message_is_named(http, message):
    refused = http.post("/v1/sessions", json={"messages": [*SECRET, message]})
    assert (refused.status_code, refused.json()["error"]["param"]) == (400, "messages[1]")


def test_answers_have_their_documented_shapes(http):
    for route, shape, body in [
        ("suggest", shapes.Suggested, {"text": "My order is ", "explain": True, "complete": True}),
        ("recall", shapes.Recalled, {"question": "What is my order?"}),
        ("score", shapes.Scored, {}),
        ("score", shapes.Refusal, {"pieces": True}),
    ]:
        found = http.post(f"/v1/{route}", json={"messages": SECRET, **body})
        assert json.loads(shape(**found.json()).model_dump_json(exclude_unset=True)) == found.json()


@pytest.mark.parametrize(
    ("said", "names"),
    [
        (["Ana's locker is 47 and Ben's is 52."], ["Ana's locker", "Ben's locker"]),
        (["My phone number is 555-0147."], ["your phone number"]),
        (["My address is 14 Larkspur Lane.", "Actually it's 15 Oak Road."], ["your address"]),
        (["I'm Ana.", "I live in Oslo."], ["your name", "you live"]),
        (["I am allergic to peanuts."], ["you are allergic"]),
        (["José’s favourite colour is green."], ["José’s favourite colour"]),
    ],
)
def test_a_fact_is_named_in_the_words_that_were_written(http, said, names):
    messages = [{"role": "user", "content": each} for each in said]
    session = http.post("/v1/sessions", json={"messages": messages}).json()["id"]
    assert [fact["name"] for fact in http.get(f"/v1/sessions/{session}").json()["facts"]] == names
