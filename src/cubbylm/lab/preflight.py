"""How well each table reaches the next token, before any training."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from cubbylm.board.placements import named_table
from cubbylm.board.roots import Shape
from cubbylm.compiled.arrays import Array
from cubbylm.lab.census import Placed, count
from cubbylm.lab.flock import Flock
from cubbylm.lab.geometry import geometry
from cubbylm.lab.outcomes import Outcomes, measure
from cubbylm.lab.report import Report, board_figure, curve_figure, percent
from cubbylm.lab.rows import Study
from cubbylm.lab.statistics import paired, share

COPY_GATE = 0.13
_LEAST_CELLS = 16
ARMS = {
    "P8": ("prime-zeta", 8),
    "P16": ("prime-zeta", 16),
    "S8": ("shuffled", 8),
    "A8": ("predecessor", 8),
    "A16": ("predecessor", 16),
    "R8": ("random", 8),
}
_SEEDED = ("shuffled", "random")
_PAIRS = (("A8", "S8"), ("S8", "R8"), ("A8", "P8"), ("P8", "R8"), ("A16", "A8"))
_KS = (1, 2, 4, 8, 16, 34, 64, 128, 256)


class Run(NamedTuple):
    """One table at one K, under both readers."""

    placed: Placed
    k: int
    last_token: Outcomes
    flock: Outcomes

    @property
    def reached(self) -> Array:
        return self.last_token.cell_rank <= self.k


def preflight(study: Study, seeds: list[int], settings: dict[str, Any]) -> Report:
    tables, shape = geometry(), Shape()

    def run(name: str, k: int, seed: int) -> Run:
        placed = Placed.of(named_table(name, study.bigrams, shape, seed))
        readers = (Flock.on(placed.roots, leaf_gate) for leaf_gate in (0, 1))
        return Run(placed, k, *(measure(tables, each, study.dev, k) for each in readers))

    with ThreadPoolExecutor(2) as pool:
        waiting = {
            arm: [pool.submit(run, name, k, seed) for seed in (seeds if name in _SEEDED else [0])]
            for arm, (name, k) in ARMS.items()
        }
    runs = {arm: [each.result() for each in futures] for arm, futures in waiting.items()}
    hashes = {f"{arm}.{n}": r.placed.digest() for arm in runs for n, r in enumerate(runs[arm])}
    report = Report("preflight", settings | {"seeds": seeds}, study.hashes() | hashes)
    report.results = {
        "rows": len(study.dev.targets),
        "copy_rows": int(study.dev.is_copy.sum()),
        "arms": {arm: _summary(study, each) for arm, each in runs.items()},
        "fixed_list_reach": share(study.fixed_list_hits()),
        "successor_table_top1": share(study.successor_hits()),
        "paired": _comparisons(study, runs),
    }
    _tabulate(report)
    _draw(report, study, runs)
    return report


def reader_figures(found: Outcomes, k: int, is_copy: Array) -> dict[str, float]:
    return {
        "reach": share(found.cell_rank <= k),
        "copy_reach": share(found.cell_rank[is_copy] <= k),
        "top1": share(found.token_rank == 1),
        "top8": share((found.token_rank > 0) & (found.token_rank <= 8)),
    }


def _mean(each: list[dict[str, float]]) -> dict[str, Any]:
    return {name: float(np.mean([one[name] for one in each])) for name in each[0]}


def _summary(study: Study, runs: list[Run]) -> dict[str, Any]:
    dev, distances = study.dev, Shape().distances()
    summary = _mean([reader_figures(run.last_token, run.k, dev.is_copy) for run in runs])
    summary["flock"] = _mean([reader_figures(run.flock, run.k, dev.is_copy) for run in runs])
    summary["reach_by_seed"] = [share(run.reached) for run in runs]
    cells = [run.placed.cells() for run in runs]
    summary["predecessor_l1"] = float(
        np.mean([distances[c[dev.last], c[dev.wanted]] for c in cells])
    )
    counts = [count(run.placed, None) for run in runs]
    summary["gates"] = {
        "occupancy": all(each["occupied_cells"] > _LEAST_CELLS for each in counts),
        "ties": not any(each["tied_tokens"] for each in counts),
        "copy reach": summary["copy_reach"] >= COPY_GATE,
        "copy reach through Flock": summary["flock"]["copy_reach"] >= COPY_GATE,
    }
    return summary


def _comparisons(study: Study, runs: dict[str, list[Run]]) -> dict[str, list[dict[str, Any]]]:
    """One result for each seed."""
    found = {}
    for ours, theirs in _PAIRS:
        seeds = range(max(len(runs[ours]), len(runs[theirs])))
        pairs = [[runs[arm][n % len(runs[arm])].reached for arm in (ours, theirs)] for n in seeds]
        found[f"reach, {ours} against {theirs}"] = [paired(*pair) for pair in pairs]
    best = runs["A8"][0]
    return found | {
        "reach, A8 through Flock against A8": [paired(best.flock.cell_rank <= 8, best.reached)],
        "reach, A8 against the fixed list": [paired(best.reached, study.fixed_list_hits())],
        "top-1, A8 against the successor table": [
            paired(best.last_token.token_rank == 1, study.successor_hits())
        ],
    }


def _tabulate(report: Report) -> None:
    results, names = report.results, ("reach", "copy_reach", "top1", "top8")
    header = ("reach", "on copy rows", "top-1", "top-8")
    report.tables["From the last token's cell, %"] = [
        ("", *header, "predecessor L1", "failed gates"),
        *(
            (
                arm,
                *(percent(found[name]) for name in names),
                f"{found['predecessor_l1']:.2f}",
                ", ".join(gate for gate, passed in found["gates"].items() if not passed),
            )
            for arm, found in results["arms"].items()
        ),
        ("fixed list of 128", percent(results["fixed_list_reach"]), *[""] * 5),
        ("successor table", "", "", percent(results["successor_table_top1"]), *[""] * 3),
    ]
    report.tables["Through Flock, %"] = [("", *header)] + [
        (arm, *(percent(found["flock"][name]) for name in names))
        for arm, found in results["arms"].items()
    ]
    report.tables["Paired, by seed"] = [("", "rows gained", "rows lost", "verdict")] + [
        (name, *(", ".join(str(seed[key]) for seed in seeds) for key in seeds[0]))
        for name, seeds in results["paired"].items()
    ]


def _draw(report: Report, study: Study, runs: dict[str, list[Run]]) -> None:
    best = runs["A8"][0]
    hits = best.placed.per_cell(study.dev.wanted)
    around = geometry().cells_around[best.flock.centre[len(study.dev.targets) // 2]]
    opened = around[best.placed.per_cell().reshape(-1)[around] > 0][:8]
    curves = {
        ARMS[arm][0]: {k: share(runs[arm][0].last_token.cell_rank <= k) for k in _KS}
        for arm in ("A8", "S8", "P8", "R8")
    }
    curves["predecessor, through Flock"] = {k: share(best.flock.cell_rank <= k) for k in _KS}
    report.figures += [
        board_figure("A8, and one step's opened cells", hits, "Targets", opened.tolist()),
        curve_figure("Cells opened, K", "Reach", curves, "log"),
    ]
