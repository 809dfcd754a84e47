"""One conversation with a model."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from cubbylm.compiled.jit import Array
from cubbylm.conversation.explaining import explain
from cubbylm.conversation.generating import Sampler, finish_word, tokens_after
from cubbylm.conversation.ghosting import ghost_text
from cubbylm.conversation.offering import offered_words
from cubbylm.conversation.recalling import Slot, SlotPointer
from cubbylm.conversation.replying import reply_to
from cubbylm.conversation.suggesting import CERTAIN, Vetting
from cubbylm.conversation.transcript import Transcript, Turn
from cubbylm.conversation.vetting import Vetter
from cubbylm.corpus.documents import checked_text, role_named, users_name
from cubbylm.errors import CubbyError, in_parts, whole_number
from cubbylm.parts import Parts
from cubbylm.reader.state import Cursor
from cubbylm.reader.steps import pushed, start, vote
from cubbylm.recall.memory import Heard, Memory
from cubbylm.recall.ranker import WHOLE
from cubbylm.results import Admitted, Evidence, Ghost, Reply, Suggestion, Token
from cubbylm.text.apostrophes import in_style_of, with_apostrophe
from cubbylm.text.drafts import Draft
from cubbylm.text.vocabulary import MARKS, SPEAKER_MARKS

CONFIDENCE = 0.8
MOST_SUGGESTIONS = 100
MOST_TOKENS = 1_000_000
_LONGEST_REPLY = 40  # tokens


class Session:
    """A conversation's state. Made by `Model.session`, for one thread at a time."""

    def __init__(
        self, parts: Parts, messages: list[tuple[str, str | None, str]], memory: Memory | None
    ) -> None:
        """A message is a role, the name of its speaker if it has one, and a text."""
        if not isinstance(memory, Memory | None):
            raise CubbyError(f"memory must be a cubbylm.Memory, not {type(memory).__name__}")
        self._parts = parts
        self._cursor = start(parts.reader)
        self._turn = "user"
        self._last_draft: tuple[str, str, Cursor] | None = None
        self._slots = SlotPointer(memory) if memory else None
        self._transcript = Transcript()
        self._vetter = Vetter(parts)
        self._own_reply: str | None = None
        if messages:
            heard = self.memory.tell_all((name or role, text) for role, name, text in messages)
            for (role, name, _), each in zip(messages, heard, strict=True):
                self._append(role, name, each)

    @property
    def memory(self) -> Memory:
        """The facts of this conversation."""
        return self._pointer().memory

    def messages(self) -> list[dict[str, str]]:
        """Those added so far, with blanks where a fact was forgotten."""
        self._catch_up()
        return [
            {"role": role, "content": text} | ({} if speaker == role else {"name": speaker})
            for role, speaker, text, *_ in self._transcript.turns
        ]

    def add(self, role: str, content: str, name: str | None = None) -> None:
        """Append a finished message, and tell it to the memory: as by `name`, if there is one."""
        role = role_named(role)
        name = users_name(role, name)
        is_echo = role != "user" and content == self._own_reply
        self._append(role, name, self.memory.hear(content, name or role, is_echo=is_echo))

    def suggest(self, draft: str = "", k: int = 3, role: str | None = None) -> list[Suggestion]:
        """Up to `k` whole words for the end of the draft. A final space asks for the next word."""
        k = whole_number("k", k, 1, MOST_SUGGESTIONS)
        role = self._speaker(role)
        cursor, parsed = self._read(draft, role)
        words = offered_words(self._parts, cursor, parsed, draft, k, self._vetting(role))
        if slot := self._slot(draft, role):
            words = slot.mixed(draft, words, k)
        return [Suggestion(text, at, chance / CERTAIN) for (text, at), chance in words.items()]

    def explain(self, draft: str = "", k: int = 3, role: str | None = None) -> Evidence:
        """The suggestions, the cells that were opened for them, and where their votes came from."""
        role = self._speaker(role)
        suggestions = self.suggest(draft, k, role)
        cursor, parsed = self._read(draft, role)
        texts = [turn.text for turn in self._transcript.turns] + [parsed.settled[1:]]
        return explain(self._parts, cursor, parsed, suggestions, self._slot(draft, role), texts)

    def complete(
        self, draft: str = "", role: str | None = None, confidence: float = CONFIDENCE
    ) -> str:
        """The rest of the phrase, or "" unless it is right with at least that probability."""
        return self.ghost(draft, role, confidence).text

    def ghost(
        self, draft: str = "", role: str | None = None, confidence: float = CONFIDENCE
    ) -> Ghost:
        """What `complete` gives, with its probability."""
        least, role = in_parts("confidence", confidence, 1, CERTAIN), self._speaker(role)
        cursor, parsed = self._read(draft, role)
        if recalled := self._recalled(draft, role, max(least, CERTAIN // 2 + 1)):
            return Ghost(recalled[0], recalled[1] / CERTAIN)
        text, chance = ghost_text(self._parts, cursor, parsed, least, self._vetting(role))
        return Ghost(in_style_of(draft, text), chance / CERTAIN)

    def reply(self, seed: int | None = None, temperature: float = 1) -> Reply:
        """An answer to the last message. It joins the conversation only if you `add` it."""
        self._catch_up()
        last = self._transcript.last()

        def write(seed: int | None) -> Iterator[Token]:
            """With the last message alone, so that the pointer has no earlier reply to copy."""
            alone = Session(self._parts, [], None)
            alone._advance(self._parts.vocabulary.encode_message(last.role, last.text))
            return alone.generate("", _LONGEST_REPLY, seed, _after(last.role), 0, temperature)

        reply = reply_to(self.memory, last.speaker, last.text, write, seed)
        self._own_reply = reply.text
        return reply

    def generate(
        self,
        draft: str = "",
        max_tokens: int = 32,
        seed: int | None = None,
        role: str | None = None,
        rivals: int = 0,
        temperature: float = 1,
    ) -> Iterator[Token]:
        """The draft's continuation, up to and with the mark that ends it. Greedy without a seed."""
        max_tokens = whole_number("max_tokens", max_tokens, 0, MOST_TOKENS)
        rivals = whole_number("rivals", rivals, 0, MOST_SUGGESTIONS)
        sampler = Sampler.of(seed, temperature)
        role = self._speaker(role)
        cursor, parsed = self._read(draft, role)
        lead = self._recalled(draft, role, CERTAIN // 2 + 1) or finish_word(
            self._parts, cursor, parsed, sampler, lambda *_: True
        )
        tokens = tokens_after(
            self._parts, cursor.copy(), parsed, lead[0] if lead else "", sampler, rivals
        )
        return itertools.islice(tokens, max_tokens)

    def spell(self, text: str, role: str | None = None, rivals: int = 0) -> list[Token]:
        """The tokens of `text` as the next message, with the votes that each would have."""
        rivals = whole_number("rivals", rivals, 0, MOST_SUGGESTIONS)
        cursor, empty = self._read("", self._speaker(role))
        tokens = tokens_after(self._parts, cursor, empty, checked_text(text), rivals=rivals)
        spelled, length = [], 0
        while length < len(text):
            spelled.append(next(tokens))
            length += len(spelled[-1].text)
        return spelled

    def push(self, token_id: int) -> None:
        """Append one id. The boundary mark starts a new document."""
        token = whole_number("a token id", token_id, 0, len(self._parts.vocabulary) - 1)
        self._transcript.push(token)
        self._advance([token])
        if token < MARKS:
            self._turn = _after("user" if token == SPEAKER_MARKS["user"] else "assistant")

    def votes(self) -> Array:
        """Every id's votes to come next. A token's probability is its share of their sum."""
        self._catch_up()
        board = self._parts.reader.board
        vote(self._parts.reader, self._cursor, board.filled.size)
        return self._cursor.votes[board.seats]

    def admitted(self, cells: int | None = None) -> Admitted:
        """The cells that the next step opens, their tokens, and the others the pointer admits."""
        self._catch_up()
        board, cursor = self._parts.reader.board, self._cursor
        vote(self._parts.reader, cursor, self._parts.cells(cells))
        opened = cursor.cells[: cursor.step["cell_count"]]
        opened = opened[board.filled.reshape(-1)[opened] > 0]
        on_board = np.isin(board.cells(), opened)
        return Admitted(
            opened, np.flatnonzero(on_board), np.flatnonzero(cursor.is_admitted(board) & ~on_board)
        )

    def _change_model(self, parts: Parts) -> None:
        """Read the messages again in another model's tokens. The facts stay as they are."""
        self._parts = self._vetter.parts = parts
        self._read_again()

    def _read_again(self) -> None:
        self._cursor = start(self._parts.reader)
        self._advance(self._transcript.ids(self._parts.vocabulary))

    def _append(self, role: str, name: str | None, heard: Heard) -> None:
        self._pointer().notice(heard.facts)
        self._vetter.notice(heard.text, heard.facts)
        self._transcript.turns.append(Turn(role, name or role, heard.text, heard.number, []))
        self._advance(self._parts.vocabulary.encode_message(role, heard.text))
        self._turn, self._own_reply = _after(role), None

    def _pointer(self) -> SlotPointer:
        self._slots = self._slots or SlotPointer(Memory())
        return self._slots

    def _speaker(self, role: str | None) -> str:
        return self._turn if role is None else role_named(role)

    def _slot(self, draft: str, role: str) -> Slot | None:
        return self._slots.find(draft, role) if self._slots else None

    def _recalled(self, draft: str, role: str, least: int) -> tuple[str, int] | None:
        """The rest of a stored value and its chance, if the gate gives it at least that much."""
        for space in ("", " "):
            slot = self._slot(draft + space, role)
            if slot and (chance := CERTAIN * slot.share // WHOLE) >= least:
                return space + slot.rest(draft + space), chance
        return None

    def _vetting(self, role: str) -> Vetting:
        return functools.partial(self._vetter.allows, self._slots, role)

    def _catch_up(self) -> None:
        """What the memory has forgotten, the pointer must not copy: read the rest again."""
        slots = self._slots
        if slots and slots.is_stale() and self._transcript.refresh(slots.memory.text_of):
            self._read_again()

    def _advance(self, ids: list[int]) -> None:
        self._last_draft = None
        pushed(self._parts.reader, self._cursor, ids)

    def _read(self, text: str, role: str) -> tuple[Cursor, Draft]:
        """The draft, and a cursor after its settled part. A keystroke reads only what is new."""
        self._catch_up()
        vocabulary = self._parts.vocabulary
        draft = Draft.of(with_apostrophe(checked_text(text), vocabulary.apostrophe))
        last, self._last_draft = self._last_draft, None
        if last and last[0] == role and draft.continues(last[1]):
            cursor, ids, fresh = last[2], [], draft.settled[len(last[1]) :]
        else:
            cursor, ids, fresh = self._cursor.copy(), [vocabulary.marks[role]], draft.settled
        if ids or fresh:
            pushed(self._parts.reader, cursor, ids + vocabulary.encode_text(fresh))
        self._last_draft = role, draft.settled, cursor
        return cursor, draft


def _after(role: str) -> str:
    return "assistant" if role in ("user", "tool") else "user"
