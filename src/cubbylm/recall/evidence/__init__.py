"""Set a question beside the admitted words, and measure all that could mark one as its answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cubbylm.recall.english import tokens
from cubbylm.recall.english.questions import GENERAL, OWNER, Question, role_of
from cubbylm.recall.english.table import number_of
from cubbylm.recall.english.tokens import tokens_of, word_traits
from cubbylm.recall.english.words import Word, party
from cubbylm.recall.evidence import talk
from cubbylm.recall.evidence.columns import Admitted, Array, Rows, Units
from cubbylm.recall.evidence.coverage import coverage
from cubbylm.recall.evidence.slots import slots
from cubbylm.recall.evidence.terms import NEAR, RELATED, alignment, grammar, likeness, worth_of
from cubbylm.recall.keys import Related

__all__ = ["Admitted", "Array", "Evidence", "gather"]
_ROWS = [*tokens.TRAITS, *tokens.PLACES]


class Evidence(NamedTuple):
    words: Rows
    question: dict[str, int]


def gather(question: Question, admitted: Sequence[Admitted], related: Related) -> Evidence:
    blocks = [tokens_of(each.passage.text) for each in admitted]
    words = dict(zip(_ROWS, np.concatenate(blocks, axis=1), strict=True))
    speakers = {party(each.passage.speaker) for each in admitted}
    about = next((term.atom for term in question.terms if term.atom in speakers), question.party)
    terms = [term for term in question.terms if term.atom != about]
    head = terms.index(wanted) if (wanted := _head(question)) in terms else -1
    numbers = [word_traits(term)[0] for term in terms]

    passages = Units.opening_at(words["tag"] == 0)
    like, kinds, nearness = likeness(words, terms, related)
    words |= slots(words, like, admitted, passages, terms, about, related) | talk.repeats(words)
    worth = worth_of(terms, passages.most(like))
    words |= alignment(words, like, nearness, kinds, worth, head, question)
    words |= grammar(words, like, nearness, terms, question)
    like = np.maximum(like, kinds * NEAR)
    by_passage, figures = coverage(words, like, worth, head, passages, admitted, question, terms)
    by_passage |= talk.voices(words, question, about, admitted, passages)
    by_passage |= talk.themes(words, passages)
    words |= zip(by_passage, np.array([*by_passage.values()])[:, passages.of_word], strict=True)
    words |= talk.owners(words, about) | talk.successions(words)

    found = zip(worth[:, 0].tolist(), like.max(axis=1).tolist(), numbers, terms, strict=False)
    absent = sorted(each for each in found if each[1] < RELATED and each[3].atom not in GENERAL)
    figures |= {
        "absent": absent[-1][2] if absent else 0,
        "absent_role": role_of(absent[-1][3], question) if absent else 0,
        "absent_field": word_traits(absent[-1][3])[tokens.TRAITS.index("field")] if absent else 0,
        "lacks_owner": sum(role_of(each[3], question) == OWNER for each in absent),
        "absences": min(len(absent), 3),
        "lacks_name": sum(each[3].tag in ("name", "number") for each in absent),
        "party": 0 if not about else 1 + (about != party(question.asker)),
        "usual_length": min(like.shape[1] // len(admitted), 31),
        "stated": (stated := 16 * int(np.count_nonzero(words["state"])) // like.shape[1]),
        "stated_much": stated >> 2 | (like.shape[1] < 9 * len(admitted)) << 2,
    }
    return Evidence(words, figures | _wording(question, terms))


def _head(question: Question) -> Word | None:
    return question.terms[question.head] if question.head >= 0 else None


def _wording(question: Question, terms: list[Word]) -> dict[str, int]:
    head = word_traits(wanted) if (wanted := _head(question)) else (0,) * len(tokens.TRAITS)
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
        "past": int(question.is_about_past),
        "terms": len(terms),
        "is_blank": int(question.form == "blank"),
        **{f"term{at}": each for at, each in enumerate([*numbers[::-1], 0, 0, 0][:3])},
    }  # fmt: skip
