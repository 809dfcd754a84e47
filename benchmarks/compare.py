"""CubbyLM beside KenLM on the same tokens: its probing form for speed, its trie for size."""

import compileall
import random
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import cubbylm
from benchmarks.common import arguments, command, print_columns, read, seconds
from benchmarks.peers.ngram import KenLM, run, text_scorer
from benchmarks.steps import step_seconds
from cubbylm.compiled.jit import Array
from cubbylm.corpus.documents import Parsed
from cubbylm.evaluation.keystrokes import sampled_messages
from cubbylm.evaluation.prediction import next_token
from cubbylm.text.vocabulary import BOUNDARY

ROUNDS = 3  # the two sides take turns, and each keeps its best time
SCANS_FOR_TOP1, SCANS_TIMED = 40_000, 1_000
STEPS_TIMED = 100_000
TYPED = 30_000  # characters
PRUNING = "0 0 1"  # drops trigrams and longer that occur once


def quality(
    model: cubbylm.Model, peer: KenLM, probing: Path, dev: list[Parsed], ids: Array
) -> dict[str, str]:
    ours, exact = next_token(model, dev), next_token(model, dev, cells=256)
    stride = len(ids) // SCANS_FOR_TOP1 + 1
    theirs = peer.native_scans(probing, stride)
    paired = (model.predict(ids[:-1])[:, 0] == ids[1:])[::stride].mean()
    held, size = model.info()["held_out"], sum(each.size for each in dev)
    return {
        "Bits per byte": f"**{ours['bits_per_byte']:.3f}**",
        "By `score`, without the pointer": f"{sum(model.score(d).bits for d in dev) / size:.3f}",
        "KenLM's": f"{peer.bits(probing) / size:.3f}",
        "Top-1 / top-3, %": f"{100 * ours['top1']:.1f} / {100 * ours['top3']:.1f}",
        "Top-1 above KenLM's, points": f"{100 * (paired - theirs['top1']):.1f}",
        "Top-1 below `cells=256`, points": f"{100 * (exact['top1'] - ours['top1']):.2f}",
        "Successor table's top-1, %": f"{100 * ours['successor_table_top1']:.1f}",
        "Reach, %": f"{100 * ours['reach']:.1f}",
        "Fixed list's reach, %": f"{100 * ours['fixed_list_reach']:.1f}",
        "Held-out bits per byte, float / integer weights": " / ".join(
            f"{held[kind] / held['bytes']:.5f}" for kind in ("float_bits", "integer_bits")
        ),
    }


def typing_times(model: cubbylm.Model, dev: list[Parsed]) -> list[float]:
    """Sampled messages are typed key by key, each in a session that holds those before it."""
    return [
        seconds(partial(session.suggest, message[:end], 3, role))
        for session, role, message in sampled_messages(model, dev, TYPED)
        for end in range(len(message))
    ]


def first_times(model: cubbylm.Model, dev: list[Parsed]) -> list[float]:
    """One call for each message, cut at random. It has to read the whole draft."""
    dice = random.Random(0)
    return [
        seconds(partial(session.suggest, message[: dice.randrange(len(message) + 1)], 3, role))
        for session, role, message in sampled_messages(model, dev)
    ]


def speed(
    model: cubbylm.Model, peer: KenLM, probing: Path, dev: list[Parsed], ids: Array
) -> dict[str, str]:
    bounds = np.flatnonzero(ids == BOUNDARY)
    cuts = bounds[np.searchsorted(bounds, np.arange(1, 16) * len(ids) // 16)]
    shards = np.split(ids, np.unique(cuts)) * 2
    stepped, their_score = ids[:STEPS_TIMED], text_scorer(probing, model.parts.vocabulary)
    timed = defaultdict(list)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(ROUNDS):
            for loading in ("read", "map"):
                figures = peer.native_scans(probing, len(ids) // SCANS_TIMED, loading)
                timed["scan"].append(figures["scan"])
                timed["query"].append(figures["query"])
            timed["step"].append(step_seconds(model, stepped))
            timed["all"].append(step_seconds(model, stepped, cells=256))
            timed["predict"].append(seconds(lambda: model.predict(stepped)) / len(stepped))
            timed["score"].append(seconds(lambda: model.bits(ids)) / len(ids))
            timed["text"].append(seconds(lambda: list(map(model.score, dev))))
            timed["their text"].append(seconds(lambda: list(map(their_score, dev))))
            timed["one"].append(seconds(lambda: list(map(model.bits, shards))))
            timed["two"].append(seconds(lambda: list(pool.map(model.bits, shards))))
            timed["python"].append(np.median(peer.python_scans(probing, 200)))
            median, slow = np.percentile(typing_times(model, dev), [50, 99])
            timed["suggest"].append(median)
            timed["slow"].append(slow)
    timed["first"].append(np.median(first_times(model, dev)))
    us = {name: 1e6 * min(times) for name, times in timed.items()}
    size = sum(each.size for each in dev)
    return {
        "Step, against KenLM's native scan": f"**{us['scan'] / us['step']:.0f}x** "
        f"({us['step']:.2f} / {us['scan']:.0f} µs)",
        "Step, against `cells=256`": f"{us['all'] / us['step']:.1f}x",
        "A token of `predict`, which looks ahead": f"{us['predict']:.2f} µs",
        "Scoring ids, as a share of KenLM's rate": f"{us['query'] / us['score']:.2f} "
        f"({1e3 * us['score']:.0f} / {1e3 * us['query']:.0f} ns)",
        "`score` of raw text, as a share of KenLM's rate": f"{us['their text'] / us['text']:.2f} "
        f"({size / us['text']:.1f} / {size / us['their text']:.1f} MB/s)",
        "Scoring on two threads, against one": f"{us['one'] / us['two']:.2f}x",
        "`suggest` at each key, against a Python scan": f"**{us['python'] / us['suggest']:.0f}x** "
        f"({us['suggest']:.0f} / {us['python']:.0f} µs)",
        "`suggest`, 99th percentile": f"{us['slow']:.0f} µs",
        "`suggest` on a new draft, against that scan": f"{us['python'] / us['first']:.1f}x "
        f"({us['first']:.0f} µs)",
    }


def large_vocabulary(corpus: Path, dev: list[Parsed]) -> dict[str, str]:
    model = cubbylm.train(corpus / "train.jsonl.gz", vocabulary=16_384)
    ids = model.parts.vocabulary.encode_all(dev)[: STEPS_TIMED // 2]
    few, every = (min(step_seconds(model, ids, cells) for _ in range(ROUNDS)) for cells in (8, 256))
    return {"Step, against `cells=256`, at 16,384 tokens": f"{every / few:.1f}x"}


def start_up(path: Path) -> dict[str, str]:
    compileall.compile_dir(Path(cubbylm.__file__).parent, quiet=1)  # as pip did for Numba
    commands = ("-m", "cubbylm", "suggest", path, "I would "), ("-c", "import numba")
    times = [[seconds(partial(run, sys.executable, *c)) for c in commands] for _ in range(ROUNDS)]
    ours, bare = np.min(times, axis=0)
    return {"`cubbylm suggest`, against `import numba`": f"{ours / bare:.1f}x as long"}


def tries(peer: KenLM, dev: list[Parsed]) -> dict[str, str]:
    rows, size = {}, sum(each.size for each in dev)
    for name, pruning in (("KenLM's trie", "0"), ("KenLM's trie, pruned", PRUNING)):
        peer.estimate(pruning=pruning)
        trie = peer.trie()
        rows[name] = f"{trie.stat().st_size / 1e6:.1f} MB at {peer.bits(trie) / size:.3f} bits"
    return rows


def compare(corpus: Path, folder: Path) -> dict[str, str]:
    path = folder / "model.cubby"
    train_ours = partial(command, "train", corpus / "train.jsonl.gz", "-o", path)
    training = min(train_ours(), train_ours())  # the first may have to compile
    model, dev = cubbylm.load(path), read(corpus, "dev")
    train, ids = map(model.parts.vocabulary.encode_all, (read(corpus, "train"), dev))
    peer = KenLM(folder, train, ids)
    building = min(seconds(peer.estimate) + seconds(peer.probing) for _ in range(2))
    probing = peer.probing()
    return {
        **quality(model, peer, probing, dev, ids),
        **speed(model, peer, probing, dev, ids),
        **large_vocabulary(corpus, dev),
        **start_up(path),
        "Training, against KenLM's build": f"{training.seconds / building:.1f}x as long "
        f"({training.seconds:.0f} / {building:.1f} s)",
        "Training's peak memory": f"{training.peak_bytes / 1e6:.0f} MB",
        "File": f"{path.stat().st_size / 1e6:.0f} MB",
        "KenLM's probing file": f"{probing.stat().st_size / 1e6:.0f} MB",
        **tries(peer, dev),
    }


if __name__ == "__main__":
    columns = {}
    for each in arguments(__doc__):
        print(f"Measuring {each.name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            columns[each.name] = compare(each, Path(scratch))
    print_columns(columns)
