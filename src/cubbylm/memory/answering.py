"""From admitted facts to answers: the best span of each, and the evidence for it."""

import bisect
import heapq
from collections.abc import Iterator
from typing import NamedTuple

from cubbylm.memory import english
from cubbylm.memory.evidence import evidence
from cubbylm.memory.matching import MISSING, Stated, match
from cubbylm.memory.questions import Question
from cubbylm.memory.ranker import Ranker, total
from cubbylm.memory.spans import Choice, choices
from cubbylm.memory.store import REPLACED, Entry
from cubbylm.memory.words import read_words

_STEP = 400  # of a span's score


class Admitted(NamedTuple):
    entry: Entry
    speaker: str
    source: str
    choices: list[Choice]

    @classmethod
    def of(cls, question: Question, entry: Entry, speaker: str, source: str) -> "Admitted":
        start, end, *inner = entry.places
        words = read_words(source[start:end], speaker)
        starts = [start + word.start for word in words]
        first, last, value_first, value_last = (bisect.bisect_left(starts, edge) for edge in inner)
        spans = (first, last), (value_first, value_last)
        side = speaker if speaker == "assistant" else "user"  # a system's word counts as the user's
        history = entry.state == REPLACED, entry.line != entry.number
        fact = Stated(entry.number, side, words, *spans, entry.borrowed, *history)
        found = [match(term, fact) for term in question.terms]
        return cls(entry, speaker, source, list(choices(question, fact, found)))

    def offsets(self, choice: Choice) -> tuple[int, int]:
        start = self.entry.places.sentence_start
        return start + choice.words[0].start, start + choice.words[-1].end

    def text(self, choice: Choice) -> str:
        return self.source[slice(*self.offsets(choice))]


def judged(
    question: Question, admitted: list[Admitted], ranker: Ranker
) -> Iterator[tuple[Admitted, Choice, set[str]]]:
    """Each fact's best span, and its second best if that is close."""
    rankings = [
        (each, heapq.nlargest(2, scored, key=lambda pair: pair[0]))
        for each in admitted
        if (scored := [(total(ranker.spans, one.fit + one.edges), one) for one in each.choices])
    ]
    leaders = [ranking[0][1] for _, ranking in rankings]
    # A fact with no span to offer is what "am I allergic to nuts?" itself says.
    is_confirmed = question.form == "whether" and len(rankings) < len(admitted)
    if is_confirmed or not any(map(_is_on_topic, leaders)):
        return
    for each, ranking in rankings:
        if _is_anothers(ranking[0][1]) or _is_how_to(question, ranking[0][1]):
            continue
        rivals = [leader for leader in leaders if leader is not ranking[0][1]]
        lead = ranking[0][0] - ranking[1][0] if ranking[1:] else 9 * _STEP
        yield each, ranking[0][1], evidence(question, ranking[0][1], rivals, lead // _STEP)
        if lead < 2 * _STEP:
            yield each, ranking[1][1], evidence(question, ranking[1][1], rivals, -1 - lead // _STEP)


def _is_on_topic(choice: Choice) -> bool:
    """To share only "my" with a question is not enough, if it names anything more."""
    named = [each for each in choice.found if each.is_strong and each.term.role != "owner me"]
    return not named or any(each.how != MISSING or each not in choice.unmet for each in named)


def _is_anothers(choice: Choice) -> bool:
    """ "His email" and a shop's "write to us" are never "my email"."""
    roles, fact = [each.term.role for each in choice.found], choice.fact
    if "owner me" not in roles[:-1] or {"owner", "name"} & set(roles):
        return False
    mine, owned = choice.found[roles.index("owner me") :][:2]
    if any(at and fact.words[at - 1].text in english.THEIRS for at in owned.places):
        return True
    is_ours = fact.speaker == "assistant" and any(word.text in ("us", "our") for word in fact.own)
    return is_ours and not mine.is_met


def _is_how_to(question: Question, choice: Choice) -> bool:
    """ "How do I reset my password?" does not ask for the password."""
    is_doing = question.form == "how" and any(term.role == "me" for term in question.terms)
    return is_doing and any(each.is_strong and each.how == MISSING for each in choice.unmet)
