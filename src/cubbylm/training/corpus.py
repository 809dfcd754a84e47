"""The training text: kept compactly, stripped of private values, and laid out as one run of ids."""

import array
import itertools
import marshal
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array
from cubbylm.corpus.documents import ROLES, Parsed, parse
from cubbylm.corpus.private import PrivateWords
from cubbylm.errors import CubbyError
from cubbylm.text.vocabulary import BOUNDARY, MARKS, Vocabulary, spaced

_VOCABULARY_SAMPLE = 24_000_000  # bytes; more changes few merges
_SAMPLE_LINES = re.compile(r"(?s).{1,65536}+[^\n]{0,4096}+")
# Merging takes time in proportion to the longest piece, and no word is this long.
_LONG_RUN = re.compile(r"(?<!\S)(\S{64})\S+|(\s{64})\s+")
_ENCODED_AT_ONCE = re.compile(r"(?s).{1,1000000}+[^\n]*+")


class Stream(NamedTuple):
    """Every document's ids, with one boundary mark between neighbours."""

    ids: Array
    hidden: Array  # true for the tokens of private values


class Corpus:
    """Documents that can be read more than once, in little more memory than their text."""

    def __init__(self, documents: Iterable[object], most_bytes: int, keep_private: bool) -> None:
        self._packed: list[bytes] = []
        self.size = self.chats = 0
        roles: set[str] = set()
        for number, document in enumerate(documents, 1):
            try:
                messages, is_chat = parse(document)
            except CubbyError as error:
                raise CubbyError(f"document {number}: {error}") from None
            if any(content and not content.isspace() for _, content in messages):
                self._packed.append(marshal.dumps((messages, is_chat)))
                self.size += len(self._packed[-1])
                self.chats += is_chat
                roles.update(role for role, _ in messages)
            if self.size > most_bytes:
                raise too_large(most_bytes)
        if not self._packed:
            raise CubbyError("there is no text to train on")
        self.roles = [role for role in ROLES if role in roles]
        private = PrivateWords(() if keep_private else self)
        self._private_spans = [private.spans(document) for document in self]

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[Parsed]:
        return (Parsed(*marshal.loads(packed)) for packed in self._packed)

    def learn_vocabulary(self, size: int) -> Vocabulary:
        every = 1 + self.size // _VOCABULARY_SAMPLE
        sample = itertools.islice(self.public_texts(), 0, None, every)
        texts = (_LONG_RUN.sub(r"\1\2", text) for text in sample)
        return Vocabulary.learn(texts, size, self.roles)

    def public_texts(self) -> Iterator[str]:
        """The text without its private words, in pieces of a bounded size."""
        for document, private in zip(self, self._private_spans, strict=True):
            parts = []
            for number, (_, content) in enumerate(document.messages):
                text, start = spaced(content), 0
                for private_start, private_end in private.get(number, ()):
                    parts.append(text[start:private_start])
                    start = private_end + 1
                parts.append(text[start:])
            yield from _SAMPLE_LINES.findall("\n".join(parts))

    def stream(self, vocabulary: Vocabulary) -> Stream:
        ids, hidden = array.array("H", [BOUNDARY]), array.array("q")
        for document, private in zip(self, self._private_spans, strict=True):
            for number, (role, content) in enumerate(document.messages):
                ids.append(vocabulary.marks[role])
                start = 0
                text = spaced(content)
                # A private word takes the space before it, so every cut falls between two tokens.
                for private_start, private_end in private.get(number, ()):
                    private_start += text[private_start] != " "
                    ids.extend(vocabulary.encode_text(text[start:private_start]))
                    first, start = len(ids), private_end + 1
                    ids.extend(vocabulary.encode_text(text[private_start:start]))
                    hidden.extend(range(first, len(ids)))
                for part in _ENCODED_AT_ONCE.finditer(text, start):
                    ids.extend(vocabulary.encode_text(part[0]))
            ids.append(BOUNDARY)
        is_hidden = np.zeros(len(ids), bool)
        is_hidden[np.frombuffer(hidden, np.int64)] = True
        return Stream(np.frombuffer(ids, np.uint16), is_hidden)


def too_large(most_bytes: int) -> CubbyError:
    return CubbyError(
        f"the text is over {most_bytes / 1e6:,.0f} MB, the most that fits the memory budget;"
        " raise --memory or train on less"
    )


def public_ids(stream: Stream) -> Array:
    """The ids with a stand-in, the NUL byte, for each private token."""
    return np.where(stream.hidden, np.uint16(MARKS), stream.ids)
