"""Keep what a peer makes from one run to the next. Never a timing, and nothing of today's code."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs

HOME = platformdirs.user_cache_path("cubbylm-benchmarks", ensure_exists=True)


def cached_folder(name: str, inputs: list[object], fill: Callable[[Path], object]) -> Path:
    """A folder that `fill` has filled from these inputs. A path stands for its contents."""
    contents = [each.read_bytes() if isinstance(each, Path) else each for each in inputs]
    digest = hashlib.sha256()
    for each in contents:
        digest.update(hashlib.sha256(each if type(each) is bytes else repr(each).encode()).digest())
    folder = HOME / f"{name}-{digest.hexdigest()[:16]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=HOME) as scratch:  # an interrupted run leaves nothing
            unfinished = Path(scratch, name)
            unfinished.mkdir()
            fill(unfinished)
            unfinished.rename(folder)
    return folder


def cached_figures(name: str, inputs: list[object], measure: Callable[[], Any]) -> Any:
    def fill(folder: Path) -> None:
        (folder / "figures.json").write_text(json.dumps(measure()))

    return json.loads((cached_folder(name, inputs, fill) / "figures.json").read_text())
