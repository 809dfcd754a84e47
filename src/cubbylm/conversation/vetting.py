"""What the facts forbid to offer: a replaced value, and another slot's value."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable

from cubbylm.conversation.recalling import SlotPointer
from cubbylm.recall.english.words import CONTENT, fold, read_words
from cubbylm.recall.facts import Fact
from cubbylm.tokens.words import WORD

_LAST_CLAUSE = re.compile(r"(?s)(?:.*(?:[.!?,;]\s|\n|\s(?:and|but|so|that)\s))?(.*)")
_LONGEST_NAME = 3  # words; of a longer value, only the names and numbers tell it apart
_CONTEXT = 200  # characters


class Vetter:
    def __init__(self, slots: SlotPointer) -> None:
        self._slots = slots
        self._holders: dict[str, list[Fact]] = defaultdict(list)  # by each word of their values

    def notice(self, facts: list[Fact]) -> None:
        for fact in facts:
            for word in _telling_words(fact):
                self._holders[word].append(fact)

    def minds(self, words: Iterable[str]) -> bool:
        """Whether any is a word of a value, as few are."""
        return not self._holders.keys().isdisjoint(map(_folded, words))

    def refusals(self, role: str, text: str, words: Iterable[tuple[str, int]]) -> bytes:
        """A line for each word that may not stand at its offset in the text."""
        refused = b""
        for word, at in words:
            holders = self._holders.get(_folded(word))
            if holders and not self._allows(role, text[:at], holders):
                refused += word.lstrip().encode() + b"\n"
        return refused

    def _allows(self, role: str, before: str, holders: list[Fact]) -> bool:
        slots = self._slots
        lapsed = slots.lapsed()
        # A read-back of a replaced value does not keep it alive, but its teller's own word does.
        tellers = {fact.speaker for fact in holders if fact.id in lapsed}
        standing = [
            fact
            for fact in holders
            if fact.id not in lapsed and (not tellers or fact.speaker in tellers)
        ]
        return bool(standing) and not _fills_another_slot(slots, role, before, standing)


@functools.lru_cache(4096)
def _folded(word: str) -> str:
    return fold(word.lstrip())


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
