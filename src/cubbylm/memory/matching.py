"""How a fact accounts for each term of a question."""

from typing import NamedTuple

from cubbylm.memory import english
from cubbylm.memory.questions import Term
from cubbylm.memory.readings import KEPT, MEANT, NEARBY, SHARED
from cubbylm.memory.values import Span
from cubbylm.memory.words import Word

SAID, RELATED, FOLLOWS, MISSING = "said", "related", "follows", "missing"
WORTH = {SAID: 4, MEANT: 4, RELATED: 3, KEPT: 3, SHARED: 2, FOLLOWS: 1, NEARBY: 1, MISSING: 0}
_WEAK_ROLES = ("me", "general", "measure")


class Stated(NamedTuple):
    """A stored fact, read again."""

    number: int
    speaker: str  # "user" or "assistant"
    words: list[Word]  # of its sentence
    clause: Span
    value: Span
    borrowed: dict[str, str]
    is_replaced: bool
    replaces: bool

    @property
    def own(self) -> list[Word]:
        return self.words[slice(*self.clause)]


class Match(NamedTuple):
    term: Term
    how: str
    places: list[int]  # in the fact's words

    @property
    def is_met(self) -> bool:
        return WORTH[self.how] >= WORTH[KEPT]

    @property
    def is_strong(self) -> bool:
        return self.term.role not in _WEAK_ROLES


def match(term: Term, fact: Stated) -> Match:
    words, atom = fact.words, term.word.atom
    inside = range(*fact.clause)
    if places := [at for at in inside if _is_same(term.word, words[at])]:
        return Match(term, SAID, places)
    related = english.RELATED.get(atom, frozenset())
    if fact.borrowed.get(atom) == MEANT:
        return Match(term, MEANT, [at for at in inside if words[at].tag == "it"][:1])
    if places := [at for at in inside if _is_related(term.word, related, words[at])]:
        return Match(term, RELATED, places)
    if loans := [fact.borrowed[each] for each in (atom, *sorted(related)) if each in fact.borrowed]:
        return Match(term, max(loans, key=WORTH.__getitem__), [])
    follows = any(word.atom == atom for word in words[fact.clause[1] :])
    return Match(term, FOLLOWS if follows else MISSING, [])


def coverage(found: list[Match]) -> int:
    return sum(WORTH[each.how] * (1 + each.is_strong) for each in found)


def _is_same(asked: Word, said: Word) -> bool:
    """Simon and Simone share a stem, but are two people."""
    if asked.atom != said.atom:
        return False
    are_names = asked.tag == said.tag == "name"
    return not are_names or asked.text.removesuffix("s") == said.text.removesuffix("s")


def _is_related(asked: Word, related: frozenset[str], said: Word) -> bool:
    """A listed synonym, or a word built on the same root: teach and teacher, book and textbook."""
    if said.atom in related:
        return True
    short, long = sorted((asked.atom, said.atom), key=len)
    if len(short) < 4 or not {asked.tag, said.tag} <= {"word", "verb"}:
        return False
    return long.startswith(short) or (long.endswith(short) and len(long) > len(short) + 2)
