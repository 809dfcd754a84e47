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
    against: Model | None
    ceiling: float  # no record that scores this or more is kept, so its repetition is of no account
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
            score = score - self.against.score_batch(documents).bits_per_byte
        figures["score"], figures["perplexity"] = np.rint(score * BIT), scores.perplexity
        states = figures["state"]
        states[(states == State.SCORED) & (scores.bytes <= 1)] = State.EMPTY
        could_be_kept = (states == State.SCORED) & (figures["score"] < self.ceiling)
        shares = repeated_shares(self.model.engine, scores.ids, scores.tokens, could_be_kept)
        figures["repeated"] = shares
        states[shares > self.most_repeated] = State.REPEATS
        return Judged(figures, problems)

    def compile(self) -> None:
        """Once, so that the workers do not each do it."""
        scores = self.model.score_batch([""])
        repeated_shares(self.model.engine, scores.ids, scores.tokens, np.ones(1, bool))


def _state(reading: Reading) -> State:
    if isinstance(reading, Parsed):
        return State.SCORED if any(text for _, text in reading.messages) else State.EMPTY
    if reading is None:
        return State.NO_RECORD
    return State.BAD if isinstance(reading, CubbyError) else State.SCORED
