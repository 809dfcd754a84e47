"""Long work gives way to other clients, and stops when its own has left."""

import asyncio
import json
import math
import sys
import threading

import pytest
from fastapi import Request
from starlette.requests import ClientDisconnect

from cubbylm.recall.english.words import read_words
from cubbylm.recall.memory import Memory
from cubbylm.serve import turns
from cubbylm.serve.app import create_app
from cubbylm.serve.profiles import ServedProfile
from cubbylm.serve.served import Served
from cubbylm.session import Session
from cubbylm.writing import learning

LONG = "".join(f"My locker {number} is in hall {number % 7}. " for number in range(200))
USER = {"role": "user", "content": LONG}


@pytest.fixture(autouse=True)
def shortest_turns(monkeypatch):
    """Every call ends a turn, as on a busy server, so that nothing here depends on the clock."""
    monkeypatch.setattr(turns, "_QUIET", math.inf)
    monkeypatch.setattr(turns, "TURN", 0)
    monkeypatch.setattr(turns, "_SHARE", 0)


class Caller:
    """One request, whose client can leave."""

    def __init__(self, method="POST", path="/", body=None):
        headers = [(b"host", b"localhost"), (b"content-type", b"application/json")]
        self.scope = {"type": "http", "method": method, "path": path, "headers": headers}
        self.scope["query_string"] = b""
        self._inbox, self._loop, self.sent = asyncio.Queue(), asyncio.get_running_loop(), []
        self._inbox.put_nowait({"type": "http.request", "body": json.dumps(body).encode()})

    async def receive(self):
        message = await self._inbox.get()
        if message["type"] == "http.disconnect":
            self._inbox.put_nowait(message)
        return message

    async def send(self, message):
        self.sent.append(message)

    def leave(self):
        self._loop.call_soon_threadsafe(self._inbox.put_nowait, {"type": "http.disconnect"})

    async def call(self, app):
        await app(self.scope, self.receive, self.send)
        return b"".join(each.get("body", b"") for each in self.sent)

    def run(self, work):
        return turns.in_turns(Request(self.scope, self.receive), work)


def test_the_loop_goes_round_between_turns():
    rounds = []

    def seen():
        return len(rounds)

    def work():
        return [seen() for _ in range(50)]

    async def scene():
        job = asyncio.create_task(Caller().run(work))
        while not job.done():
            rounds.append(await asyncio.sleep(0))
        return await job

    assert len(set(asyncio.run(scene()))) > 25


def test_work_that_holds_a_lock_does_not_hang_the_loop():
    lock, is_held = threading.Lock(), threading.Event()

    def work():
        with lock:
            is_held.set()
            return (lambda: "done")()

    async def scene():
        job = asyncio.create_task(Caller().run(work))
        while not is_held.is_set():
            await asyncio.sleep(0)
        assert lock.acquire(timeout=60)
        return await job

    assert asyncio.run(scene()) == "done"


def test_work_stops_when_its_client_leaves_but_a_change_is_finished():
    steps = []

    async def scene():
        caller = Caller()

        def work():
            with turns.finishing():
                caller.leave()
                steps.append(len(read_words("one two three", "user")))
            steps.append(len(read_words("four five", "user")))

        await caller.run(work)

    with pytest.raises(ClientDisconnect):
        asyncio.run(scene())
    assert steps == [3]


@pytest.mark.parametrize(
    ("path", "body", "owner", "step"),
    [
        ("completions", {"prompt": LONG, "echo": True, "logprobs": 20, "n": 16}, Session, "spell"),
        ("completions", {"prompt": LONG, "echo": True, "stream": True}, Session, "spell"),
        ("chat/completions", {"messages": [USER]}, Memory, "tell_all"),
        ("responses", {"input": LONG, "stream": True}, Memory, "tell_all"),
        ("sessions", {"messages": [USER]}, Memory, "tell_all"),
        ("suggest", {"text": LONG}, Session, "suggest"),
        ("recall", {"question": LONG}, Memory, "ask"),
    ],
    ids=range(7),
)
def test_a_heavy_request_lets_a_typist_by_and_ends_with_its_client(
    model, monkeypatch, path, body, owner, step
):
    monkeypatch.setattr(turns, "TURN", 1e-5)
    app, real, log = create_app(Served(model, "desk")), getattr(owner, step), []

    async def scene():
        heavy, loop = Caller("POST", f"/v1/{path}", body), asyncio.get_running_loop()
        typist = Caller("POST", "/v1/suggest", {"text": "Thank you v"})

        def interrupted(*arguments, **options):
            monkeypatch.setattr(owner, step, real)
            log.append(asyncio.run_coroutine_threadsafe(typist.call(app), loop).result(60))
            heavy.leave()
            log.append(real(*arguments, **options))

        monkeypatch.setattr(owner, step, interrupted)
        await heavy.call(app)

    asyncio.run(scene())
    [typed] = log
    assert json.loads(typed)["suggestions"][0]["text"] == "very"


@pytest.mark.parametrize(("step", "is_kept"), [("_keep", False), ("_append", True)])
def test_an_abandoned_message_is_kept_whole_or_not_at_all(model, monkeypatch, step, is_kept):
    monkeypatch.setattr(turns, "TURN", 1e-4)
    app, owner = create_app(Served(model, "desk")), Session if is_kept else Memory
    real = getattr(owner, step)

    async def scene():
        opened = json.loads(await Caller("POST", "/v1/sessions", {}).call(app))
        session = f"/v1/sessions/{opened['id']}"
        caller = Caller("POST", f"{session}/messages", USER)
        monkeypatch.setattr(owner, step, lambda *given: caller.leave() or real(*given))
        await caller.call(app)
        monkeypatch.setattr(owner, step, real)
        await Caller("POST", f"{session}/messages", {"content": "My seat is 9C."}).call(app)
        return json.loads(await Caller("GET", session).call(app))

    held = asyncio.run(scene())
    said = [LONG] * is_kept + ["My seat is 9C."]
    assert [each["content"] for each in held["messages"]] == said
    expected = model.session([{"role": "user", "content": each} for each in said]).memory.facts()
    assert [fact["value"] for fact in held["facts"]] == [fact.value for fact in expected]


def test_a_typist_who_leaves_does_not_have_the_profile_read_twice(model, monkeypatch):
    """A word that was typed once would then be offered, as if two documents held it."""
    profile, real = ServedProfile(), learning.added_to
    app, asked = create_app(Served(model, "desk", profile)), {"text": "Ask Zorb"}
    profile.learn("Ask Zorblax")

    async def scene():
        caller = Caller("POST", "/v1/suggest", asked)

        def leaving(*given):
            has_fitted = real(*given)
            caller.leave()
            for _ in range(20):
                read_words("A call at which the work could stop.", "user")
            return has_fitted

        monkeypatch.setattr(learning, "added_to", leaving)
        await caller.call(app)
        monkeypatch.setattr(learning, "added_to", real)
        return json.loads(await Caller("POST", "/v1/suggest", asked).call(app))

    assert "Zorblax" not in [each["text"] for each in asyncio.run(scene())["suggestions"]]


def test_a_request_that_is_alone_takes_turns_only_if_it_is_large(model, monkeypatch):
    monkeypatch.setattr(turns, "_QUIET", 0)
    monkeypatch.setattr(turns, "TURN", 1e-5)
    app, real, is_traced, told = create_app(Served(model, "desk")), Memory.tell_all, [], []

    async def scene(text, leaves):
        caller = Caller("POST", "/v1/sessions", {"messages": [{"role": "user", "content": text}]})

        def telling(*given):
            is_traced.append(sys.gettrace() is not None)
            if leaves:
                caller.leave()
            heard = real(*given)
            told.append(text)
            return heard

        monkeypatch.setattr(Memory, "tell_all", telling)
        await caller.call(app)

    asyncio.run(scene("My seat is 9C.", leaves=False))
    asyncio.run(scene(2 * LONG, leaves=True))
    assert (is_traced, told) == ([False, True], ["My seat is 9C."])
