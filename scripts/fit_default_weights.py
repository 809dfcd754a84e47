"""Rebuild the shipped weights, which serve tiny corpora and are the prior for all others.

Usage: python scripts/fit_default_weights.py TRAIN_FILE...
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.files import Files
from cubbylm.reader.weights import CUE_STARTS, FACTOR_BITS, FLOOR, PORTABLE_CUES, Weights
from cubbylm.tensorfile import write_tensors
from cubbylm.training import fitting
from cubbylm.training.settings import Settings
from cubbylm.training.trainer import Trainer

# Characters in a corpus, how many such corpora, and the characters then observed with each.
SIZES = [(300, 40, 1_000), (3_000, 20, 3_000), (30_000, 6, 20_000), (2_000_000, 1, 200_000)]
ALL_ROUTES = Settings(routes=("nlet", "shared-atom", "identity", "recency"))


def take(documents: Iterator[Parsed], characters: int) -> list[Parsed]:
    taken: list[Parsed] = []
    while characters > 0:
        document, messages = next(documents), []
        for role, content in document.messages:
            if characters > 0:
                messages.append((role, content[:characters]))
                characters -= len(content)
        taken.append(document._replace(messages=messages))
    return taken


def observations(path: Path) -> Iterator[fitting.Observations]:
    documents = iter(Files([path]))
    for counted, repeats, observed in SIZES:
        for _ in range(repeats):
            trainer = Trainer(take(documents, counted), ALL_ROUTES, lambda _: None)
            reader, _ = trainer.count()
            yield fitting.observe(reader, trainer.vocabulary.encode_all(take(documents, observed)))


def main(paths: list[str]) -> None:
    batches = [batch for path in paths for batch in observations(Path(path))]
    seen = fitting.Observations(*map(np.concatenate, zip(*batches, strict=True)))
    shape = fitting.default_weights(ALL_ROUTES.vocabulary)
    buckets = np.full_like(shape.buckets, 1000)
    buckets[0], buckets[1:, FLOOR] = 0, 100
    weights = Weights(buckets, np.full_like(shape.factors, 1 << FACTOR_BITS))
    for _ in range(2):  # the first fit is the second's prior
        weights = fitting.export(fitting.fit(seen, weights, PORTABLE_CUES))
    tensors = {"buckets": weights.buckets, "factors": weights.factors[: CUE_STARTS[PORTABLE_CUES]]}
    write_tensors(Path(str(fitting.DEFAULTS_FILE)), tensors, {})


if __name__ == "__main__":
    main(sys.argv[1:])
