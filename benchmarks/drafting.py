"""Replay recorded answers, beside prompt lookup and SuffixDecoding. It rewrites docs/drafting.svg.

Every drafter has the answers of `train`, and learns each of `dev` once it is written.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import cubbylm
from benchmarks.common import PROJECT, all_ids, arguments, print_columns, read
from benchmarks.peers.suffix import SuffixDecoding, cache_class
from benchmarks.steps import step_seconds
from cubbylm.evaluation.prediction import next_token
from cubbylm.evaluation.replay import Exchange, PromptLookup, Replayed, exchanges, replay

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONFIDENCES = 0, 0.03, 0.1, 0.2, 0.4, 0.7
FACTORS = 1, 4, 8  # SuffixDecoding's
Curve = list[tuple[float, float]]


class Timed:
    """A drafter whose proposals are timed."""

    def __init__(self, start: Callable[[list[int]], Any], learns: bool = True) -> None:
        self._start, self._learns, self.seconds = start, learns, list[float]()

    def __call__(self, prompt: list[int]) -> "Timed":
        self._request = self._start(prompt)
        self.accept = self._request.accept
        self.finish = self._request.finish if self._learns else lambda: None
        return self

    def propose(self, most: int, confidence: float) -> list[int]:
        began = time.perf_counter()
        proposal = self._request.propose(most, confidence)
        self.seconds.append(time.perf_counter() - began)
        return proposal


def point(replayed: Replayed) -> tuple[float, float]:
    return replayed.proposed / replayed.steps, replayed.tokens / replayed.steps


def frontier(points: Curve) -> Curve:
    """Those that no other beats with fewer proposed."""
    return [one for one in sorted(points) if not any(x <= one[0] and y > one[1] for x, y in points)]


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def bytes_held(path: Path | None, earlier: list[Exchange], log: list[Exchange]) -> int:
    """In a new process, by the model at `path` or else by SuffixDecoding, after the replay."""
    if path:  # its code is loaded first, as the peer's is
        replay(cubbylm.Drafter(memory="1MB").start, log[:1])
    cache_class()
    before = resident_bytes()
    drafter = cubbylm.Drafter(cubbylm.load(path)) if path else SuffixDecoding(earlier)
    replay(drafter.start, log)
    return resident_bytes() - before


def memory(model: cubbylm.Model, earlier: list[Exchange], log: list[Exchange]) -> str:
    spawning = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(2, spawning, max_tasks_per_child=1) as pool,
    ):
        model.save(path := Path(scratch, "model"))
        answers = [([], answer) for _, answer in earlier]
        ours, theirs = pool.map(bytes_held, (path, None), ([], answers), (log, log))
    return f"**{ours / theirs:.3f}** ({ours / 1e6:.0f} / {theirs / 1e6:.0f} MB)"


def parts(
    corpus: Path, model: cubbylm.Model, earlier: list[Exchange], log: list[Exchange]
) -> dict[str, str]:
    rowless = cubbylm.Drafter()
    for _, answer in earlier:
        with rowless.start([]) as request:
            request.accept(answer)
    pointless = cubbylm.train(
        read(corpus, "train"), tokenizer=TOKENIZER, keep_private=True, routes=()
    )
    unseeded = model.engine.replaced(borrowed=model.engine.borrowed.replaced(answers=[]))
    starts = {
        "From nothing": cubbylm.Drafter().start,
        "Without the rows": rowless.start,
        "Without the document's pointer": cubbylm.Drafter(pointless).start,
        "Without the history": Timed(
            cubbylm.Drafter(cubbylm.Model(unseeded, model.notes)).start, False
        ),
    }
    return {name: f"{point(replay(start, log))[1]:.2f}" for name, start in starts.items()}


def board(corpus: Path, model: cubbylm.Model) -> dict[str, str]:
    dev = read(corpus, "dev")
    ids = all_ids(model, dev)[:20_000]
    few, every = (step_seconds(model, ids, cells) for cells in (8, len(model.engine.board.filled)))
    return {
        "Reach, in prompts and answers": f"{next_token(model, dev)['reach']:.1%}",
        "A step, against all cells": f"{every / few:.0f}x",
    }


def measure(corpus: Path) -> tuple[dict[str, str], Curve, Curve]:
    model = cubbylm.train(read(corpus, "train"), tokenizer=TOKENIZER, keep_private=True)
    earlier, log = (
        list(exchanges(model.borrowed, read(corpus, split))) for split in ("train", "dev")
    )
    peer, theirs, ours, times = SuffixDecoding(earlier), [], [], []
    replay(cubbylm.Drafter(model).start, log[:1])  # to compile
    for confidence in CONFIDENCES:
        timed = Timed(cubbylm.Drafter(model).start)
        ours.append(point(replay(timed, log, confidence)))
        for peer.factor in FACTORS:
            its = Timed(peer.start)
            theirs.append(point(replay(its, log, confidence)))
            peer.forget_later_answers()
        times.append((1e6 * np.mean(timed.seconds), 1e6 * np.mean(its.seconds)))
    beside = "**{2:.2f}** ({0:.1f} / {1:.1f} µs)".format
    rows = {
        "Tokens a step, with 8 proposed": f"**{ours[0][1]:.2f}**",
        "SuffixDecoding, at its best": f"{max(y for _, y in theirs):.2f}",
        "Prompt lookup": f"{point(replay(PromptLookup, log))[1]:.2f}",
        **parts(corpus, model, earlier, log),
        "A proposal of 8, as a share of SuffixDecoding's time": beside(
            *times[0], np.divide(*times[0])
        ),
        "The same at a confidence of 0.1": beside(*times[2], np.divide(*times[2])),
        "Memory, as a share of SuffixDecoding's": memory(model, earlier, log),
    }
    return rows | board(corpus, model), sorted(ours), frontier(theirs)


def plot(curves: dict[str, list[Curve]]) -> None:
    figure = Figure((3 * len(curves), 3), layout="constrained")
    for axes, (name, both) in zip(
        figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
    ):
        for label, curve in zip(("CubbyLM", "SuffixDecoding"), both, strict=True):
            axes.plot(*np.transpose(curve) - [[0], [1]], ".-", label=label)
        axes.set(title=name, xlabel="Proposed a step", ylabel="Accepted a step", ylim=0)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(PROJECT / "docs/drafting.svg", metadata={"Date": None, "Creator": None})


def main(corpora: list[Path]) -> None:
    results = {corpus.name: measure(corpus) for corpus in corpora}
    print_columns({name: rows for name, (rows, *_) in results.items()})
    plot({name: curves for name, (_, *curves) in results.items()})


if __name__ == "__main__":
    main(arguments(__doc__, ("traces/exam", "traces/arena", "traces/agent")))
