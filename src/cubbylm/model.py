"""A trained model. It never changes, so any number of threads can share it."""

import codecs
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cubbylm.compiled.jit import Array
from cubbylm.corpus.documents import Document, Parsed, checked_text, named_messages, parse
from cubbylm.errors import CubbyError, whole_number
from cubbylm.parts import Parts
from cubbylm.reader.scoring import token_bits
from cubbylm.reader.state import Reader
from cubbylm.reader.steps import predict_all, start
from cubbylm.recall.memory import Memory
from cubbylm.results import Score, Suggestion
from cubbylm.session import Session
from cubbylm.tensorfile import VERSION
from cubbylm.text.apostrophes import with_apostrophe
from cubbylm.text.vocabulary import BOUNDARY

_BATCH = 200_000  # tokens of a stream that are scored at a time


def load(path: str | os.PathLike[str]) -> "Model":
    """Map a model file. Processes that load the same file share its memory."""
    return Model(Parts.read(Path(path)))


class Model:
    """Made by `cubbylm.train` or `cubbylm.load`."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. A file already there is replaced whole, or not at all."""
        self.parts.write(Path(path))

    def info(self) -> dict[str, Any]:
        """The model's size, and how it was trained."""
        board, rows = self.parts.reader.board, self.parts.reader.rows
        return {
            "format_version": VERSION,
            "bytes": sum(tensor.nbytes for tensor in self.parts.tensors().values()),
            "vocabulary": len(self.parts.vocabulary),
            "board": list(board.filled.shape),
            "occupied_cells": int(np.count_nonzero(board.filled)),
            "rows": int(np.count_nonzero(rows.entries)),
            **self.parts.notes,
        }

    def session(self, messages: Document = (), memory: Memory | None = None) -> Session:
        """A conversation that starts with these messages. Its facts go to `memory`, or its own."""
        return Session(self.parts, named_messages(messages), memory)

    def suggest(self, text: str, k: int = 3, role: str | None = None) -> list[Suggestion]:
        """Up to `k` whole words for the end of the text. A final space asks for the next word."""
        return self.session().suggest(text, k, role)

    def complete(
        self,
        text: str,
        max_tokens: int = 32,
        seed: int | None = None,
        role: str | None = None,
        temperature: float = 1,
    ) -> str:
        """What follows the text, to the end of its message at most. Greedy without a seed."""
        tokens = self.session().generate(text, max_tokens, seed, role, temperature=temperature)
        return "".join(token.text for token in tokens)

    def score(
        self, document: Document | Parsed, role: str | None = None, *, copy: bool = False
    ) -> Score:
        """How well the document fits the training text. Fewer bits per byte are a better fit.

        Repetition earns nothing, unless `copy` brings in the pointer, as `bits` does.
        """
        parsed = parse(document, role)
        bits = self._document_bits(parsed, copy)[1]
        return Score.of(bits.sum(), parsed.size, len(bits))

    def score_lines(self, lines: Iterable[str], *, copy: bool = False) -> Score:
        """The score of `"".join(lines)`, in fixed memory. Cut the text only at line breaks."""
        vocabulary, reader = self.parts.vocabulary, self._scorer(copy)
        cursor = start(reader)
        bits, size, tokens = 0.0, 1, 0
        ids = [vocabulary.marks["user"]]
        for line in itertools.chain(map(checked_text, lines), [None]):
            if line:
                ids += vocabulary.encode_text(" " * (size == 1) + self._as_scored(line, copy))
                size += len(line.encode())
            if line is None or len(ids) > _BATCH:
                ids += [BOUNDARY] * (line is None)
                bits += token_bits(reader, cursor, np.array(ids, np.int32)).sum()
                tokens, ids = tokens + len(ids), []
        return Score.of(bits, size, tokens)

    def surprises(
        self, text: str, role: str | None = None, *, copy: bool = False
    ) -> list[tuple[str, float]]:
        """The text in pieces of whole characters, each with its bits."""
        ids, surprises = self._document_bits(parse(checked_text(text), role), copy)
        decoder, pieces, owed, end = codecs.getincrementaldecoder("utf-8")(), [], 0.0, 0
        for at, (token, bits) in enumerate(zip(ids[2:-1], surprises[1:-1], strict=True)):
            owed += float(bits)
            if length := len(decoder.decode(self.parts.vocabulary.tokens[token][at == 0 :])):
                pieces.append((text[end : end + length], owed))
                owed, end = 0, end + length
        return pieces

    def board(self) -> list[list[str]]:
        """Each cell's tokens. Cells are numbered row by row."""
        board, spelling = self.parts.reader.board, self.parts.vocabulary.spelling
        seats = board.tokens.reshape(board.filled.size, -1).tolist()
        return [[spelling(token) for token in cell if token >= 0] for cell in seats]

    def encode(self, document: Document | Parsed, role: str | None = None) -> Array:
        """The document's ids, with the marks."""
        return self.parts.vocabulary.encode_all([parse(document, role)])

    def decode(self, ids: ArrayLike) -> str:
        """The text again, without the marks."""
        return self.parts.vocabulary.decode(self._checked(ids).tolist())

    def bits(self, ids: ArrayLike) -> Array:
        """The surprise of each id after the first."""
        return token_bits(self.parts.reader, start(self.parts.reader), self._checked(ids))[1:]

    def predict(self, ids: ArrayLike, k: int = 1, cells: int | None = None) -> Array:
        """Row i holds the best `k` ids to follow `ids[: i + 1]`, then -1 if fewer were admitted."""
        return self._predict(ids, whole_number("k", k, 1, len(self.parts.vocabulary)), cells, 0)[0]

    def opened(self, ids: ArrayLike, cells: int | None = None) -> Array:
        """Row i holds the cells opened after `ids[: i + 1]`."""
        return self._predict(ids, 0, cells, self.parts.cells(cells))[1]

    def _scorer(self, copy: bool) -> Reader:
        return self.parts.reader if copy else self.parts.reader._replace(routes=0)

    def _as_scored(self, text: str, copy: bool) -> str:
        return text if copy else with_apostrophe(text, self.parts.vocabulary.apostrophe)

    def _document_bits(self, document: Parsed, copy: bool) -> tuple[Array, Array]:
        """Its ids, and the surprise of each after the first."""
        messages = [(role, self._as_scored(text, copy)) for role, text in document.messages]
        ids = self.parts.vocabulary.encode_all([Parsed(messages, document.is_chat)])
        reader = self._scorer(copy)
        return ids, token_bits(reader, start(reader), ids[1:])

    def _predict(self, ids: ArrayLike, k: int, cells: int | None, kept: int) -> tuple[Array, Array]:
        checked = self._checked(ids)
        best, opened = (np.full((len(checked), width), -1, np.int32) for width in (k, kept))
        predict_all(
            self.parts.reader,
            start(self.parts.reader),
            checked,
            self.parts.cells(cells),
            best,
            opened,
        )
        return best, opened

    def _checked(self, ids: ArrayLike) -> Array:
        refusal = CubbyError("ids must be a flat sequence of whole numbers")
        try:
            array = np.asarray(ids)
        except ValueError:
            raise refusal from None
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise refusal
        for extreme in (array.min(), array.max()) if array.size else ():
            whole_number("a token id", extreme, 0, len(self.parts.vocabulary) - 1)
        return array.astype(np.int32)
