"""How much of the question each clause, sentence and passage accounts for, in 16ths."""

import itertools
from collections.abc import Sequence

import numpy as np

from cubbylm.recall.english.questions import Question, role_of
from cubbylm.recall.english.tokens import word_traits
from cubbylm.recall.english.words import Word
from cubbylm.recall.evidence.columns import FAR, Admitted, Array, Rows, Units, shifted
from cubbylm.recall.evidence.terms import RELATED, SAME, share_of


def coverage(
    words: Rows,
    like: Array,
    worth: Array,
    head: int,
    passages: Units,
    admitted: Sequence[Admitted],
    question: Question,
    terms: list[Word],
) -> tuple[Rows, dict[str, int]]:
    """Rows by passage, and figures for the whole. Finer rows go into `words`."""
    clauses, sentences = (Units.opening_at(words[name]) for name in ("clause", "sentence"))
    pairs = itertools.pairwise(admitted)
    follows = np.array(
        [False, *(a.passage.message in (b.passage.previous, b.passage.message) for a, b in pairs)]
    )
    own, by_sentence, by_clause = passages.most(like), sentences.most(like), clauses.most(like)
    asking = passages.most(like * words["asks"])
    earlier, asked = shifted(own, 1) * follows, shifted(asking, 1) * follows
    asked_before = shifted(asked, 1) * follows
    holder = passages.of_word[sentences.starts]
    openers = sentences.of_word[passages.starts]
    rarest, head = int(worth.argmax()), head if head >= 0 else int(worth.argmax())
    with_last = np.maximum(by_sentence, shifted(by_sentence, 1))
    replied = share_of(np.maximum(by_sentence, asked[:, holder]), worth)
    # A term that some other place says outright is missed here, however near a word comes to it.
    is_said = own.max(axis=1, keepdims=True) >= SAME - 1
    in_reach = np.maximum(with_last, asked[:, holder])
    exact = share_of((np.maximum(by_sentence, asked[:, holder]) >= RELATED) * SAME, worth)
    exact_clause = share_of((by_clause >= RELATED) * SAME, worth)
    numbers = [word_traits(term)[0] for term in terms]
    is_name = np.array([term.tag in ("name", "number") for term in terms] or [False])[:, None]
    roles = np.array([role_of(term, question) for term in terms] or [0])
    clause_lacks = worth * (by_clause < RELATED)
    lacks = worth * (by_sentence < RELATED)
    in_clause = share_of(by_clause, worth)
    for units, rows in (
        (clauses, {
            "in_clause": in_clause,
            "clause_behind": in_clause.max() - in_clause,
            "exact_clause": exact_clause,
            "exact_clause_behind": exact_clause.max() - exact_clause,
            "lacking_role": roles[clause_lacks.argmax(axis=0)] * clause_lacks.any(axis=0),
            "names_out_of_clause": (is_name & (by_clause < RELATED)).sum(axis=0),
            "missed_in_clause": (is_said & (by_clause < RELATED)).sum(axis=0),
        }),
        (sentences, {
            "in_sentence": share_of(by_sentence, worth),
            "exact": exact,
            "exact_behind": exact.max() - exact,
            "missed": (is_said & (by_sentence < RELATED)).sum(axis=0),
            "names_missed": (is_name & (in_reach < RELATED)).sum(axis=0),
            "missed_nearby": (is_said & (in_reach < RELATED)).sum(axis=0),
            "lacking": np.array(numbers or [0])[lacks.argmax(axis=0)] * lacks.any(axis=0),
            "with_last": share_of(with_last, worth),
            "replied": replied,
            "behind": replied.max() - replied,
            "head_here": by_sentence[head],
            "weakest": np.maximum(with_last, earlier[:, holder]).min(axis=0),
            "nth_sentence": np.minimum(np.arange(len(holder)) - openers[holder], 3),
        }),
    ):  # fmt: skip
        words |= zip(rows, np.array([*rows.values()])[:, units.of_word], strict=True)
    words["nth_word"] = np.minimum(
        np.arange(like.shape[1]) - sentences.starts[sentences.of_word], FAR
    )

    both = np.maximum(own, earlier)
    nearby = np.maximum(np.maximum(both, shifted(both, 2)), shifted(own, -1))
    covered, places = share_of(both, worth), np.arange(len(follows))
    is_later = places[:, None] < places
    mentions = np.maximum.accumulate((places + 1) * (own[rarest] >= RELATED))
    overall = own.max(axis=1, keepdims=True)
    heard = np.add.reduceat(like, passages.starts, axis=1).clip(0, 2 * SAME).cumsum(axis=1)
    density = np.minimum(heard - shifted(heard, 5), 4 * SAME) >> 2
    dense = share_of(density, worth)
    rows = {
        "density": dense,
        "density_behind": dense.max() - dense,
        "thinnest": density.min(axis=0),
        "in_passage": share_of(own, worth),
        "in_earlier": share_of(earlier, worth),
        "in_asked": share_of(asked, worth),
        "in_asked_before": share_of(asked_before, worth),
        "in_next": share_of(shifted(own, -1), worth),
        "in_both": covered,
        "nearby": share_of(nearby, worth),
        "so_far": share_of(np.maximum.accumulate(own, axis=1), worth),
        "head_asked": asked[head],
        "head_nearby": nearby[head],
        "rarest_nearby": nearby[rarest],
        "later_as_good": np.minimum((is_later & (covered >= covered[:, None])).sum(axis=1), 7),
        "later_better": np.minimum((is_later & (covered > covered[:, None] + 1)).sum(axis=1), 3),
        "since_topic": np.minimum(places + 2 - mentions, FAR) * (mentions > 0),
        "until_topic_ends": np.clip(mentions[-1] - places + 6, 0, FAR) * (mentions[-1] > 0),
        "follows": follows,
    }
    return rows, {
        "overall": int(share_of(overall, worth)[0]),
        "best": int(replied.max()),
        "head_found": int(overall[head, 0]),
        "least_found": int(overall.min()),
        "size": len(follows).bit_length(),
    }
