"""The lossless byte-level vocabulary, and how a document is laid out as ids."""

import array
import functools
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import tiktoken

from cubbylm.compiled.jit import Array
from cubbylm.corpus.documents import ROLES, Parsed
from cubbylm.text.apostrophes import usual_apostrophe

BOUNDARY = 0
SPEAKER_MARKS = {role: 1 + number for number, role in enumerate(ROLES)}
MARKS = 1 + len(ROLES)
SMALLEST = MARKS + 256

# No token crosses a word's edge or a line's end, and every digit stands alone.
_PIECES = r" ?[\p{L}\p{M}]+(?:['’][\p{L}\p{M}]+)*| ?\p{N}| ?[^\s\p{L}\p{M}\p{N}]+|\n|[^\S \n]+| +"


def spaced(content: str) -> str:
    """A message is encoded after a space, so a word has the same tokens wherever it stands."""
    return " " + content if content else ""


class Vocabulary:
    """Tokens by id. Marks come first and have no spelling, so no text can produce one."""

    def __init__(self, tokens: Sequence[bytes], roles: Sequence[str] = ROLES) -> None:
        self.tokens, self.roles = list(tokens), list(roles)
        # A speaker that training never met would have no contexts, so it borrows the first's mark.
        self.marks = {role: SPEAKER_MARKS[role if role in roles else roles[0]] for role in ROLES}
        ranks = {token: number for number, token in enumerate(tokens) if number >= MARKS}
        encoding = tiktoken.Encoding(
            "cubbylm", pat_str=_PIECES, mergeable_ranks=ranks, special_tokens={}
        )
        self.encode_text = encoding.encode_ordinary

    @classmethod
    def learn(cls, texts: Iterable[str], size: int, roles: Sequence[str] = ROLES) -> Self:
        """Byte-pair merges over the texts, until there are `size` ids or no pairs."""
        from cubbylm.text.merges import learn_merges

        return cls([b""] * MARKS + learn_merges(texts, size - MARKS, _PIECES), roles)

    @functools.cached_property
    def apostrophe(self) -> str:
        return usual_apostrophe(self.tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode_message(self, role: str, content: str) -> list[int]:
        return [self.marks[role], *self.encode_text(spaced(content))]

    def encode_all(self, documents: Iterable[Parsed]) -> Array:
        """The documents' ids, with one boundary mark at each end and between neighbours."""
        ids = array.array("i", [BOUNDARY])
        for document in documents:
            for role, content in document.messages:
                ids.fromlist(self.encode_message(role, content))
            ids.append(BOUNDARY)
        return np.frombuffer(ids, np.int32)

    def decode(self, ids: Iterable[int]) -> str:
        """The text, without the marks or the space that follows each."""
        spelled = bytearray()
        after_mark = False
        for token in ids:
            spelled += self.tokens[token].removeprefix(b" " if after_mark else b"")
            after_mark = token < MARKS
        return spelled.decode(errors="replace")

    def spelling(self, token: int) -> str:
        """For people to read: a mark is named, and a part of a character is escaped."""
        if token < MARKS:
            return f"<{('end', *ROLES)[token]}>"
        return self.tokens[token].decode(errors="backslashreplace")

    def fold(self) -> Array:
        """Each token's canonical id: the lowest that differs only in case or one leading space."""
        first: dict[str, int] = {}
        folded = np.arange(len(self), dtype=np.int32)
        for number, token in enumerate(self.tokens[MARKS:], MARKS):
            text = token.decode(errors="surrogateescape")
            folded[number] = first.setdefault((text.removeprefix(" ") or text).lower(), number)
        return folded
