"""What a profile gains and costs: a `chitchat` model learns `aac`, and then 10 MB of other text.

It rewrites docs/learning.svg.
"""

import math
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import cubbylm
from benchmarks.common import PROJECT, ROUNDS, arguments, print_table, read, run, seconds, trained
from cubbylm.corpus.documents import Parsed
from cubbylm.evaluation.keystrokes import keys_with

LEARNED = 0, 50, 100, 250, 500, 1000, 2000, 3000, 4000, 5000  # sentences
LARGE = 10_000_000  # bytes
_OPENING = """
import sys, time, cubbylm
model = cubbylm.load(sys.argv[1])
with cubbylm.Profile() as small:  # so that the kernels are loaded
    model.session(profile=small).suggest("I")
began = time.perf_counter()
model.session(profile=cubbylm.Profile(sys.argv[2])).suggest("I")
print(time.perf_counter() - began)
"""
_IMPORTING = "import time; t = time.perf_counter(); import numba; print(time.perf_counter() - t)"


def texts_of(documents: list[Parsed]) -> list[str]:
    return [text for each in documents for _, text in each.messages]


def savings(session: cubbylm.Session, texts: list[str]) -> float:
    return 1 - sum(keys_with(session, "user", text) for text in texts) / sum(map(len, texts))


def bits_per_letter(session: cubbylm.Session, texts: list[str]) -> float:
    """The end of a sentence is a letter too."""
    places = [(text, at) for text in texts for at in range(len(text) + 1)]
    return -np.mean(
        [math.log2(session.letters(text[:at])[text[at : at + 1]]) for text, at in places]
    )


def gains(model: cubbylm.Model, chitchat: Path, aac: Path) -> None:
    train, dev = read(aac, "train"), texts_of(read(aac, "dev"))
    session, curve = model.session(profile=(profile := cubbylm.Profile())), []
    for first, end in zip((0, *LEARNED), LEARNED, strict=False):
        profile.learn_all(train[first:end])
        curve.append(100 * savings(session, dev))
    profile.learn_all(train[LEARNED[-1] :])
    sessions = {
        "`chitchat`": model.session(),
        "With a profile that has learned `aac`": session,
        "Retrained on both": cubbylm.train(read(chitchat, "train") + train).session(),
        "Trained on `aac` alone": cubbylm.train(train).session(),
    }
    rows = {
        name: [f"{savings(each, dev):.2%}", f"{bits_per_letter(each, dev):.3f}"]
        for name, each in sessions.items()
    }
    print_table(["", "Keys saved", "Bits per letter"], rows)
    plot(curve, 100 * savings(sessions["Retrained on both"], dev))


def plot(curve: list[float], retrained: float) -> None:
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(LEARNED, curve, "o-", label="With a profile")
    axes.axhline(retrained, color="grey", linestyle="--", label="Retrained on both")
    axes.set(xlabel="Sentences learned", ylabel="Keys saved, %")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(PROJECT / "docs/learning.svg", metadata={"Date": None, "Creator": None})


def learning_seconds(folder: Path, sentences: list[str]) -> tuple[float, float]:
    """Medians for `learn`, and for a bare insert and commit."""
    with (
        cubbylm.Profile(folder / "large.db") as profile,
        closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare,
    ):
        bare.execute("CREATE TABLE said (text)")
        insert = partial(bare.execute, "INSERT INTO said VALUES (?)")
        turns = [
            (seconds(partial(profile.learn, each)), seconds(partial(insert, (each,))))
            for each in sentences
        ]
    return tuple(np.median(turns, axis=0))


def key_seconds(sessions: list[cubbylm.Session], texts: list[str]) -> np.ndarray:
    def typing(session: cubbylm.Session, text: str) -> float:
        drafts = [text[:at] for at in range(len(text))]
        return seconds(lambda: list(map(session.suggest, drafts)))

    turns = [[typing(session, text) for session in sessions] for text in texts]
    return np.sum(turns, axis=0) / sum(map(len, texts))


def costs(path: Path, other: Path, aac: Path, folder: Path) -> None:
    messages, model = texts_of(read(other, "train")), cubbylm.load(path)
    sizes = np.cumsum([len(each.encode()) for each in messages])
    with cubbylm.Profile(folder / "large.db") as profile:
        profile.learn_all(messages[: np.searchsorted(sizes, LARGE) + 1])
        sessions, typed = (
            [model.session(profile=profile), model.session()],
            texts_of(read(other, "dev")),
        )
        key_seconds(sessions, typed[-50:])
        keys = key_seconds(sessions, typed[::50])
    scripts = (_OPENING, path, folder / "large.db"), (_IMPORTING,)
    starts = [[float(run(sys.executable, "-c", *each)) for each in scripts] for _ in range(ROUNDS)]
    timed = {
        "`learn` on a sentence, against a bare SQLite commit": learning_seconds(
            folder, texts_of(read(aac, "dev"))
        ),
        "A key, against one with no profile": keys,
        "From opening it to the first suggestion, against `import numba`": np.min(starts, axis=0),
    }
    rows = {
        name: [f"**{ours / theirs:.2f}x** ({1e3 * ours:.3g} / {1e3 * theirs:.3g} ms)"]
        for name, (ours, theirs) in timed.items()
    }
    print_table(["With 10 MB learned", ""], rows)


def main(chitchat: Path, aac: Path, other: Path) -> None:
    path = trained(chitchat).path
    gains(cubbylm.load(path), chitchat, aac)
    with tempfile.TemporaryDirectory() as scratch:
        costs(path, other, aac, Path(scratch))


if __name__ == "__main__":
    main(*arguments(__doc__, ("chitchat", "aac", "sgd")))
