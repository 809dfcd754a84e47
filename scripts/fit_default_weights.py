"""Rebuild the shipped weights, which serve tiny corpora and are the start for all others.

Those of the history serve every profile.

Usage: python scripts/fit_default_weights.py TRAIN_FILE...
"""

import itertools
import random
import re
import string
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

import cubbylm
from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import Parsed, parse
from cubbylm.corpus.files import Files
from cubbylm.format import kinds
from cubbylm.format.rows import BUCKETS
from cubbylm.format.schema import Engine, Weights
from cubbylm.format.shipped import SHIPPED_FILE
from cubbylm.model import Model
from cubbylm.step import cursor as cursors
from cubbylm.step.consulting import MODEL
from cubbylm.tokens.traits import CLASSES
from cubbylm.training import fitting
from cubbylm.training.contexts import CONTEXTS, SCORED
from cubbylm.training.history_fitting import fit_history
from cubbylm.writing.learning import Learned, lay_out_learned, learn_records
from cubbylm.writing.records import END, record_of

# Characters in a corpus, how many such corpora, and the characters then observed with each.
SIZES = [(300, 30, 1_000), (3_000, 15, 3_000), (30_000, 5, 20_000), (2_000_000, 1, 300_000)]
RATES = 0.3, 0.1, 0.05
VOCABULARY = 4096
# For the history: characters that a model is trained on, and that a typist then types.
TRAINED_ON, TYPED = (20_000, 6_000_000), (5_000, 30_000, 300_000)
DRIFT, TURN = 40, 500  # documents until the digits change; tokens until another typist's turn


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


def write(**named: Weights) -> None:
    tables = {}
    for name, weights in named.items():
        buckets = tables[f"{name}.buckets"] = weights.buckets.reshape(BUCKETS, -1)
        portable = None if name == "history" else kinds.CUE_STARTS[kinds.PORTABLE_CUES]
        tables[f"{name}.factors"] = weights.factors.reshape(-1, buckets.shape[1])[:portable]
    safetensors.numpy.save_file(tables, str(SHIPPED_FILE))


def fitted(course: list[tuple[Engine, Array]], start: Weights) -> Weights:
    floats = fitting.float_weights(start)
    for rate in RATES:
        random.Random(0).shuffle(course)
        for engine, ids in course:
            fitting.fit(engine, ids, floats, rate, kinds.PORTABLE_CUES)
    return fitting.exported(floats, engine.mixture).weights


def even_history() -> Weights:
    buckets = np.full((BUCKETS, kinds.BANK), 500)
    buckets[0], buckets[1, MODEL] = 0, 4000
    factors = np.full((kinds.HISTORY_CUE_ROWS, kinds.BANK), 1 << kinds.FACTOR_BITS)
    return Weights(buckets=buckets, factors=factors)


def drifting(documents: list[Parsed], dice: random.Random) -> Iterator[Parsed]:
    """Prices and times change, which no corpus shows: here the digits do, now and then."""
    for number, document in enumerate(documents):
        if number % DRIFT == 0:
            digits = str.maketrans(string.digits, "".join(dice.sample(string.digits, 10)))
        yield document._replace(
            messages=[(who, text.translate(digits)) for who, text in document.messages]
        )


def sentences(documents: list[Parsed]) -> list[Parsed]:
    texts = (text for each in documents for _, text in each.messages)
    return [parse(each) for text in texts for each in re.split(r"(?<=[.!?])\s+", text) if each]


def typists(paths: list[Path]) -> list[Iterator[tuple[Model, Learned, Parsed]]]:
    """Each types one corpus's text at a model of the same or another, from an empty profile on."""

    def typist(
        model: Model, documents: Iterable[Parsed]
    ) -> Iterator[tuple[Model, Learned, Parsed]]:
        layout = Learned()
        lay_out_learned(model.engine, layout, 1 << 19)
        learned = layout.with_room(is_cleared=True)
        for number, document in enumerate(documents, 1):
            yield model, learned, document
            record = f"{number if document.is_chat else ''}{record_of(document)}{END}"
            learn_records(model.engine, learned, record.encode())

    found, dice = [], random.Random(0)
    corpora = [list(Files([path])) for path in paths]
    for corpus, trained_on in itertools.product(corpora, TRAINED_ON):
        model = cubbylm.train(take(iter(corpus), trained_on))
        share = 1 if trained_on == max(TRAINED_ON) else 4
        for other, size in itertools.product([corpus, *corpora], TYPED):
            typed = take(iter(other[dice.randrange(-len(other) // 20, 0) :: -1]), size // share)
            found += [typist(model, drifting(typed, dice)), typist(model, sentences(typed))]
    return found


def fitted_history(paths: list[Path]) -> Weights:
    """The typists take turns at random."""
    start, dice, typing = even_history(), random.Random(0), typists(paths)
    floats = fitting.float_weights(start)
    while typing:
        typist, tokens = dice.choice(typing), 0
        for model, learned, document in typist:
            ids, cursor = model.encode(document), cursors.start(model.engine)
            cursors.pushed(model.engine, cursor, ids[1:2])
            fit_history(model.engine, cursor, learned.history, ids[2:], floats, RATES[0], 0)
            if (tokens := tokens + len(ids)) > TURN:
                break
        else:
            typing.remove(typist)
    return fitting.integer_weights(floats, start)


def main(paths: list[Path]) -> None:
    full, quick = even_weights(len(CONTEXTS), sum(kinds.ROUTES.values())), even_weights(SCORED, 0)
    write(
        mixture=full, scoring=quick, history=even_history()
    )  # so that it owes nothing to the last
    course = [lesson for path in paths for lesson in lessons(path)]
    scoring = [(engine.replaced(mixture=engine.scoring), ids) for engine, ids in course]
    full, quick = fitted(course, full), fitted(scoring, quick)
    write(mixture=full, scoring=quick, history=even_history())
    write(mixture=full, scoring=quick, history=fitted_history(paths))


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
