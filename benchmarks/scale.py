"""Ten times the usual corpus, a long conversation, and a stream that is larger than memory.

The text is Debian's: dict-gcide, dict-wn, dict-foldoc, linux-doc-6.1, python3.11-doc and perl-doc.
"""

import gzip
import itertools
import json
import random
import tempfile
from pathlib import Path

import cubbylm
from benchmarks.common import command, print_table
from benchmarks.steps import step_seconds
from cubbylm.corpus.documents import parse
from cubbylm.evaluation.prediction import next_token

SOURCES = {
    "/usr/share/dictd": "*.dict.dz",
    "/usr/share/doc/linux-doc-6.1/html/_sources": "**/*.txt",
    "/usr/share/doc/python3.11/html/_sources": "**/*.txt",
    "/usr/share/perl": "**/*.pod",
}
PASSAGE = 200  # lines


def passages() -> list[str]:
    found = []
    for folder, pattern in SOURCES.items():
        for path in sorted(Path(folder).glob(pattern)):
            raw = gzip.decompress(path.read_bytes()) if path.suffix == ".dz" else path.read_bytes()
            lines = raw.decode(errors="replace").splitlines()
            found += ["\n".join(lines[at : at + PASSAGE]) for at in range(0, len(lines), PASSAGE)]
    random.Random(0).shuffle(found)
    return found


def training(folder: Path, texts: list[str]) -> None:
    rows, model = {}, folder / "model"
    arms = {"A tenth": (10, "4GB"), "All": (1, "4GB"), "All, `--memory 2GB`": (1, "2GB")}
    for name, (every, memory) in arms.items():
        lines = (json.dumps({"text": text}) + "\n" for text in texts[100::every])
        with (folder / "text.jsonl").open("w") as file:
            file.writelines(lines)
        run = command("train", folder / "text.jsonl", "-o", model, "--memory", memory)
        trained = cubbylm.load(model)
        bits = next_token(trained, list(map(parse, texts[:100])))["bits_per_byte"]
        sizes = f"{run.peak_bytes / 1e6:,.0f} MB", f"{model.stat().st_size / 1e6:.0f} MB"
        rows[name] = [
            f"{trained.info()['tokens']:,}",
            f"{run.seconds:.0f} s",
            *sizes,
            f"{bits:.3f}",
        ]
    print_table(["", "Tokens", "Training", "Peak memory", "File", "Bits per byte"], rows)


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
        run = command("score", folder / "small", folder / "long.txt")
        rows[f"{(folder / 'long.txt').stat().st_size / 1e6:.0f} MB"] = [
            f"{run.peak_bytes / 1e6:.0f} MB"
        ]
    print_table(["One plain file", "Peak memory of `score`"], rows)


if __name__ == "__main__":
    everything = passages()
    with tempfile.TemporaryDirectory() as scratch:
        training(Path(scratch), everything)
        long_conversation(cubbylm.load(Path(scratch) / "model"), everything)
        streaming(Path(scratch), everything)
