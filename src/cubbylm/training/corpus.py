"""The training text: kept compactly, with its private parts marked, and laid out as ids."""

import bisect
import itertools
import marshal
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import ROLES, Parsed, parse
from cubbylm.corpus.holders import PUBLIC
from cubbylm.corpus.private import HIDDEN, RARE, Span, Withheld, withhold
from cubbylm.errors import CubbyError
from cubbylm.tokens.encoding import PIECES
from cubbylm.tokens.spelling import BOUNDARY, MARKS, SMALLEST, UNIT, edge_of
from cubbylm.tokens.vocabulary import BOUNDARY_BYTE, Vocabulary, spaced
from cubbylm.tokens.words import LONGEST_UNIT
from cubbylm.training.merges import learn_merges

_VOCABULARY_SAMPLE = 6_000_000  # bytes; more changes few merges
_SAMPLE_LINES = re.compile(r"(?s).{1,65536}+[^\n]{0,4096}+")
# Merging takes time in proportion to the longest piece, and no word is this long.
_LONG_RUN = re.compile(r"(?<!\S)(\S{64})\S+|(\s{64})\s+")
_PART = re.compile(r"(?s).{1,1000000}+[^\n]*+")
_ENCODED_AT_ONCE = 1 << 21  # bytes
_SWITCH = 0xFD  # this byte plus a level goes before text of that level; UTF-8 has none such


class Stream(NamedTuple):
    """Every document's ids, with one boundary mark between neighbours."""

    ids: Array
    levels: Array  # by position: RARE, HIDDEN or 0
    holders: Array  # by document: its conversation, or PUBLIC
    speaker: int = 0  # if this is a mark, only that speaker's messages are learned

    def is_target(self) -> Array:
        """By position. The mark that follows a message is part of it."""
        if not self.speaker:
            return np.ones(len(self.ids), bool)
        marks = np.flatnonzero(self.ids < MARKS)
        lengths = np.diff(marks, append=len(self.ids) - 1)
        return np.append(False, (self.ids[marks] == self.speaker).repeat(lengths))

    def masked(self) -> Array:
        """The ids with a stand-in, the NUL byte, for each hidden token."""
        return np.where(self.levels == HIDDEN, np.uint16(MARKS), self.ids)

    def passages(self) -> Array:
        """By position: its conversation, above 0; its passage of prose, below 0; 0 if hidden."""
        ends = np.flatnonzero(self.ids == BOUNDARY) + 1
        longest = min(max(len(self.ids) >> 9, 16), 4096)
        pieces = -(-np.diff(ends) // longest)
        document = np.repeat(np.arange(len(pieces)), pieces)
        numbers = np.arange(len(document))
        starts = ends[document] + longest * (numbers - (pieces.cumsum() - pieces)[document])
        holders = self.holders[document]
        labels = np.append(0, np.where(holders == PUBLIC, -1 - numbers, holders + 1)).astype(
            np.int32
        )
        passages = labels.repeat(np.diff(starts, prepend=0, append=len(self.ids)))
        passages[(self.levels == HIDDEN) | ~self.is_target()] = 0
        return passages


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
        nothing = Withheld([PUBLIC] * len(self), [{}] * len(self))
        holders, self.spans = nothing if keep_private else withhold(self)
        self.holders, self.keeps_private = np.array(holders, np.int64), keep_private

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[Parsed]:
        return (Parsed(*marshal.loads(packed)) for packed in self._packed)

    def learn_vocabulary(self, size: int) -> Vocabulary:
        """Rare words help to shape the merges, but a token of one conversation's is dropped."""
        every = 1 + self.size // _VOCABULARY_SAMPLE
        sample = sorted(itertools.islice(self._texts(HIDDEN), 0, None, every))
        texts = [_LONG_RUN.sub(r"\1\2", text) for _, text in sample]
        learned = [b""] * MARKS + learn_merges(texts, size - MARKS, PIECES)
        encoded = [text.encode() + b"\xff" for text in texts]
        whole, ends = b"".join(encoded), list(itertools.accumulate(map(len, encoded)))

        def is_shared(token: bytes) -> bool:
            first, last = (bisect.bisect(ends, find(token)) for find in (whole.find, whole.rfind))
            return sample[first][0] == PUBLIC or sample[first][0] != sample[last][0]

        merged = (each for each in learned[SMALLEST:] if is_shared(each) and not _is_clause(each))
        return Vocabulary.of([*learned[:SMALLEST], *merged], self.roles)

    def public_texts(self) -> Iterator[str]:
        """The text without its private words, in pieces of a bounded size."""
        return (text for _, text in self._texts(RARE))

    def stream(self, vocabulary: Vocabulary) -> Stream:
        batches, text = [], bytearray(BOUNDARY_BYTE)
        for part in self._marked(vocabulary):
            if len(text) > _ENCODED_AT_ONCE:
                batches.append(_encoded(vocabulary, text))
                text.clear()
            text += part
        batches.append(_encoded(vocabulary, text))
        ids, levels = map(np.concatenate, zip(*batches, strict=True))
        return Stream(ids, levels, self.holders)

    def _marked(self, vocabulary: Vocabulary) -> Iterator[bytes]:
        """In parts that can be encoded apart, each of which ends at level 0."""
        for document, spans in zip(self, self.spans, strict=True):
            for number, (role, content) in enumerate(document.messages):
                if number not in spans and len(content) < _ENCODED_AT_ONCE:
                    yield vocabulary.mark_bytes[role] + spaced(content).encode()
                    continue
                yield vocabulary.mark_bytes[role]
                for text, level in _stretches(content, spans.get(number, ())):
                    for part in _PART.finditer(text):
                        yield b"%c%b%c" % (_SWITCH + level, part[0].encode(), _SWITCH)
            yield BOUNDARY_BYTE

    def _texts(self, left_out: int) -> Iterator[tuple[int, str]]:
        """The text below a level, in pieces of a bounded size, each with its holder."""
        for document, holder, spans in zip(self, self.holders.tolist(), self.spans, strict=True):
            parts = [
                text
                for number, (_, content) in enumerate(document.messages)
                for text, level in (
                    _stretches(content, spans[number]) if number in spans else [(" " + content, 0)]
                )
                if level < left_out
            ]
            yield from ((holder, piece) for piece in _SAMPLE_LINES.findall("\n".join(parts)))


def _is_clause(token: bytes) -> bool:
    """In a script without spaces, one this long is no unit to offer."""
    return len(token) > 3 * LONGEST_UNIT and edge_of(token) == UNIT


def _encoded(vocabulary: Vocabulary, text: bytearray) -> tuple[Array, Array]:
    """The ids without the switches, and the level of each."""
    ids = vocabulary.encode_marked(bytes(text)).astype(np.uint16)
    is_switch = (ids >= MARKS + _SWITCH) & (ids < SMALLEST)
    levels = np.append(0, ids[is_switch] - (MARKS + _SWITCH)).astype(np.uint8)
    return ids[~is_switch], levels[is_switch.cumsum()[~is_switch]]


def _stretches(content: str, spans: Iterable[Span]) -> Iterator[tuple[str, int]]:
    """The message as it is encoded, cut where its level changes."""
    text, start = spaced(content), 0
    for first, last, level in spans:
        first += text[first] != " "  # a word takes the space before it, as its first token does
        yield text[start:first], 0
        start = last + 1
        yield text[first:start], level
    yield text[start:], 0


def too_large(most_bytes: int) -> CubbyError:
    return CubbyError(
        f"the text is over {most_bytes / 1e6:,.0f} MB, the most that fits the memory budget;"
        " raise --memory or train on less"
    )
