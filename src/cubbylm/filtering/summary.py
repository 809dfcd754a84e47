"""What a run shows of itself: counts, the distribution of scores, and records near the cut."""

import dataclasses
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.files import Skipped
from cubbylm.filtering.cut import Cut, cut_for_count
from cubbylm.filtering.formats import Batch, Format
from cubbylm.filtering.judging import BIT, State

_BINS = 12
_SAMPLES = 3
_SAMPLE_LENGTH = 200  # characters


@dataclass
class Bin:
    """The first and the last also hold the outliers beyond them."""

    least: float
    kept: int
    dropped: int


@dataclass
class Sample:
    score: float
    text: str


@dataclass
class Summary:
    records: int
    kept: int
    repeating: int
    empty: int
    bad: int
    cut: float | None
    distribution: list[Bin]
    samples: dict[str, list[Sample]]
    skipped: list[dict[str, str]]  # the path of each file that was not read, and the reason


def summary_of(
    batches: Iterable[Array],
    counts: Array,
    cut: Cut,
    samples: dict[str, list[Sample]],
    skipped: list[Skipped],
) -> Summary:
    bins = _distribution(batches, int(counts[State.SCORED]), cut)
    return Summary(
        int(counts.sum() - counts[State.NO_RECORD]),
        sum(each.kept for each in bins),
        int(counts[State.REPEATS]),
        int(counts[State.EMPTY]),
        int(counts[State.BAD]),
        None if cut == Cut() else cut.score / BIT,
        bins,
        samples,
        [each.fields() for each in skipped],
    )


def _distribution(batches: Iterable[Array], scored: int, cut: Cut) -> list[Bin]:
    """Even bins, from the first percentile to the last."""
    if not scored:
        return []
    ranks = scored // 100, scored - 1 - scored // 100
    low, high = (int(cut_for_count(batches, rank).score) for rank in ranks)
    width, counts = (high - low) // _BINS + 1, np.zeros((_BINS, 2), np.int64)
    for figures, is_kept in cut.choices(batches):
        is_scored = figures["state"] == State.SCORED
        bins = ((figures["score"][is_scored] - low) // width).clip(0, _BINS - 1)
        np.add.at(counts, (bins, 1 - is_kept[is_scored]), 1)
    used = counts[: np.flatnonzero(counts.any(axis=1))[-1] + 1].tolist()
    return [Bin((low + at * width) / BIT, *row) for at, row in enumerate(used)]


@dataclass
class Sampler:
    """Gathers the worst records kept, the best dropped, and the best of those that repeat."""

    format: Format
    samples: dict[str, list[Sample]] = field(
        default_factory=lambda: {"kept": [], "dropped": [], "repeating": []}
    )

    def add(self, batch: Batch, figures: Array, is_kept: Array) -> None:
        states, scores = figures["state"], figures["score"] / BIT
        sides = is_kept, (states == State.SCORED) & ~is_kept, states == State.REPEATS
        for samples, is_on_side, sign in zip(self.samples.values(), sides, (-1, 1, 1), strict=True):
            places = np.flatnonzero(is_on_side)
            for at in places[np.argsort(sign * scores[places], kind="stable")[:_SAMPLES]].tolist():
                if len(samples) < _SAMPLES or sign * scores[at] < sign * samples[-1].score:
                    samples.append(Sample(float(scores[at]), self._text(batch, at)))
                    samples[:] = sorted(samples, key=lambda each: sign * each.score)[:_SAMPLES]

    def _text(self, batch: Batch, at: int) -> str:
        [document] = self.format.readings(
            dataclasses.replace(batch, records=batch.records[at : at + 1])
        )
        texts = (
            (text for _, text in document.messages) if isinstance(document, Parsed) else [document]
        )
        return " | ".join(map(str, itertools.islice(texts, _SAMPLE_LENGTH)))[:_SAMPLE_LENGTH]
