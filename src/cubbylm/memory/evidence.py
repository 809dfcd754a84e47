"""Describe how well each admitted fact, with its best span, answers a question among its rivals."""

import itertools

from cubbylm.memory import english
from cubbylm.memory.clauses import is_correction
from cubbylm.memory.matching import SAID, Match, coverage
from cubbylm.memory.questions import Question
from cubbylm.memory.readings import KEPT, atoms_of, leans
from cubbylm.memory.spans import Choice
from cubbylm.memory.values import family_of
from cubbylm.memory.words import Word, governor, is_owner

_DIMENSIONS = english.KIND_NAMES["metre"]


def evidence(question: Question, choice: Choice, rivals: list[Choice], lead: int) -> set[str]:
    """`lead` is the span's over the fact's other spans, in steps."""
    (start, end), (first, last) = choice.span, choice.fact.value
    default = (
        "is" if (start, end) == (first, last) else "in" if start < last and first < end else "not"
    )
    features = {
        *_at_least("sure", lead + 2, 7),
        f"default {default}",
        f"default {default} replaced {choice.fact.is_replaced}",
        f"replaces {choice.fact.replaces} lacks {any(each.is_strong for each in choice.unmet)}",
        f"form {question.form}",
        f"manner {_manner(choice)}",
        f"by {choice.fact.speaker}",
        f"length {min(len(choice.words), 4)}",
        *choice.fit,
        *_terms(question, choice, rivals),
        *_grammar(choice),
        *_leftovers(question, choice),
        *_standing(choice, rivals),
    }
    for word in choice.fact.own:
        if word.tag in ("be", "aux"):
            features.add(f"has {word.text} {question.tense}")
        elif word.tag in ("aside", "but", "it"):
            features.add(f"has {word.text}")
    return features


def _manner(choice: Choice) -> str:
    stance = "leans" if leans(choice.fact.borrowed) else "stands"
    return f"{stance} corrects" if is_correction(choice.fact.own) else stance


def _at_least(name: str, count: int, most: int = 3) -> list[str]:
    return [f"{name} >= {least}" for least in range(1, min(count, most) + 1)]


def _terms(question: Question, choice: Choice, rivals: list[Choice]) -> list[str]:
    features = [f"term {each.term.role} {each.how}" for each in choice.found]
    lacking = [each for each in choice.unmet if each.is_strong]
    for each in choice.unmet:
        role, atom, number = each.term.role, each.term.word.atom, choice.found.index(each)
        elsewhere = any(rival.found[number].how == SAID for rival in rivals)
        features += [
            f"lacks {role}",
            f"lacks {role} {each.how} {elsewhere}",
            f"lacks {role} asking {question.form}",
            f"lacks {role} gets {family_of(choice.kind)}",
            f"lacks the word {atom}",
            f"lacks the word {atom} gets {family_of(choice.kind)}",
            f"lacks {each.is_strong} {each.how}",
            *(f"lacks {role} a {kind}" for kind in english.KINDS.get(each.term.word.text, ())),
            f"lacks {each.is_strong} said elsewhere {elsewhere}",
        ]
    for number, each in enumerate(choice.found):
        if not each.is_met and any(rival.found[number].how == SAID for rival in rivals):
            features.append(f"a rival says {each.term.role} {each in choice.unmet}")
    strong = [each for each in choice.found if each.is_strong]
    features += _at_least("lacking", len(lacking))
    features += _at_least("missing", sum(each.how == "missing" for each in lacking))
    features += _at_least("met", len(strong) - len(lacking))
    features += _at_least("said", sum(each.how == SAID for each in strong))
    features.append(f"accounts for {min(len(strong) - len(lacking), 4)} of {min(len(strong), 5)}")
    return features


def _grammar(choice: Choice) -> list[str]:
    """Whether the question's words play the same parts in the fact."""
    words, features = choice.fact.words, []
    placed = [each for each in choice.found if each.places]
    for term, _, places in placed:
        parts = [(governor(words, at), is_owner(words, at)) for at in places]
        theirs, owns = max(parts, key=lambda part: part == (term.governor, term.is_owner))
        features.append(f"hangs {term.governor} {theirs}")
        features.append(f"hangs {term.role} {term.governor == theirs} {term.is_owner} {owns}")
    for one, other in itertools.combinations(placed, 2):
        is_ordered = min(one.places) <= max(other.places)
        features += [f"order {one.term.role} {other.term.role} {is_ordered}", f"order {is_ordered}"]
    for one, other in itertools.pairwise(choice.found):
        if other.term.word.start - one.term.word.end < 4 and (one.places or other.places):
            apart = _apart(one, other)
            features += [f"phrase {one.term.role} {other.term.role} {apart}", f"phrase {apart}"]
    return features


def _apart(one: Match, other: Match) -> str:
    if gaps := {b - a for a in one.places for b in other.places}:
        return "joined" if gaps & {0, 1, 2} else "parted"
    return f"{one.is_met} {other.is_met}"


def _leftovers(question: Question, choice: Choice) -> list[str]:
    """A spare word where a term is lacking is a near miss, unless it says the same."""
    features = [f"spare word {word.atom}" for word, _ in choice.spare]
    features += [f"spare word {word.atom} asking {question.form}" for word, _ in choice.spare]
    for (word, place), each in itertools.product(choice.spare, choice.unmet):
        features.append(f"swap {each.term.word.atom} {word.atom}")
        features.append(f"swap {each.term.role} for {place}")
        if _are_alike(each.term.word, word):
            features.append("contrast")
    if not any(each.is_strong for each in choice.unmet):
        features += [f"swap nothing for {place}" for _, place in choice.spare]
    if any(not each.is_met and each.term.word.atom in _DIMENSIONS for each in choice.found):
        features += ["contrast" for word, _ in choice.spare if word.atom in _DIMENSIONS]
    # A bare answer has no words to spare, but the question that it answered had.
    asked = {term.word.atom for term in question.terms}
    kept = [atom for atom, how in choice.fact.borrowed.items() if how == KEPT and atom not in asked]
    features += [f"swap {each.term.role} for kept {bool(kept)}" for each in choice.unmet]
    early = [place for _, place in choice.spare if "late" not in place and "change" not in place]
    return features + _at_least("spare", len(choice.spare)) + _at_least("early", len(early))


def _are_alike(one: Word, other: Word) -> bool:
    """Two of a kind: Monday and Friday, sister and brother."""
    return not set(english.KINDS.get(one.text, ())).isdisjoint(english.KINDS.get(other.text, ()))


def _merit(choice: Choice) -> int:
    """Coverage, counting a term that names the kind of value as met."""
    named = [each for each in choice.found if not each.is_met and each not in choice.unmet]
    return coverage(choice.found) + 5 * len(named)


def _standing(choice: Choice, rivals: list[Choice]) -> list[str]:
    ours = _merit(choice)
    lead = ours - max(map(_merit, rivals), default=0)
    features = _at_least("ahead", (lead + 1) // 2, 4) + _at_least("behind", (1 - lead) // 2, 4)
    alike = [each for each in rivals if _could_swap(choice, each)]
    features += _at_least("alike", len(alike), 2)
    for other in rivals:
        if _merit(other) == ours:
            order = "later" if other.fact.number > choice.fact.number else "earlier"
            features.append(f"tied with {order} {other in alike} {other.fact.speaker}")
            spare = len(other.spare) - len(choice.spare)
            features.append(f"tied with {'more' if spare > 0 else 'less' if spare else 'as'} spare")

    earlier = [each for each in alike if each.fact.number < choice.fact.number]
    if earlier and _merit(source := max(reversed(earlier), key=_merit)) >= ours:
        features += _succession("succeeds", source, choice)
    for later in alike:
        if later.fact.number > choice.fact.number:
            features += _succession("yields", choice, later)
    return features


def _could_swap(one: Choice, other: Choice) -> bool:
    """Different values of one family."""
    is_alike = family_of(one.kind) == family_of(other.kind)
    return is_alike and not set(atoms_of(one.words)) <= set(atoms_of(other.words))


def _succession(side: str, old: Choice, new: Choice) -> list[str]:
    """Whether a later value is a correction of an earlier one, or about something else."""
    if new.fact.speaker != "user" and old.fact.speaker == "user":
        return [f"{side} read-back"]
    known = set(atoms_of(old.fact.words))
    novel = [
        (word, place)
        for word, place in new.spare
        if word.atom not in known and not place.startswith(("change", "me"))
    ]
    lost = [
        ours.term.role
        for ours, theirs in zip(old.found, new.found, strict=True)
        if ours.is_met and ours.is_strong and not theirs.is_met
    ]
    is_full = not any(each.is_strong for each in old.unmet)
    subject = any("late" not in place and "verb" not in place for _, place in novel)
    features = [
        f"{side} full {is_full} {_manner(new)}",
        f"{side} {_manner(new)} subject {subject} lost {bool(lost)}",
        f"{side} novel {min(len(novel), 3)} lost {min(len(lost), 2)}",
        f"{side} {family_of(new.kind)} same kind {old.kind == new.kind}",
    ]
    features += [f"{side} novel {place}" for _, place in novel]
    features += [f"{side} lost {role}" for role in lost]
    cues = [word for word in new.fact.words if word.tag not in ("name", "number", "stop")]
    return features + [f"{side} cue {word.atom or word.text}" for word in cues[:12] if not subject]
