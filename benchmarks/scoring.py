"""`score` from raw text on one thread, beside KenLM's probing form with SentencePiece."""

import math
import re
from collections import defaultdict
from pathlib import Path

import cubbylm
from benchmarks.common import ROUNDS, arguments, print_columns, raw_text, read, seconds, trained
from benchmarks.peers.pieces import Scorer, scorers

SCORED = 500_000  # characters, or thereabouts
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def rates(sides: list[tuple[str, Scorer]], texts: list[str]) -> dict[str, float]:
    """The best of each name, in MB/s."""
    best, size = defaultdict(float), sum(len(text.encode()) for text in texts)
    for _ in range(ROUNDS):
        for name, score in sides:
            taken = seconds(lambda score=score: list(map(score, texts)))
            best[name] = max(best[name], size / taken / 1e6)
    return best


def measure(corpus: Path) -> dict[str, str]:
    model = cubbylm.load(trained(corpus).path)
    sides = [("ours", model.score), *scorers(corpus, model.info()["vocabulary"])]
    documents = list(map(raw_text, read(corpus, "dev")))
    documents = documents[:: math.ceil(sum(map(len, documents)) / SCORED)]
    sentences = [each for text in documents for each in _SENTENCE_END.split(text) if each]
    rows = {}
    for unit, texts in (("documents", documents), ("single sentences", sentences)):
        theirs = rates(sides, texts)
        ours = theirs.pop("ours")
        kind = max(theirs, key=theirs.get)
        rows[f"`score` of {unit}, against KenLM with SentencePiece"] = (
            f"**{ours / theirs[kind]:.2f}x** ({ours:.1f} / {theirs[kind]:.1f} MB/s, {kind})"
        )
    return rows


def main(corpora: list[Path]) -> None:
    print_columns({corpus.name: measure(corpus) for corpus in corpora})


if __name__ == "__main__":
    main(arguments(__doc__))
