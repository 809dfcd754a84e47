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
    typed: str  # and without

    @classmethod
    def of(cls, text: str) -> "Draft":
        whole = " " + text
        before, _, last = whole.rpartition(" ")
        if (not last or _is_plain(last)) and not before.endswith(" "):  # most keystrokes
            return cls(text, before, "", " " + last, last)
        word = OPEN_WORD.match(whole, max(len(whole) - LONGEST_WORD, 0))
        loose = word.start() if word else len(whole)
        loose -= whole[loose - 1] == " "
        gap = _LAST_GAP.search(whole)
        settled = min(gap.start() if gap else 0, loose)
        typed = word[0] if word else ""
        return cls(text, whole[:settled], whole[settled:loose], whole[loose:], typed)

    @property
    def start(self) -> int:
        return len(self.text) - len(self.typed)

    @property
    def recased(self) -> str:
        """The loose text with a capital, if it was typed without one."""
        first = self.typed[:1]
        return self.loose.replace(first, first.upper(), 1) if first.islower() else ""

    def with_space(self) -> "Draft":
        return Draft(self.text + " ", self.settled, self.bridge + self.loose, " ", "")

    def continues(self, settled: str) -> bool:
        """Whether the tokens of an earlier draft's settled text begin this one's."""
        return self.settled == settled or self.settled.startswith((settled + " ", settled + "\n"))

    def word(self, spelled: str) -> str | None:
        """What a search spelled, as the whole word that replaces the typed one."""
        word = spelled.removeprefix(" ")
        if not _is_plain(word):
            found = WORD.match(word)
            word = found[0] if found else ""
        if not word or len(word) < len(self.typed):
            return None
        needs_space = not self.loose and spelled[0] == " " and not self.text[-1].isspace()
        return " " + word if needs_space else word


def _is_plain(word: str) -> bool:
    return word.isalpha() and len(word) <= LONGEST_WORD
