"""Size against quality under `--max-size`, beside KenLM. Redraws docs/sizes.svg."""

import tempfile
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

import cubbylm
from benchmarks.common import arguments, print_table, read
from benchmarks.peers.ngram import KenLM
from cubbylm.evaluation.prediction import next_token

BUDGETS = ("2MB", "5MB", "10MB", "20MB", None)
Points = dict[str, tuple[float, float]]  # megabytes and bits per byte


def measure(corpus: Path, folder: Path) -> tuple[Points, Points]:
    train, dev = read(corpus, "train"), read(corpus, "dev")
    ours, theirs = {}, {}
    for budget in BUDGETS:
        model = cubbylm.train(train, max_size=budget)
        model.save(folder / "model")
        size = (folder / "model").stat().st_size / 1e6
        ours[budget or "default"] = size, next_token(model, dev)["bits_per_byte"]
    for order in (2, 3, 4, 5):
        peer = KenLM(folder, *map(model.parts.vocabulary.encode_all, (train, dev)), order)
        bits = peer.measure(10**9)["bits"] / sum(each.size for each in dev)
        theirs[f"KenLM {order}-gram"] = peer.path.stat().st_size / 1e6, bits
    return ours, theirs


def draw(name: str, ours: Points, theirs: Points) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, points in (("CubbyLM", ours), ("KenLM probing, orders 2 to 5", theirs)):
        axes.plot(*zip(*points.values(), strict=True), marker="o", label=label)
    axes.set(xscale="log", xlabel="File size, MB", ylabel=f"Bits per byte on {name}")
    axes.set_xticks([1, 2, 5, 10, 20, 50], map(str, [1, 2, 5, 10, 20, 50]))
    axes.grid(alpha=0.3)
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(Path(__file__).parent.parent / "docs/sizes.svg", metadata={"Date": None})


if __name__ == "__main__":
    first = arguments(__doc__, ("sgd",))[0]
    with tempfile.TemporaryDirectory() as scratch:
        curves = measure(first, Path(scratch))
    draw(first.name, *curves)
    rows = {name: [f"{mb:.1f}", f"{bits:.3f}"] for c in curves for name, (mb, bits) in c.items()}
    print_table(["", "MB", "Bits per byte"], rows)
