"""A trained model. It never changes, so any number of threads can share it."""

import codecs
import itertools
import os
import threading
from collections.abc import Iterable
from math import log2
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import Document, Parsed, checked_text, named_messages, parse
from cubbylm.errors import CubbyError, whole_number
from cubbylm.format.files import Notes, read_model, write_model
from cubbylm.format.schema import VERSION, Engine, tensors_of
from cubbylm.profile import Profile
from cubbylm.recall.memory import Memory
from cubbylm.results import Score, Scores, Suggestion
from cubbylm.session import Session
from cubbylm.step.cursor import Cursor, start, token_bits
from cubbylm.step.inspecting import cells_to_open, predictions
from cubbylm.step.scoring import Scorer, score_text
from cubbylm.tokens.batches import marked_batch
from cubbylm.tokens.borrowed import BorrowedVocabulary
from cubbylm.tokens.vocabulary import BOUNDARY_BYTE, Vocabulary
from cubbylm.writing.typist import Typist

_BATCH = 1 << 20  # bytes of a stream that are scored at a time
_new_tuple = tuple.__new__  # a named tuple's own is written in Python


def load(path: str | os.PathLike[str]) -> "Model":
    """Read a model file, of this release or an earlier one."""
    return Model(*read_model(Path(path)))


def flat_ids(ids: ArrayLike) -> Array:
    try:
        array = np.asarray(ids)
        if array.ndim == 1 and (array.dtype.kind in "iu" or not array.size):
            return array
    except ValueError:  # it is ragged
        pass
    raise CubbyError("ids must be a flat sequence of whole numbers")


class _PerThread(threading.local):
    """Setting these up takes longer than a short call does."""

    scorer: Scorer | None = None
    session: Session | None = None


class Model:
    """Made by `cubbylm.train` or `cubbylm.load`."""

    def __init__(self, engine: Engine, notes: Notes) -> None:
        self.engine, self.notes = engine, notes
        is_borrowed = len(engine.borrowed.own_ids) > 0
        self.borrowed = (
            BorrowedVocabulary(engine.spelling, engine.borrowed) if is_borrowed else None
        )
        self.vocabulary = self.borrowed or Vocabulary(engine.spelling)
        self._own = _PerThread()
        mark = self.vocabulary.mark_bytes["user"]
        self._opening = mark + b" ", mark  # of prose, and of none

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.engine, self.notes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. A file already there is replaced whole, or not at all."""
        write_model(Path(path), self.engine, self.notes)

    def info(self) -> dict[str, Any]:
        """The model's size, and how it was trained."""
        board, rows = self.engine.board, self.engine.rows
        return {
            "format_version": VERSION,
            "bytes": sum(tensor.nbytes for tensor in tensors_of(self.engine).values()),
            "vocabulary": len(self.engine.borrowed.own_ids) or len(self.vocabulary),
            "board": [board.rows, board.columns],
            "occupied_cells": int(np.count_nonzero(board.filled)),
            "rows": int(rows.lines[rows.starts].sum()),
            **self.notes,
        }

    def session(
        self, messages: Document = (), memory: Memory | None = None, profile: Profile | None = None
    ) -> Session:
        """A conversation that starts with these messages. Its facts go to `memory`, or its own.

        Its offers draw on `profile`, which learns only what it is given.
        """
        return Session(self.typist(), named_messages(messages), memory, profile)

    def suggest(self, text: str, k: int = 3, role: str | None = None) -> list[Suggestion]:
        """Up to `k` whole words for the end of the text. A final space asks for the next word."""
        return self._empty_session().suggest(text, k, role)

    def complete(
        self,
        text: str,
        max_tokens: int = 32,
        seed: int | None = None,
        role: str | None = None,
        temperature: float = 1,
    ) -> str:
        """What follows the text, to the end of its message at most. Greedy without a seed."""
        tokens = self._empty_session().generate(text, max_tokens, seed, role, 0, temperature)
        return "".join(token.text for token in tokens)

    def score(
        self, document: Document | Parsed, role: str | None = None, *, copy: bool = False
    ) -> Score:
        """How well the document fits the training text. Fewer bits per byte are a better fit.

        Repetition earns nothing, unless `copy` brings in the pointer, as `bits` does.
        """
        if type(document) is str and role is None and not copy and self.borrowed is None:
            # A corpus has millions of short ones, and each call made here would cost 3%.
            text = (document if document.isascii() else checked_text(document)).encode()
            tokens, votes, totals, halvings = score_text(
                self.engine,
                (self._own.scorer or self._scorer()).scoring,
                self._opening[not text] + text + BOUNDARY_BYTE,
            )
            bits, size = halvings + log2(totals / votes), len(text) + 1
            return _new_tuple(Score, (bits, size, tokens, bits / size))
        parsed = parse(document, role)
        if not copy and self.borrowed is None:
            bits, tokens = self._scorer().text_bits(self._marked(parsed))
            return Score.of(bits, parsed.size, tokens)
        if not copy:
            return self.score_many([parsed])[0]
        each = self._id_bits(start(self.engine), self._marked(parsed))
        return Score.of(each.sum(), parsed.size, len(each))

    def score_many(self, documents: Iterable[Document | Parsed]) -> list[Score]:
        """The `score` of each, in one pass that other threads need not wait for.

        An Arrow column of strings is read where it lies, with no Python string made.
        """
        scores = self.score_batch(documents)
        columns = (each.tolist() for each in (*scores[:3], scores.bits_per_byte))
        return list(map(Score._make, zip(*columns, strict=True)))

    def score_batch(self, documents: Iterable[Document | Parsed]) -> Scores:
        """As `score_many`, in arrays."""
        text, sizes = marked_batch(self.vocabulary, documents)
        scorer, apostrophe = self._scorer(), self.engine.spelling.apostrophe
        ids = self.vocabulary.encode_marked(text, apostrophe, scorer.scoring.pieces)
        bits, tokens = scorer.document_bits(ids)
        if self.borrowed is not None:
            bits += np.add.reduceat(self.borrowed.sharing_bits(ids), tokens.cumsum() - tokens)
        return Scores(bits, sizes, tokens, ids)

    def score_lines(self, lines: Iterable[str], *, copy: bool = False) -> Score:
        """The score of `"".join(lines)`, in fixed memory. Cut the text only at line breaks."""
        scorer, cursor = Scorer(self.engine), start(self.engine)
        text, bits, size, tokens = bytearray(self.vocabulary.mark_bytes["user"]), 0.0, 1, 0
        for line in itertools.chain(map(checked_text, lines), [None]):
            if line:
                encoded = line.encode()
                text += b" " * (size == 1) + encoded
                size += len(encoded)
            if line is None or len(text) > _BATCH:
                marked = bytes(text + BOUNDARY_BYTE * (line is None))
                if copy or self.borrowed is not None:
                    each = self._id_bits(cursor if copy else scorer, marked)
                    more, count = each.sum(), len(each)
                else:
                    more, count = scorer.text_bits(marked)
                bits, tokens, text = bits + more, tokens + count, bytearray()
        return Score.of(bits, size, tokens)

    def surprises(
        self, text: str, role: str | None = None, *, copy: bool = False
    ) -> list[tuple[str, float]]:
        """The text in pieces of whole characters, each with its bits."""
        self._check_own_vocabulary()
        apostrophe = 0 if copy else self.engine.spelling.apostrophe
        ids = self.vocabulary.encode_all([parse(checked_text(text), role)], apostrophe)
        surprises = self.bits(ids) if copy else self._scorer().id_bits(ids[1:])
        decoder, pieces, owed, end = codecs.getincrementaldecoder("utf-8")(), [], 0.0, 0
        for at, (token, bits) in enumerate(zip(ids[2:-1], surprises[1:-1], strict=True)):
            owed += float(bits)
            if length := len(decoder.decode(self.vocabulary.tokens[token][at == 0 :])):
                pieces.append((text[end : end + length], owed))
                owed, end = 0, end + length
        return pieces

    def board(self) -> list[list[str]]:
        """Each cell's tokens. Cells are numbered row by row."""
        board, label = self.engine.board, self.vocabulary.label
        seats = board.tokens.reshape(board.filled.size, -1).tolist()
        return [[label(token) for token in cell if token >= 0] for cell in seats]

    def encode(self, document: Document | Parsed, role: str | None = None) -> Array:
        """The document's ids, with the marks."""
        return self.vocabulary.encode_all([parse(document, role)])

    def decode(self, ids: ArrayLike) -> str:
        """The text again, without the marks."""
        return self.vocabulary.decode(self._checked(ids).tolist())

    def bits(self, ids: ArrayLike) -> Array:
        """The surprise of each id after the first."""
        return token_bits(self.engine, start(self.engine), self._checked(ids))[1:]

    def predict(self, ids: ArrayLike, k: int = 1, cells: int | None = None) -> Array:
        """Row i holds the best `k` ids to follow `ids[: i + 1]`, then -1 if fewer were admitted."""
        k, cells = whole_number("k", k, 1, len(self.vocabulary)), cells_to_open(self.engine, cells)
        return predictions(self.engine, self._checked(ids), cells, k, 0)[0]

    def opened(self, ids: ArrayLike, cells: int | None = None) -> Array:
        """Row i holds the cells opened after `ids[: i + 1]`."""
        cells = cells_to_open(self.engine, cells)
        return predictions(self.engine, self._checked(ids), cells, 0, cells)[1]

    def typist(self) -> Typist:
        self._check_own_vocabulary()
        return Typist(self.engine, self.vocabulary)

    def _check_own_vocabulary(self) -> None:
        if self.borrowed is not None:
            raise CubbyError("a model trained with --tokenizer only drafts and scores whole texts")

    def _marked(self, document: Parsed) -> bytes:
        return self.vocabulary.marked(document.messages) + BOUNDARY_BYTE

    def _id_bits(self, reader: Cursor | Scorer, marked: bytes) -> Array:
        ids = self.vocabulary.encode_marked(marked)
        bits = (
            reader.id_bits(ids)
            if isinstance(reader, Scorer)
            else token_bits(self.engine, reader, ids)
        )
        return bits if self.borrowed is None else bits + self.borrowed.sharing_bits(ids)

    def _scorer(self) -> Scorer:
        scorer = self._own.scorer = self._own.scorer or Scorer(self.engine)
        return scorer

    def _empty_session(self) -> Session:
        session = self._own.session = self._own.session or self.session()
        return session

    def _checked(self, ids: ArrayLike) -> Array:
        array = flat_ids(ids)
        for extreme in (array.min(), array.max()) if array.size else ():
            whole_number("a token id", extreme, 0, len(self.vocabulary) - 1)
        return array.astype(np.int32)
