"""Training on 25 and on 250 million tokens, a long conversation, and `score` on a long file.

Training's text is Debian's linux-source-6.1. The rest is its dict-gcide, dict-wn, dict-foldoc,
linux-doc-6.1, python3.11-doc and perl-doc.
"""

import gzip
import itertools
import json
import random
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cubbylm
from benchmarks.common import command, print_columns, print_table, run
from benchmarks.steps import step_seconds

SOURCES = {
    "/usr/share/dictd": "*.dict.dz",
    "/usr/share/doc/linux-doc-6.1/html/_sources": "**/*.txt",
    "/usr/share/doc/python3.11/html/_sources": "**/*.txt",
    "/usr/share/perl": "**/*.pod",
}
LINUX = Path("/usr/src/linux-source-6.1.tar.xz")
SHARES = {"A tenth": 0.066, "All": 0.66}  # of its passages
PASSAGE = 200  # lines
# Its own peak, as `getrusage` would start from its parent's.
_TRAINING = """
import json, os, re, sys, time, cubbylm
stages = []
note = lambda stage: stages.append((stage, sum(os.times()[:4])))
began = time.perf_counter()
model = cubbylm.train(sys.argv[1], memory="2GB", progress=note)
model.save(sys.argv[2])
note("")
peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps([model.info()["tokens"], stages, time.perf_counter() - began, peak]))
"""


def passages_in(raw: bytes) -> list[str]:
    lines = raw.decode(errors="replace").splitlines()
    return ["\n".join(lines[at : at + PASSAGE]) for at in range(0, len(lines), PASSAGE)]


def passages() -> list[str]:
    found = []
    for folder, pattern in SOURCES.items():
        for path in sorted(Path(folder).glob(pattern)):
            raw = path.read_bytes()
            found += passages_in(gzip.decompress(raw) if path.suffix == ".dz" else raw)
    random.Random(0).shuffle(found)
    return found


def linux() -> Iterator[str]:
    """Its C and its documentation, without AMD's generated lists of registers."""
    with tarfile.open(LINUX, "r|xz") as archive:
        for member in archive:
            is_text = member.isfile() and member.name.endswith((".c", ".h", ".rst", ".txt"))
            if is_text and "drm/amd/include" not in member.name:
                yield from passages_in(archive.extractfile(member).read())  # type: ignore[union-attr]


def trained_on(text: Path, model: Path) -> dict[str, str]:
    """Under `--memory 2GB`. Processor time is given, as other work does not add to it."""
    tokens, stages, seconds, peak = json.loads(run(sys.executable, "-c", _TRAINING, text, model))
    return {
        "Text": f"{text.stat().st_size / 1e6:,.0f} MB",
        "Tokens": f"{tokens:,}",
        **{name: f"{end - start:.0f} s" for (name, start), (_, end) in itertools.pairwise(stages)},
        "Processor time for a token": f"{1e6 * stages[-1][1] / tokens:.2f} µs",
        "Time on the clock": f"{seconds:,.0f} s",
        "Peak memory": f"{peak / 1e6:,.0f} MB",
        "File": f"{model.stat().st_size / 1e6:.0f} MB",
    }


def training(folder: Path) -> None:
    columns, text = {}, folder / "text.jsonl"
    for name, share in SHARES.items():
        chance = random.Random(0)
        with text.open("w") as file:
            taken = (each for each in linux() if chance.random() < share)
            file.writelines(json.dumps({"text": each}) + "\n" for each in taken)
        columns[name] = trained_on(text, folder / "model")
    print_columns(columns)


def long_conversation(model: cubbylm.Model, texts: list[str]) -> None:
    ids, rows = model.encode("\n".join(texts[:700]))[1:-1], {}
    for count in (0, 10_000, 1_000_000):
        before = ids[:count].tolist()
        step = min(step_seconds(model, ids[-20_000:], before=before) for _ in range(9))
        rows[f"{count:,}"] = [f"{1e6 * step:.2f} µs"]
    print_table(["Tokens before", "Step"], rows)


def streaming(folder: Path, texts: list[str]) -> None:
    cubbylm.train(texts[:100]).save(folder / "small")
    rows = {}
    for count in (len(texts) // 20, 3 * len(texts)):
        with (folder / "long.txt").open("w") as file:
            file.writelines(itertools.islice(itertools.cycle(texts), count))
        scored = command("score", folder / "small", folder / "long.txt")
        rows[f"{(folder / 'long.txt').stat().st_size / 1e6:.0f} MB"] = [
            f"{scored.peak_bytes / 1e6:.0f} MB"
        ]
    print_table(["One plain file", "Peak memory of `score`"], rows)


if __name__ == "__main__":
    everything = passages()
    with tempfile.TemporaryDirectory() as scratch:
        training(Path(scratch))
        long_conversation(cubbylm.load(Path(scratch) / "model"), everything)
        streaming(Path(scratch), everything)
