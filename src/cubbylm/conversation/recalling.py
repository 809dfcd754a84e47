"""The slot pointer: when a draft names a stored fact's slot, its value joins the mixture."""

import re
from typing import NamedTuple

from cubbylm.recall.english.questions import blanks_in
from cubbylm.recall.facts import Fact
from cubbylm.recall.forgetting import mentions
from cubbylm.recall.memory import Memory
from cubbylm.recall.ranker import ENOUGH, WHOLE
from cubbylm.step.chances import CERTAIN
from cubbylm.writing.typist import Words

_REACH = 100  # characters; a value that began further back is not followed
_CONTEXT = 300
_SUREST = WHOLE * 63 // 64
_NEXT_WORD = re.compile(r"\S*[^\s,;]|\S+")


class Slot(NamedTuple):
    fact: Fact
    start: int  # where its value begins in the draft
    share: int  # of all votes, out of WHOLE

    def rest(self, draft: str) -> str:
        return self.fact.value[len(draft) - self.start :]

    def word(self, draft: str) -> tuple[str, int]:
        """The word of the value that is being typed, and how many characters it replaces."""
        at = self.fact.value.rfind(" ", 0, len(draft) - self.start) + 1
        word = _NEXT_WORD.search(self.fact.value, at)
        return word[0] if word else "", len(draft) - self.start - at

    def mixed(self, draft: str, words: Words, count: int) -> Words:
        rest, own = WHOLE - self.share, self.word(draft)
        mixture = {
            (text, covers): odds * rest // WHOLE for text, covers, odds in zip(*words, strict=False)
        }
        mixture[own] = mixture.get(own, 0) + CERTAIN * self.share // WHOLE
        best = sorted(mixture, key=lambda word: -mixture[word])[:count]
        return (
            [text for text, _ in best],
            [covers for _, covers in best],
            [mixture[word] for word in best],
        )


class SlotPointer:
    """Asking the memory costs as much as many keystrokes, so it asks only where a value fits."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._revision = memory.revision()
        self._leads: set[str] = set()  # the two words before each value of this conversation
        self._told: list[Fact] = []
        self._lapsed: set[int] | None = None
        self._last: tuple[str, str, dict[int, list[Slot]]] | None = None
        self._asked: dict[tuple[str, str], list[Slot]] = {}

    def notice(self, facts: list[Fact]) -> None:
        """The memory has changed, and these facts are new."""
        self._last, self._asked, self._lapsed = None, {}, None
        self._told += facts
        for fact in facts:
            before = fact.source[max(fact.span[0] - _REACH, 0) : fact.span[0]]
            self._leads.add(" ".join(before.lower().split()[-2:]))

    def is_stale(self) -> bool:
        """Whether a fact may have been forgotten since this was last asked."""
        seen, self._revision = self._revision, self.memory.revision()
        if seen == self._revision:
            return False
        self.notice([])
        return seen[1:] != self._revision[1:]

    def find(self, draft: str, role: str) -> Slot | None:
        """The fact whose value the draft has reached, or is part of the way through."""
        for start, slots in self.blanks(draft, role).items():
            for slot in slots:
                if slot.fact.value.lower().startswith(draft[start:].lower()) and slot.rest(draft):
                    return slot
        return None

    def blanks(self, draft: str, role: str) -> dict[int, list[Slot]]:
        """The draft's last places where a value could start, latest first, and what fits there."""
        whole_words = draft[: draft.rfind(" ") + 1]
        if not self._last or self._last[0] != whole_words or self._last[1] != role:
            self._last = whole_words, role, self._blanks(whole_words, role)
        return self._last[2]

    def lapsed(self) -> set[int]:
        """The ids of this conversation's facts that were replaced or taken back."""
        if self._lapsed is None:
            self._lapsed = self.memory.lapsed(self._told)
        return self._lapsed

    def _blanks(self, text: str, role: str) -> dict[int, list[Slot]]:
        starts = blanks_in(text, max(len(text) - _REACH, 0), self._leads)
        if not starts:
            return {}
        asked = {(text[:start], role): start for start in reversed(starts[-2:])}
        self._asked = {
            key: self._asked[key] if key in self._asked else self._ask(*key) for key in asked
        }
        return {start: self._asked[key] for key, start in asked.items()}

    def _ask(self, text: str, role: str) -> list[Slot]:
        answers = self.memory.explain(text[-_CONTEXT:], role, is_blank=True)
        likely = ((self._up_to_date(a.fact), ENOUGH + a.score) for a in answers[:1] if a.score > 0)
        return [Slot(fact, len(text), min(share, _SUREST)) for fact, share in likely if fact]

    def _up_to_date(self, fact: Fact) -> Fact | None:
        """A read-back stands as a fact of its own, but it follows the value that it repeated."""
        for told in reversed(self._told):
            if told.id in self.lapsed() and (told.id == fact.id or _repeats(fact, told)):
                latest = self.memory.history(told)[-1]
                return None if self.memory.lapsed([latest]) else latest
        return fact


def _repeats(later: Fact, earlier: Fact) -> bool:
    return later.speaker != earlier.speaker and bool(mentions([earlier.value]).search(later.value))
