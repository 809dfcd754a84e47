"""What the benchmarks share: the data, a trained model, and a way to time."""

import argparse
import atexit
import functools
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import cubbylm
from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.files import Files

PROJECT = Path(__file__).resolve().parent.parent
ROUNDS = 3  # the sides take turns, and each keeps its best time
CORPORA = ("sgd", "chitchat", "wikitext2")
# A child starts with its parent's peak memory as its own, so its parent has to be small.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def arguments(description: str | None, corpora: tuple[str, ...] = CORPORA) -> list[Path]:
    """The folders of the corpora to measure."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds NAME/train.jsonl.gz and NAME/dev.jsonl.gz")
    parser.add_argument("corpora", nargs="*", default=corpora)
    given = parser.parse_args()
    return [given.data / name for name in given.corpora]


def read(corpus: Path, split: str) -> list[Parsed]:
    return list(Files([corpus / f"{split}.jsonl.gz"]))


def raw_text(document: Parsed) -> str:
    return "\n".join(content for _, content in document.messages)


def all_ids(model: cubbylm.Model, documents: list[Parsed]) -> np.ndarray:
    return model.vocabulary.encode_all(documents)


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def run(*command: object, **options: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


class Run(NamedTuple):
    seconds: float
    peak_bytes: int


def command(*words: object) -> Run:
    """Run `cubbylm` in a process of its own, from its start to its exit."""
    line = [sys.executable, "-m", "cubbylm", *map(str, words)]
    report = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *line], text=True).split()
    return Run(float(report[0]), int(report[1]) * 1024)


class Trained(NamedTuple):
    path: Path
    run: Run


@functools.cache
def trained(corpus: Path) -> Trained:
    """The default model. The parts of one run share it."""
    path = Path(tempfile.mkdtemp(), "model.cubby")
    atexit.register(shutil.rmtree, path.parent)
    return Trained(path, command("train", corpus / "train.jsonl.gz", "-o", path))


def print_table(header: list[str], rows: dict[str, list[str]]) -> None:
    """As Markdown, ready for the docs."""
    for cells in (header, ["---"] * len(header), *([name, *row] for name, row in rows.items())):
        print("| " + " | ".join(cells) + " |", flush=True)
    print()


def print_columns(columns: dict[str, dict[str, str]]) -> None:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = {name: [column.get(name, "") for column in columns.values()] for name in names}
    print_table(["", *columns], rows)
