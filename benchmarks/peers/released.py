"""Release 0.1.0, taken from the project's history, and the models that it trains."""

import subprocess
import sys
from pathlib import Path

from benchmarks.cache import cached_folder
from benchmarks.common import PROJECT, run, trained
from benchmarks.workers import on_path

COMMIT = "4dad4e2"


def released_source() -> Path:
    def unpack(folder: Path) -> None:
        archive = subprocess.check_output(["git", "archive", COMMIT, "src"], cwd=PROJECT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)

    return cached_folder("release", [COMMIT], unpack) / "src"


def run_version(source: Path, *words: object, **variables: str) -> None:
    """Run the `cubbylm` command of this source."""
    run(sys.executable, "-P", "-m", "cubbylm", *words, env=on_path(source) | variables)


def sources() -> list[Path]:
    """Today's, then the release's."""
    return [PROJECT / "src", released_source()]


def versions(corpus: Path) -> list[tuple[Path, Path]]:
    """Each of the `sources`, with the model that it trains on the corpus by default."""
    text, (now, then) = corpus / "train.jsonl.gz", sources()

    def train(folder: Path) -> None:
        run_version(then, "train", text, "-o", folder / "model.cubby")

    theirs = cached_folder(f"release-{corpus.name}", [COMMIT, text], train) / "model.cubby"
    return [(now, trained(corpus).path), (then, theirs)]
