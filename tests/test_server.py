"""The server's own routes, and what it refuses."""

import html
import json
import mimetypes
import os
import re
import shutil
import subprocess
import time
from types import SimpleNamespace

import httpx
import pytest

from cubbylm.serve import limits, sessions, shapes
from cubbylm.serve.gate import origin_named
from cubbylm.serve.served import Served
from tests.conftest import in_process, serving

SECRET = [{"role": "user", "content": "My order is ZX-48213."}]
SHOP = "https://shop.example"


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server, trust_env=False) as client:
        yield client


@pytest.fixture
def local(model):
    with in_process(Served(model, "desk")) as client:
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
        asked = {"text": "My order is Z", "role": "user", **where}
        return "ZX" in http.post("/v1/suggest", json=asked).text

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


def test_health_and_docs(http, server):
    assert http.get("/health").json() == {"status": "ok"}
    paths, page = http.get("/openapi.json").json()["paths"], http.get("/docs").text
    assert "/v1/recall" in paths and all(path in page for path in paths)
    assert "//" not in page.replace(server, "") + http.get("/").text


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


def test_kept_state_has_limits(local, monkeypatch):
    for name, value in {"SESSIONS": 2, "SESSION_TEXT": 30, "ALL_SESSION_TEXT": 50}.items():
        monkeypatch.setattr(limits, name, value)

    def opened(messages):
        return local.post("/v1/sessions", json={"messages": messages})

    def added(session, size):
        return local.post(f"/v1/sessions/{session}/messages", json={"content": "x" * size})

    assert opened(SECRET * 2).status_code == 413
    first, second = (opened(SECRET).json()["id"] for _ in range(2))
    refused = opened([]), added(first, 10), added(second, 9)
    assert [each.status_code for each in refused] == [429, 413, 429]
    assert added(second, 8).status_code == 200
    later = time.monotonic() + limits.IDLE + 1
    monkeypatch.setattr(sessions, "time", SimpleNamespace(monotonic=lambda: later))
    assert (opened(SECRET).status_code, added(first, 1).status_code) == (201, 404)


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


def test_named_users_keep_their_own_facts_in_a_session(http):
    said = [{"role": "user", "name": "Alice", "content": "I live in Oslo. My locker is 47."}]
    name = http.post("/v1/sessions", json={"messages": said}).json()["id"]

    def reply(who, content):
        body = {"name": who, "content": content, "reply": True}
        return http.post(f"/v1/sessions/{name}/messages", json=body).json()["reply"]

    assert reply("Bob", "I live in Rome.") == "Noted."
    assert [reply(who, "Where do I live?") for who in ("Alice", "Bob")] == ["Oslo", "Rome"]
    asked = {"session": name, "name": "Alice", "question": "Where do I live?"}
    assert http.post("/v1/recall", json=asked).json()["fact"]["value"] == "Oslo"
    held = http.get(f"/v1/sessions/{name}").json()
    assert held["messages"][0] == said[0]
    assert [f["name"] for f in held["facts"]] == ["Alice: I live", "Alice's locker", "Bob: I live"]


def test_a_name_outlasts_the_clause_that_lent_its_word(http):
    said = [{"role": "user", "content": "Ana's address is 4 Elm Road and Ben's is 9 Oak Lane."}]
    session = "/v1/sessions/" + http.post("/v1/sessions", json={"messages": said}).json()["id"]
    assert http.delete(f"{session}/facts/1").status_code == 204
    assert [fact["name"] for fact in http.get(session).json()["facts"]] == ["Ben's address"]


def test_confidence_and_copy_reach_the_model(http, model):
    ghosts = []
    for confidence in (0.01, 0.99):
        asked = {"text": "I would like to ", "complete": True, "confidence": confidence}
        found = http.post("/v1/suggest", json=asked).json()
        ghosts.append((found["completion"], found["completion_probability"]))
        assert ghosts[-1] == model.session().ghost(asked["text"], confidence=confidence)
    assert ghosts[0] != ghosts[1]
    text = "zorp blick quang " * 9
    found = http.post("/v1/score", json={"text": text, "copy": True, "pieces": True}).json()
    assert found["bits"] == model.score(text, copy=True).bits < model.score(text).bits
    assert found["pieces"] == [list(each) for each in model.surprises(text, copy=True)]


@pytest.mark.parametrize(
    "rest",
    [
        '"text": "é \\ud83d\\ude00 I would l", "k": 2e0}',
        '"text": "a", "k": 0}',
        '"text": "a", "kk": 1}',
        '"text": "a", "messages": [{"role": "user", "content": ""}, {"role": 5}]}',
        '"text": "\\ud800"}',
        '"text": ' + "[" * 3_000,
    ],
    ids=range(6),
)
def test_a_large_body_is_read_as_a_small_one_is(http, rest):
    headers = {"Content-Type": "application/json"}
    small, large = (
        http.post("/v1/suggest", content="{" + " " * padding + rest, headers=headers)
        for padding in (0, 100_000)
    )
    assert (large.status_code, large.json()) == (small.status_code, small.json())
    assert small.status_code < 500


def test_a_large_answer_is_whole(http, model):
    text = "Zoë said “hello”. " * 2_000
    found = http.post("/v1/score", json={"text": text, "pieces": True}).json()
    assert found["pieces"] == [list(each) for each in model.surprises(text)]
    assert http.get("/v1/board").json()["cells"] == model.board()


def test_an_allowed_origin_reads_answers_and_errors_alike(model, monkeypatch):
    def preflight(origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "DELETE",
            "Access-Control-Request-Headers": "authorization,content-type,x-stainless-os",
        }
        return client.options("/v1/sessions/any", headers=asking)

    keyed = {"Origin": SHOP, "Authorization": "Bearer sesame"}
    with in_process(Served(model, "desk"), api_key="sesame", origins=[SHOP]) as client:
        monkeypatch.setattr(model, "board", None)
        answers = [
            preflight(SHOP),
            client.get("/playground/main.js", headers={"Origin": SHOP}),
            client.post("/v1/completions", json={"stream": True}, headers=keyed),
            client.post("/v1/suggest", json={}, headers=keyed),
            client.get("/v1/models", headers={"Origin": SHOP}),
            client.post("/v1/score", content=b" " * (limits.BODY + 1), headers=keyed),
            client.get("/v1/board", headers=keyed),
        ]
        assert [each.status_code for each in answers] == [200, 200, 200, 400, 401, 413, 500]
        assert {each.headers["access-control-allow-origin"] for each in answers} == {SHOP}
        assert "authorization" in answers[0].headers["access-control-allow-headers"]
        other = SHOP + ".test"
        for each in (preflight(other), client.get("/v1/models", headers=keyed | {"Origin": other})):
            assert each.is_error and "access-control-allow-origin" not in each.headers
            assert f"--allow-origin {other} " in each.json()["error"]["message"]


def test_no_origin_is_allowed_by_default(http):
    asking = {"Origin": SHOP, "Access-Control-Request-Method": "POST"}
    answer = http.options("/v1/suggest", headers=asking)
    assert answer.status_code == 403 and "access-control-allow-origin" not in answer.headers


def test_an_origin_is_taken_as_people_write_it(cli, model_path):
    assert origin_named("HTTPS://Shop.example:443/") == SHOP
    assert origin_named("http://[::1]:8080") == "http://[::1]:8080"
    for mistaken in ("shop.example", f"{SHOP}/desk", "null"):
        assert mistaken in cli("serve", model_path, "--allow-origin", mistaken).refusal()


def test_media_types_are_not_the_systems(model):
    wanted = {"main.js": "text/javascript", "style.css": "text/css", "icon.svg": "image/svg+xml"}
    for name in wanted:
        mimetypes.add_type("text/plain", name[name.index(".") :])
    with in_process(Served(model, "desk")) as client:
        for name, media_type in wanted.items():
            assert client.get(f"/playground/{name}").headers["content-type"].startswith(media_type)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_api_pages_examples_run_as_pasted(model_path, tmp_path):
    origins = "--allow-origin", SHOP + "/", "--allow-origin", "http://localhost:3000"
    memory = "--memory", tmp_path / "memory"
    with serving(model_path, "--api-key", "sesame", *origins, *memory) as (address, _):
        page = httpx.get(f"{address}/docs", headers={"Origin": SHOP}, trust_env=False)
        assert page.headers["access-control-allow-origin"] == SHOP
        examples = [html.unescape(each) for each in re.findall("(?s)<pre>(.*?)</pre>", page.text)]
        assert len(examples) == page.text.count("<h2>") > 10
        script = "\n".join(["set -e", 'curl() { command curl -q --fail "$@"; }', *examples])
        variables = {"PATH": os.environ["PATH"], "CUBBYLM_API_KEY": "sesame"}
        printed = subprocess.check_output(["sh", "-c", script], env=variables, text=True)
    assert '"reply":"47"' in printed and '"text":"7731"' in printed
