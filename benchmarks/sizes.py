"""Size against quality under `--max-size`, beside KenLM's trie. Redraws docs/sizes.svg."""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

import cubbylm
from benchmarks.common import PROJECT, all_ids, arguments, print_columns, read, trained
from benchmarks.peers.ngram import KenLM
from cubbylm.corpus.documents import Parsed
from cubbylm.evaluation.prediction import next_token

BUDGETS = ("1MB", "2MB", "5MB", "10MB")
# Order, pruning and bits a weight: the best of a grid on `sgd`, with lower orders and harder
# pruning for small files. Quantised probabilities do not sum to one, and with little pruning 4 bits
# would flatter it by up to 0.02 bits per byte.
TRIES = (
    (3, "0 6 12", 4),
    (3, "0 2 4", 4),
    (3, "0 1 2", 4),
    (3, "0 0 1", 6),
    (4, "0 3 6 9", 4),
    (4, "0 1 2 3", 4),
    (5, "0 6 10 14 18", 4),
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


def point(path: Path, dev: list[Parsed]) -> tuple[float, float]:
    return path.stat().st_size / 1e6, next_token(cubbylm.load(path), dev)["bits_per_byte"]


def measure(corpus: Path, folder: Path) -> tuple[Points, Points]:
    train, dev = read(corpus, "train"), read(corpus, "dev")
    ours, theirs = {}, {}
    for budget in BUDGETS:
        try:
            cubbylm.train(train, max_size=budget).save(folder / budget)
        except cubbylm.CubbyError as refusal:
            print(f"No model of {corpus.name} in {budget}: {refusal}", file=sys.stderr)
        else:
            ours[f"`--max-size {budget}`"] = point(folder / budget, dev)
    ours["Default"] = point(trained(corpus).path, dev)
    model, size = cubbylm.load(trained(corpus).path), sum(each.size for each in dev)
    peer = KenLM(folder, all_ids(model, train), all_ids(model, dev))
    for order, pruning, weight_bits in TRIES:
        file_bytes, bits = peer.trie_figures(order, pruning, weight_bits)
        name = f"KenLM, order {order}, pruning `{pruning}`, {weight_bits}-bit weights"
        theirs[name] = file_bytes / 1e6, bits / size
    return ours, frontier(theirs)


def frontier(points: Points) -> Points:
    """Those that no smaller file beats, smallest first."""
    kept, fewest = {}, math.inf
    for name, (size, bits) in sorted(points.items(), key=lambda point: point[1]):
        if bits < fewest:
            kept[name], fewest = (size, bits), bits
    return kept


def rows(ours: Points, theirs: Points) -> dict[str, str]:
    """Ours, each with the frontier as the plot joins it, and then the frontier's own points."""
    sizes, bits = zip(*theirs.values(), strict=True)
    cells = {name: f"{each:.3f} in {mb:.2f} MB" for name, (mb, each) in (ours | theirs).items()}
    for name, (mb, _) in ours.items():
        if mb >= sizes[0]:
            cells[name] += f" (KenLM: {np.interp(np.log(mb), np.log(sizes), bits):.3f})"
    return cells


def draw(curves: dict[str, tuple[Points, Points]], path: Path) -> None:
    figure = Figure(figsize=(3.6 * len(curves), 3.6), layout="constrained")
    panels = figure.subplots(1, len(curves), squeeze=False)[0]
    ticks = [1, 2, 5, 10, 20, 50]
    for axes, (name, (ours, theirs)) in zip(panels, curves.items(), strict=True):
        for label, points in (("CubbyLM", ours), ("KenLM's best tries", theirs)):
            axes.plot(*zip(*sorted(points.values()), strict=True), marker="o", label=label)
        axes.set(title=name, xscale="log", xlabel="File size, MB")
        axes.set_xticks(ticks, map(str, ticks))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Bits per byte")
    panels[0].legend()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def main(corpora: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        curves = {corpus.name: measure(corpus, Path(scratch)) for corpus in corpora}
    print_columns({name: rows(*both) for name, both in curves.items()})
    draw(curves, PROJECT / "docs/sizes.svg")


if __name__ == "__main__":
    main(arguments(__doc__))
