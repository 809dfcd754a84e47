"""KenLM, built from its source archive outside the checkout. It needs CMake, g++ and Boost."""

import functools
import json
import math
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from cubbylm.compiled.jit import Array
from cubbylm.text.vocabulary import BOUNDARY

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
        run("cmake", "--build", build, "-j2", "--target", "lmplz", "build_binary")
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
    """A probing model, trained on `train` and measured on `dev`."""

    def __init__(self, folder: Path, train: Array, dev: Array, order: int = 5) -> None:
        text, arpa = write_ids(folder / "train.ids", train), folder / "model.arpa"
        self.dev, self.path = write_ids(folder / "dev.ids", dev), folder / f"{order}.probing"
        options = "-o", order, "-S", "1G", "-T", folder, "--discount_fallback"
        tools = programs()
        began = time.perf_counter()
        run(tools / "lmplz", *options, "--text", text, "--arpa", arpa)
        run(tools / "build_binary", "probing", arpa, self.path)
        self.build_seconds = time.perf_counter() - began
        arpa.unlink()

    def measure(self, stride: int, loading: str = "read") -> dict[str, float]:
        """Bits in all, seconds a query, and time and top-1 of a scan at each `stride`th token."""
        figures = json.loads(run(programs() / "scan", self.path, self.dev, stride, loading))
        return figures | {"bits": -figures["log10"] * math.log2(10)}

    def python_scans(self, count: int) -> list[float]:
        """Seconds for each of `count` scans through the Python module."""
        import kenlm

        model, tokens = kenlm.Model(str(self.path)), self.dev.read_text().split()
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
