"""Lay the training text out in an LLM's tokens."""

import itertools
from collections.abc import Iterator

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.holders import PUBLIC
from cubbylm.corpus.scratch import Spool
from cubbylm.pointer.history import MOST_HISTORY
from cubbylm.tokens import borrowed
from cubbylm.tokens.borrowed import Borrowed, BorrowedVocabulary, Tokenizer
from cubbylm.tokens.spelling import BOUNDARY, MARKS, spelling_of
from cubbylm.tokens.vocabulary import SPEAKER_MARKS
from cubbylm.training.corpus import Corpus, PlainSpans
from cubbylm.training.stream import NO_RANGES, Batch, Stream, speakers_of

_BATCH = 256  # messages
_MOST_ANSWERS = MOST_HISTORY // 4  # tokens


def borrow(
    corpus: Corpus, tokenizer: Tokenizer, on_board: int
) -> tuple[BorrowedVocabulary, Stream]:
    """The `on_board` first tokens are the commonest in the answers."""
    speaker = SPEAKER_MARKS["assistant"] if "assistant" in corpus.roles else 0
    encoded, count = Spool(_encoded(corpus, tokenizer)), MARKS + borrowed.id_count(tokenizer)
    in_answers, in_all = np.zeros((2, count), np.int64)
    for ids, levels, _ in map(_unpacked, encoded):
        is_answer = speakers_of(ids, BOUNDARY) == speaker if speaker else True
        np.add.at(in_answers, ids[is_answer & (levels == 0)], 1)
        np.add.at(in_all, ids[levels == 0], 1)
    ranked = np.lexsort((-in_all[MARKS:], -in_answers[MARKS:]))
    own_ids, llm_ids = borrowed.own_ids_for(ranked, on_board)
    own = np.append(np.arange(MARKS, dtype=np.uint16), own_ids)
    batches = (each._replace(ids=own[each.ids]) for each in map(_unpacked, encoded))
    stream = Stream.of(batches, speaker)
    answers = answers_in(stream) if corpus.keeps_private else ()
    tables = Borrowed(
        own_ids=own_ids, llm_ids=llm_ids, tokenizer=borrowed.packed(tokenizer), answers=answers
    )
    spelling = spelling_of(borrowed.spellings(tokenizer, llm_ids), corpus.roles)
    return BorrowedVocabulary(spelling, tables), stream


def answers_in(stream: Stream, left_out: Array = NO_RANGES) -> Array:
    """The last of them, each closed by the boundary mark in place of whichever mark followed it."""
    targets = stream.last_targets(_MOST_ANSWERS, left_out)
    ids = np.where(targets < MARKS, BOUNDARY, targets)
    return ids[(ids != BOUNDARY) | (np.roll(ids, 1) != BOUNDARY)]


def _unpacked(packed: tuple[bytes, bytes, list[int]]) -> Batch:
    ids, levels, holders = packed
    return Batch(np.frombuffer(ids, np.int32), np.frombuffer(levels, np.uint8), holders)


def _encoded(corpus: Corpus, tokenizer: Tokenizer) -> Iterator[tuple[bytes, bytes, list[int]]]:
    """Packed batches of the marks, and the LLM's ids after them."""
    messages = itertools.chain([(BOUNDARY, "", [], PUBLIC)], _messages(corpus))
    while batch := list(itertools.islice(messages, _BATCH)):
        encode = (
            tokenizer.encode_batch
            if any(each[2] for each in batch)
            else tokenizer.encode_batch_fast
        )
        encodings = encode([text for _, text, *_ in batch], add_special_tokens=False)
        all_ids, all_levels = bytearray(), bytearray()
        for (mark, _, spans, _), encoding in zip(batch, encodings, strict=True):
            ids = np.array([mark - MARKS, *encoding.ids], np.int32) + MARKS
            levels = np.zeros(len(ids), np.uint8)
            starts, ends = np.reshape(encoding.offsets if spans else [], (-1, 2)).T
            for start, end, level in sorted(spans, key=lambda span: span[2]):
                levels[1 + ends.searchsorted(start, "right") : 1 + starts.searchsorted(end)] = level
            all_ids += ids.tobytes()
            all_levels += levels.tobytes()
        holders = [holder for mark, *_, holder in batch[:-1] if mark == BOUNDARY] + [batch[-1][3]]
        yield bytes(all_ids), bytes(all_levels), holders


def _messages(corpus: Corpus) -> Iterator[tuple[int, str, PlainSpans, int]]:
    for messages, holder, spans in corpus:
        for number, (role, text) in enumerate(messages):
            yield SPEAKER_MARKS[role], text, spans.get(number, []), holder
        yield BOUNDARY, "", [], holder
