"""`filter` beside KenLM with SentencePiece: speed, memory, and how much of a domain each finds."""

import itertools
import math
import random
import sys
import tempfile
from pathlib import Path

import kenlm
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import sentencepiece

import cubbylm
from benchmarks.common import arguments, command, print_table, raw_text, read, run, seconds, trained
from benchmarks.peers import ccnet, pieces

TIMED_BYTES = 150_000_000
ROW_GROUP_BYTES = 2_000_000
JOBS = 2
ROUNDS = 2
WORDS = 12  # of a passage; whole documents are so easy that both sides find them all
PASSAGES = 20_000
DOMAIN_SHARE = 0.1
JUNK = 200  # passages of the domain, each pasted many times


def write(path: Path, texts: list[str], rows: int | None = None) -> Path:
    ids = range(len(texts))
    urls = [f"https://example.org/{number}" for number in ids]
    table = pa.table({"id": ids, "url": urls, "text": texts})
    pq.write_table(table, path, rows, use_dictionary=False)  # which would hide repeated rows
    return path


def peer_folders(corpus: Path, vocabulary: int) -> dict[str, Path]:
    return {kind: pieces.trained_folder(corpus, vocabulary, kind) for kind in pieces.KINDS}


def speed(corpora: list[Path], vocabulary: int, scratch: Path) -> None:
    """Whole commands, from start to exit. The input is every corpus's dev text, over and over."""
    model, output = trained(corpora[0]).path, scratch / "kept.parquet"
    texts = [raw_text(each) for corpus in corpora for each in read(corpus, "dev")]
    random.Random(0).shuffle(texts)
    once = sum(len(text.encode()) for text in texts)
    times, rows = math.ceil(TIMED_BYTES / 10 / once), len(texts) * ROW_GROUP_BYTES // once
    small, large = (write(scratch / f"{n}.parquet", texts * times * n, rows) for n in (1, 10))
    size = once * times * 10 / 1e6

    def ours(source: Path) -> tuple[float, int]:
        words = "--keep", "30%", "--jobs", JOBS, "--overwrite"
        return command("filter", model, source, "-o", output, *words)

    def theirs(folder: Path, source: Path) -> float:
        words = folder, JOBS, 0.3, source, output
        return seconds(lambda: run(sys.executable, ccnet.__file__, *words))

    ours(small)  # any compiling
    folders = peer_folders(corpora[0], vocabulary)
    kind = min(folders, key=lambda kind: theirs(folders[kind], small))
    rounds = [(*ours(large), theirs(folders[kind], large)) for _ in range(ROUNDS)]
    our_seconds, peak, their_seconds = np.min(rounds, axis=0)
    least = ours(small)[1]
    figures = {
        f"Against KenLM with SentencePiece ({kind}), {JOBS} cores": [
            f"**{their_seconds / our_seconds:.2f}x**"
            f" ({size / our_seconds:.1f} / {size / their_seconds:.1f} MB/s)"
        ],
        "Peak memory, against a tenth of the input": [
            f"**{peak / least:.2f}x** ({peak / 1e6:.0f} / {least / 1e6:.0f} MB)"
        ],
    }
    print_table([f"`filter` of {size:.0f} MB of text, Parquet to Parquet", ""], figures)


def passages(corpus: Path) -> list[str]:
    words = " ".join(map(raw_text, read(corpus, "dev"))).split()
    return [" ".join(words[at : at + WORDS]) for at in range(0, len(words) - WORDS, WORDS)]


def prose_model(corpus: Path, scratch: Path) -> Path:
    """Of the text that KenLM learns: no speakers, and white space as SentencePiece leaves it."""
    path = scratch / f"{corpus.name}.cubby"
    cubbylm.train([" ".join(raw_text(each).split()) for each in read(corpus, "train")]).save(path)
    return path


def peer_bits(folder: Path, texts: list[str]) -> dict[str, np.ndarray]:
    """For each byte and for each piece, as either may rank better."""
    cutter = sentencepiece.SentencePieceProcessor(model_file=str(folder / "pieces.model"))
    model, cut = kenlm.Model(str(folder / "model.probing")), cutter.encode(texts, out_type=str)
    bits = -np.array([model.score(" ".join(each)) for each in cut])
    return {
        "byte": bits / [len(text.encode()) + 1 for text in texts],
        "piece": bits / [len(each) + 1 for each in cut],
    }


def recovery(corpora: list[Path], vocabulary: int, scratch: Path) -> None:
    """Each side keeps as many passages as the domain has. KenLM gets its best settings."""
    domain, general = corpora[:2]
    model, against = (prose_model(corpus, scratch) for corpus in (domain, general))
    dice, count = random.Random(0), int(PASSAGES * DOMAIN_SHARE)
    wanted = dice.sample(passages(domain), count + JUNK)
    others = list(itertools.chain.from_iterable(map(passages, corpora[1:])))
    clean = wanted[:count] + dice.sample(others, PASSAGES - count)
    junk = [" ".join([text] * dice.choice([2, 3, 10, 100])) for text in wanted[count:]]
    order = np.random.default_rng(0).permutation(PASSAGES + JUNK)
    texts = np.array(clean + junk, object)[order].tolist()
    is_domain, is_junk = order < count, order >= PASSAGES

    def ours(is_given: np.ndarray, model: Path, *words: object) -> np.ndarray:
        given, output = np.flatnonzero(is_given), scratch / "kept.parquet"
        source = write(scratch / "mixed.parquet", [texts[at] for at in given])
        share = f"{100 * count / len(given):.6f}%"
        command("filter", model, source, "-o", output, "--overwrite", "--keep", share, *words)
        return given[pq.read_table(output)["id"].to_numpy()]

    def theirs(is_given: np.ndarray, rankings: list[np.ndarray]) -> np.ndarray:
        kept = (np.argsort(np.where(is_given, each, np.inf))[:count] for each in rankings)
        return max(kept, key=lambda each: is_domain[each].sum())

    own, other = (
        [
            bits
            for folder in peer_folders(corpus, vocabulary).values()
            for bits in peer_bits(folder, texts).values()
        ]
        for corpus in (domain, general)
    )
    differences, as_chats = list(np.subtract(own, other)), trained(domain).path
    ways = {
        "Alone": ((model,), own),
        f"Against {general.name}": ((model, "--against", against), differences),
        "Alone, trained as chats": ((as_chats,), own),
        "Against, both trained as chats": (
            (as_chats, "--against", trained(general).path),
            differences,
        ),
    }
    rows = {}
    for name, (words, rankings) in ways.items():
        found = ours(~is_junk, *words), theirs(~is_junk, rankings)
        passed = ours(order >= 0, *words), theirs(order >= 0, rankings)
        rows[name] = [f"{is_domain[kept].mean():.1%}" for kept in found]
        rows[name] += [f"{is_junk[kept].sum()} of {JUNK}" for kept in passed]
    title = f"{DOMAIN_SHARE:.0%} of {domain.name} in {PASSAGES:,} passages"
    print_table([title, "Recovered", "By KenLM", "Repeated junk kept", "By KenLM"], rows)


def main(corpora: list[Path]) -> None:
    """The first is the domain, and the second trains the model for `--against`."""
    vocabulary = cubbylm.load(trained(corpora[0]).path).info()["vocabulary"]
    with tempfile.TemporaryDirectory() as scratch:
        speed(corpora, vocabulary, Path(scratch))
        recovery(corpora, vocabulary, Path(scratch))


if __name__ == "__main__":
    main(arguments(__doc__))
