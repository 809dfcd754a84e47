"""The text of an experiment, as rows: each is a position whose token is to be predicted."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import Parsed
from cubbylm.errors import CubbyError, in_bytes
from cubbylm.tokens.bigrams import Bigrams
from cubbylm.tokens.spelling import BOUNDARY, MARKS
from cubbylm.tokens.vocabulary import SPEAKER_MARKS, Vocabulary
from cubbylm.training.corpus import Corpus
from cubbylm.training.preparing import FIXED_LIST
from cubbylm.training.settings import Settings

WINDOW = 192


class Rows(NamedTuple):
    ids: Array
    targets: Array  # positions in `ids`
    starts: Array  # of each target's window
    is_copy: Array  # the target followed the last token's latest occurrence in the window

    @classmethod
    def of(cls, ids: Array, replies_only: bool) -> "Rows":
        ids = ids.astype(np.int32)
        places = np.arange(len(ids))
        opening = np.maximum.accumulate(places * (ids == BOUNDARY))
        speakers = ids[np.maximum.accumulate(places * (ids < MARKS))]
        is_target = speakers[:-1] == SPEAKER_MARKS["assistant"] if replies_only else places[1:] > 0
        targets = 1 + np.flatnonzero(is_target)
        if not len(targets):
            raise CubbyError(f"there is no {'reply' if replies_only else 'text'} to predict")
        starts = np.maximum(opening[targets - 1], targets - WINDOW)

        order, earlier = np.argsort(ids, kind="stable"), np.full(len(ids), -1)
        earlier[order[1:]] = np.where(ids[order[1:]] == ids[order[:-1]], order[:-1], -1)
        source = earlier[targets - 1]
        return cls(ids, targets, starts, (source >= starts) & (ids[source + 1] == ids[targets]))

    def only(self, chosen: Array | slice) -> "Rows":
        return Rows(self.ids, *(np.ascontiguousarray(column[chosen]) for column in self[1:]))

    @property
    def last(self) -> Array:
        return self.ids[self.targets - 1]

    @property
    def wanted(self) -> Array:
        return self.ids[self.targets]


class Study(NamedTuple):
    """Training and development rows under one vocabulary."""

    vocabulary: Vocabulary
    train: Rows
    dev: Rows
    bigrams: Bigrams

    @classmethod
    def of(cls, train: Iterable[Parsed], dev: Iterable[Parsed], replies_only: bool) -> "Study":
        corpus = Corpus(train, in_bytes(Settings.memory), keep_private=False)
        vocabulary = corpus.learn_vocabulary(Settings.vocabulary)
        rows = Rows.of(corpus.stream(vocabulary).ids(), replies_only)
        bigrams = Bigrams.of(rows.last, rows.wanted, len(vocabulary))
        return cls(vocabulary, rows, Rows.of(vocabulary.encode_all(dev), replies_only), bigrams)

    def hashes(self) -> dict[str, str]:
        return {"train": digest(self.train.ids), "dev": digest(self.dev.ids)}

    def successor_hits(self) -> Array:
        return self.bigrams.successor_table()[self.dev.last] == self.dev.wanted

    def fixed_list_hits(self) -> Array:
        return np.isin(self.dev.wanted, self.bigrams.commonest()[:FIXED_LIST])


def digest(array: Array) -> str:
    """SHA-256 of the numbers as little-endian int32."""
    return hashlib.sha256(array.astype("<i4").tobytes()).hexdigest()


def text_digest(documents: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(documents)).encode()).hexdigest()
