"""Rebuild the shipped reader: `python -m cubbylm.recall.teaching.building DATA`."""

import functools
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

import numpy as np

from cubbylm.recall.evidence import Array
from cubbylm.recall.forest import Forest
from cubbylm.recall.ranker import SHIPPED, Ranker, write_shipped
from cubbylm.recall.rows import Row
from cubbylm.recall.spans import joined
from cubbylm.recall.teaching.boosting import boost, examples
from cubbylm.recall.teaching.cases import Case, cases_of
from cubbylm.recall.teaching.descent import exported, fit_lanes
from cubbylm.recall.teaching.generated import generated_rows
from cubbylm.recall.teaching.labelled import SETS, human_rows
from cubbylm.recall.teaching.values import fit_values
from cubbylm.recall.teaching.written import blanks, variants, written_rows

Progress = Callable[[str], None]
SEED = 0
_GENERATED = 8_000
_PASSES = 5
# What a wrong answer costs. People expect most of tidy facts, and every QAMR row has an answer.
_COSTS = {"tidy": 1.9, "chitchat": 1.3, "sgd": 1.3, "restaurants": 1.0, "qamr": 0.8}
_AT_ONCE = 500  # rows for a worker


def gathered(data: Path, progress: Progress) -> tuple[dict[str, int], dict[str, list[Case]]]:
    """The weights of a clause's value; and by source, the cases read with them."""
    dice = Random(SEED)
    tidy = [row for rows in written_rows().values() for row in rows]
    tidy += generated_rows(_GENERATED, dice)
    progress("Learning what a value looks like")
    values = fit_values(tidy, dice)
    read = functools.partial(cases_of, Ranker(values, np.zeros(0), Forest(*np.zeros((5, 0))), {}))

    def sources() -> Iterable[tuple[str, list[Row]]]:
        varied = [each for row in tidy for each in variants(row, tidy, dice)]
        yield "tidy", varied + [each for row in tidy[::3] for each in blanks(row, dice)]
        yield from ((name, human_rows(data, name, dice)) for name in SETS)

    cases = {}
    with ProcessPoolExecutor(2) as pool:
        for name, rows in sources():
            progress(f"Reading {len(rows):,} rows of {name}")
            parts = [rows[at : at + _AT_ONCE] for at in range(0, len(rows), _AT_ONCE)]
            found = (case for some in pool.map(read, parts) for case in some)
            cases[name] = [case._replace(cost=_COSTS[name]) for case in found]
    return values, cases


def fitted(cases: list[Case], progress: Progress) -> tuple[Array, Forest]:
    """The trees learn from the mistakes that the weights make on chats new to them."""
    by_fold = fit_lanes(cases, _PASSES, SEED, progress)
    progress("Growing trees")
    spans = examples([joined(exported(lanes)) for lanes in by_fold], cases)
    return exported(by_fold.mean(axis=0)), boost(*spans, SEED)


if __name__ == "__main__":
    value_weights, by_source = gathered(Path(sys.argv[1]), print)
    everything = [case for cases in by_source.values() for case in cases]
    write_shipped(SHIPPED, value_weights, *fitted(everything, print))
