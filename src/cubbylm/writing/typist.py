"""Python's side of the keystroke kernel."""

from collections.abc import Sequence

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import checked_text
from cubbylm.format.schema import Engine
from cubbylm.results import Letters
from cubbylm.step.chances import CERTAIN
from cubbylm.step.cursor import Cursor
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.tokens.vocabulary import Vocabulary
from cubbylm.writing.keystroke import NO_GHOST, append, attach, finishes_blocked, keystroke, lay_out
from cubbylm.writing.learning import Learned
from cubbylm.writing.letters import END_OF_MESSAGE, next_letters
from cubbylm.writing.records import LONGEST_LISTED
from cubbylm.writing.state import DRAFT, DRAFT_STRIDE, Writer

Words = tuple[Sequence[str], Sequence[int], Sequence[int]]
"""Words; how many of the draft's last characters each replaces; their chances out of CERTAIN."""


def within_reach(draft: str) -> str:
    """The end of a long draft. Its start moves in strides, so most keys change only its end."""
    if isinstance(draft, str) and len(draft) > DRAFT:
        draft = draft[len(draft) - DRAFT & -DRAFT_STRIDE :]
    return checked_text(draft)


class Typist:
    """A conversation's tokens, and the draft of its next message. For one thread at a time."""

    def __init__(self, engine: Engine, vocabulary: Vocabulary) -> None:
        self.engine, self.vocabulary, self._marks = engine, vocabulary, vocabulary.marks
        layout = Writer()
        lay_out(engine, layout)
        writer = self._writer = layout.with_room()
        self._words, self._ghost = writer.words.data, writer.ghost.data
        self._covers, self._chances = writer.covers.data, writer.chances.data
        self._ghost_figures = writer.ghost_figures.data
        self.learned: Learned | None = None
        self.append([BOUNDARY])

    def draw_on(self, learned: Learned) -> None:
        attach(self._writer, learned)
        self.learned = learned

    def leave_out_recall(self) -> None:
        """Offer neither of two values that could fill the same place, as the C interface does."""
        self._writer.lacks_recall = 1

    def is_blocked(self, before: str, text: str) -> bool:
        """Whether the text would finish a blocked phrase."""
        if not self.learned:
            return False
        lead = before[-2 * LONGEST_LISTED :].encode()
        return finishes_blocked(self.engine, self.learned, lead + text.encode(), len(lead))

    def append(self, ids: Array | list[int]) -> None:
        append(self.engine, self._writer, np.asarray(ids, np.int32))

    def words(
        self, draft: str, role: str, count: int, refused: bytes = b"", is_finishing: bool = False
    ) -> Words:
        """The likeliest first. Their numbers hold until the next call."""
        typed, mark = draft.encode(), self._marks[role]
        size = keystroke(
            self.engine, self._writer, typed, mark, count, is_finishing, NO_GHOST, refused
        )
        texts = (
            self._words[: size - 1].tobytes().decode(errors="ignore").split("\n") if size else []
        )
        return texts, self._covers, self._chances

    def ghost(self, draft: str, role: str, least: int, refused: bytes = b"") -> tuple[str, int]:
        keystroke(
            self.engine, self._writer, draft.encode(), self._marks[role], 0, False, least, refused
        )
        size, chance = self._ghost_figures
        return str(self._ghost[:size], "utf-8", "ignore"), chance

    def letters(self, draft: str, role: str) -> Letters:
        count = next_letters(self.engine, self._writer, draft.encode(), self._marks[role])
        found = self._writer.letters
        order = np.argsort(-found.chances[:count], kind="stable")
        codes, chances = found.codes[order].tolist(), found.chances[order] / CERTAIN
        characters = ["" if code == END_OF_MESSAGE else chr(code) for code in codes]
        return Letters(zip(characters, chances.tolist(), strict=True))

    def cursor(self) -> Cursor:
        """At the conversation's end, until the next call."""
        self.append([])
        return self._writer.cursor

    def cursor_in(self, draft: str, role: str) -> tuple[Cursor, str]:
        """In the draft, until the next call; and the rest of it, which more typing may change."""
        self.words(draft, role, 0, is_finishing=True)
        state = self._writer.draft
        return self._writer.cursor, state.text[state.loose : state.end].tobytes().decode()
