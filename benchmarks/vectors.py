"""A step compiled for older x86 processors. On the first corpus only.

KenLM's scan stays compiled for this processor.
"""

import contextlib
import platform
import tempfile
from pathlib import Path

import numpy as np

import cubbylm
from benchmarks.common import PROJECT, ROUNDS, all_ids, arguments, print_columns, read, trained
from benchmarks.peers.ngram import KenLM
from benchmarks.workers import worker

STEPS_TIMED = 50_000
# Unless the features are set too, Numba adds all of the host's to those of the named processor.
TARGETS = {
    "this processor": {},
    "AVX2 alone": {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""},
    "no vector extensions (SSE2)": {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""},
}


def measure(corpus: Path) -> dict[str, str]:
    path = trained(corpus).path
    model = cubbylm.load(path)
    train, dev = (all_ids(model, read(corpus, split)) for split in ("train", "dev"))
    stepped = dev[:STEPS_TIMED].tolist()
    with contextlib.ExitStack() as stack:
        peer = KenLM(Path(stack.enter_context(tempfile.TemporaryDirectory())), train, dev)
        peer.estimate()
        probing = peer.probing()
        timers = [
            stack.enter_context(worker("step", PROJECT / "src", path, **variables))
            for variables in TARGETS.values()
        ]
        turns = [
            [peer.best_seconds(probing)["scan"], *(timer(stepped) for timer in timers)]
            for _ in range(ROUNDS)
        ]
    scan, *steps = 1e6 * np.min(turns, axis=0)
    return {
        f"Step for {name}, against KenLM's native scan": f"**{scan / step:.0f}x** "
        f"({step:.2f} / {scan:.0f} µs)"
        for name, step in zip(TARGETS, steps, strict=True)
    }


def main(corpora: list[Path]) -> None:
    if platform.machine() == "x86_64":
        print_columns({corpora[0].name: measure(corpora[0])})
    else:
        print("Steps for older x86 processors can be timed only on an x86-64 one.\n")


if __name__ == "__main__":
    main(arguments(__doc__))
