"""Recall's speed beside release 0.1.0's. Each runs in its own process, and they take turns."""

import contextlib
import statistics
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import print_table, seconds
from benchmarks.peers import released
from benchmarks.workers import worker
from cubbylm.recall.rows import Row

STARTS = 9


def asking(sources: list[Path], rows: list[Row]) -> list[tuple[float, ...]]:
    """By version, the seconds of each row's question, asked once just after its chat is told."""
    with contextlib.ExitStack() as stack:
        timers = [stack.enter_context(worker("ask", source)) for source in sources]
        _warm_up, *turns = ([timer(row.messages) for timer in timers] for row in [rows[-1], *rows])
    return list(zip(*turns, strict=True))


def starting(sources: list[Path], scratch: Path) -> list[tuple[float, ...]]:
    """By version, the seconds of `cubbylm memory FILE ask`, from its start to its exit."""

    def run(source: Path, *words: str) -> None:
        file = scratch / f"{sources.index(source)}.db"
        released.run_version(source, "memory", file, *words)

    for source in sources:
        run(source, "tell", "Ana's locker is 47 and Ben's is 52.")
    asks = [partial(run, source, "ask", "Which locker is Ben's?") for source in sources]
    _warm_up, *turns = (list(map(seconds, asks)) for _ in range(1 + STARTS))
    return list(zip(*turns, strict=True))


def beside_release(rows: list[Row]) -> None:
    sources = released.sources()
    with tempfile.TemporaryDirectory() as scratch:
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
