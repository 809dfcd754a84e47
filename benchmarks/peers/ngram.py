"""KenLM, built from its source archive outside the checkout. It needs CMake, g++ and Boost."""

import functools
import json
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kenlm
import numpy as np
import platformdirs

from cubbylm.compiled.jit import Array
from cubbylm.corpus.documents import Parsed
from cubbylm.text.vocabulary import BOUNDARY, Vocabulary

VERSION = "0.3.0"


def run(*command: object, **options: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


@functools.cache
def programs() -> Path:
    home = platformdirs.user_cache_path("cubbylm-benchmarks", ensure_exists=True)
    source = home / f"kenlm-{VERSION}"
    build = source / "build"
    if not (build / "bin/build_binary").exists():
        print("Building KenLM, once", file=sys.stderr)
        pip = sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "kenlm"
        run(*pip, f"kenlm=={VERSION}", "--dest", home)
        shutil.unpack_archive(home / f"kenlm-{VERSION}.tar.gz", home)
        run("cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release")
        run("cmake", "--build", build, "--target", "lmplz", "build_binary")
    # Its queries are compiled with the scan, so that they are tuned to this processor too.
    run(
        "g++", "-O3", "-march=native", "-DNDEBUG", "-DKENLM_MAX_ORDER=6", f"-I{source}",
        Path(__file__).with_name("scan.cc"), source / "lm/model.cc", "-o", build / "bin/scan",
        build / "lib/libkenlm.a", build / "lib/libkenlm_util.a",
        "-lz", "-lbz2", "-llzma", "-pthread",
    )  # fmt: skip
    return build / "bin"


def write_ids(path: Path, ids: Array) -> Path:
    """One document a line. KenLM's own marks stand for our boundary."""
    documents = np.split(ids, np.flatnonzero(ids == BOUNDARY))[1:-1]
    path.write_text("".join(" ".join(map(str, each[1:].tolist())) + "\n" for each in documents))
    return path


class KenLM:
    """Builds models of `train` in `folder`, and measures them on `dev`."""

    def __init__(self, folder: Path, train: Array, dev: Array) -> None:
        self._tools, self._folder, self._arpa = programs(), folder, folder / "model.arpa"
        self._train = write_ids(folder / "train.ids", train)
        self._dev = write_ids(folder / "dev.ids", dev)

    def estimate(self, order: int = 5, pruning: str = "0") -> None:
        """Make the n-grams that `probing` and `trie` store.

        `pruning` has the highest count to drop for each order; the last holds for all above it.
        """
        run(
            self._tools / "lmplz", "-o", order, "--prune", *pruning.split(), "--discount_fallback",
            "-S", "1G", "-T", self._folder, "--text", self._train, "--arpa", self._arpa,
        )  # fmt: skip

    def probing(self) -> Path:
        """Its fastest form."""
        return self._build("probing")

    def trie(self, weight_bits: int = 8) -> Path:
        """Its smallest form, with quantised weights and compressed pointers."""
        return self._build("trie", "-q", weight_bits, "-b", weight_bits, "-a", 22)

    def _build(self, form: str, *options: object) -> Path:
        path = self._folder / f"model.{form}"
        run(self._tools / "build_binary", *options, form, self._arpa, path)
        return path

    def bits(self, path: Path) -> float:
        """For all of `dev`."""
        model, lines = kenlm.Model(str(path)), self._dev.read_text().splitlines()
        log10 = sum(score for line in lines for score, _, _ in model.full_scores(line))
        return -log10 * math.log2(10)

    def native_scans(self, probing: Path, stride: int, loading: str = "read") -> dict[str, float]:
        """Seconds a query, and the time and top-1 of a scan at each `stride`th token."""
        return json.loads(run(self._tools / "scan", probing, self._dev, stride, loading))

    def python_scans(self, probing: Path, count: int) -> list[float]:
        """Seconds for each of `count` scans through the Python module."""
        model, tokens = kenlm.Model(str(probing)), self._dev.read_text().split()
        words = [word for word in map(str, range(1 << 16)) if word in model]
        seconds, score = [], model.BaseScore
        state, ignored = kenlm.State(), kenlm.State()
        model.BeginSentenceWrite(state)
        for token in tokens[:count]:
            began = time.perf_counter()
            max([score(state, word, ignored) for word in words])
            seconds.append(time.perf_counter() - began)
            score(state, token, ignored)
            state, ignored = ignored, state
        return seconds


def text_scorer(path: Path, vocabulary: Vocabulary) -> Callable[[Parsed], float]:
    """Scores raw text as corpus filters do: tokenise it, join the tokens, and call `score` once."""
    model, words = kenlm.Model(str(path)), list(map(str, range(len(vocabulary))))

    def score(document: Parsed) -> float:
        ids = vocabulary.encode_all([document])[1:-1].tolist()
        return model.score(" ".join([words[token] for token in ids]))

    return score
