"""Rebuild the shipped weights, which serve tiny corpora and are the start for all others.

Usage: python scripts/fit_default_weights.py TRAIN_FILE...
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

import cubbylm
from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.files import Files
from cubbylm.format import kinds
from cubbylm.format.rows import BUCKETS
from cubbylm.format.schema import Engine, Weights
from cubbylm.tokens.traits import CLASSES
from cubbylm.training import fitting
from cubbylm.training.contexts import CONTEXTS, SCORED

# Characters in a corpus, how many such corpora, and the characters then observed with each.
SIZES = [(300, 30, 1_000), (3_000, 15, 3_000), (30_000, 5, 20_000), (2_000_000, 1, 300_000)]
RATES = 0.3, 0.1, 0.05
VOCABULARY = 4096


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


def lessons(path: Path) -> Iterator[tuple[Engine, Array]]:
    """Each is a model with every route, and a document that it has not seen."""
    documents = iter(Files([path]))
    for counted, repeats, observed in SIZES:
        for _ in range(repeats):
            model = cubbylm.train(take(documents, counted), routes=list(kinds.ROUTES))
            yield from ((model.engine, model.encode(each)) for each in take(documents, observed))


def even_weights(contexts: int, routes: int) -> Weights:
    width = kinds.padded_kinds(contexts, routes)
    buckets = np.full((BUCKETS, width), 1000)
    buckets[0], buckets[1:, contexts] = 0, 100
    rows = kinds.CUE_STARTS[-1] + CLASSES + VOCABULARY
    return Weights(buckets=buckets, factors=np.full((rows, width), 1 << kinds.FACTOR_BITS))


def write(mixtures: dict[str, Weights]) -> None:
    tables, portable = {}, kinds.CUE_STARTS[kinds.PORTABLE_CUES]
    for name, weights in mixtures.items():
        buckets = tables[f"{name}.buckets"] = weights.buckets.reshape(BUCKETS, -1)
        tables[f"{name}.factors"] = weights.factors.reshape(-1, buckets.shape[1])[:portable]
    safetensors.numpy.save_file(tables, str(fitting.DEFAULTS_FILE))


def fitted(course: list[tuple[Engine, Array]], start: Weights) -> Weights:
    floats = fitting.float_weights(start)
    for rate in RATES:
        random.Random(0).shuffle(course)
        for engine, ids in course:
            fitting.fit(engine, ids, floats, rate, kinds.PORTABLE_CUES)
    return fitting.exported(floats, engine.mixture).weights


def main(paths: list[str]) -> None:
    full, quick = even_weights(len(CONTEXTS), sum(kinds.ROUTES.values())), even_weights(SCORED, 0)
    write({"mixture": full, "scoring": quick})  # so that the result owes nothing to the last one
    course = [lesson for path in paths for lesson in lessons(Path(path))]
    scoring = [(engine.replaced(mixture=engine.scoring), ids) for engine, ids in course]
    write({"mixture": fitted(course, full), "scoring": fitted(scoring, quick)})


if __name__ == "__main__":
    main(sys.argv[1:])
