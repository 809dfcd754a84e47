"""Each feature through Python, the command line and the server, on a small and a large input.

The text is any folder of prose that nothing was tuned on, such as Debian's perl-doc:
python -m benchmarks.interfaces /usr/share/perl --pattern '**/*.pod'
"""

import argparse
import http.client
import itertools
import json
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cubbylm
from benchmarks.common import ROUNDS, command, print_table, seconds
from benchmarks.server import serving

SIZES = {"small": 10, "large": 4_000}  # paragraphs; the server takes no more than 1 MB at once
SMALL_TRAINING = 200
DRAFT, QUESTION = "The default value of th", "What is the default value?"
_SHORTEST, _LONGEST = 40, 400  # characters of a paragraph
_PATIENCE = 0.2  # seconds; what is quicker is run until it has taken that long


class Ways(NamedTuple):
    """One job. A command's time includes its start, and loading the model."""

    python: Callable[[], object] | None
    words: tuple[object, ...] | None = None
    request: Callable[[], object] | None = None


def paragraphs(folder: Path, pattern: str) -> list[str]:
    texts = (path.read_text(errors="replace") for path in sorted(folder.glob(pattern)))
    found = (" ".join(each.split()) for text in texts for each in text.split("\n\n"))
    return [each for each in dict.fromkeys(found) if _SHORTEST <= len(each) <= _LONGEST]


def written(path: Path, records: list[Any]) -> Path:
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def chat_of(texts: list[str]) -> list[dict[str, str]]:
    roles = itertools.cycle(["user", "assistant"])
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


def poster(port: int) -> Callable[..., Any]:
    connection, last = http.client.HTTPConnection("127.0.0.1", port), 0.0

    def post(path: str, **body: object) -> Any:
        nonlocal last
        if time.monotonic() > last + 1:  # the server drops a connection that idles
            connection.close()
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer, last = json.loads(response.read() or "null"), time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{path}: {answer}")
        return answer

    return post


def shown(taken: float) -> str:
    scale, unit = (1, "s") if taken >= 1 else (1e3, "ms") if taken >= 1e-3 else (1e6, "µs")
    return f"{scale * taken:.{1 if scale * taken < 10 else 0}f} {unit}"


def best(work: Callable[[], object]) -> float:
    work()  # any compiling
    times = [seconds(work)]
    while sum(times) < _PATIENCE or len(times) < ROUNDS and times[0] < 1:
        times.append(seconds(work))
    return min(times)


def timed(ways: Ways) -> list[str]:
    runs = (command(*with_new_files(ways.words)).seconds for _ in range(2)) if ways.words else ()
    times = (
        best(ways.python) if ways.python else math.inf,
        min(runs, default=math.inf),
        best(ways.request) if ways.request else math.inf,
    )
    return [shown(each) if each < math.inf else "" for each in times]


def with_new_files(words: tuple[object, ...]) -> list[object]:
    return [each() if callable(each) else each for each in words]


def typing(model: cubbylm.Model, path: Path, texts: list[str], post: Any) -> dict[str, Ways]:
    """In a conversation of those texts. Each draft differs from the last, as at a key."""
    chat = chat_of(texts)
    session, kept = model.session(chat), post("/v1/sessions", messages=chat)["id"]
    drafts = itertools.cycle([DRAFT[:-1], DRAFT])
    context = [word for text in texts for word in ("--context", text)]
    asked = [*chat, {"role": "user", "content": QUESTION}]
    return {
        "`suggest`, at a key": Ways(
            lambda: session.suggest(next(drafts)),
            ("suggest", path, DRAFT, *context),
            lambda: post("/v1/suggest", session=kept, text=next(drafts)),
        ),
        "Ghost text": Ways(
            lambda: session.complete(next(drafts)),
            request=lambda: post("/v1/suggest", session=kept, text=next(drafts), complete=True),
        ),
        "`letters`": Ways(
            lambda: session.letters(next(drafts)),
            request=lambda: post("/v1/letters", session=kept, text=next(drafts)),
        ),
        "Read a chat, and reply": Ways(
            lambda: model.session(asked).reply(seed=0),
            request=lambda: post("/v1/chat/completions", model="", messages=asked),
        ),
        "`complete`, after it all": Ways(
            lambda: model.complete(" ".join([*texts, DRAFT])),
            ("complete", path, DRAFT, *context),
            lambda: post("/v1/completions", model="", prompt=" ".join([*texts, DRAFT])),
        ),
    }


def scoring(
    model: cubbylm.Model, path: Path, texts: list[str], post: Any, new: Callable[[], Path]
) -> dict[str, Ways]:
    whole, plain = "\n".join(texts), new()
    plain.write_text(whole)
    records = written(new(), [{"text": text} for text in texts])
    return {
        "`score`": Ways(
            lambda: model.score(whole),
            ("score", path, plain),
            lambda: post("/v1/score", text=whole),
        ),
        "`score` of each": Ways(
            lambda: model.score_many(texts), ("score", path, records, "--lines")
        ),
        "`filter`": Ways(None, ("filter", path, records, "-o", new, "--keep", "30%")),
        "`eval`": Ways(None, ("eval", path, records)),
    }


def keeping(texts: list[str], post: Any, new: Callable[[], Path]) -> dict[str, Ways]:
    chat, path, scope = chat_of(texts), new(), new().name
    said, log = [tuple(each.values()) for each in chat], written(new(), [{"messages": chat}])
    memory = cubbylm.Memory(path)
    memory.tell_all(said)
    post("/v1/memory/tell", scope=scope, messages=chat)
    return {
        "`tell` them all": Ways(
            lambda: cubbylm.Memory(new()).tell_all(said),
            ("memory", new, "tell", "--from", log),
            lambda: post("/v1/memory/tell", scope=new().name, messages=chat),
        ),
        "`search`": Ways(
            lambda: memory.search(texts[0]),
            ("memory", path, "search", texts[0]),
            lambda: post("/v1/memory/search", scope=scope, question=texts[0]),
        ),
        "`ask`": Ways(
            lambda: memory.ask(QUESTION),
            request=lambda: post("/v1/memory/ask", scope=scope, question=QUESTION),
        ),
        "A profile learns them": Ways(
            lambda: cubbylm.Profile(new()).learn(chat),
            ("profile", new, "learn", "--from", log),
            lambda: post("/v1/profile/learn", messages=chat),
        ),
    }


def drafting(model: cubbylm.Model, texts: list[str]) -> dict[str, Ways]:
    drafter, ids = cubbylm.Drafter(), model.encode(" ".join(texts))[2:-1].tolist()
    request = drafter.start(ids)
    return {
        "`start` a request": Ways(lambda: drafter.start(ids).propose()),
        "`accept`, and `propose` 8": Ways(
            lambda: (request.accept(ids[:1]), request.propose(confidence=0))
        ),
    }


def main(texts: list[str], folder: Path) -> None:
    numbers = itertools.count()

    def new() -> Path:
        return folder / str(next(numbers))

    unseen = texts[:: len(texts) // SIZES["large"]][: SIZES["large"]]
    seen = [{"text": text} for text in sorted(set(texts) - set(unseen))]
    corpora = {"small": written(new(), seen[:SMALL_TRAINING]), "large": written(new(), seen)}
    model, path, columns = cubbylm.train(corpora["large"]), new(), []
    model.save(path)
    with serving(path, "--memory", new(), "--profile", new()) as (port, _):
        for size, count in SIZES.items():
            given, corpus, post = unseen[:count], corpora[size], poster(port)
            jobs = {
                "`train`": Ways(lambda at=corpus: cubbylm.train(at), ("train", corpus, "-o", new)),
                **typing(model, path, given, post),
                **scoring(model, path, given, post, new),
                **keeping(given, post, new),
                **drafting(model, given),
            }
            columns.append({name: timed(ways) for name, ways in jobs.items()})
            megabytes = sum(map(len, given)) / 1e6, corpus.stat().st_size / 1e6
            print("{}: {:.3f} MB, and {:.3f} MB to train on".format(size, *megabytes))
    small, large = columns
    rows = {
        name: [a and f"{a} / {b}" for a, b in zip(small[name], large[name], strict=True)]
        for name in small
    }
    print_table(["Small / large", "Python", "Command", "Server"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pattern", default="**/*.txt")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(paragraphs(given.folder, given.pattern), Path(scratch))
