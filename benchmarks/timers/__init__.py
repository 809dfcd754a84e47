"""The far side of `benchmarks.workers`. Each times whichever `cubbylm` is on the path."""

import json
import sys
from collections.abc import Callable
from typing import Any

import cubbylm


def serve(answer: Callable[[Any], Any]) -> None:
    print(cubbylm.__file__, flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
