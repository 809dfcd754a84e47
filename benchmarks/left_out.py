"""Recall on each human set, by a reader that was fitted without that set."""

import argparse
import sys
from functools import partial
from pathlib import Path

from benchmarks.recall import dev_rows, print_grades
from cubbylm.evaluation.recall import grade
from cubbylm.recall.ranker import Ranker
from cubbylm.recall.rows import Row
from cubbylm.recall.spans import joined
from cubbylm.recall.teaching.building import fitted, gathered
from cubbylm.recall.teaching.labelled import SETS

progress = partial(print, file=sys.stderr)


def left_out(data: Path, names: list[str]) -> dict[str, dict[str, int]]:
    values, by_source = gathered(data, progress)
    grades = {}
    for name in names:
        others = [case for source, cases in by_source.items() if source != name for case in cases]
        lanes, forest = fitted(others, progress)
        recalled = partial(Row.recalled, ranker=Ranker(values, joined(lanes), forest, {}))
        grades[name] = grade(dev_rows(data, name), recalled)["all"]
        progress(f"Without {name}: {grades[name]}")
    return grades


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS, help="each is left out in turn")
    given = parser.parse_args()
    if not set(given.sets) <= set(SETS):
        parser.error(f"the sets are {', '.join(SETS)}")
    print_grades(left_out(given.data, given.sets))
