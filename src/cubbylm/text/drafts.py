"""Split a draft into the part that is settled and the last word, which more typing may change."""

from typing import NamedTuple

import regex

from cubbylm.text.words import LONGEST_WORD, OPEN_WORD, WORD

_LAST_GAP = regex.compile(r"(?r)(?<=[^ ]) |\n|\A")


class Draft(NamedTuple):
    """The message's opening space and its text are settled + bridge + loose."""

    text: str
    settled: str  # no later typing changes its tokens
    bridge: str  # such as an opening bracket
    loose: str  # the word so far, with the space before it

    @classmethod
    def of(cls, text: str) -> "Draft":
        whole = " " + text
        word = OPEN_WORD.match(whole, max(len(whole) - LONGEST_WORD, 0))
        loose = word.start() if word else len(whole)
        loose -= whole[loose - 1] == " "
        gap = _LAST_GAP.search(whole)
        settled = min(gap.start() if gap else 0, loose)
        return cls(text, whole[:settled], whole[settled:loose], whole[loose:])

    @property
    def typed(self) -> str:
        return self.loose.lstrip()

    @property
    def start(self) -> int:
        return len(self.text) - len(self.typed)

    @property
    def recased(self) -> str:
        """The loose text with a capital, if it was typed without one."""
        first = self.typed[:1]
        return self.loose.replace(first, first.upper(), 1) if first.islower() else ""

    def with_space(self) -> "Draft":
        return Draft(self.text + " ", self.settled, self.bridge + self.loose, " ")

    def continues(self, settled: str) -> bool:
        """Whether the tokens of an earlier draft's settled text begin this one's."""
        return self.settled.startswith(settled) and self.settled[len(settled) :][:1] in " \n"

    def word(self, spelled: bytes) -> str | None:
        """What a search spelled, as the whole word that replaces the text from `start`."""
        # Half a character ends the word, as a space would.
        word = WORD.match(spelled.removeprefix(b" ").decode(errors="surrogateescape"))
        if word is None or word.end() < len(self.typed):
            return None
        needs_space = spelled.startswith(b" ") and not (self.loose or self.text[-1].isspace())
        return " " * needs_space + word[0]
