"""The first stage of training: from documents to ids, and to every table that needs no counts."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from cubbylm.board.admission import board_of
from cubbylm.board.placements import named_table
from cubbylm.board.table import Table
from cubbylm.errors import in_bytes
from cubbylm.format.files import Notes
from cubbylm.format.rows import MOST_NARROW_SEATS, NARROW, WIDE, Rows
from cubbylm.format.schema import LONG_REACH, REACH, Controls, Engine, Ranking
from cubbylm.format.shipped import shipped_history
from cubbylm.pointer.registry import registry_of
from cubbylm.pointer.routes import route_bits
from cubbylm.tokens.borrowed import Borrowed, fingerprint, tokenizer_from
from cubbylm.tokens.lexicon import Lexicon, commonest_words, lexicon_of
from cubbylm.tokens.slips import slips_of
from cubbylm.tokens.traits import CLASSES
from cubbylm.tokens.vocabulary import Vocabulary
from cubbylm.training.borrowing import borrow
from cubbylm.training.classes import learn_traits
from cubbylm.training.contexts import CONTEXTS, DRAFTING_CONTEXTS, SCORED, Context
from cubbylm.training.corpus import Corpus
from cubbylm.training.fitting import default_mixture
from cubbylm.training.settings import Settings
from cubbylm.training.sizes import Sizes
from cubbylm.training.stream import Stream

Progress = Callable[[str], None]
FIXED_LIST = 128
_DRAFTING_GROUPS = 4096


class Prepared(NamedTuple):
    stream: Stream
    engine: Engine  # with no rows, no ranking, and the shipped weights
    table: Table
    notes: Notes
    contexts: list[Context]


def prepare(documents: Iterable[object], settings: Settings, progress: Progress) -> Prepared:
    sizes, routes = Sizes.of(settings), route_bits(settings.routes)
    tokenizer = None if settings.tokenizer is None else tokenizer_from(settings.tokenizer)
    progress("Reading")
    corpus = Corpus(documents, in_bytes(settings.memory), settings.keep_private)
    if tokenizer is None:
        vocabulary, stream, lexicon = _in_own_tokens(corpus, settings, progress)
        contexts, borrowed, own_groups = CONTEXTS, Borrowed(), sizes.own_groups
    else:
        progress("Encoding")
        vocabulary, stream = borrow(corpus, tokenizer, settings.vocabulary)
        contexts, borrowed, own_groups = (
            DRAFTING_CONTEXTS,
            vocabulary.borrowed,
            min(sizes.own_groups, _DRAFTING_GROUPS),
        )
        lexicon = lexicon_of([], vocabulary)
    notes: Notes = {
        "documents": len(corpus),
        "chats": corpus.chats,
        "tokens": len(stream),
        "private_tokens": stream.private,
        "roles": corpus.roles,
        "seed": int(settings.seed),
        "cells": int(settings.cells),
        "placement": settings.placement,
        "routes": sorted(set(settings.routes)),
    }
    if tokenizer is not None:
        name = (
            settings.tokenizer if isinstance(settings.tokenizer, str | os.PathLike) else "its own"
        )
        notes["tokenizer"] = Path(name).name if Path(name).exists() else str(name)
        notes["tokenizer_fingerprint"] = fingerprint(tokenizer.get_vocab())
    del corpus

    progress("Placing tokens")
    bigrams = stream.bigrams(len(vocabulary))
    traits = learn_traits(vocabulary.tokens, bigrams, own_groups)
    first = "predecessor" if settings.placement == "refit" else settings.placement
    table = named_table(first, bigrams.among(settings.vocabulary), settings.shape, settings.seed)
    board, groups = board_of(table, len(vocabulary)), len(traits.affinity) // CLASSES
    engine = Engine(
        cells=settings.cells,
        reach=REACH if tokenizer is None else LONG_REACH,
        mixture=default_mixture("mixture", contexts, routes, groups),
        scoring=default_mixture("scoring", contexts[:SCORED], 0, groups),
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
        borrowed=borrowed,
    )
    return Prepared(stream, engine, table, notes, contexts)


def _in_own_tokens(
    corpus: Corpus, settings: Settings, progress: Progress
) -> tuple[Vocabulary, Stream, Lexicon]:
    progress("Learning the vocabulary")
    with ThreadPoolExecutor(1) as pool:  # the merges are learned in another process
        learning = pool.submit(corpus.learn_vocabulary, settings.vocabulary)
        words = commonest_words(corpus.public_texts(), Sizes.of(settings).words)
        vocabulary = learning.result()
    progress("Encoding")
    return vocabulary, corpus.stream(vocabulary), lexicon_of(words, vocabulary)
