"""Lay the training text out in an LLM's tokens."""

import itertools
from collections.abc import Iterator

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.private import Span
from cubbylm.pointer.history import MOST_HISTORY
from cubbylm.tokens import borrowed
from cubbylm.tokens.borrowed import Borrowed, BorrowedVocabulary, Tokenizer
from cubbylm.tokens.spelling import BOUNDARY, MARKS, spelling_of
from cubbylm.tokens.vocabulary import SPEAKER_MARKS
from cubbylm.training.corpus import Corpus, Stream

_BATCH = 256  # messages
_MOST_ANSWERS = MOST_HISTORY // 4  # tokens


def borrow(
    corpus: Corpus, tokenizer: Tokenizer, on_board: int
) -> tuple[BorrowedVocabulary, Stream]:
    """The `on_board` first tokens are the commonest in the answers."""
    ids, levels = map(np.concatenate, zip(*_encoded(corpus, tokenizer), strict=True))
    speaker = SPEAKER_MARKS["assistant"] if "assistant" in corpus.roles else 0
    stream, count = (
        Stream(ids, levels, corpus.holders, speaker),
        MARKS + borrowed.id_count(tokenizer),
    )
    is_answer = stream.is_target()
    in_answers, in_all = (
        np.bincount(ids[each], minlength=count)[MARKS:]
        for each in (is_answer & (levels == 0), levels == 0)
    )
    own_ids, llm_ids = borrowed.own_ids_for(np.lexsort((-in_all, -in_answers)), on_board)
    stream = stream._replace(ids=np.append(np.arange(MARKS, dtype=np.uint16), own_ids)[ids])
    answers = answers_in(stream.ids[is_answer]) if corpus.keeps_private else ()
    tables = Borrowed(
        own_ids=own_ids, llm_ids=llm_ids, tokenizer=borrowed.packed(tokenizer), answers=answers
    )
    spelling = spelling_of(borrowed.spellings(tokenizer, llm_ids), corpus.roles)
    return BorrowedVocabulary(spelling, tables), stream


def answers_in(targets: Array) -> Array:
    """The last of them, each closed by the boundary mark in place of whichever mark followed it."""
    ids = np.where(targets < MARKS, BOUNDARY, targets)[-_MOST_ANSWERS:]
    return ids[(ids != BOUNDARY) | (np.roll(ids, 1) != BOUNDARY)]


def _encoded(corpus: Corpus, tokenizer: Tokenizer) -> Iterator[tuple[Array, Array]]:
    """The marks, and the LLM's ids after them; and the level of each."""
    messages = itertools.chain([(BOUNDARY, "", [])], _messages(corpus))
    while batch := list(itertools.islice(messages, _BATCH)):
        encode = (
            tokenizer.encode_batch
            if any(each[2] for each in batch)
            else tokenizer.encode_batch_fast
        )
        encodings = encode([text for _, text, _ in batch], add_special_tokens=False)
        for (mark, _, spans), encoding in zip(batch, encodings, strict=True):
            ids = np.array([mark - MARKS, *encoding.ids], np.int32) + MARKS
            levels = np.zeros(len(ids), np.uint8)
            starts, ends = np.reshape(encoding.offsets if spans else [], (-1, 2)).T
            for start, end, level in sorted(spans, key=lambda span: span.level):
                levels[1 + ends.searchsorted(start, "right") : 1 + starts.searchsorted(end)] = level
            yield ids, levels


def _messages(corpus: Corpus) -> Iterator[tuple[int, str, list[Span]]]:
    for document, spans in zip(corpus, corpus.spans, strict=True):
        for number, (role, text) in enumerate(document.messages):
            yield SPEAKER_MARKS[role], text, spans.get(number, [])
        yield BOUNDARY, "", []
