"""Set a question beside the admitted words, and measure all that could mark one as its answer.

Every measure is a row of integers, with a column for each word. Likeness and coverage are in 16ths.
"""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cubbylm.recall import english
from cubbylm.recall.english import tokens
from cubbylm.recall.english.questions import GENERAL, Question
from cubbylm.recall.english.table import number_of, word_table
from cubbylm.recall.english.tokens import ME, TAGS, THIRD, YOU, atom_number, tokens_of, word_traits
from cubbylm.recall.english.words import Word, party
from cubbylm.recall.keys import Related
from cubbylm.recall.store import CURRENT, ITEM, PUT, REPLACED, Entry, Passage

Array = np.ndarray[Any, Any]
Rows = dict[str, Array]
SAME, _RELATED, _NEAR = 16, 13, 8
_UNLIKE = 216  # bits that differ between two codes; words with more have nothing in common
_ROWS = [*tokens.TRAITS, *tokens.PLACES]
_NAME, _ME, _YOU, _IT = map(TAGS.index, ("name", "me", "you", "it"))
_FAR = 15


class Admitted(NamedTuple):
    passage: Passage
    entries: list[Entry]


class Evidence(NamedTuple):
    words: Rows
    question: dict[str, int]


class _Units(NamedTuple):
    """Passages, sentences or clauses."""

    starts: Array
    of_word: Array

    @classmethod
    def opening_at(cls, flags: Array) -> "_Units":
        return cls(flags.nonzero()[0], flags.cumsum() - 1)

    def most(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, dtype=np.int32)


def gather(question: Question, admitted: Sequence[Admitted], related: Related) -> Evidence:
    blocks = [tokens_of(each.passage.text) for each in admitted]
    said = dict(zip(_ROWS, np.concatenate(blocks, axis=1), strict=True))
    speakers = [party(each.passage.speaker) for each in admitted]
    about = next((term.atom for term in question.terms if term.atom in speakers), question.party)
    terms = [term for term in question.terms if term.atom != about]
    head = terms.index(wanted) if (wanted := _head(question)) in terms else -1

    passages = _Units.opening_at(said["tag"] == 0)
    like, kinds, nearness = _likeness(said, terms, related)
    worth = _worth(terms, passages.most(like))
    words = said | _alignment(said, like, nearness, kinds, worth, head, question)
    by_passage, figures = _coverage(
        words, np.maximum(like, kinds * _NEAR), worth, head, passages, admitted
    )
    by_passage |= _voices(said, question, about, admitted, passages)
    words |= {name: row[passages.of_word] for name, row in by_passage.items()}
    words |= _owners(words, about) | _repeats(said)
    words |= _slots(said, like, admitted, passages, terms, worth, about, related)
    best = like.max(axis=1)
    figures["lacks_name"] = sum(
        t.tag in ("name", "number") and b < SAME for t, b in zip(terms, best.tolist(), strict=False)
    )
    figures["party"] = 0 if not about else 1 + (about != party(question.asker))
    return Evidence(words, figures | _wording(question, terms))


def _head(question: Question) -> Word | None:
    return question.terms[question.head] if question.head >= 0 else None


def _wording(question: Question, terms: list[Word]) -> dict[str, int]:
    head = word_traits(wanted) if (wanted := _head(question)) else (0,) * len(tokens.TRAITS)
    texts = [
        word.text if word.tag not in ("name", "number") else word.tag for word in question.words
    ]
    verbs = [word.atom for word in terms if word.tag == "verb"]
    numbers = [word_traits(word)[0] for word in terms]
    last = question.words[-1:]
    return {
        "form": number_of(question.form),
        "head": head[0], "head_coarse": head[3], "head_fine": head[4], "head_field": head[5],
        "head_rarity": head[6],
        "opening": number_of(question.opening),
        "ending": number_of("".join(word.text if not word.atom else word.tag for word in last)),
        "action": number_of("".join(verbs[-1:])),
        "denied": int(any(word.tag == "not" for word in question.words)),
        "past": int(not {"was", "were", "did", "used", "before"}.isdisjoint(texts)),
        "terms": len(terms),
        "is_blank": int(question.form == "blank"),
        **{f"term{at}": each for at, each in enumerate([*numbers[::-1], 0, 0, 0][:3])},
    }  # fmt: skip


def _likeness(said: Rows, terms: list[Word], related: Related) -> tuple[Array, Array, Array]:
    """By term and word: how alike they are, whether the word is a kind of it, and how near."""
    table = word_table()
    traits = np.array(
        [word_traits(term) for term in terms] or [(0,) * len(tokens.TRAITS)], np.int32
    )
    numbers, rows = traits[:, 0], traits[:, tokens.TRAITS.index("row")]
    differing = np.bitwise_count(table.codes[rows, :, None] ^ table.codes[said["row"]].T)
    is_known = (rows > 0)[:, None] & (said["row"] > 0)
    nearness = np.maximum(256 - differing.sum(axis=1, dtype=np.int32), 0) * is_known
    like = np.minimum(np.maximum(nearness - (256 - _UNLIKE), 0) >> 3, _RELATED)
    for at, term in enumerate(terms):
        if term.tag in ("name", "number"):  # Monday is like Friday, and will not do for it
            like[at] >>= 2
        for atoms, level in (
            (english.RELATED.get(term.atom, ()), _RELATED),
            ((term.atom, *related.get(term.atom, ())), SAME),
        ):
            if atoms:
                found = said["atom"] == np.array([*map(atom_number, atoms)])[:, None]
                like[at, found.any(axis=0)] = level
    kinds = (numbers[:, None, None] == table.kinds[said["row"]].T).any(axis=1) & is_known
    return like, kinds, nearness


def _worth(terms: list[Word], by_passage: Array) -> Array:
    """Each term's share of 256: more if it is rare in English, and in these passages."""
    rarity = tokens.TRAITS.index("rarity")
    plain = [
        2
        if t.atom in GENERAL
        else max(word_traits(t)[rarity], 12 * (t.tag in ("name", "number")), 3)
        for t in terms
    ]
    worth = (np.array(plain or [1], np.int32) << 8) // (8 + (by_passage == SAME).sum(axis=1))
    return ((worth << 8) // worth.sum() + 1)[:, None]


def _covered(like: Array, worth: Array) -> Array:
    return (like * worth).sum(axis=0) >> 8


def _shifted(rows: Array, by: int) -> Array:
    """Each column takes the value `by` places before it."""
    moved = np.zeros_like(rows)
    if by > 0:
        moved[..., by:] = rows[..., :-by]
    else:
        moved[..., :by] = rows[..., -by:]
    return moved


def _alignment(
    said: Rows,
    like: Array,
    nearness: Array,
    kinds: Array,
    worth: Array,
    head: int,
    question: Question,
) -> Rows:
    """Where the question's words stand around each word."""
    count, match = like.shape[1], like.max(axis=0)
    places, which = np.arange(count), like.argmax(axis=0)
    is_edge = said["tag"] == 0
    stops = (match >= _NEAR) | is_edge
    left = _shifted(np.maximum.accumulate(places * stops), 1)
    right = count - 1 - _shifted(np.maximum.accumulate(places * stops[::-1]), 1)[::-1]
    # Which term it is: the head, the first, the last or another. An edge is none.
    role = (1 + (which == 0) + 2 * (which == len(like) - 1) + 4 * (which == head)) * (
        match >= _NEAR
    )
    before = np.maximum(_shifted(like, 1), _shifted(like, 2))
    before = np.maximum(before, _shifted(before, 2))
    after = np.maximum(_shifted(like, -1), _shifted(like, -2))
    after = np.maximum(after, _shifted(after, -2))
    asked = np.array([word_traits(word)[0] for word in question.words] or [0])
    echoes = said["word"] == asked[:, None]
    in_question = echoes.any(axis=0) & ~is_edge
    sentence = said["sentence"].cumsum()
    return {
        "match": match,
        "kind": kinds[head] * 2 * (head >= 0) + kinds.any(axis=0),
        "near_head": nearness[head] * (head >= 0) >> 3,
        "near_terms": _covered(nearness, worth) >> 3,
        "left": np.minimum(places - left, _FAR) * (role[left] > 0),
        "right": np.minimum(right - places, _FAR) * (role[right] > 0) * (right > places),
        "left_role": role[left] + 9 * (sentence[left] == sentence),
        "right_role": role[right] + 9 * (sentence[right] == sentence),
        "before": _covered(before, worth),
        "after": _covered(after, worth),
        "around": _covered(np.maximum(before, after), worth),
        "echo": in_question + 2 * echoes[-1] + 4 * (said["word"] == number_of(question.opening)),
    }


def _coverage(
    words: Rows,
    like: Array,
    worth: Array,
    head: int,
    passages: _Units,
    admitted: Sequence[Admitted],
) -> tuple[Rows, dict[str, int]]:
    """How much of the question each stretch of text accounts for. Finer rows go into `words`."""
    clauses, sentences = (_Units.opening_at(words[name]) for name in ("clause", "sentence"))
    pairs = itertools.pairwise(admitted)
    follows = np.array(
        [False, *(a.passage.message in (b.passage.previous, b.passage.message) for a, b in pairs)]
    )
    own, by_sentence, by_clause = passages.most(like), sentences.most(like), clauses.most(like)
    asking = passages.most(like * words["asks"])
    earlier, asked = _shifted(own, 1) * follows, _shifted(asking, 1) * follows
    asked_before = _shifted(asked, 1) * follows
    holder = passages.of_word[sentences.starts]
    openers = sentences.of_word[passages.starts]
    rarest, head = int(worth.argmax()), head if head >= 0 else int(worth.argmax())
    with_last = np.maximum(by_sentence, _shifted(by_sentence, 1))
    replied = _covered(np.maximum(by_sentence, asked[:, holder]), worth)
    is_content = (words["atom"] != 0) & (words["match"] < _NEAR)
    in_clause = _covered(by_clause, worth)
    for units, rows in (
        (clauses, {
            "in_clause": in_clause,
            "clause_behind": in_clause.max() - in_clause,
            "spare": np.minimum(clauses.total(is_content), 7),
            "spare_names": np.minimum(clauses.total(is_content & (words["tag"] == _NAME)), 3),
        }),
        (sentences, {
            "in_sentence": _covered(by_sentence, worth),
            "exact": _covered((by_sentence == SAME) * SAME, worth),
            "with_last": _covered(with_last, worth),
            "replied": replied,
            "behind": replied.max() - replied,
            "head_here": by_sentence[head],
            "weakest": np.maximum(with_last, earlier[:, holder]).min(axis=0),
            "nth_sentence": np.minimum(np.arange(len(holder)) - openers[holder], 3),
        }),
    ):  # fmt: skip
        words |= {name: row[units.of_word] for name, row in rows.items()}
    words["nth_word"] = np.minimum(
        np.arange(len(is_content)) - sentences.starts[sentences.of_word], _FAR
    )

    both = np.maximum(own, earlier)
    nearby = np.maximum(np.maximum(both, _shifted(both, 2)), _shifted(own, -1))
    covered, places = _covered(both, worth), np.arange(len(follows))
    is_later = places[:, None] < places
    mentions = np.maximum.accumulate((places + 1) * (own[rarest] >= _RELATED))
    overall = own.max(axis=1, keepdims=True)
    rows = {
        "in_passage": _covered(own, worth),
        "in_earlier": _covered(earlier, worth),
        "in_asked": _covered(asked, worth),
        "in_asked_before": _covered(asked_before, worth),
        "in_next": _covered(_shifted(own, -1), worth),
        "in_both": covered,
        "nearby": _covered(nearby, worth),
        "so_far": _covered(np.maximum.accumulate(own, axis=1), worth),
        "head_asked": asked[head],
        "head_nearby": nearby[head],
        "rarest_nearby": nearby[rarest],
        "later_as_good": np.minimum((is_later & (covered >= covered[:, None])).sum(axis=1), 7),
        "later_better": np.minimum((is_later & (covered > covered[:, None] + 1)).sum(axis=1), 3),
        "since_topic": np.minimum(places + 2 - mentions, _FAR) * (mentions > 0),
        "until_topic_ends": np.clip(mentions[-1] - places + 6, 0, _FAR) * (mentions[-1] > 0),
        "follows": follows,
    }
    return rows, {
        "overall": int(_covered(overall, worth)[0]),
        "best": int(replied.max()),
        "head_found": int(overall[head, 0]),
        "least_found": int(overall.min()),
        "size": len(follows).bit_length(),
    }


def _voices(
    said: Rows, question: Question, about: str, admitted: Sequence[Admitted], passages: _Units
) -> Rows:
    """Who says each passage, and what is said just before and after it."""
    speakers = [each.passage.speaker for each in admitted]
    is_theirs = np.array([party(each) == about for each in speakers])
    askers = (question.asker, "system", "tool")
    is_other = [
        each == "assistant" or (each not in askers and question.asker != "assistant")
        for each in speakers
    ]
    places = np.arange(len(said["tag"]))
    lengths = passages.total(places >= 0) - 1
    first = said["word"][np.minimum(passages.starts + 1, places[-1])]
    cued = passages.most(places * said["asks"] * (said["atom"] != 0))
    last = passages.most(places * (said["tag"] < TAGS.index("mark")))
    side = np.array(is_other, np.int32)
    return {
        "side": side,
        "by_party": (2 - is_theirs) * bool(about),
        "turn": side != _shifted(side, 1),
        "length": np.minimum(lengths, 31),
        "from_end": np.minimum(np.arange(len(side))[::-1], 31),
        "answers": _shifted(said["asks"][last] + passages.most(said["asks"]), 1),
        "asked_word": _shifted(said["word"][cued], 1),
        "asked_cue": _shifted(said["cue"][cued], 1),
        "asked_opener": _shifted(said["opener"][passages.most(places * said["asks"])], 1),
        "last_heard": _shifted(said["word"][last], 1),
        "first_word": first,
        "next_word": _shifted(first, -1),
        "next_corrects": _shifted(passages.most(said["corrects"] + 2 * said["negated"]), -1),
        "later_corrects": _shifted(
            np.maximum.accumulate(passages.most(said["corrects"])[::-1])[::-1], -1
        ),
    }


def _owners(words: Rows, about: str) -> Rows:
    """Whom the sentence last spoke of: 1 for the one asked about, 2 the other, 3 a third."""
    person = words["person"]
    is_about = (person == ME) == (words["by_party"] == 1)
    owner = np.where((person == ME) | (person == YOU), 2 - is_about, person)
    return {"owner": owner if about else np.where(person == THIRD, THIRD, 4 * (person > 0))}


def _repeats(said: Rows) -> Rows:
    """How often each word is said in all and later, and how often its shape is."""
    found = {}
    for name in ("atom", "shape"):
        order = said[name].argsort(kind="stable")
        ordered = said[name][order]
        first, end = ordered.searchsorted(ordered), ordered.searchsorted(ordered, "right")
        for label, counts in (("all", end - first), ("later", end - 1 - np.arange(len(order)))):
            found[f"{name}_{label}"] = row = np.empty_like(order)
            row[order] = np.minimum(counts, 7)
    return found


SLOT_ROWS = "value state slot_covers slot_spare slot_party slot_behind".split()


def _slots(
    said: Rows, like: Array, admitted: Sequence[Admitted], passages: _Units, terms: list[Word],
    worth: Array, about: str, related: Related,
) -> Rows:  # fmt: skip
    """The slot key: how well each word's fact fits the question, and whether it stands."""
    rows = np.zeros((len(SLOT_ROWS), like.shape[1]), np.int32)
    starts, shares = said["start"].tolist(), worth[:, 0].tolist()
    meant = [{t.atom, *english.RELATED.get(t.atom, ()), *related.get(t.atom, ())} for t in terms]
    asked, bounds = GENERAL.union(*meant, [about]), [*passages.starts.tolist(), len(starts)]
    for (passage, entries), first, end in zip(admitted, bounds, bounds[1:], strict=False):
        for entry in entries:
            edges = (edge - passage.start for edge in (*entry.clause, *entry.value))
            opens, closes, start, stop = (
                bisect.bisect_left(starts, e, first + 1, end) for e in edges
            )
            covers = sum(
                s for s, m in zip(shares, meant, strict=False) if not m.isdisjoint(entry.slot)
            )
            spare = sum(atom not in asked and atom[0] != "@" for atom in entry.slot)
            owners = {atom for atom in entry.slot if atom[0] == "@" or atom == about}
            state = (
                1 + (entry.origin != entry.number)
                if entry.state == CURRENT
                else 3 + (entry.state != REPLACED)
            )
            whose = 1 + (about in owners) + 2 * bool(owners - {about})
            rows[:5, opens:closes] = [[1], [state], [1 + (covers >> 4)], [min(spare, 4)], [whose]]
            rows[0, start:stop] = 6 if entry.family in (ITEM, PUT) else 2
            rows[0, start : min(start + 1, stop)] += 1
            rows[0, max(stop - 1, start) : stop] += 2
    rows[5] = (rows[2].max() - rows[2] + 1) * (rows[2] > 0)
    return dict(zip(SLOT_ROWS, rows, strict=True))
