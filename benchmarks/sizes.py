"""Size against quality under `--max-size`, beside KenLM's trie. Redraws docs/sizes.svg."""

import math
import tempfile
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

import cubbylm
from benchmarks.common import arguments, print_table, read
from benchmarks.peers.ngram import KenLM
from cubbylm.evaluation.prediction import next_token

BUDGETS = ("2MB", "5MB", "10MB", "20MB", None)
# Order, pruning and bits a weight: the best of a grid on `sgd`. Quantised probabilities do not sum
# to one, and with little pruning 4 bits would flatter it by up to 0.02 bits per byte.
TRIES = (
    (5, "0 2 4 6 8", 4),
    (5, "0 0 2 3 4", 4),
    (5, "0 1 2 2 3", 4),
    (5, "0 0 1", 6),
    (5, "0 0 0 1", 6),
    (6, "0 0 0 1", 6),
    (5, "0", 6),
    (6, "0", 6),
)
Points = dict[str, tuple[float, float]]  # megabytes and bits per byte


def measure(corpus: Path, folder: Path) -> tuple[Points, Points]:
    train, dev = read(corpus, "train"), read(corpus, "dev")
    ours, theirs = {}, {}
    for budget in BUDGETS:
        model = cubbylm.train(train, max_size=budget)
        model.save(folder / "model")
        size = (folder / "model").stat().st_size / 1e6
        ours[f"CubbyLM, {budget or 'default'}"] = size, next_token(model, dev)["bits_per_byte"]
    peer = KenLM(folder, *map(model.parts.vocabulary.encode_all, (train, dev)))
    for order, pruning, weight_bits in TRIES:
        peer.estimate(order, pruning)
        trie = peer.trie(weight_bits)
        name = f"KenLM, order {order}, pruning `{pruning}`, {weight_bits}-bit weights"
        theirs[name] = trie.stat().st_size / 1e6, peer.bits(trie) / sum(each.size for each in dev)
    return ours, frontier(theirs)


def frontier(points: Points) -> Points:
    """Those that no smaller file beats, smallest first."""
    kept, fewest = {}, math.inf
    for name, (size, bits) in sorted(points.items(), key=lambda point: point[1]):
        if bits < fewest:
            kept[name], fewest = (size, bits), bits
    return kept


def draw(name: str, ours: Points, theirs: Points, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, points in (("CubbyLM", ours), ("KenLM's trie, pruned and quantised", theirs)):
        axes.plot(*zip(*points.values(), strict=True), marker="o", label=label)
    axes.set(xscale="log", xlabel="File size, MB", ylabel=f"Bits per byte on {name}")
    axes.set_xticks([1, 2, 5, 10, 20, 50], map(str, [1, 2, 5, 10, 20, 50]))
    axes.grid(alpha=0.3)
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    first = arguments(__doc__, ("sgd",))[0]
    with tempfile.TemporaryDirectory() as scratch:
        curves = measure(first, Path(scratch))
    draw(first.name, *curves, Path(__file__).parent.parent / "docs/sizes.svg")
    rows = {name: [f"{mb:.1f}", f"{bits:.3f}"] for c in curves for name, (mb, bits) in c.items()}
    print_table(["", "MB", "Bits per byte"], rows)
