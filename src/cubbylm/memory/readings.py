"""A clause, understood as far as it can be with no question asked."""

from typing import NamedTuple

from cubbylm.memory.clauses import Clause
from cubbylm.memory.values import Span, family_of, kind_of
from cubbylm.memory.words import Word

# How a clause came by an atom that it does not say: through a pronoun, by leaving it understood,
# from earlier in its sentence, or from a sentence just before.
MEANT, KEPT, SHARED, NEARBY = "meant", "kept", "shared", "nearby"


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
        if self.clause.mood != "states" or not self.value or not self.key:
            return False
        has_own_key = len(atoms_of(self.own)) > len(atoms_of(self.value_words))
        is_plain = self.family in ("text", "state")
        if self.family == "state" and not has_own_key:  # "that's wrong"
            return False
        if self.speaker != "assistant":
            return has_own_key or not is_plain or leans(self.borrowed)
        return not is_plain or (has_own_key and any(word.tag == "be" for word in self.own))


def atoms_of(words: list[Word]) -> list[str]:
    return [word.atom for word in words if word.atom]


def leans(borrowed: dict[str, str]) -> bool:
    """Whether a clause needs an earlier one to be understood."""
    return MEANT in borrowed.values() or KEPT in borrowed.values()
