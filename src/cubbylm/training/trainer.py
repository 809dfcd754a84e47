"""The stages of training, and what one hands to the next."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from cubbylm.board.admission import Board
from cubbylm.board.placements import named_table
from cubbylm.board.table import Table
from cubbylm.compiled.jit import Array, frozen
from cubbylm.corpus.private import HIDDEN
from cubbylm.errors import CubbyError
from cubbylm.parts import Controls, Parts
from cubbylm.pointer.registry import Registry
from cubbylm.pointer.routes import route_bits
from cubbylm.reader.matching import Words
from cubbylm.reader.rows import Rows
from cubbylm.reader.scoring import token_bits
from cubbylm.reader.state import Reader
from cubbylm.reader.steps import start
from cubbylm.text.bigrams import Bigrams
from cubbylm.text.lexicon import MOST_WORDS, Lexicon
from cubbylm.text.traits import spelling_of
from cubbylm.training import budget, fitting
from cubbylm.training.classes import learn_traits
from cubbylm.training.corpus import Corpus
from cubbylm.training.counting import KEY_SHIFT, Tally, Text, tallies
from cubbylm.training.held_out import hold_out
from cubbylm.training.packing import least_bytes, pack, sealed
from cubbylm.training.refit import centre_on, refit
from cubbylm.training.settings import Settings, in_bytes

Progress = Callable[[str], None]
FIXED_LIST = 128
_HEADER_BYTES = 4096
_BYTES_FOR_A_WORD = 400  # of a size budget; the lexicon then takes about a twentieth


class Trainer:
    """Reads the text when made. `finish` counts it, after `learn` has used what it holds out."""

    def __init__(self, documents: Iterable[object], settings: Settings, progress: Progress) -> None:
        self.settings, self.progress = settings, progress
        memory = in_bytes(settings.memory)
        progress("Reading")
        corpus = Corpus(documents, budget.most_text(memory), settings.keep_private)
        progress("Learning the vocabulary")
        self.vocabulary = corpus.learn_vocabulary(settings.vocabulary)
        most_words = min(in_bytes(settings.max_size or memory) // _BYTES_FOR_A_WORD, MOST_WORDS)
        lexicon = Lexicon.of(corpus.public_texts(), self.vocabulary, most_words)
        self.words = Words(spelling_of(self.vocabulary), lexicon)
        progress("Encoding")
        self.stream = corpus.stream(self.vocabulary)
        self.budget = budget.plan(memory, len(self.stream.ids))
        self.notes: dict[str, Any] = {
            "documents": len(corpus),
            "chats": corpus.chats,
            "tokens": len(self.stream.ids),
            "private_tokens": int(np.count_nonzero(self.stream.levels)),
            "roles": corpus.roles,
            "seed": int(settings.seed),
            "cells": int(settings.cells),
            "placement": settings.placement,
            "routes": sorted(set(settings.routes)),
        }
        del corpus

        progress("Placing tokens")
        self.ids = self.stream.masked()
        shown = (self.stream.levels[1:] | self.stream.levels[:-1]) == 0
        self.bigrams = Bigrams.of(self.ids[:-1][shown], self.ids[1:][shown], len(self.vocabulary))
        self.traits = learn_traits(self.vocabulary, self.bigrams)
        self.registry = Registry.of(self.vocabulary.fold(), self.bigrams.frequencies())
        self.weights = fitting.default_weights(len(self.vocabulary))
        first = "predecessor" if settings.placement == "refit" else settings.placement
        self.table: Table = named_table(first, self.bigrams, settings.shape, settings.seed)

    def count(self, held_out: Array | bool = False) -> tuple[Reader, Rows]:
        """A reader of all the tokens not held out, and its rows in writable form."""
        board = Board.of(self.table)
        seats = len(board.tokens)
        count_bits = KEY_SHIFT - (seats - 1).bit_length()
        _, levels, holders = self.stream
        tables = self.traits, self.registry.atoms, board.seats
        text = Text(self.ids, (levels == HIDDEN) | held_out, levels, holders, *tables, count_bits)
        self.notes["private_successors"] = 0
        counted = map(self._noted, tallies(text, self.budget.workers))
        rows = pack(counted, seats, self._row_bytes(board))
        centre_on(rows, board, self.table)
        return self._reader(board, rows), rows

    def learn(self) -> None:
        """Fit the weights, then the placement, on text held out from a first count."""
        held = hold_out(self.stream.ids, self.settings.seed)
        self.progress("Counting")
        reader, rows = self.count(held.mask)
        self.progress("Fitting weights")
        seen = fitting.observe(reader, held.ids)
        floats = fitting.fit(seen, self.weights)
        self.weights = fitting.export(floats)
        reader = reader._replace(weights=self.weights)
        self.notes["held_out"] = {
            "bytes": int(np.diff(self.words.spelling.starts)[held.ids].sum()),
            "float_bits": round(fitting.float_bits(seen, floats)),
            "integer_bits": round(token_bits(reader, start(reader), held.ids[1:]).sum()),
        }
        del seen
        if self.settings.placement == "refit":
            self.progress("Refitting the placement")
            self.table = refit(reader, rows, self.table, held.ids, self.settings.cells)

    def finish(self) -> Parts:
        self.progress("Counting everything")
        return self._parts(self.count()[0])

    def _noted(self, tally: Tally) -> Tally:
        self.notes["private_successors"] += tally.withheld
        return tally

    def _reader(self, board: Board, rows: Rows) -> Reader:
        routes = route_bits(self.settings.routes)
        return Reader(board, sealed(rows), self.weights, self.traits, self.registry, routes)

    def _parts(self, reader: Reader) -> Parts:
        lists = self.bigrams.successor_table(), self.bigrams.commonest()[:FIXED_LIST]
        controls = Controls(*(frozen(each.astype(np.int32)) for each in lists))
        return Parts(reader, self.vocabulary, self.words, controls, self.notes)

    def _row_bytes(self, board: Board) -> int:
        if self.settings.max_size is None:
            return self.budget.model_bytes
        rowless = self._parts(self._reader(board, Rows.over(np.zeros(0), np.zeros(0, np.uint32))))
        fixed = _HEADER_BYTES + sum(tensor.nbytes for tensor in rowless.tensors().values())
        allowed, least = in_bytes(self.settings.max_size), fixed + least_bytes(len(board.tokens))
        if allowed < least:
            raise CubbyError(f"a model with this vocabulary needs at least {least // 1000 + 1}KB")
        return min(allowed - fixed, self.budget.model_bytes)
