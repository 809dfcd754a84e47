"""The time to a first suggestion, with and without compiled kernels. On the first corpus only."""

import compileall
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import ROUNDS, arguments, print_columns, run, seconds
from benchmarks.peers.released import run_version, versions


def suggest_seconds(source: Path, model: Path, kernels: str) -> float:
    """From the command's start to its exit."""
    return seconds(
        partial(run_version, source, "suggest", model, "I would ", NUMBA_CACHE_DIR=kernels)
    )


def main(corpora: list[Path]) -> None:
    ours, released = versions(corpora[0])
    for source, _ in (ours, released):
        compileall.compile_dir(source, quiet=1)  # as pip did for Numba
    importing = partial(run, sys.executable, "-c", "import numba")
    importing()  # so that neither version waits for the disk
    with tempfile.TemporaryDirectory() as kernels, tempfile.TemporaryDirectory() as their_kernels:
        now, then = suggest_seconds(*ours, kernels), suggest_seconds(*released, their_kernels)
        turns = [(suggest_seconds(*ours, kernels), seconds(importing)) for _ in range(ROUNDS)]
    warm, bare = np.min(turns, axis=0)
    rows = {
        "First suggestion with an empty kernel cache, against 0.1.0": f"**{now / then:.2f}x** "
        f"as long ({now:.1f} / {then:.1f} s)",
        "`cubbylm suggest`, against `import numba`": f"{warm / bare:.1f}x as long",
    }
    print_columns({corpora[0].name: rows})


if __name__ == "__main__":
    main(arguments(__doc__))
