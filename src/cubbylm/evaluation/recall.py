"""Grade recall on a panel of labelled rows."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from cubbylm.corpus.jsonfile import read_records
from cubbylm.errors import CubbyError
from cubbylm.recall.rows import Row, is_row

COUNTS = ("answerable", "right", "exact", "missed", "unanswerable", "abstained", "wrong")


def is_panel(path: Path, encoding: str | None = None) -> bool:
    """By its first record. A pipe cannot be read twice, so it never is."""
    with contextlib.suppress(CubbyError):
        return path.is_file() and next(read_records(path, is_row, encoding), False)
    return False


def grade(rows: Iterable[Row], recall: Callable[[Row], str | None]) -> dict[str, dict[str, int]]:
    """Each of COUNTS, by kind and for "all"."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        counts[row.kind].update(outcomes(row, recall(row)))
    counts["all"] = sum(counts.values(), Counter())
    return {kind: {name: found[name] for name in COUNTS} for kind, found in counts.items()}


def outcomes(row: Row, value: str | None) -> list[str]:
    if row.answer is None:
        return ["unanswerable", "abstained" if value is None else "wrong"]
    if value is None:
        return ["answerable", "missed"]
    return ["answerable", "right" if row.is_right(value) else "wrong"] + ["exact"] * (
        value == row.answer
    )
