"""Recall's speed beside release 0.1.0's. Each runs in its own process, and they take turns."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import print_table, seconds
from cubbylm.recall.rows import Row

RELEASE = "4dad4e2"
PROJECT = Path(__file__).resolve().parent.parent
STARTS = 9


def on_path(source: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": str(source)}


@contextlib.contextmanager
def timer(source: Path) -> Iterator[subprocess.Popen[str]]:
    line = [sys.executable, "-P", PROJECT / "benchmarks/ask_timer.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(line, env=on_path(source), text=True, **pipes) as child:
        if not Path(child.stdout.readline().strip()).is_relative_to(source):
            raise RuntimeError(f"cubbylm was not imported from {source}")
        yield child


def asking(sources: list[Path], rows: list[Row]) -> list[tuple[float, ...]]:
    """By version, the seconds of each row's question, asked once just after its chat is told."""

    def ask(child: subprocess.Popen[str], row: Row) -> float:
        print(json.dumps(row.messages), file=child.stdin, flush=True)
        return float(child.stdout.readline())

    with contextlib.ExitStack() as stack:
        children = [stack.enter_context(timer(source)) for source in sources]
        _warm_up, *turns = ([ask(child, row) for child in children] for row in [rows[-1], *rows])
    return list(zip(*turns, strict=True))


def starting(sources: list[Path], scratch: Path) -> list[tuple[float, ...]]:
    """By version, the seconds of `cubbylm memory FILE ask`, from its start to its exit."""

    def run(source: Path, *words: str) -> None:
        file = scratch / f"{sources.index(source)}.db"
        line = [sys.executable, "-P", "-m", "cubbylm", "memory", file, *words]
        subprocess.run(line, env=on_path(source), stdout=subprocess.DEVNULL, check=True)

    for source in sources:
        run(source, "tell", "Ana's locker is 47 and Ben's is 52.")
    asks = [partial(run, source, "ask", "Which locker is Ben's?") for source in sources]
    _warm_up, *turns = (list(map(seconds, asks)) for _ in range(1 + STARTS))
    return list(zip(*turns, strict=True))


def beside_release(rows: list[Row]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=PROJECT)
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        sources = [PROJECT / "src", Path(scratch, "src")]
        asks, starts = asking(sources, rows), starting(sources, Path(scratch))
    figures = {
        "`ask`, median": map(statistics.median, asks),
        "`ask`, mean": map(statistics.mean, asks),
        "`cubbylm memory FILE ask`, median": map(statistics.median, starts),
    }
    cells = {
        name: [f"{1e3 * now:.2f} ms", f"{1e3 * then:.2f} ms", f"{now / then:.2f}"]
        for name, (now, then) in figures.items()
    }
    print_table(["", "Now", "0.1.0", "Ratio"], cells)
