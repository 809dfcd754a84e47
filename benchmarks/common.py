"""What the benchmarks share: the data, a trained model, and a way to time."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cubbylm.text.documents import Parsed
from cubbylm.text.files import Files

CORPORA = ("sgd", "chitchat", "wikitext2")


def arguments(description: str | None, corpora: tuple[str, ...] = CORPORA) -> list[Path]:
    """The folders of the corpora to measure."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds NAME/train.jsonl.gz and NAME/dev.jsonl.gz")
    parser.add_argument("corpora", nargs="*", default=corpora)
    given = parser.parse_args()
    return [given.data / name for name in given.corpora]


def read(corpus: Path, split: str) -> list[Parsed]:
    return list(Files([corpus / f"{split}.jsonl.gz"]))


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


class Run(NamedTuple):
    seconds: float
    peak_bytes: int


def command(*words: object) -> Run:
    """Run `cubbylm` in a process of its own, from its start to its exit."""
    began = time.perf_counter()
    line = [sys.executable, "-m", "cubbylm", *map(str, words)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"failed: {' '.join(line)}")
    return Run(time.perf_counter() - began, usage.ru_maxrss * 1024)


def print_table(header: list[str], rows: dict[str, list[str]]) -> None:
    """As Markdown, ready for the docs."""
    for cells in (header, ["---"] * len(header), *([name, *row] for name, row in rows.items())):
        print("| " + " | ".join(cells) + " |", flush=True)
    print()


def print_columns(columns: dict[str, dict[str, str]]) -> None:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = {name: [column.get(name, "") for column in columns.values()] for name in names}
    print_table(["", *columns], rows)
