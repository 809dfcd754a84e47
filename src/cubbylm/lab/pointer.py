"""Which key finds a stated fact: matched arms, from no key to the slot key."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cubbylm.corpus.documents import Parsed
from cubbylm.evaluation.recall import outcomes
from cubbylm.lab import keys
from cubbylm.lab.keys import Pointed
from cubbylm.lab.report import Report, curve_figure, percent
from cubbylm.lab.rows import text_digest
from cubbylm.lab.statistics import interval, share
from cubbylm.model import Model
from cubbylm.pointer.registry import NAT
from cubbylm.recall.rows import Row
from cubbylm.recall.teaching.generated import generated_rows
from cubbylm.recall.teaching.written import written_rows
from cubbylm.training.pipeline import train

SHARES = (0, 10, 25, 55)  # per cent of the training text
_MATCHED_SHARE = 25
_MOST_TEXT = 2_000_000  # bytes, so that each of the fifteen models trains in seconds
_GENERATED_ROWS = 200
_GAIN = 5  # rows in 40
_KEYS = ("copy the latest", "one shared atom", "n-let", "identity term")
_IN_READER = ("no slot key", "values with no key", *_KEYS)
_ALONE = ("no pointer", *(f"{key}, alone" for key in _KEYS))
_MEASURES = ("hit", "reachable", "right", "right with one token", "abstained", "wrong")
Marks = dict[str, dict[str, list[bool]]]
"""By arm and measure: one for each row that the measure applies to, over all seeds."""


def own_text() -> tuple[list[Parsed], list[Parsed]]:
    """Training and development text for when the user gives none."""
    chats = [Parsed(row.messages[:-1], True) for rows in written_rows().values() for row in rows]
    return [chat for at, chat in enumerate(chats) if at % 10], chats[::10]


def pointer(
    text: list[Parsed],
    dev: list[Parsed],
    panel: list[Row] | None,
    seeds: list[int],
    progress: Callable[[str], None],
    keys_only: bool = False,
) -> Report:
    """With `keys_only`, a seed trains just the model that gives the control keys their tokens."""
    hashes = {"train": text_digest(text), "dev": text_digest(dev)}
    settings = {
        "seeds": seeds,
        "rows": "the panel" if panel else "generated, as some of the reader's were",
        "reader": "the shipped one in every arm, not retrained",
        "keys_only": keys_only,
    }
    report = Report("pointer", settings, hashes | ({"panel": text_digest(panel)} if panel else {}))
    marks: Marks = defaultdict(lambda: defaultdict(list))
    bits, gaps, flips = defaultdict(list), [0.0], []
    for seed in seeds:
        rows = panel or generated_rows(_GENERATED_ROWS, random.Random(f"rows {seed}"))
        progress(f"Seed {seed}: the keys")
        model, replying = train(_mixed(text, _MATCHED_SHARE, seed), seed), {}
        if not keys_only:
            replying["no pointer"] = train(_mixed(text, _MATCHED_SHARE, seed), seed, routes=())
            for part in SHARES:
                progress(f"Seed {seed}: {part}% recall dialogues")
                mixed = model if part == _MATCHED_SHARE else train(_mixed(text, part, seed), seed)
                replying[f"{part}% in training"] = mixed
                total = mixed.bits(mixed.vocabulary.encode_all(dev)).sum()
                bits[part].append(float(total) / sum(each.size for each in dev))
        for row in rows:
            with row.told() as memory:
                found = keys.sources(model, row, memory)
                arms = keys.by_keys(row, memory, found)
            arms |= {arm: keys.by_model(each, row) for arm, each in replying.items()}
            gaps += [abs(each.log_gcd - each.exact_log_gcd) / NAT for each in found]
            if found:
                served = max(found, key=lambda each: each.log_gcd)
                flips.append(served is not max(found, key=lambda each: each.exact_log_gcd))
            for arm, pointed in arms.items():
                for measure, mark in _marked(model, row, pointed):
                    marks[arm][measure].append(mark)

    results = {arm: _summary(found, len(seeds) if panel else 1) for arm, found in marks.items()}
    controls = [arm for arm in (*_IN_READER, *_ALONE) if arm in results]
    rival = max(controls, key=lambda arm: results[arm]["right"]["share"])
    by_seed = {
        arm: np.array([share(some) for some in np.array_split(found["right"], len(seeds))])
        for arm, found in marks.items()
    }
    gains = {arm: (40 * (by_seed["slot key"] - by_seed[arm])).tolist() for arm in controls}
    report.results = {
        "arms": results,
        "bits_per_byte": {str(part): float(np.mean(each)) for part, each in bits.items()},
        "key_scores": {"largest_gap_nats": max(gaps), "choices_changed": int(sum(flips))},
        "best_control": rival,
        "rows_in_40_gained": gains[rival],
        "rows_in_40_gained_over": gains,
        "is_gain": min(gains[rival]) >= _GAIN,
    }
    _tabulate(report)
    if not keys_only:
        _tabulate_training(report)
    return report


def _mixed(text: list[Parsed], part: int, seed: int) -> list[Parsed]:
    """Recall dialogues take the place of some of the text, so its size stays the same."""
    dice = random.Random(seed)
    size = min(sum(each.size for each in text), _MOST_TEXT)
    shuffled, mixed, taken = iter(dice.sample(text, len(text))), [], 0
    while taken < size:
        document = next(shuffled) if taken < size * (100 - part) // 100 or not part else None
        if document is None:
            row = generated_rows(1, dice)[0]
            document = Parsed([*row.messages, ("assistant", row.answer or "")], is_chat=False)
        mixed.append(document)
        taken += document.size
    return mixed


def _marked(model: Model, row: Row, pointed: Pointed) -> Iterator[tuple[str, bool]]:
    found, value = outcomes(row, pointed.value), pointed.value or ""
    yield "wrong", "wrong" in found
    if row.answer is None:
        yield "abstained", "abstained" in found
        return
    vocabulary = model.vocabulary
    first = vocabulary.decode(vocabulary.encode_message("user", value)[:2])
    yield "hit", bool(value) and (value in row.answer or row.answer in value)
    yield "reachable", any(map(row.is_right, pointed.admitted))
    yield "right", "right" in found
    yield "right with one token", row.is_right(first)


def _summary(found: dict[str, list[bool]], repeats: int) -> dict[str, Any]:
    """Rows that every seed sees again narrow no interval."""
    shares = {measure: share(np.array(found[measure])) for measure in _MEASURES}
    return {
        measure: {"share": each, "interval": interval(each, len(found[measure]) // repeats)}
        for measure, each in shares.items()
    }


def _cell(figure: dict[str, Any]) -> str:
    low, high = figure["interval"]
    return f"{percent(figure['share'])} ({100 * low:.0f}-{100 * high:.0f})"


def _tabulate(report: Report) -> None:
    results, arms = report.results, report.results["arms"]

    def rows(*names: str) -> list[Any]:
        figures = [(name, *map(_cell, arms[name].values())) for name in names if name in arms]
        return [("", *_MEASURES), *figures]

    report.tables = {
        "One reader, not retrained for each key; % with 95% intervals": rows(
            *_IN_READER, "slot key"
        ),
        "With no reader": rows(*_ALONE),
        "The forced-copy oracle; the slot key is its unforced arm": rows(
            "slot key", *(arm for arm in arms if "span" in arm)
        ),
        "Rows in 40 that the slot key gains": [("over", "by seed")]
        + [
            (arm, ", ".join(f"{gain:.1f}" for gain in gains))
            for arm, gains in results["rows_in_40_gained_over"].items()
        ],
        "Verdict": [
            ("best control", results["best_control"]),
            (f"at least {_GAIN} on every seed", results["is_gain"]),
            *((name.replace("_", " "), f"{n:.3g}") for name, n in results["key_scores"].items()),
        ],
    }


def _tabulate_training(report: Report) -> None:
    arms, bits = report.results["arms"], report.results["bits_per_byte"]
    trained = {part: arms[f"{part}% in training"]["right"] for part in SHARES}
    report.tables["Recall dialogues in training, for the model's own reply"] = [
        ("", "right", "bits per byte"),
        *((f"{part}%", _cell(trained[part]), f"{bits[str(part)]:.3f}") for part in SHARES),
    ]
    curves = {"token pointer": {part: figure["share"] for part, figure in trained.items()}}
    curves["slot key"] = dict.fromkeys(SHARES, arms["slot key"]["right"]["share"])
    report.figures.append(curve_figure("Recall dialogues in training, %", "Right", curves))
