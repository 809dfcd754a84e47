"""CubbyLM beside KenLM on the same tokens: the quality, and the speed of steps and training."""

import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import cubbylm
from benchmarks.common import (
    ROUNDS,
    Run,
    all_ids,
    arguments,
    command,
    print_columns,
    read,
    seconds,
    trained,
)
from benchmarks.peers.ngram import KenLM
from benchmarks.steps import step_seconds
from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import Parsed
from cubbylm.evaluation.prediction import next_token
from cubbylm.tokens.spelling import BOUNDARY

SCANS_FOR_TOP1 = 40_000
STEPS_TIMED = 100_000


def quality(
    model: cubbylm.Model, peer: KenLM, probing: Path, dev: list[Parsed], ids: Array
) -> dict[str, str]:
    ours, exact = next_token(model, dev), next_token(model, dev, cells=256)
    stride = len(ids) // SCANS_FOR_TOP1 + 1
    theirs = peer.top1(probing, stride)
    paired = (model.predict(ids[:-1])[:, 0] == ids[1:])[::stride].mean()
    held, size = model.info()["held_out"], sum(each.size for each in dev)
    fullest = sorted(map(len, model.board()))[-model.info()["cells"] :]
    return {
        "Bits per byte": f"**{ours['bits_per_byte']:.3f}**",
        "By `score`, without the pointer": f"{sum(model.score(d).bits for d in dev) / size:.3f}",
        "KenLM's": f"{peer.bits(probing) / size:.3f}",
        "Top-1 / top-3, %": f"{100 * ours['top1']:.1f} / {100 * ours['top3']:.1f}",
        "Top-1 above KenLM's, points": f"{100 * (paired - theirs):.1f}",
        "Top-1 below `cells=256`, points": f"{100 * (exact['top1'] - ours['top1']):.2f}",
        "Successor table's top-1, %": f"{100 * ours['successor_table_top1']:.1f}",
        f"The most tokens that {len(fullest)} cells hold": str(sum(fullest)),
        "Reach, %": f"{100 * ours['reach']:.1f}",
        "Fixed list's reach, %": f"{100 * ours['fixed_list_reach']:.1f}",
        "Held-out bits per byte, float / integer weights": " / ".join(
            f"{held[kind] / held['bytes']:.5f}" for kind in ("float_bits", "integer_bits")
        ),
    }


def speed(model: cubbylm.Model, peer: KenLM, probing: Path, ids: Array) -> dict[str, str]:
    bounds = np.flatnonzero(ids == BOUNDARY)
    cuts = bounds[np.searchsorted(bounds, np.arange(1, 16) * len(ids) // 16)]
    shards = np.split(ids, np.unique(cuts)) * 2
    stepped, timed = ids[:STEPS_TIMED], defaultdict(list)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(ROUNDS):
            for name, taken in peer.best_seconds(probing).items():
                timed[name].append(taken)
            timed["step"].append(step_seconds(model, stepped))
            timed["all"].append(step_seconds(model, stepped, cells=256))
            timed["predict"].append(seconds(lambda: model.predict(stepped)) / len(stepped))
            timed["score"].append(seconds(lambda: model.bits(ids)) / len(ids))
            timed["one"].append(seconds(lambda: list(map(model.bits, shards))))
            timed["two"].append(seconds(lambda: list(pool.map(model.bits, shards))))
    us = {name: 1e6 * min(times) for name, times in timed.items()}
    return {
        "Step, against KenLM's native scan": f"**{us['scan'] / us['step']:.0f}x** "
        f"({us['step']:.2f} / {us['scan']:.0f} µs)",
        "Step, against `cells=256`": f"{us['all'] / us['step']:.1f}x",
        "A token of `predict`, which looks ahead": f"{us['predict']:.2f} µs",
        "Scoring ids, as a share of KenLM's rate": f"{us['query'] / us['score']:.2f} "
        f"({1e3 * us['score']:.0f} / {1e3 * us['query']:.0f} ns)",
        "Scoring on two threads, against one": f"{us['one'] / us['two']:.2f}x",
    }


def large_vocabulary(corpus: Path, dev: list[Parsed]) -> dict[str, str]:
    model = cubbylm.train(corpus / "train.jsonl.gz", vocabulary=16_384)
    ids = all_ids(model, dev)[: STEPS_TIMED // 2]
    few, every = (min(step_seconds(model, ids, cells) for _ in range(ROUNDS)) for cells in (8, 256))
    return {"Step, against `cells=256`, at 16,384 tokens": f"{every / few:.1f}x"}


def training(runs: list[Run], peer: KenLM) -> dict[str, str]:
    """The peer builds as many times as we trained."""
    ours, theirs = min(runs), min(seconds(peer.estimate) + seconds(peer.probing) for _ in runs)
    return {
        "Training, against KenLM's build": f"{ours.seconds / theirs:.1f}x as long "
        f"({ours.seconds:.0f} / {theirs:.1f} s)",
        "Training's peak memory": f"{ours.peak_bytes / 1e6:.0f} MB",
    }


def compare(corpus: Path, folder: Path, is_first: bool) -> dict[str, str]:
    path, *runs = trained(corpus)
    if is_first:  # that run may have had to compile
        runs.append(command("train", corpus / "train.jsonl.gz", "-o", folder / "again.cubby"))
    model, dev = cubbylm.load(path), read(corpus, "dev")
    ids = all_ids(model, dev)
    peer = KenLM(folder, all_ids(model, read(corpus, "train")), ids)
    building = training(runs, peer)
    probing = peer.probing()
    return {
        **quality(model, peer, probing, dev, ids),
        **speed(model, peer, probing, ids),
        **(large_vocabulary(corpus, dev) if is_first else {}),
        **building,
        "File": f"{path.stat().st_size / 1e6:.1f} MB",
        "KenLM's probing file": f"{probing.stat().st_size / 1e6:.0f} MB",
    }


def main(corpora: list[Path]) -> None:
    columns = {}
    for corpus in corpora:
        with tempfile.TemporaryDirectory() as scratch:
            columns[corpus.name] = compare(corpus, Path(scratch), is_first=not columns)
    print_columns(columns)


if __name__ == "__main__":
    main(arguments(__doc__))
