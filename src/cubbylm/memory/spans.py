"""Describe how each span of one fact would answer a question."""

from collections.abc import Iterator
from typing import NamedTuple

from cubbylm.memory import english
from cubbylm.memory.matching import SAID, Match, Stated
from cubbylm.memory.questions import Question
from cubbylm.memory.values import (
    Span,
    edge_features,
    family_of,
    kind_names,
    kind_of,
    label,
    shape_of,
    spans_in,
    tail_of,
)
from cubbylm.memory.words import CONTENT, PEOPLE, Word, governor, is_owner

_KIND_WORDS = frozenset().union(*english.KIND_NAMES.values())


class Choice(NamedTuple):
    """A span of a fact, as an answer."""

    fact: Stated
    found: list[Match]
    span: Span
    kind: str
    unmet: list[Match]  # terms that neither the clause nor the kind of value accounts for
    spare: list[tuple[Word, str]]  # words that neither the question nor the span accounts for
    fit: list[str]  # features
    edges: list[str]

    @property
    def words(self) -> list[Word]:
        return self.fact.words[slice(*self.span)]


def choices(question: Question, fact: Stated, found: list[Match]) -> Iterator[Choice]:
    """The value is never only what the question itself says."""
    asked = {at for each in found if each.how == SAID for at in each.places}
    places = _places(fact, found)
    tail = tail_of(fact.words, *fact.clause)
    for span in dict.fromkeys([*spans_in(fact.words, *fact.clause), *filter(None, [tail])]):
        if not all(at in asked or not fact.words[at].atom for at in range(*span)):
            choice = _choice(question, fact, found, span, places)
            if span == tail:
                choice.fit.append(f"tail {span[1] > fact.clause[1]} {min(len(choice.spare), 2)}")
            yield choice


def _places(fact: Stated, found: list[Match]) -> dict[int, str]:
    """For each word that the question does not account for: its sort, and what it attaches to."""
    words, placed = fact.words, {at for each in found for at in each.places}
    places = {}
    for at in range(*fact.clause):
        word = words[at]
        if not word.atom or at in placed:
            continue
        sort = "me" if word.tag in PEOPLE else family_of(shape_of(word.text, word.tag))
        sort = "change" if word.atom in english.CHANGES else sort
        owns = is_owner(words, at)
        owner = at - 2 if at > 1 and words[at - 1].tag == "'s" else at - 1
        if at + 1 + (owns and word.tag in CONTENT) in placed:
            places[at] = f"{sort} {'owns' if owns else 'modifies'}"
        elif owner in placed:
            places[at] = f"{sort} {'owned' if is_owner(words, owner) else 'extends'}"
        else:
            places[at] = f"{sort} apart"
    return places


def _choice(
    question: Question, fact: Stated, found: list[Match], span: Span, places: dict[int, str]
) -> Choice:
    words, (start, end), form = fact.words, span, question.form
    inside = words[start:end]
    kind, names = kind_of(inside), kind_names(inside)
    under = governor(words, start + (inside[0].tag == "prep"))
    fit = [
        f"kind {kind}",
        f"asks {form} gets {kind}",
        f"asks {form} gets any {family_of(kind)}",
        f"asks {form} under {under}",
        f"gap {question.gap} under {under}",
        f"gap agrees {question.gap == under}",
    ]
    fit += {f"asks {form} gets a {each}" for each in english.KINDS.get(inside[-1].text, ())}

    if question.expected:
        fit.append(f"expected {family_of(kind) in question.expected}")
        fit.append(f"expected first {family_of(kind) == question.expected[0]}")

    unmet = []
    for each in found:
        role, atom = each.term.role, each.term.word.atom
        fit.append(f"with {atom} gets {family_of(kind)}")
        if atom in names:
            fit += [f"is a {role} {each.is_met}", "is the kind"]
        elif atom in _KIND_WORDS:
            fit += [
                f"is no {role} {each.is_met}",
                f"is no {atom}",
                f"is not the kind {family_of(kind)}",
            ]
        if not each.is_met and atom not in names:
            unmet.append(each)
        if each.places:
            fit += _bearing(words, each, span, kind, question.gap)

    spare = [
        (
            words[at],
            place if "apart" not in place else f"{place} {'early' if at < start else 'late'}",
        )
        for at, place in places.items()
        if not start <= at < end
    ]
    fit += [f"spare {place}" for _, place in spare]
    for side, at in (("left", start - 1), ("right", end)):
        if at in places:  # the span stops short, in the middle of a phrase
            inner = inside[0 if side == "left" else -1]
            fit += [f"short {side} {inner.tag} {words[at].tag}", f"short {side} {label(words[at])}"]
    if end + 1 in places and words[end].tag in ("and", "prep", "the", "mark"):
        fit.append(f"goes on {words[end].text} {places[end + 1].split()[0] == family_of(kind)}")
    fit += [f"spare {place} asking {form}" for _, place in spare if "apart" in place]
    edges = edge_features(words, span, kind)
    edges += [f"asks {form} ends {label(inside[-1])}", f"spares {min(len(spare), 3)} {form}"]
    edges += [f"takes {places[at]}" for at in range(start, end) if at in places]
    edges += [f"with {each.term.word.atom} length {min(len(inside), 3)}" for each in found]
    edges += [f"ends clause {all(not word.atom for word in words[end : fact.clause[1]])} {kind}"]
    return Choice(fact, found, span, kind, unmet, spare, fit, edges)


def _bearing(words: list[Word], found: Match, span: Span, kind: str, gap: str) -> list[str]:
    """Where a word of the question stands, seen from the span."""
    (start, end), role = span, found.term.role
    outside = [at for at in found.places if not start <= at < end]
    if not outside:
        edge = "first" if start in found.places else "last" if end - 1 in found.places else "within"
        return [f"holds {role} {found.how} {edge}", f"holds {found.how} {edge} {kind}"]
    at = min(outside, key=lambda at: start - at if at < start else 2 * (at - end + 1))
    side, between = ("before", words[at + 1 : start]) if at < start else ("after", words[end:at])
    family = family_of(kind)
    rivals = sum(family_of(shape_of(word.text, word.tag)) == family for word in between)
    path = " ".join(word.tag for word in between) if len(between) < 3 else "far"
    is_cut = any(word.tag in ("and", "mark", "but") for word in between)
    is_list = any(word.tag == "and" or word.text == "," for word in words[start:end])
    numbers = min(sum(word.tag == "number" for word in words[start:end]), 2)
    return [
        f"{side} by {path} list {is_list} numbers {numbers}",
        f"{side} {role} by {path}",
        f"{side} by {path} {family}",
        f"{side} past {min(rivals, 2)} {is_cut}",
        f"{side} {role} past {min(rivals, 2)} {is_cut}",
        f"{side} {role} gap {gap}",
    ]
