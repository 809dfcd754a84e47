"""KenLM over SentencePiece, as corpus filters such as CCNet score raw text."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import kenlm
import sentencepiece

from benchmarks.cache import cached_folder
from benchmarks.common import raw_text, read
from benchmarks.peers import ngram

KINDS = ("unigram", "bpe")
LOADINGS = (kenlm.LoadMethod.READ, kenlm.LoadMethod.POPULATE_OR_READ)
Scorer = Callable[[str], object]


def scorers(corpus: Path, vocabulary: int) -> Iterator[tuple[str, Scorer]]:
    """Each kind of pieces with each way to load KenLM, since any may be the fastest."""
    for kind in KINDS:
        for loading in LOADINGS:
            yield kind, _scorer(trained_folder(corpus, vocabulary, kind), loading)


def trained_folder(corpus: Path, vocabulary: int, kind: str) -> Path:
    """It holds pieces.model and model.probing."""
    inputs = [corpus / "train.jsonl.gz", vocabulary, sentencepiece.__version__, ngram.VERSION]
    return cached_folder(f"{kind}-{corpus.name}", inputs, partial(_train, corpus, vocabulary, kind))


def _train(corpus: Path, vocabulary: int, kind: str, folder: Path) -> None:
    texts = list(map(raw_text, read(corpus, "train")))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(line for text in texts for line in text.splitlines()),
        model_prefix=str(folder / "pieces"),
        model_type=kind,
        vocab_size=vocabulary,
        max_sentence_length=1 << 16,  # longer lines are left out
        minloglevel=2,
    )
    pieces = _pieces(folder)
    with tempfile.TemporaryDirectory() as scratch:
        lines, arpa = Path(scratch, "train.txt"), Path(scratch, "model.arpa")
        spelled = (" ".join(pieces.encode(text, out_type=str)) + "\n" for text in texts)
        lines.write_text("".join(spelled), "utf-8")
        ngram.estimate(lines, arpa)
        ngram.build(arpa, folder / "model.probing", "probing")


def _pieces(folder: Path) -> sentencepiece.SentencePieceProcessor:
    return sentencepiece.SentencePieceProcessor(model_file=str(folder / "pieces.model"))


def _scorer(folder: Path, loading: int) -> Scorer:
    config = kenlm.Config()
    config.load_method, config.show_progress = loading, False
    pieces, model = _pieces(folder), kenlm.Model(str(folder / "model.probing"), config)
    return lambda text: model.score(" ".join(pieces.encode(text, out_type=str)))
