"""Score every span by the weights of its words' features, and describe the best to the trees."""

from typing import NamedTuple

import numpy as np

from cubbylm.recall.evidence import Array
from cubbylm.recall.features import ASKED, GROUP_STARTS, ROWS, WIDE, places

LONGEST = 14  # words and marks
KEPT = 7
_CONSIDERED = 40
_LANE = 21  # bits: a word's three scores are summed as one integer
_NEVER = -(1 << 30)
_NAMED = "absent form head head_fine opening ending action term0 term1 term2".split()
_ASKED = [at for at, name in enumerate(ASKED) if name not in _NAMED]
_AT_END = [
    ROWS.index(name)
    for name in "tag case right right_role after value field rarity spare_before".split()
]
_WITHIN = [ROWS.index(name) for name in "match kind near_head near_terms rarity atom_all".split()]
_TAG, _WORD, _SHAPE = map(ROWS.index, ("tag", "word", "shape"))


class Spans(NamedTuple):
    """The best first."""

    firsts: Array
    lasts: Array
    scores: Array
    features: Array


def joined(lanes: Array) -> Array:
    """From weights for starting a span, ending one and being inside one, to one integer each."""
    wide = lanes.astype(np.int64)
    return wide[:, 0] + (wide[:, 1] << _LANE) + (wide[:, 2] << 2 * _LANE)


def _parted(sums: Array) -> list[Array]:
    half = 1 << _LANE - 1
    raised = sums + (half + (half << _LANE) + (half << 2 * _LANE))
    return [(raised >> lane * _LANE & 2 * half - 1) - half for lane in range(3)]


def scored(weights: Array, words: Array, question: Array) -> tuple[Array, Array]:
    """Scores by first word and length; and each group's joined weights, by word."""
    groups = np.add.reduceat(weights.take(places(words, question)), GROUP_STARTS, axis=0)
    starts, ends, insides = _parted(groups.sum(axis=0))
    is_edge = words[_TAG] == 0
    running = (insides + is_edge * _NEVER).cumsum()
    closing = np.concatenate([ends + running, np.full(LONGEST, running[-1] + _NEVER)])
    windows = np.ndarray((len(starts), LONGEST), np.int64, closing, 0, (8, 8))
    return windows + (starts + insides + is_edge * _NEVER - running)[:, None], groups


def best_spans(weights: Array, words: Array, question: Array) -> Spans:
    scores, groups = scored(weights, words, question)
    flat = scores.reshape(-1)
    top = (
        np.argpartition(flat, -_CONSIDERED)[-_CONSIDERED:]
        if len(flat) > _CONSIDERED
        else np.arange(len(flat))
    )
    ordered = sorted(zip((-flat[top]).tolist(), top.tolist(), strict=True))
    kept: list[tuple[int, int, int]] = []
    for loss, place in ordered:
        first, last = place // LONGEST, place // LONGEST + place % LONGEST
        overlaps = sum(first <= end and start <= last for start, end, _ in kept)
        if len(kept) < KEPT and -loss > _NEVER // 2 and overlaps < 2 + (len(kept) == 2):
            kept.append((first, last, -loss))
    firsts, lasts, totals = np.array(kept, np.int64).reshape(-1, 3).T
    if not kept:
        return Spans(firsts, lasts, totals, firsts)

    starts, _, insides = _parted(groups[:, firsts])
    _, ends, last_insides = _parted(groups[:, lasts])
    within = np.minimum(firsts[:, None] + np.arange(LONGEST), lasts[:, None])
    inner = words[_WITHIN][:, within]
    features = [
        words[len(WIDE) :, firsts],
        words[:, lasts][_AT_END],
        inner.max(axis=2),
        inner.min(axis=2),
        question[_ASKED, None].repeat(len(kept), axis=1),
        starts + insides + ends + last_insides * (lasts > firsts),
        _standings(kept, words).T,
    ]
    return Spans(
        firsts, lasts, totals, np.concatenate(features, dtype=np.int32, casting="unsafe").T
    )


def _standings(kept: list[tuple[int, int, int]], words: Array) -> Array:
    """How each span stands among the others: those that say the same, and its rivals."""
    said = [set(words[_WORD, first : last + 1].tolist()) for first, last, _ in kept]
    shapes = [words[_SHAPE, first] for first, _, _ in kept]
    floor, found = kept[-1][2] - 100, []
    for at, (first, last, score) in enumerate(kept):
        same, overlapping, rival, later, alike = [], floor, floor, floor, floor
        for other, (start, end, theirs) in enumerate(kept):
            if first <= end and start <= last:
                overlapping = max(overlapping, theirs if other != at else floor)
            elif said[at] <= said[other] or said[other] <= said[at]:
                same.append(theirs)
            else:
                rival = max(rival, theirs)
                later = max(later, theirs if start > first else floor)
                alike = max(alike, theirs if shapes[at] == shapes[other] else floor)
        gaps = (
            score - each
            for each in (kept[0][2], overlapping, rival, later, alike, max(same, default=floor))
        )
        found.append(
            [
                score,
                at,
                last - first,
                len(same),
                kept[0][2],
                first - kept[0][0],
                last - kept[0][1],
                *gaps,
            ]
        )
    return np.array(found)
