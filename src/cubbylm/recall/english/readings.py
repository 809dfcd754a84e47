"""A clause, understood as far as it can be with no question asked."""

import itertools
from typing import NamedTuple

from cubbylm.recall import english
from cubbylm.recall.english.clauses import Clause, is_correction
from cubbylm.recall.english.values import Span, family_of, kind_of
from cubbylm.recall.english.words import Word

# How a clause came by an atom that it does not say: through a pronoun, or left understood.
MEANT, KEPT = "meant", "kept"
_ONE_AT_A_TIME = english.stems("live work stay sit park drive call name belong")
_ENDINGS = english.stems("cancel cancelled canceled")
_FILLERS = english.stems("longer use")
_LIKES, _DISLIKES = english.stems("like love enjoy adore"), english.stems("hate dislike detest")
SEVERAL = _LIKES | _DISLIKES | english.stems("allergy allergic speak hobby")
"""A slot with one of these atoms holds every value that it is given."""


class Reading(NamedTuple):
    speaker: str
    words: list[Word]  # of its sentence
    clause: Clause
    value: Span | None
    key: tuple[str, ...]  # the slot's name, in order
    borrowed: dict[str, str]  # from atom to how
    subject: tuple[str, ...]

    @property
    def own(self) -> list[Word]:
        return self.words[self.clause.first : self.clause.end]

    @property
    def value_words(self) -> list[Word]:
        return self.words[slice(*self.value)] if self.value else []

    @property
    def family(self) -> str:
        return family_of(kind_of(self.value_words))

    @property
    def is_fact(self) -> bool:
        """Chatter has no value, or nothing that the value is of."""
        if self.clause.mood != "states" or not self.value or not self.key or self.takes_back:
            return False
        has_own_key = len(atoms_of(self.own)) > len(atoms_of(self.value_words))
        is_plain = self.family in ("text", "state")
        only_corrects = english.CHANGES.issuperset(atoms_of(self.value_words))
        if (self.family == "state" or only_corrects) and not has_own_key:  # "that's wrong"
            return False
        if self.speaker != "assistant":
            return has_own_key or not is_plain or bool(self.borrowed)
        return not is_plain or (has_own_key and any(word.tag == "be" for word in self.own))

    @property
    def corrects(self) -> bool:
        return is_correction(self.own)

    @property
    def overrules(self) -> bool:
        """Whether it gives a reason or says that something changed, which no read-back does."""
        return self.corrects or (self.clause.first > 0 and self.own[0].text == "so")

    @property
    def corrected_atoms(self) -> set[str]:
        """ "Make that 4:30 for ballet" names less than "ballet starts at 4"."""
        if any(
            verb.atom in english.CHANGES and verb.tag == "verb" and word.text in ("it", "them")
            for verb, word in itertools.pairwise(self.own)
        ):  # "The vet moved it": whoever did so, and why, is no part of the slot
            return {atom for atom in self.key if self.borrowed.get(atom) == MEANT}
        return set(self.key).intersection(atoms_of(self.own)) or set(self.key)

    @property
    def has_one_value(self) -> bool:
        """Ana has one locker and one home, but she can like many things, and be many."""
        texts = " ".join(word.text for word in self.own)
        if "used to" in texts or not SEVERAL.isdisjoint(self.key):
            return False
        if self.family not in ("text", "name"):
            return True
        tags = " ".join(word.tag for word in self.own)
        is_equated = any(word.tag == "be" or word.text in ":=" for word in self.own)
        is_added = "be word prep" in tags or any(word.text in ("too", "also") for word in self.own)
        is_single = not _ONE_AT_A_TIME.isdisjoint(atoms_of(self.own))
        return is_single or (is_equated and len(self.key) > 1 and not is_added)

    @property
    def takes_back(self) -> bool:
        ends = self.clause.mood == "states" and not _ENDINGS.isdisjoint(atoms_of(self.own[-2:]))
        return ends or self.clause.mood == "denies"

    @property
    def opposites(self) -> list[tuple[str, ...]]:
        """The slots where the same value is now untrue: to hate a thing is not to love it."""
        return [
            tuple(other if each == atom else each for each in self.key)
            for ours, theirs in ((_LIKES, _DISLIKES), (_DISLIKES, _LIKES))
            for atom in ours.intersection(self.key)
            for other in theirs
        ]

    def denies(self, slot: tuple[str, ...], value: set[str]) -> bool:
        """Whether it takes back this value of a slot that it names."""
        said = set(atoms_of(self.own))
        is_meant = self.clause.mood != "denies" or said >= value
        return is_meant and said <= {*slot, *value, *_FILLERS, *_ENDINGS}


def atoms_of(words: list[Word]) -> list[str]:
    return [word.atom for word in words if word.atom]
