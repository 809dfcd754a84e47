"""SuffixDecoding, from the source archive of `arctic-inference` 0.3.0. It needs CMake and g++.

Unpack that archive outside the checkout, and name its folder in ARCTIC_SOURCE.
"""

import functools
import itertools
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import run
from cubbylm.evaluation.replay import Exchange

_DEPTH = 64  # of its trees, by default


@functools.cache
def cache_class() -> Any:
    if "ARCTIC_SOURCE" not in os.environ:
        sys.exit(__doc__)
    source = Path(os.environ["ARCTIC_SOURCE"])
    package = source / "arctic_inference/suffix_decoding"
    if not any(package.glob("_C*.so")):
        options = (
            f"-DPython_EXECUTABLE={sys.executable}",
            f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={package}",
        )
        run("cmake", "-S", source / "csrc/suffix_decoding", "-B", source / "build", *options)
        run("cmake", "--build", source / "build")
    sys.path.append(str(source))
    from arctic_inference.suffix_decoding import SuffixDecodingCache

    return SuffixDecodingCache


class SuffixDecoding:
    """One request at a time. `confidence` is its least token probability."""

    def __init__(self, earlier: list[Exchange]) -> None:
        self.cache, self._numbers = cache_class()(), itertools.count()
        self.factor = 8.0  # proposed tokens for each one matched
        for _, answer in earlier:
            self.start([]).accept(answer)
            self.finish()
        self._kept = len(earlier)

    def start(self, prompt: list[int]) -> "SuffixDecoding":
        self._number, self._last = next(self._numbers), np.array(prompt[-_DEPTH:], np.int32)
        self.cache.start_request(self._number, prompt)
        return self

    def propose(self, most: int, confidence: float) -> list[int]:
        return self.cache.speculate(
            self._number, self._last, most, self.factor, 0.0, confidence
        ).token_ids

    def accept(self, ids: list[int]) -> None:
        self.cache.add_active_response(self._number, written := np.array(ids, np.int32))
        self._last = np.append(self._last, written)[-_DEPTH:]

    def finish(self) -> None:
        self.cache.stop_request(self._number)

    def forget_later_answers(self) -> None:
        for number in [each for each in self.cache.cached_requests if each >= self._kept]:
            self.cache.evict_cached_response(number)
