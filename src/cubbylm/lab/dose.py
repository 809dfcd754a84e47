"""Does learning erode a well-placed table, and can a guard stop that?"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cubbylm import __version__
from cubbylm.board.placements import named_table
from cubbylm.board.roots import Shape
from cubbylm.lab.census import Placed, count
from cubbylm.lab.flock import Flock
from cubbylm.lab.geometry import geometry
from cubbylm.lab.learning import Learner, Plan
from cubbylm.lab.outcomes import Outcomes, measure
from cubbylm.lab.preflight import reader_figures
from cubbylm.lab.report import Report, board_figure, curve_figure, percent
from cubbylm.lab.rows import Study, digest, text_digest
from cubbylm.lab.statistics import paired, share

_LEARNERS = {"relation": True, "control": False}
_WORST_MOVES = 12


def dose(study: Study, plans: list[Plan], folder: Path, progress: Callable[[str], None]) -> Report:
    """Each plan is run by Relation and by its control. `folder` holds their state as they go."""
    tables, k = geometry(), plans[0].k
    start = Placed.of(named_table("predecessor", study.bigrams, Shape(), 0))
    before = measure(tables, Flock.on(start.roots), study.dev, k)
    settings = {
        name: getattr(plans[0], name) for name in ("objective", "k", "batches", "checkpoint")
    }
    settings["seeds"] = sorted({plan.seed for plan in plans})
    report = Report("dose", settings, study.hashes() | {"start": start.digest()})
    identity = __version__, report.hashes["train"], digest(study.train.targets)

    def learn(plan: Plan) -> tuple[dict[str, Any], Outcomes, Placed]:
        learner = Learner(tables, start.roots, study.train, plan)
        state = learner.run(folder / f"dose-state-{text_digest([*identity, plan])[:16]}.json")
        found, placed = measure(tables, state.flock, study.dev, k), Placed(state.flock.roots)
        figures = reader_figures(found, k, study.dev.is_copy) | count(placed, study.dev.wanted)
        anchor = len(learner.anchor.targets)
        figures |= {"batches": state.batch, "stop": state.stop, "moves": state.moves}
        figures |= {"gates": state.flock.gates.tolist(), "dials": state.flock.dials.tolist()}
        return figures | {"curve": [(at, n / anchor) for at, n in state.curve]}, found, placed

    runs = []
    with ThreadPoolExecutor(2) as pool:
        for plan in plans:
            progress(f"Dose: {plan.arm}, seed {plan.seed}")
            both = [plan._replace(relation=relation) for relation in _LEARNERS.values()]
            figures, (ours, control), placed = zip(*pool.map(learn, both), strict=True)
            for name, table in zip(_LEARNERS, placed, strict=True):
                report.hashes[f"{plan.arm}.{plan.seed}.{name}"] = table.digest()
                table.write(folder / f"dose-table-{plan.arm}-{plan.seed}-{name}.json")
            right = ours.token_rank == 1
            verdicts = {
                "top-1 against the control": paired(right, control.token_rank == 1),
                "top-1 against the start": paired(right, before.token_rank == 1),
                "reach against the start": paired(ours.cell_rank <= k, before.cell_rank <= k),
                "top-1 against the successor table": paired(right, study.successor_hits()),
            }
            learners = dict(zip(_LEARNERS, figures, strict=True))
            runs.append({"arm": plan.arm, "seed": plan.seed, **learners, "paired": verdicts})
    report.results = {
        "start": reader_figures(before, k, study.dev.is_copy),
        "successor_table_top1": share(study.successor_hits()),
        "runs": runs,
    }
    _tabulate(report, study)
    curves = {
        f"{run['arm']}, {name}": dict(run[name]["curve"])
        for run in runs
        for name in _LEARNERS
        if run["seed"] == plans[0].seed
    }
    title = f"Relation's table after the {plans[-1].arm} arm"
    report.figures.append(curve_figure("Batches", "Anchor reach, first seed", curves))
    report.figures.append(board_figure(title, placed[0].per_cell(), "Tokens"))
    return report


def _tabulate(report: Report, study: Study) -> None:
    results, names = report.results, ("reach", "copy_reach", "top1")
    runs = {f"{run['arm']}, seed {run['seed']}": run for run in results["runs"]}
    report.tables["On development rows, %"] = [
        ("", "reach", "on copy rows", "top-1", "cells", "moves kept", "batches", "stopped"),
        ("start", *(percent(results["start"][name]) for name in names), *[""] * 4),
        ("successor table", "", "", percent(results["successor_table_top1"]), *[""] * 4),
        *(
            (
                f"{label}, {learner}",
                *(percent(run[learner][name]) for name in names),
                run[learner]["occupied_cells"],
                sum(move["kept"] for move in run[learner]["moves"]),
                run[learner]["batches"],
                run[learner]["stop"] or "",
            )
            for label, run in runs.items()
            for learner in _LEARNERS
        ),
    ]
    report.tables["Relation's paired verdicts"] = [("", *results["runs"][0]["paired"])] + [
        (label, *("{verdict} (+{gained} -{lost})".format(**v) for v in run["paired"].values()))
        for label, run in runs.items()
    ]

    def spelled(token: int) -> str:
        return repr(study.vocabulary.label(token))

    moves = [(label, move) for label, run in runs.items() for move in run["relation"]["moves"]]
    report.tables["Relation's worst moves"] = [
        ("", "batch", "move", "anchor rows", "kept", "ejected")
    ]
    for label, move in sorted(moves, key=lambda pair: pair[1]["reach_change"])[:_WORST_MOVES]:
        first, second = move["place"]
        what = f"{move['table']}[{first}, {second}]"
        what = f"{spelled(first)} block {second}" if move["table"] == "roots" else what
        ejected = ", ".join(f"{spelled(e['token'])} in {e['cell']}" for e in move["ejected"])
        change = f"{what}: {move['from']} to {move['to']}"
        row = label, move["batch"], change, move["reach_change"], move["kept"], ejected
        report.tables["Relation's worst moves"].append(row)
