"""KenLM, built from its source archive outside the checkout. It needs CMake, g++ and Boost."""

import functools
import json
import math
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kenlm
import numpy as np

from benchmarks.cache import HOME, cached_figures, cached_folder
from benchmarks.common import run
from cubbylm.compiled.arrays import Array
from cubbylm.tokens.spelling import BOUNDARY

VERSION = "0.3.0"
SCANS_TIMED = 1_000
_SOURCE = HOME / f"kenlm-{VERSION}"


@functools.cache
def _built() -> Path:
    folder = _SOURCE / "build"
    if not (folder / "bin/build_binary").exists():
        print("Building KenLM, once", file=sys.stderr)
        pip = sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "kenlm"
        run(*pip, f"kenlm=={VERSION}", "--dest", HOME)
        shutil.unpack_archive(HOME / f"kenlm-{VERSION}.tar.gz", HOME)
        run("cmake", "-S", _SOURCE, "-B", folder, "-DCMAKE_BUILD_TYPE=Release")
        run("cmake", "--build", folder, "--target", "lmplz", "build_binary")
    return folder


@functools.cache
def _scanner() -> Path:
    """KenLM's queries are compiled with the scan, so that they are tuned to this processor too."""
    scan, libraries = Path(__file__).with_name("scan.cc"), _built() / "lib"

    def compile_into(folder: Path) -> None:
        run(
            "g++", "-O3", "-march=native", "-DNDEBUG", "-DKENLM_MAX_ORDER=6", f"-I{_SOURCE}",
            scan, _SOURCE / "lm/model.cc", "-o", folder / "scan",
            libraries / "libkenlm.a", libraries / "libkenlm_util.a",
            "-lz", "-lbz2", "-llzma", "-pthread",
        )  # fmt: skip

    processor = run("g++", "-march=native", "-Q", "--help=target")
    return cached_folder("scan", [VERSION, scan, processor], compile_into) / "scan"


def estimate(text: Path, arpa: Path, order: int = 5, pruning: str = "0") -> None:
    """`pruning` has the highest count to drop for each order; the last holds for all above it."""
    run(
        _built() / "bin/lmplz", "-o", order, "--prune", *pruning.split(), "--discount_fallback",
        "-S", "1G", "-T", arpa.parent, "--text", text, "--arpa", arpa,
    )  # fmt: skip


def build(arpa: Path, binary: Path, form: str, *options: object) -> Path:
    run(_built() / "bin/build_binary", *options, form, arpa, binary)
    return binary


def write_ids(path: Path, ids: Array) -> Path:
    """One document a line. KenLM's own marks stand for our boundary."""
    documents = np.split(ids, np.flatnonzero(ids == BOUNDARY))[1:-1]
    path.write_text("".join(" ".join(map(str, each[1:].tolist())) + "\n" for each in documents))
    return path


class KenLM:
    """Builds models of `train` in `folder`, and measures them on `dev`."""

    def __init__(self, folder: Path, train: Array, dev: Array) -> None:
        _built()  # not while a build is timed
        self._arpa, self._dev_tokens = folder / "model.arpa", len(dev)
        self._train = write_ids(folder / "train.ids", train)
        self._dev = write_ids(folder / "dev.ids", dev)

    def estimate(self) -> None:
        """Make the unpruned 5-grams that `probing` stores."""
        estimate(self._train, self._arpa)

    def probing(self) -> Path:
        """Its fastest form."""
        return build(self._arpa, self._arpa.with_suffix(".probing"), "probing")

    def trie_figures(self, order: int, pruning: str, weight_bits: int) -> tuple[int, float]:
        """The bytes and `bits` of its smallest form: quantised, with compressed pointers."""

        def measure() -> tuple[int, float]:
            arpa = self._arpa.with_stem("pruned")
            estimate(self._train, arpa, order, pruning)
            options = "-q", weight_bits, "-b", weight_bits, "-a", 22
            trie = build(arpa, arpa.with_suffix(".trie"), "trie", *options)
            return trie.stat().st_size, self.bits(trie)

        return self._cached("trie", [order, pruning, weight_bits], measure)

    def bits(self, path: Path) -> float:
        """For all of `dev`."""
        model, lines = kenlm.Model(str(path)), self._dev.read_text().splitlines()
        log10 = sum(score for line in lines for score, _, _ in model.full_scores(line))
        return -log10 * math.log2(10)

    def top1(self, probing: Path, stride: int) -> float:
        """At each `stride`th token."""
        return self._cached("top1", [stride], lambda: self._scans(probing, stride, "read")["top1"])

    def best_seconds(self, probing: Path) -> dict[str, float]:
        """Of a scan and of a query, each with the faster way to load the model."""
        stride = math.ceil(self._dev_tokens / SCANS_TIMED)
        ways = [self._scans(probing, stride, loading) for loading in ("read", "map")]
        return {name: min(way[name] for way in ways) for name in ("scan", "query")}

    def _scans(self, probing: Path, stride: int, loading: str) -> dict[str, float]:
        return json.loads(run(_scanner(), probing, self._dev, stride, loading))

    def _cached(self, name: str, settings: list[object], measure: Callable[[], Any]) -> Any:
        return cached_figures(name, [VERSION, self._train, self._dev, *settings], measure)
