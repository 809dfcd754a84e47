"""A conversation as the engine has read it, kept true to what the memory still holds."""

from cubbylm.conversation.recalling import Slot, SlotPointer
from cubbylm.conversation.transcript import Transcript, Turn
from cubbylm.conversation.vetting import Vetter
from cubbylm.recall.memory import Heard, Memory
from cubbylm.recall.ranker import WHOLE
from cubbylm.step.chances import CERTAIN
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.tokens.words import WORD
from cubbylm.writing.typist import Typist, Words

_LAST_WORD = 100  # characters


class Reading:
    """Joins the engine's offers with the facts: they add a value, and refuse others."""

    def __init__(self, typist: Typist, transcript: Transcript, memory: Memory) -> None:
        self.typist, self.slots = typist, SlotPointer(memory)
        self.transcript = transcript
        self._vetter = Vetter(self.slots)

    def append(self, role: str, name: str | None, heard: Heard) -> None:
        self.slots.notice(heard.facts)
        self._vetter.notice(heard.facts)
        self.transcript.turns.append(Turn(role, name or role, heard.text, heard.number, []))
        self.typist.append(self.typist.vocabulary.encode_message(role, heard.text))

    def catch_up(self) -> None:
        """What the memory has forgotten, the pointer must not copy."""
        if self.slots.is_stale() and self.transcript.refresh(self.slots.memory.text_of):
            self.read_again()

    def read_again(self) -> None:
        self.typist.append([BOUNDARY, *self.transcript.ids(self.typist.vocabulary)])

    def words(self, draft: str, role: str, count: int) -> Words:
        refused, words = b"", self.typist.words(draft, role, count)
        while self._vetter.minds(words[0]):
            placed = [(word, len(draft) - covers) for word, covers, _ in zip(*words, strict=False)]
            more = self._vetter.refusals(role, draft, placed)
            if more in refused:  # none; or the typed word itself, which may always stay
                break
            refused += more
            words = self.typist.words(draft, role, count, refused)
        slot = self._slot(draft, role)
        return slot.mixed(draft, words, count) if slot else words

    def ghost(self, draft: str, role: str, least: int) -> tuple[str, int]:
        if recalled := self.recalled(draft, role, least):
            return recalled
        refused = b""
        while True:
            text, chance = self.typist.ghost(draft, role, least, refused)
            found = WORD.finditer(draft + text, max(len(draft) - _LAST_WORD, 0)) if text else ()
            placed = [(word[0], word.start()) for word in found if word.end() > len(draft)]
            more = self._vetter.refusals(role, draft + text, placed)
            if more in refused:
                return ("", 0) if more else (text, chance)
            refused += more

    def recalled(self, draft: str, role: str, least: int = 0) -> tuple[str, int] | None:
        """The rest of a stored value and its chance, if that is over a half and reaches `least`."""
        for space in ("", " "):
            slot = self._slot(draft + space, role)
            if slot and (chance := CERTAIN * slot.share // WHOLE) >= max(least, CERTAIN // 2 + 1):
                return space + slot.rest(draft + space), chance
        return None

    def _slot(self, draft: str, role: str) -> Slot | None:
        slot = self.slots.find(draft, role)
        is_blocked = slot and self.typist.is_blocked(draft[: slot.start], slot.fact.value)
        return None if is_blocked else slot
