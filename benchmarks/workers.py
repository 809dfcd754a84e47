"""Run a timer in a process of its own, so that two versions or processors can take turns."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import PROJECT

Worker = Callable[[Any], Any]


def on_path(source: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (source, PROJECT)))}


@contextlib.contextmanager
def worker(timer: str, source: Path, *words: object, **variables: str) -> Iterator[Worker]:
    """A timer prints where its `cubbylm` is, then answers each line of JSON with another."""
    line = [sys.executable, "-P", "-m", f"benchmarks.timers.{timer}", *map(str, words)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(line, env=on_path(source) | variables, text=True, **pipes) as child:
        if not Path(child.stdout.readline().strip()).is_relative_to(source):
            raise RuntimeError(f"cubbylm was not imported from {source}")

        def answer(request: Any) -> Any:
            print(json.dumps(request), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield answer
