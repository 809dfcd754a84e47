"""Thirty-two clients type at once for a minute, each checking the server's health between keys."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import arguments, command, print_table, read
from cubbylm.corpus.documents import Parsed

CLIENTS, SECONDS = 32, 60
# The pause between keys, and the warm-up: the heap settles once some chats have ended.
LOADS = {"Flat out": (0, 90), "Ten keys a second": (0.1, 10)}


class Client:
    """A bare HTTP/1.1 connection: a full client library would be slower than the server."""

    def __init__(self, streams: tuple[asyncio.StreamReader, asyncio.StreamWriter]) -> None:
        self.reader, self.writer = streams
        self.times: dict[str, list[float]] = defaultdict(list)
        self.errors, self.session = 0, ""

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
        while True:
            for chat in chats:
                self.session = session = (await self.call("POST", "/v1/sessions", {}))["id"]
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


def private_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1000


async def load(port: int, pid: int, chats: list[Parsed], pause: float, warm_up: int) -> list[str]:
    clients = [Client(await asyncio.open_connection("127.0.0.1", port)) for _ in range(CLIENTS)]
    tasks = [asyncio.create_task(c.type(chats[n::CLIENTS], pause)) for n, c in enumerate(clients)]
    await asyncio.sleep(warm_up)
    before = private_megabytes(pid)
    for client in clients:
        client.times.clear()
    await asyncio.sleep(SECONDS)
    after = private_megabytes(pid)
    errors = sum(client.errors for client in clients) + sum(not task.cancel() for task in tasks)
    sweeper = Client(await asyncio.open_connection("127.0.0.1", port))
    for client in clients:
        await sweeper.call("DELETE", f"/v1/sessions/{client.session}")
    suggest, health = ([t for c in clients for t in c.times[p]] for p in ("/v1/suggest", "/health"))
    ours, theirs = (1e3 * np.percentile(times, 99) for times in (suggest, health))
    ratio = f"{ours / theirs:.2f}x ({ours:.1f} / {theirs:.1f} ms)"
    return [f"{len(suggest):,}", str(errors), ratio, f"{before:.0f} to {after:.0f} MB"]


if __name__ == "__main__":
    corpus = arguments(__doc__, ("sgd",))[0]
    dev, rows = read(corpus, "dev"), {}
    with tempfile.TemporaryDirectory() as scratch:
        command("train", corpus / "train.jsonl.gz", "-o", f"{scratch}/model")
        line = [sys.executable, "-m", "cubbylm", "serve", f"{scratch}/model", "--port", "0"]
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
            ready = next(each for each in server.stderr or () if "serving on" in each)
            for name, pace in LOADS.items():
                rows[name] = asyncio.run(load(int(ready.split(":")[-1]), server.pid, dev, *pace))
            server.terminate()
    print_table(["", "Suggestions", "Errors", "99th percentile, to `/health`", "Memory"], rows)
