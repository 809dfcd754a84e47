"""Other boards and placements, under the product's own reader."""

import time
from collections.abc import Callable
from typing import Any

from cubbylm.corpus.documents import Parsed
from cubbylm.evaluation.prediction import next_token
from cubbylm.lab.census import Placed
from cubbylm.lab.report import Report, board_figure, curve_figure, percent
from cubbylm.lab.rows import text_digest
from cubbylm.model import Model
from cubbylm.training.pipeline import train

# Each is a set of arguments to `train`.
VARIANTS: dict[str, dict[str, Any]] = {
    "default: refitted to the read centre": {},
    "predecessor edges": {"placement": "predecessor"},
    "successor edges too": {"placement": "neighbour"},
    "K = 16": {"cells": 16},
    "K = 34": {"cells": 34},
    "K = 64": {"cells": 64},
    "32 cells, K = 1": {"board": (8, 4), "cells": 1},
    "32 cells, K = 8": {"board": (8, 4)},
    "partly injective: 32 to a cell, K = 4": {"quota": 32, "cells": 4},
    "partly injective: 64 to a cell": {"quota": 64},
    "16,384 tokens on 512 cells": {"vocabulary": 16_384, "board": (32, 16)},
}
_TIMED, _ROUNDS = 100_000, 7
_KS = (1, 4, 8, 16, 34, 64)


def placement(
    train_text: list[Parsed], dev: list[Parsed], seed: int, progress: Callable[[str], None]
) -> Report:
    hashes = {"train": text_digest(train_text), "dev": text_digest(dev)}
    report = Report("placement", {"seed": seed, "variants": VARIANTS}, hashes)
    models, arms = {}, {}
    for name, settings in VARIANTS.items():
        progress(f"Training: {name}")
        models[name] = model = train(train_text, seed, **settings)
        hashes[name] = Placed.of_model(model).digest()
        arms[name] = next_token(model, dev)
    progress("Timing")
    for name, seconds in _step_times(models, dev).items():
        arms[name]["step_microseconds"] = 1e6 * seconds
    report.results["arms"] = arms

    default = next(iter(arms.values()))
    report.tables["Variants"] = [
        ("", "reach, %", "top-1, %", "bits per byte", "step, µs", "relative")
    ]
    for name, found in arms.items():
        step = found["step_microseconds"]
        quality = (
            percent(found["reach"]),
            f"{100 * found['top1']:.2f}",
            f"{found['bits_per_byte']:.4f}",
        )
        speed = f"{step:.2f}", f"{step / default['step_microseconds']:.2f}"
        report.tables["Variants"].append((name, *quality, *speed))
    _draw(report, dict(list(models.items())[:3]), dev)
    return report


def _step_times(models: dict[str, Model], dev: list[Parsed]) -> dict[str, float]:
    """The models take turns, and each keeps its best."""
    ids = {name: model.vocabulary.encode_all(dev)[:_TIMED] for name, model in models.items()}
    best = dict.fromkeys(models, float("inf"))
    for name in [*models] * _ROUNDS:
        began = time.perf_counter()
        models[name].predict(ids[name])
        best[name] = min(best[name], (time.perf_counter() - began) / len(ids[name]))
    return best


def _draw(report: Report, models: dict[str, Model], dev: list[Parsed]) -> None:
    sample, default = dev[: len(dev) // 8 + 1], next(iter(models.values()))
    curves = {
        name: {k: next_token(model, sample, k)["reach"] for k in _KS}
        for name, model in models.items()
    }
    ids = default.vocabulary.encode_all(sample)
    opened = default.opened(ids[: len(ids) // 2 + 1])[-1]
    hits = Placed.of_model(default).per_cell(ids)
    report.figures += [
        board_figure(
            "The default, and one step's cells", hits, "Targets", opened[opened >= 0].tolist()
        ),
        curve_figure("Cells opened, K", "Reach", curves, "log"),
    ]
