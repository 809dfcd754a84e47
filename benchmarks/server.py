"""Thirty-two clients type at once: alone, and beside one that sends the heaviest requests."""

import argparse
import asyncio
import contextlib
import http.client
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import command, print_table, read
from cubbylm.corpus.documents import Parsed
from cubbylm.serve import limits

CLIENTS = 32
PAUSES = {"Ten keys a second": 0.1, "Flat out": 0}  # between a client's keys
SETTLING = 0.3  # seconds before each measurement
Requests = list[tuple[str, str, object]]
"""Each a method, a path and a body. In a path, ID is the session that was last opened."""


class Client:
    """A bare HTTP/1.1 connection: a full client library would be slower than the server."""

    def __init__(self, streams: tuple[asyncio.StreamReader, asyncio.StreamWriter]) -> None:
        self.reader, self.writer = streams
        self.times: dict[str, list[float]] = defaultdict(list)
        self.errors = 0

    async def call(self, method: str, path: str, body: object = None) -> Any:
        content = b"" if body is None else json.dumps(body).encode()
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        began = time.perf_counter()
        self.writer.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        status, *headers = (await self.reader.readuntil(b"\r\n\r\n")).lower().split(b"\r\n")
        size = sum(int(line[15:]) for line in headers if line.startswith(b"content-length:"))
        answer = await self.reader.readexactly(size)
        self.times[path].append(time.perf_counter() - began)
        self.errors += not status.split()[1].startswith(b"2")
        return json.loads(answer or b"null")

    async def type(self, chats: list[Parsed], pause: float) -> None:
        """It checks the server's health between keys."""
        while True:
            for chat in chats:
                session = (await self.call("POST", "/v1/sessions", {}))["id"]
                for role, content in chat.messages:
                    for end in range(len(content)):
                        asked = {"session": session, "text": content[:end], "role": role}
                        await self.call("POST", "/v1/suggest", asked)
                        await asyncio.sleep(pause / 2)
                        await self.call("GET", "/health")
                        await asyncio.sleep(pause / 2)
                    said = {"role": role, "content": content}
                    await self.call("POST", f"/v1/sessions/{session}/messages", said)
                await self.call("DELETE", f"/v1/sessions/{session}")


def heaviest(chats: list[Parsed]) -> dict[str, Requests]:
    """A kind of work each, about as large as the limits allow."""
    text = " ".join(content for chat in chats for _, content in chat.messages)
    text = (text * (1 + 950_000 // len(text)))[:950_000]
    many = [{"role": "user", "content": text[at : at + 160]} for at in range(0, 799_000, 160)]
    one = {"role": "user", "content": text}
    most = {"n": limits.CHOICES, "max_tokens": limits.MAX_TOKENS}
    echo = {"prompt": text[:30_000], "echo": True, "logprobs": limits.RIVALS, **most}
    keystroke = {"text": text[:1_000], "k": 10, "complete": True, "confidence": 0}
    chat, opening = "/v1/chat/completions", ("POST", "/v1/sessions", {})
    closing = ("DELETE", "/v1/sessions/ID", None)
    return {
        "An echo with logprobs": [("POST", "/v1/completions", echo)],
        "The same, streamed": [("POST", "/v1/completions", echo | {"stream": True})],
        "A chat of 5,000 messages": [("POST", chat, {"messages": many, **most})],
        "A chat of one message": [("POST", chat, {"messages": [one], **most})],
        "A score with pieces": [("POST", "/v1/score", {"text": text, "pieces": True})],
        "A draft": [
            ("POST", "/v1/suggest", {"text": text, "k": 100, "complete": True, "explain": True})
        ],
        "A session's message": [
            opening,
            ("POST", "/v1/sessions/ID/messages", one | {"reply": True}),
            ("GET", "/v1/sessions/ID", None),
            closing,
        ],
        "A body of 240,000 lists": [("POST", "/v1/completions", {"tools": [[]] * 240_000})],
        "Keystrokes too short to take turns": [("POST", "/v1/suggest", keystroke)],
    }


def send_until_stopped(port: int, requests: Requests, started: Any) -> None:
    connection, session = http.client.HTTPConnection("127.0.0.1", port), ""
    encoded = [(method, path, json.dumps(body).encode()) for method, path, body in requests]
    started.set()
    while True:
        for method, path, body in encoded:
            headers = {"Content-Type": "application/json"}
            connection.request(method, path.replace("ID", session), body, headers)
            answer = connection.getresponse()
            if answer.status >= 400:
                sys.exit(f"{path}: {answer.read().decode()}")
            if path == "/v1/sessions":
                session = json.load(answer)["id"]
            while answer.read(1 << 16):
                pass


@contextlib.contextmanager
def heavy_client(port: int, requests: Requests) -> Iterator[None]:
    """In a process of its own, so that its work does not delay the typists' clocks."""
    started = multiprocessing.Event()
    process = multiprocessing.Process(target=send_until_stopped, args=(port, requests, started))
    process.start()
    started.wait()
    try:
        yield
        if not process.is_alive():
            raise RuntimeError("a heavy request failed")
    finally:
        process.terminate()
        process.join()


@contextlib.contextmanager
def serving(*words: object) -> Iterator[tuple[int, int]]:
    """A fresh server's port and process id."""
    line = [sys.executable, "-m", "cubbylm", "serve", *map(str, words), "--port", "0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            ready = next(each for each in server.stderr or () if "serving on" in each)
            yield int(ready.split(":")[-1]), server.pid
        finally:
            server.terminate()


def private_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1000


async def measured(clients: list[Client], seconds: float) -> tuple[int, float, float]:
    """How many suggestions; and the 99th percentile in milliseconds, of them and of `/health`."""
    await asyncio.sleep(SETTLING)
    for client in clients:
        client.times.clear()
    await asyncio.sleep(seconds)
    suggest, health = ([t for c in clients for t in c.times[p]] for p in ("/v1/suggest", "/health"))
    return len(suggest), *(1e3 * np.percentile(times, 99) for times in (suggest, health))


async def load(
    port: int, pid: int, chats: list[Parsed], pause: float, given: argparse.Namespace
) -> tuple[list[str], dict[str, str]]:
    """The typists' figures alone, and beside each kind of heavy request."""
    clients = [Client(await asyncio.open_connection("127.0.0.1", port)) for _ in range(CLIENTS)]
    tasks = [asyncio.create_task(c.type(chats[n::CLIENTS], pause)) for n, c in enumerate(clients)]
    await asyncio.sleep(given.warm_up)
    before = private_megabytes(pid)
    count, alone, health = await measured(clients, given.alone)
    memory, beside = f"{before:.0f} to {private_megabytes(pid):.0f} MB", {}
    for name, requests in heaviest(chats).items():
        with heavy_client(port, requests):
            _, slowest, _ = await measured(clients, given.beside)
        beside[name] = f"{slowest / alone:.1f}x ({slowest:.1f} ms)"
    errors = sum(client.errors for client in clients) + sum(not task.cancel() for task in tasks)
    ratio = f"{alone / health:.2f}x ({alone:.1f} / {health:.1f} ms)"
    return [f"{count:,}", str(errors), ratio, memory], beside


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds NAME/train.jsonl.gz and NAME/dev.jsonl.gz")
    parser.add_argument("corpus", nargs="?", default="sgd")
    parser.add_argument("--model", type=Path, help="serve this one, and train none")
    parser.add_argument("--warm-up", type=float, default=3, help="seconds of typing, unmeasured")
    parser.add_argument("--alone", type=float, default=15, help="seconds with no heavy request")
    parser.add_argument("--beside", type=float, default=8, help="seconds for each kind of them")
    given = parser.parse_args()
    corpus = given.data / given.corpus
    dev, alone, beside = read(corpus, "dev"), {}, defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        if not (model := given.model):
            command("train", corpus / "train.jsonl.gz", "-o", model := f"{scratch}/model")
        for pace, pause in PAUSES.items():
            with serving(model) as (port, pid):
                alone[pace], slowest = asyncio.run(load(port, pid, dev, pause, given))
            for name, figure in slowest.items():
                beside[name].append(figure)
    print_table(["", "Suggestions", "Errors", "99th percentile, to `/health`", "Memory"], alone)
    print_table(["99th percentile beside, to alone", *PAUSES], beside)


if __name__ == "__main__":
    main()
