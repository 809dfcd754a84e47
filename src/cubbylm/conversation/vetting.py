"""What must not be offered, however many votes it has."""

import re
from collections import defaultdict
from collections.abc import Iterable

from cubbylm.conversation.recalling import SlotPointer
from cubbylm.conversation.suggesting import CERTAIN
from cubbylm.parts import Parts
from cubbylm.recall.english.words import CONTENT, fold, read_words
from cubbylm.recall.facts import Fact
from cubbylm.text.words import WORD

_DIGIT = re.compile(r"\d")
_WITH_DIGIT = re.compile(r"(?<!\S)[^\s\d]*+\d\S*")
_LAST_CLAUSE = re.compile(r"(?s)(?:.*(?:[.!?,;]\s|\n|\s(?:and|but|so|that)\s))?(.*)")
_PLAUSIBLE = CERTAIN // 16
_LONGEST_NAME = 3  # words; of a longer value, only the names and numbers tell it apart
_CONTEXT = 200  # characters


class Vetter:
    """Refuses a replaced value, another slot's value, and a guess at a number."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self._numbers: set[str] = set()  # the conversation's words that have a digit
        self._holders: dict[str, list[Fact]] = defaultdict(list)  # by each word of their values

    def notice(self, message: str, facts: list[Fact]) -> None:
        self._numbers.update(*map(WORD.findall, _WITH_DIGIT.findall(message)))
        for fact in facts:
            for word in _telling_words(fact):
                self._holders[word].append(fact)

    def allows(
        self, slots: SlotPointer | None, role: str, before: str, word: str, chance: int
    ) -> bool:
        word = word.lstrip()
        if (
            not word.isalpha()
            and _DIGIT.search(word)
            and not self._is_written(before, word, chance)
        ):
            return False
        if not (slots and (holders := self._holders.get(fold(word[:_CONTEXT])))):
            return True
        lapsed = slots.lapsed()
        # A read-back of a replaced value does not keep it alive, but its teller's own word does.
        tellers = {fact.speaker for fact in holders if fact.id in lapsed}
        standing = [
            fact
            for fact in holders
            if fact.id not in lapsed and (not tellers or fact.speaker in tellers)
        ]
        return bool(standing) and not _fills_another_slot(slots, role, before, standing)

    def _is_written(self, before: str, number: str, chance: int) -> bool:
        """Here; or in the training text, if it is more than one guess among many."""
        if number in self._numbers or (chance >= _PLAUSIBLE and self.parts.knows(number)):
            return True
        return number in before and number in WORD.findall(before)


def _telling_words(fact: Fact) -> set[str]:
    words = [word for word in read_words(fact.value, fact.speaker) if word.tag in CONTENT]
    if len(words) > _LONGEST_NAME:
        words = [word for word in words if word.tag in ("name", "number")]
    return {each for word in words for each in WORD.findall(word.text)}


def _fills_another_slot(slots: SlotPointer, role: str, before: str, facts: list[Fact]) -> bool:
    """Whether the text names a slot and has reached its value, and none of the facts is for it."""
    blanks = slots.blanks(before, role)
    values = [fact.value.lower() for fact in facts]
    for start, answers in blanks.items():
        so_far = before[start:].lower()
        if WORD.search(so_far) and not any(value.startswith(so_far) for value in values):
            continue
        if answers:
            return not any(answer.fact.value.lower() in values for answer in answers)
        clause = _LAST_CLAUSE.match(before[:start], max(start - _CONTEXT, 0))
        named = _names(word.atom for word in read_words(clause[1] if clause else "", role))
        return not any(named <= _names(fact.slot) for fact in facts)
    return False


def _names(atoms: Iterable[str]) -> set[str]:
    """ "My" and "your" are alike here, as a caller may not say who is typing."""
    return {atom[0] if atom[0] == "@" else atom for atom in atoms if atom}
