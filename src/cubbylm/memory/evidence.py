"""Describe how a span of a fact would answer a question. The ranker weighs the descriptions."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from cubbylm.memory import english
from cubbylm.memory.clauses import is_correction
from cubbylm.memory.questions import Question, Term
from cubbylm.memory.slots import MEANT, NEARBY, SHARED
from cubbylm.memory.values import (
    Span,
    around,
    family_of,
    kind_names,
    kind_of,
    label,
    shape_of,
    span_features,
    spans_in,
)
from cubbylm.memory.words import CONTENT, PEOPLE, Word, governor, is_owner

SAID, RELATED, FOLLOWS, MISSING = "said", "related", "follows", "missing"
_WORTH = {SAID: 4, RELATED: 3, MEANT: 3, SHARED: 2, FOLLOWS: 1, NEARBY: 1, MISSING: 0}
_WEAK_ROLES = ("me", "general", "measure")


class Stated(NamedTuple):
    """A stored fact, read again."""

    number: int
    speaker: str
    words: list[Word]  # of its sentence
    clause: Span
    value: Span
    borrowed: dict[str, str]
    is_replaced: bool


class Candidate(NamedTuple):
    fact: Stated
    span: Span
    shared: list[str]  # features that every span of the fact has
    own: list[str]


class Match(NamedTuple):
    """How a fact accounts for one term of the question."""

    term: Term
    how: str
    places: list[int]


def candidates(question: Question, facts: list[Stated]) -> Iterator[Candidate]:
    matches = [[_match(term, fact) for term in question.terms] for fact in facts]
    for fact, found in zip(facts, matches, strict=True):
        shared = _fact_features(question, fact, found, matches)
        rivals = [(other, theirs) for other, theirs in zip(facts, matches, strict=True)]
        shared += _standing(fact, found, rivals)
        asked = {at for match in found if match.how == SAID for at in match.places}
        later = [
            other
            for other, theirs in rivals
            if other.number > fact.number and _covers(theirs, found)
        ]
        for span in spans_in(fact.words, *fact.clause):
            if not all(at in asked or not fact.words[at].atom for at in range(*span)):
                yield Candidate(fact, span, shared, _span_features(question, fact, found, span, later))


def _is_same(asked: Word, said: Word) -> bool:
    """Simon and Simone share a stem, but are two people."""
    if asked.atom != said.atom:
        return False
    are_names = asked.tag == said.tag == "name"
    return not are_names or asked.text.removesuffix("s") == said.text.removesuffix("s")


def _match(term: Term, fact: Stated) -> Match:
    words, atom = fact.words, term.word.atom
    inside = range(*fact.clause)
    if places := [at for at in inside if _is_same(term.word, words[at])]:
        return Match(term, SAID, places)
    related = english.RELATED.get(atom, frozenset())
    if fact.borrowed.get(atom) == MEANT:
        return Match(term, MEANT, [])
    if places := [at for at in inside if _is_related(term.word, related, words[at])]:
        return Match(term, RELATED, places)
    if atom in fact.borrowed:
        return Match(term, fact.borrowed[atom], [])
    if loans := [fact.borrowed[each] for each in sorted(related) if each in fact.borrowed]:
        return Match(term, max(loans, key=_WORTH.__getitem__), [])
    follows = any(word.atom == atom for word in words[fact.clause[1] :])
    return Match(term, FOLLOWS if follows else MISSING, [])


def _is_related(asked: Word, related: frozenset[str], said: Word) -> bool:
    """A listed synonym, or a word built on the same root: teach and teacher, book and textbook."""
    if said.atom in related:
        return True
    short, long = sorted((asked.atom, said.atom), key=len)
    if len(short) < 4 or not {asked.tag, said.tag} <= {"word", "verb"}:
        return False
    return long.startswith(short) or long.endswith(short)


def _coverage(found: list[Match]) -> int:
    return sum(_WORTH[match.how] * (1 if match.term.role in _WEAK_ROLES else 2) for match in found)


def _covers(theirs: list[Match], ours: list[Match]) -> bool:
    """Whether they account for every name and noun that we do."""
    return all(
        _WORTH[their.how] >= min(_WORTH[our.how], _WORTH[SHARED])
        for their, our in zip(theirs, ours, strict=True)
        if our.term.role not in (*_WEAK_ROLES, "verb", "owner me")
    )


def _manner(fact: Stated) -> str:
    own = fact.words[slice(*fact.clause)]
    leans = "leans" if MEANT in fact.borrowed.values() else "stands"
    return f"{leans} corrects" if is_correction(own) else leans


def _fact_features(
    question: Question, fact: Stated, found: list[Match], everyone: list[list[Match]]
) -> list[str]:
    words, manner = fact.words, _manner(fact)
    features = [f"form {question.form}", f"manner {manner}", f"by {fact.speaker}"]
    for number, (term, how, places) in enumerate(found):
        elsewhere = any(theirs[number].how == SAID for theirs in everyone)
        features += [f"term {term.role} {how}", f"term {term.role} {how} {elsewhere}"]
        features.append(f"term {term.role} {how} {manner}")
        if places:
            agreements = [(governor(words, at), is_owner(words, at)) for at in places]
            theirs, owns = max(agreements, key=lambda each: each == term[2:])
            features.append(f"hangs {term.governor} {theirs}")
            features.append(f"hangs {term.role} {term.governor == theirs} {term.is_owner} {owns}")
        else:
            features += [f"lacks {term.word.atom}", f"lacks {term.role} {how} {question.form}"]
    strong = [match for match in found if match.term.role not in _WEAK_ROLES]
    said = sum(match.how in (SAID, RELATED, MEANT) for match in strong)
    features.append(f"accounts {min(said, 4)} of {min(len(strong), 5)}")

    placed = [match for match in found if match.places]
    for one, other in itertools.combinations(placed, 2):
        is_ordered = min(one.places) < max(other.places)
        features.append(f"order {one.term.role} {other.term.role} {is_ordered}")
    for one, other in itertools.pairwise(found):
        if other.term.word.start - one.term.word.end < 4 and (one.places or other.places):
            gaps = [b - a for a in one.places for b in other.places]
            apart = "joined" if {1, 2} & set(gaps) else "parted" if gaps else one.how + other.how
            features.append(f"phrase {one.term.role} {other.term.role} {apart}")
    own = words[slice(*fact.clause)]
    features += {f"has {word.text} {question.tense}" for word in own if word.tag in ("be", "aux")}
    features += {f"has {word.text}" for word in own if word.tag in ("aside", "but")}
    return features


def _standing(fact: Stated, found: list[Match], rivals: list[tuple[Stated, list[Match]]]) -> list[str]:
    """How the fact stands among the others that were admitted."""
    others = [(other, _coverage(theirs)) for other, theirs in rivals if other is not fact]
    ours = _coverage(found)
    lead = ours - max((theirs for _, theirs in others), default=0)
    features = [f"lead {max(min(lead // 2, 4), -4)}"]
    for other, theirs in others:
        if theirs == ours:
            order = "later" if other.number > fact.number else "earlier"
            features.append(f"tied with {order} {other.speaker} {fact.speaker}")
    return list(dict.fromkeys(features))


def _span_features(
    question: Question, fact: Stated, found: list[Match], span: Span, later: list[Stated]
) -> list[str]:
    words, (start, end) = fact.words, span
    inside = words[start:end]
    kind, form = kind_of(inside), question.form
    under = governor(words, start)
    fit = "is" if span == fact.value else "in" if _overlap(span, fact.value) else "not"
    features = span_features(words, span, kind)
    features += [
        f"asks {form} gets {kind}",
        f"asks {form} under {under}",
        f"asks {form} ends {label(words[end - 1])}",
        f"gap {question.gap} under {under}",
        f"gap {question.gap} {form} {fit}",
        f"value {fit} replaced {fact.is_replaced}",
    ]
    features += {f"asks {form} gets {each}" for each in english.KINDS.get(inside[-1].text, ())}
    for other in later:
        if family_of(kind_of(other.words[slice(*other.value)])) == family_of(kind):
            features.append(f"followed {_manner(other)} {other.speaker} {fact.speaker} {fit}")
            break

    names = frozenset().union(*(kind_names(word) for word in inside))
    unmet = []
    for term, how, places in found:
        features.append(f"with {term.word.atom} gets {kind}")
        if term.word.atom in names:
            features.append(f"is a {term.role} {how}")
        elif _WORTH[how] < _WORTH[MEANT]:
            unmet.append((term, how))
            features.append(f"lacks {term.role} {how} gets {family_of(kind)} {under}")
            features.append(f"lacks {term.word.atom} gets {family_of(kind)}")
            if term.word.atom in _KIND_WORDS:
                features.append(f"is no {term.role} {kind}")
        if places:
            features += _bearing(words, term, how, places, span, kind, question.gap)
    return features + _leftovers(question, fact, found, span, unmet)


_KIND_WORDS = frozenset().union(*english.KIND_NAMES.values())


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _bearing(
    words: list[Word], term: Term, how: str, places: list[int], span: Span, kind: str, gap: str
) -> list[str]:
    """Where a word of the question stands, seen from the span."""
    start, end = span
    outside = [at for at in places if not start <= at < end]
    if not outside:
        edge = "first" if start in places else "last" if end - 1 in places else "within"
        return [f"holds {term.role} {how} {edge}", f"holds {how} {edge} {kind}"]
    at = min(outside, key=lambda at: start - at if at < start else 2 * (at - end + 1))
    side, between = ("before", words[at + 1 : start]) if at < start else ("after", words[end:at])
    family = family_of(kind)
    rivals = sum(family_of(shape_of(word.text, word.tag)) == family for word in between)
    path = " ".join(word.tag for word in between) if len(between) < 3 else "far"
    is_cut = any(word.tag in ("and", "mark", "but") for word in between)
    return [
        f"{side} {term.role} by {path}",
        f"{side} {term.role} past {min(rivals, 2)} {is_cut}",
        f"{side} {term.role} gap {gap}",
    ]


def _leftovers(
    question: Question, fact: Stated, found: list[Match], span: Span, unmet: list[tuple[Term, str]]
) -> list[str]:
    """What the clause says that neither the question nor the span accounts for."""
    words = fact.words
    placed = {at: match.term.role for match in found for at in match.places}
    features, roles = [], set()
    for at in range(*fact.clause):
        word = words[at]
        if not word.atom or at in placed or span[0] <= at < span[1]:
            continue
        role = "me" if word.tag in PEOPLE else family_of(shape_of(word.text, word.tag))
        role = "change" if word.atom in english.CHANGES else role
        following = at + 1 + (is_owner(words, at) and word.tag in CONTENT)
        if following in placed:
            place = "owns" if is_owner(words, at) else "modifies"
        elif at - 1 in placed or (at - 2 in placed and words[at - 1].tag == "'s"):
            place = "extends" if around(words, at - 1) and words[at - 1].tag != "'s" else "owned"
        else:
            place = "early" if at < span[0] else "late"
        roles.add(f"{role} {place}")
        features += [f"left {role} {place}", f"left {word.atom} {question.form}"]
        features += [f"swap {term.word.atom} {word.atom}" for term, _ in unmet]
        for term, _ in unmet:
            if _are_alike(term.word, word):
                features.append(f"contrast {term.role}")
    lacking = sorted({f"{term.role} {how}" for term, how in unmet})
    features += [f"swap {lack} for {role}" for lack in lacking or ["nothing"] for role in roles]
    early = min(sum(not role.endswith("late") for role in roles), 2)
    features.append(f"lacking {' '.join(lacking[:3])} left {early}")
    return features


def _are_alike(one: Word, other: Word) -> bool:
    """Two of a kind: Monday and Friday, sister and brother."""
    return not set(english.KINDS.get(one.text, ())).isdisjoint(english.KINDS.get(other.text, ()))
