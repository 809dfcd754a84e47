"""`serve --memory`."""

import asyncio
import json
import subprocess
import sys

import httpx
import pytest

from cubbylm import Memory
from cubbylm.recall.store import Store
from cubbylm.serve import limits, shapes
from cubbylm.serve.app import create_app
from cubbylm.serve.memories import Memories
from cubbylm.serve.served import Served
from tests.conftest import in_process, serving
from tests.test_server_turns import LONG, Caller

LOCKER, ASKED = "My locker is 4711.", "What is my locker?"
CHAT = [
    {"role": "user", "name": "Alice", "content": "I live in Oslo.", "at": "2026-03-01T09:00:00"},
    {"role": "assistant", "content": None},
    {"role": "user", "name": "Bob", "content": "I live in Rome."},
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def http(path):
    with in_process(None, memories=Memories(path)) as client:
        yield client


@pytest.fixture
def both(path, model):
    with in_process(Served(model, "desk"), memories=Memories(path)) as client:
        yield client


@pytest.fixture
def connections(monkeypatch):
    """How many were open after each opening and closing."""
    counts = [0]

    def counted(real, step):
        return lambda *given: (real(*given), counts.append(counts[-1] + step))[0]

    monkeypatch.setattr(Store, "__init__", counted(Store.__init__, 1))
    monkeypatch.setattr(Store, "close", counted(Store.close, -1))
    return counts


def call(http, route, scope="ana", **body):
    return http.post(f"/v1/memory/{route}", json={"scope": scope, **body})


def recalled(http, question=ASKED, **more):
    fact = call(http, "ask", question=question, **more).json()["fact"]
    return fact and fact["value"]


def test_it_outlasts_a_restart(path):
    for is_first in (True, False):
        with (
            serving("--memory", path) as (address, _),
            httpx.Client(base_url=address, trust_env=False, follow_redirects=True) as http,
        ):
            if is_first:
                call(http, "tell", text=LOCKER)
            assert recalled(http) == "4711"
            assert "/v1/memory/tell" in http.get("/").text


def test_it_loads_no_compiler(path):
    code = f"""
import sys, uvicorn
from fastapi.testclient import TestClient
from cubbylm.cli.main import app

def run(server, _):
    http = TestClient(server.config.app, base_url="http://localhost")
    http.post("/v1/memory/tell", json={{"scope": "", "text": {LOCKER!r}}})
    print(http.post("/v1/memory/ask", json={{"scope": "", "question": {ASKED!r}}}).text)

uvicorn.Server.run = run
app(["serve", "--port", "0", "--memory", {str(path)!r}], standalone_mode=False)
sys.exit("numba" in sys.modules)
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", code]))["fact"]


def test_a_chat_keeps_its_names_and_times_and_is_told_once(http):
    assert [call(http, "tell", messages=CHAT).json()["new"] for _ in range(2)] == [2, 0]
    homes = [recalled(http, "Where do I live?", speaker=name) for name in ("Alice", "Bob")]
    assert homes == ["Oslo", "Rome"]
    [hit] = call(http, "search", question="Oslo", k=1).json()["hits"]
    assert (hit["speaker"], hit["at"]) == ("Alice", CHAT[0]["at"])


def test_answers_have_their_documented_shapes(http):
    for route, shape, body in [
        ("tell", shapes.Told, {"text": LOCKER, "at": 1_800_000_000}),
        ("put", shapes.Recalled, {"entity": "Ben", "attribute": "seat", "value": "9C"}),
        ("ask", shapes.Recalled, {"question": ASKED}),
        ("search", shapes.Found, {"question": ASKED}),
        ("facts", shapes.Listed, {"past": True}),
        ("forget", shapes.Forgotten, {"question": ASKED}),
    ]:
        found = call(http, route, **body).json()
        assert all(found.values())
        assert json.loads(shape(**found).model_dump_json(exclude_unset=True)) == found


@pytest.mark.parametrize("other", ["", "Ana", "ana' OR ''='", "%", "../ana", "ana\0"])
def test_scopes_share_nothing(http, path, other):
    [fact] = call(http, "tell", text=LOCKER).json()["facts"]
    assert recalled(http, scope=other) is None
    assert call(http, "search", other, question=ASKED).json() == {"hits": []}
    assert call(http, "forget", other, id=fact["id"]).status_code == 404
    assert call(http, "clear", other).status_code == 204
    assert recalled(http) == "4711"
    assert list(path.parent.iterdir()) == [path]


def test_forget_and_clear_leave_nothing_in_the_file(http, path):
    fact, _ = call(http, "tell", text=f"{LOCKER} My city is Zanzibar.").json()["facts"]
    gone = call(http, "forget", id=fact["id"]).json()
    assert gone == {"facts": [{"id": fact["id"], "slot": fact["slot"]}], "messages": 1}
    assert b"4711" not in path.read_bytes() and b"Zanzibar" in path.read_bytes()
    call(http, "clear")
    assert b"Zanzibar" not in path.read_bytes()


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("tell", {}),
        ("tell", {"text": LOCKER, "scope": None}),
        ("tell", {"text": LOCKER, "scope": "x" * (limits.SCOPE + 1)}),
        ("tell", {"text": LOCKER, "speaker": " "}),
        ("tell", {"text": LOCKER, "messages": CHAT}),
        ("tell", {"messages": [*CHAT, {"role": "user", "content": "Hi", "at": "soon"}]}),
        ("forget", {}),
        ("forget", {"id": True}),
        ("put", {"entity": "Ana", "attribute": "", "value": "1"}),
    ],
)
def test_a_bad_request_changes_nothing(http, route, body):
    assert call(http, route, **body).status_code == 400
    assert call(http, "facts").json() == {"facts": []}


def test_the_gate_covers_the_routes(path, http):
    def status(client, **options):
        return client.post("/v1/memory/clear", **options).status_code

    body = {"scope": "ana"}
    assert status(http, json={}) == 400
    assert status(http, json=body, headers={"Host": "example.test"}) == 403
    assert status(http, json=body, headers={"Origin": "http://example.test"}) == 403
    assert status(http, content=b" " * (limits.BODY + 1)) == 413
    with in_process(None, api_key="sesame", memories=Memories(path)) as keyed:
        assert status(keyed, json=body) == 401
        assert status(keyed, json=body, headers={"Authorization": "Bearer sesame"}) == 204


def test_another_kind_of_file_is_refused(cli, http, path):
    path.write_text("My only copy. " * 20)
    assert "not a CubbyLM memory" in cli("serve", "--memory", path).refusal()
    failed = call(http, "tell", text=LOCKER)
    assert failed.status_code == 503 and str(path) not in failed.text
    assert path.read_text() == "My only copy. " * 20


def test_many_clients_share_a_few_connections(path, connections):
    app, scopes = create_app(None, memories=Memories(path)), range(3 * limits.CONNECTIONS)

    async def client(scope):
        told = {"scope": str(scope), "text": f"My locker is {100 + scope}."}
        await Caller("POST", "/v1/memory/tell", told).call(app)
        asked = {"scope": str(scope), "question": ASKED}
        answers = await asyncio.gather(
            *(Caller("POST", "/v1/memory/ask", asked).call(app) for _ in range(3))
        )
        return {json.loads(each)["fact"]["value"] for each in answers}

    async def scene():
        return await asyncio.gather(*map(client, scopes))

    assert asyncio.run(scene()) == [{str(100 + scope)} for scope in scopes]
    assert max(connections) <= limits.CONNECTIONS and connections[-1] == 0


def test_a_long_telling_lets_a_reader_by_and_is_undone_if_its_client_leaves(path, monkeypatch):
    app, real, answers = create_app(None, memories=Memories(path)), Store.add_message, []

    async def scene():
        heavy = Caller("POST", "/v1/memory/tell", {"scope": "a", "text": LONG})
        reader = Caller("POST", "/v1/memory/facts", {"scope": "a"})
        loop = asyncio.get_running_loop()

        def interrupted(*given):
            message = real(*given)
            answers.append(asyncio.run_coroutine_threadsafe(reader.call(app), loop).result(60))
            heavy.leave()
            return message

        monkeypatch.setattr(Store, "add_message", interrupted)
        await heavy.call(app)

    asyncio.run(scene())
    with Memory(path, "a") as memory:
        assert (answers, memory.text_of(1)) == ([b'{"facts":[]}'], None)


def test_a_session_with_a_scope_shares_that_memory(both):
    opening = {"scope": "ana", "messages": [{"role": "user", "content": LOCKER}]}
    for _ in range(2):
        name = both.post("/v1/sessions", json=opening).json()["id"]
    session = f"/v1/sessions/{name}"
    assert len(call(both, "facts", past=True).json()["facts"]) == 1
    call(both, "tell", text="My seat is 9C.")
    asked = {"content": "What is my seat?", "reply": True}
    assert both.post(f"{session}/messages", json=asked).json()["reply"] == "9C"
    typed = {"session": name, "text": "My locker is ", "role": "user"}
    assert "4711" in both.post("/v1/suggest", json=typed).text
    call(both, "forget", question=ASKED)
    assert "4711" not in both.post("/v1/suggest", json=typed).text + both.get(session).text
    both.delete(session)
    assert recalled(both, "What is my seat?") == "9C"


def test_sessions_with_a_scope_are_few_and_close_their_connections(both, connections, monkeypatch):
    monkeypatch.setattr(limits, "SCOPED_SESSIONS", 1)
    first, second = (both.post("/v1/sessions", json={"scope": "a"}) for _ in range(2))
    assert (second.status_code, connections[-1]) == (429, 1)
    both.delete(f"/v1/sessions/{first.json()['id']}")
    assert connections[-1] == 0


def test_a_scope_needs_a_file(model):
    with in_process(Served(model, "desk")) as http:
        assert "--memory" in http.post("/v1/sessions", json={"scope": "ana"}).text
