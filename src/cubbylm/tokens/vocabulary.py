"""The lossless byte-level vocabulary, and how a document is laid out as ids."""

import functools
import threading
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import ROLES, Parsed
from cubbylm.tokens.bulk import encode, piece_cache
from cubbylm.tokens.encoding import FIRST_MARK, Encoder
from cubbylm.tokens.spelling import BOUNDARY, MARKS, Spelling, spelling_of, tokens_of

SPEAKER_MARKS = {role: 1 + number for number, role in enumerate(ROLES)}
BOUNDARY_BYTE = bytes([FIRST_MARK + BOUNDARY])


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.encoder = Encoder()


per_thread = _PerThread()


def spaced(content: str) -> str:
    """A message is encoded after a space, so a word has the same tokens wherever it stands."""
    return " " + content if content else ""


class Vocabulary:
    """Tokens by id."""

    def __init__(self, spelling: Spelling) -> None:
        self.spelling, self._size = spelling, len(spelling.edges)
        self.marks = dict(zip(ROLES, spelling.speakers.tolist(), strict=True))
        self.mark_bytes = {role: bytes([FIRST_MARK + mark]) for role, mark in self.marks.items()}

    @classmethod
    def of(cls, tokens: Sequence[bytes], roles: Sequence[str] = ROLES) -> Self:
        return cls(spelling_of(tokens, roles))

    @functools.cached_property
    def tokens(self) -> list[bytes]:
        return tokens_of(self.spelling.letters, self.spelling.starts)

    def __len__(self) -> int:
        return self._size

    def marked(self, messages: Iterable[tuple[str, str]]) -> bytes:
        """The messages as the tokeniser takes them: each speaker's mark, then the text."""
        marks = self.mark_bytes
        return b"".join([marks[role] + spaced(content).encode() for role, content in messages])

    def encode_marked(self, text: bytes, apostrophe: int = 0, cache: Array | None = None) -> Array:
        ids = np.empty(2 * len(text) if apostrophe else len(text), np.int32)
        cache = piece_cache(len(text)) if cache is None else cache
        return ids[: encode(self.spelling, per_thread.encoder, cache, text, apostrophe, ids)].copy()

    def encode_text(self, text: str) -> list[int]:
        return self.encode_marked(text.encode()).tolist()

    def encode_message(self, role: str, content: str) -> list[int]:
        return self.encode_marked(self.marked([(role, content)])).tolist()

    def encode_all(self, documents: Iterable[Parsed], apostrophe: int = 0) -> Array:
        """The documents' ids, with one boundary mark at each end and between neighbours."""
        texts = [b"", *(self.marked(document.messages) for document in documents), b""]
        return self.encode_marked(BOUNDARY_BYTE.join(texts), apostrophe)

    def decode(self, ids: Iterable[int]) -> str:
        """The text, without the marks or the space that follows each."""
        spelled = bytearray()
        after_mark = False
        for token in ids:
            spelled += self.tokens[token].removeprefix(b" " if after_mark else b"")
            after_mark = token < MARKS
        return spelled.decode(errors="replace")

    def label(self, token: int) -> str:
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
