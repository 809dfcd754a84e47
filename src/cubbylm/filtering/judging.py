"""The first stage: a batch of records in, a row of figures for each out. It may run anywhere."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import Parsed
from cubbylm.errors import CubbyError
from cubbylm.filtering.formats import Batch, Format, Reading
from cubbylm.filtering.repetition import repeated_shares
from cubbylm.model import Model

BIT = 1_000_000
"""Scores are whole millionths of a bit a byte, so that every machine ranks them alike."""


class State(IntEnum):
    SCORED = 0
    REPEATS = 1
    EMPTY = 2  # of text
    BAD = 3
    NO_RECORD = 4


FIGURES = np.dtype([("state", "u1"), ("score", "<i4"), ("perplexity", "<f4"), ("repeated", "<f4")])


class Judged(NamedTuple):
    figures: Array
    problems: list[str]  # one line for each bad record


@dataclass(frozen=True)
class Judge:
    format: Format
    model: Model
    against: tuple[Model, ...]
    most_repeated: float

    def __call__(self, batch: Batch) -> Judged:
        documents: Any = self.format.readings(batch)
        problems = []
        figures = np.zeros(len(documents), FIGURES)
        if isinstance(documents, list):
            figures["state"] = list(map(_state, documents))
            problems = [str(each) for each in documents if isinstance(each, CubbyError)]
            documents = [each if isinstance(each, Parsed | str) else "" for each in documents]
        scores = self.model.score_batch(documents)
        score = scores.bits_per_byte
        if self.against:  # the difference of cross-entropies, as in Moore and Lewis (2010)
            # A model flatters the records that it was trained on, so the worst fit counts.
            general = [each.score_batch(documents).bits_per_byte for each in self.against]
            score = score - np.max(general, axis=0)
        figures["score"], figures["perplexity"] = np.rint(score * BIT), scores.perplexity
        states = figures["state"]
        states[(states == State.SCORED) & (scores.bytes <= 1)] = State.EMPTY
        shares = repeated_shares(self.model.engine, scores.ids, scores.tokens)
        figures["repeated"] = shares
        states[(states == State.SCORED) & (shares > self.most_repeated)] = State.REPEATS
        return Judged(figures, problems)

    def compile(self) -> None:
        """Once, so that the workers do not each do it."""
        scores = self.model.score_batch([""])
        repeated_shares(self.model.engine, scores.ids, scores.tokens)


def _state(reading: Reading) -> State:
    if isinstance(reading, Parsed):
        return State.SCORED if any(text.strip() for _, text in reading.messages) else State.EMPTY
    if reading is None:
        return State.NO_RECORD
    if isinstance(reading, CubbyError):
        return State.BAD
    return State.EMPTY if reading.isspace() else State.SCORED
