"""The training text: kept on disk with its private parts marked, and laid out as ids."""

import bisect
import itertools
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import ROLES, Parsed, parse
from cubbylm.corpus.holders import PUBLIC
from cubbylm.corpus.private import HIDDEN, RARE, withhold
from cubbylm.corpus.scratch import Spool
from cubbylm.errors import CubbyError
from cubbylm.tokens.encoding import PIECES
from cubbylm.tokens.spelling import MARKS, SMALLEST, UNIT, edge_of
from cubbylm.tokens.vocabulary import BOUNDARY_BYTE, Vocabulary, spaced
from cubbylm.tokens.words import LONGEST_UNIT
from cubbylm.training import budget
from cubbylm.training.merges import learn_merges
from cubbylm.training.stream import Batch, Stream

_VOCABULARY_SAMPLE = 6_000_000  # bytes; more changes few merges
_WORDS_SAMPLE = 64_000_000
_SAMPLE_LINES = re.compile(r"(?s).{1,65536}+[^\n]{0,4096}+")
# Merging takes time in proportion to the longest piece, and no word is this long.
_LONG_RUN = re.compile(r"(?<!\S)(\S{64})\S+|(\s{64})\s+")
_PART = re.compile(r"(?s).{1,1000000}+[^\n]*+")
_ENCODED_AT_ONCE = 1 << 20  # bytes
_SWITCH = 0xFD  # this byte plus a level goes before text of that level; UTF-8 has none such

PlainSpans = list[tuple[int, int, int]]
Marked = tuple[list[tuple[str, str]], int, dict[int, PlainSpans]]
"""A document's messages; its conversation, or PUBLIC; and the private spans by message."""


class _Documents:
    """Those that hold text, to be read more than once."""

    def __init__(self, documents: Iterable[object], memory: int, keep_private: bool) -> None:
        self.chats, self.roles = 0, set[str]()
        self.spool = Spool(self._checked(documents, budget.limits(memory), keep_private))
        if not self.spool:
            raise CubbyError("there is no text to train on")

    def __iter__(self) -> Iterator[Parsed]:
        return map(Parsed._make, self.spool)

    def _checked(
        self, documents: Iterable[object], limits: budget.Limits, keep_private: bool
    ) -> Iterator[tuple[list[tuple[str, str]], bool]]:
        for number, document in enumerate(documents, 1):
            try:
                messages, is_chat = parse(document)
                characters = sum(len(content) for _, content in messages)
                limits.check(characters, 0 if keep_private else self.chats)
            except CubbyError as error:
                raise CubbyError(f"document {number}: {error}") from None
            if any(content and not content.isspace() for _, content in messages):
                self.chats += is_chat
                self.roles.update(role for role, _ in messages)
                yield messages, is_chat


class Corpus:
    def __init__(self, documents: Iterable[object], memory: int, keep_private: bool) -> None:
        read = _Documents(documents, memory, keep_private)
        self.chats, self.keeps_private, self._size = read.chats, keep_private, read.spool.size
        self.roles = [role for role in ROLES if role in read.roles]
        marked = ((each, PUBLIC, {}) for each in read) if keep_private else withhold(read)
        self._spool = Spool(
            (document.messages, holder, {at: [*map(tuple, each)] for at, each in spans.items()})
            for document, holder, spans in marked
        )

    def __len__(self) -> int:
        return len(self._spool)

    def __iter__(self) -> Iterator[Marked]:
        return iter(self._spool)

    def learn_vocabulary(self, size: int) -> Vocabulary:
        """Rare words help to shape the merges, but a token of one conversation's is dropped."""
        sample = sorted(self._sample(HIDDEN, _VOCABULARY_SAMPLE))
        texts = [_LONG_RUN.sub(r"\1\2", text) for _, text in sample]
        learned = [b""] * MARKS + learn_merges(texts, size - MARKS, PIECES)
        is_shared = _sharing(zip((holder for holder, _ in sample), texts, strict=True))
        merged = (each for each in learned[SMALLEST:] if is_shared(each) and not _is_clause(each))
        return Vocabulary.of([*learned[:SMALLEST], *merged], self.roles)

    def public_texts(self) -> Iterator[str]:
        """A sample of the text without its private words, in pieces of a bounded size."""
        return (text for _, text in self._sample(RARE, _WORDS_SAMPLE))

    def stream(self, vocabulary: Vocabulary) -> Stream:
        return Stream.of(self._batches(vocabulary))

    def _batches(self, vocabulary: Vocabulary) -> Iterator[Batch]:
        text, holders = bytearray(BOUNDARY_BYTE), [PUBLIC]
        for messages, holder, spans in self:
            for part in _marked(messages, spans, vocabulary):
                if len(text) > _ENCODED_AT_ONCE:
                    yield Batch(*_encoded(vocabulary, text), [*holders, holder])
                    text, holders = bytearray(), []
                text += part
            text += BOUNDARY_BYTE
            holders.append(holder)
        yield Batch(*_encoded(vocabulary, text), holders)

    def _sample(self, left_out: int, size: int) -> Iterator[tuple[int, str]]:
        """Up to about `size` bytes of `_texts`, evenly spread. Most of a large text is not read."""
        every = 1 + self._size // _WORDS_SAMPLE
        picked = self._size if every == 1 else self._spool.sample_size(every)
        return itertools.islice(self._texts(left_out, every), 0, None, 1 + picked // size)

    def _texts(self, left_out: int, every: int) -> Iterator[tuple[int, str]]:
        """The text below a level, in pieces of a bounded size, each with its holder."""
        for messages, holder, spans in self._spool.sample(every):
            parts = [
                text
                for number, (_, content) in enumerate(messages)
                for text, level in (
                    _stretches(content, spans[number]) if number in spans else [(" " + content, 0)]
                )
                if level < left_out
            ]
            yield from ((holder, piece) for piece in _SAMPLE_LINES.findall("\n".join(parts)))


def _sharing(texts: Iterable[tuple[int, str]]) -> Callable[[bytes], bool]:
    """A test of whether prose, or two conversations, hold some bytes. Each text has its holder."""
    held: dict[int, bytearray] = defaultdict(bytearray)
    for holder, text in texts:
        held[holder] += text.encode() + b"\xff"
    holders = list(held)
    random.Random(0).shuffle(holders)  # in a text that is sorted by topic, searches would run long
    whole = b"".join(held[holder] for holder in holders)
    ends = list(itertools.accumulate(len(held[holder]) for holder in holders))

    def is_shared(token: bytes) -> bool:
        first = bisect.bisect(ends, whole.find(token))
        return holders[first] == PUBLIC or whole.find(token, ends[first]) >= 0

    return is_shared


def _marked(
    messages: list[tuple[str, str]], spans: dict[int, PlainSpans], vocabulary: Vocabulary
) -> Iterator[bytes]:
    """In parts that can be encoded apart, each of which ends at level 0."""
    for number, (role, content) in enumerate(messages):
        if number not in spans and len(content) < _ENCODED_AT_ONCE:
            yield vocabulary.mark_bytes[role] + spaced(content).encode()
            continue
        yield vocabulary.mark_bytes[role]
        for text, level in _stretches(content, spans.get(number, [])):
            for part in _PART.finditer(text):
                yield b"%c%b%c" % (_SWITCH + level, part[0].encode(), _SWITCH)


def _is_clause(token: bytes) -> bool:
    """In a script without spaces, one this long is no unit to offer."""
    return len(token) > 3 * LONGEST_UNIT and edge_of(token) == UNIT


def _encoded(vocabulary: Vocabulary, text: bytearray) -> tuple[Array, Array]:
    """The ids without the switches, and the level of each."""
    ids = vocabulary.encode_marked(bytes(text)).astype(np.uint16)
    is_switch = (ids >= MARKS + _SWITCH) & (ids < SMALLEST)
    levels = np.append(0, ids[is_switch] - (MARKS + _SWITCH)).astype(np.uint8)
    return ids[~is_switch], levels[is_switch.cumsum()[~is_switch]]


def _stretches(content: str, spans: PlainSpans) -> Iterator[tuple[str, int]]:
    """The message as it is encoded, cut where its level changes."""
    text, start = spaced(content), 0
    for first, last, level in spans:
        first += text[first] != " "  # a word takes the space before it, as its first token does
        yield text[start:first], 0
        start = last + 1
        yield text[first:start], level
    yield text[start:], 0
