"""The first stage of training: from documents to ids, and to every table that needs no counts."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from cubbylm.board.admission import board_of
from cubbylm.board.placements import named_table
from cubbylm.board.table import Table
from cubbylm.errors import in_bytes
from cubbylm.format.files import Notes
from cubbylm.format.rows import MOST_NARROW_SEATS, NARROW, WIDE, Rows
from cubbylm.format.schema import Controls, Engine, Ranking
from cubbylm.format.shipped import shipped_history
from cubbylm.pointer.registry import registry_of
from cubbylm.pointer.routes import route_bits
from cubbylm.tokens.bigrams import Bigrams
from cubbylm.tokens.lexicon import commonest_words, lexicon_of
from cubbylm.tokens.slips import slips_of
from cubbylm.tokens.traits import CLASSES
from cubbylm.training import budget
from cubbylm.training.classes import learn_traits
from cubbylm.training.contexts import CONTEXTS, SCORED
from cubbylm.training.corpus import Corpus, Stream
from cubbylm.training.fitting import default_mixture
from cubbylm.training.settings import Settings
from cubbylm.training.sizes import Sizes

Progress = Callable[[str], None]
FIXED_LIST = 128


class Prepared(NamedTuple):
    stream: Stream
    engine: Engine  # with no rows, no ranking, and the shipped weights
    table: Table
    notes: Notes


def prepare(documents: Iterable[object], settings: Settings, progress: Progress) -> Prepared:
    sizes, routes = Sizes.of(settings), route_bits(settings.routes)
    progress("Reading")
    corpus = Corpus(documents, budget.most_text(in_bytes(settings.memory)), settings.keep_private)
    progress("Learning the vocabulary")
    with ThreadPoolExecutor(1) as pool:  # the merges are learned in another process
        learning = pool.submit(corpus.learn_vocabulary, settings.vocabulary)
        words = commonest_words(corpus.public_texts(), sizes.words)
        vocabulary = learning.result()
    progress("Encoding")
    stream, lexicon = corpus.stream(vocabulary), lexicon_of(words, vocabulary)
    notes = {
        "documents": len(corpus),
        "chats": corpus.chats,
        "tokens": len(stream.ids),
        "private_tokens": int(np.count_nonzero(stream.levels)),
        "roles": corpus.roles,
        "seed": int(settings.seed),
        "cells": int(settings.cells),
        "placement": settings.placement,
        "routes": sorted(set(settings.routes)),
    }
    del corpus

    progress("Placing tokens")
    is_shown = (stream.levels[1:] | stream.levels[:-1]) == 0
    bigrams = Bigrams.of(stream.ids[:-1][is_shown], stream.ids[1:][is_shown], len(vocabulary))
    traits = learn_traits(vocabulary.tokens, bigrams, sizes.own_groups)
    first = "predecessor" if settings.placement == "refit" else settings.placement
    table = named_table(first, bigrams, settings.shape, settings.seed)
    board, groups = board_of(table), len(traits.affinity) // CLASSES
    engine = Engine(
        cells=settings.cells,
        mixture=default_mixture("mixture", len(CONTEXTS), routes, groups),
        scoring=default_mixture("scoring", SCORED, 0, groups),
        rows=Rows(link_size=NARROW if len(board.tokens) <= MOST_NARROW_SEATS else WIDE),
        ranking=Ranking(factors=[0]),
        history=shipped_history(),
        board=board,
        registry=registry_of(vocabulary.fold(), bigrams.frequencies()),
        traits=traits,
        spelling=vocabulary.spelling,
        lexicon=lexicon,
        slips=slips_of(vocabulary.spelling, lexicon),
        controls=Controls(
            successors=bigrams.successor_table(), commonest=bigrams.commonest()[:FIXED_LIST]
        ),
    )
    return Prepared(stream, engine, table, notes)
