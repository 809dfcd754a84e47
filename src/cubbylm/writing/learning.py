"""What a profile has taught, in one model's tokens. One thread may teach it while others type."""

from typing import Annotated

from cubbylm.compiled.arrays import I32, U8, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import bit_length
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format.schema import Engine
from cubbylm.pointer.history import (
    GAP,
    MOST_HISTORY,
    PUBLIC,
    History,
    extend,
    reserve_history,
    size_of,
)
from cubbylm.step.cursor import Cursor, reserve_cursor
from cubbylm.step.document import push
from cubbylm.step.gauging import gauge
from cubbylm.step.state import MOST_FOLLOWERS
from cubbylm.tokens.characters import cases_of, character_at, write_character
from cubbylm.tokens.encoding import (
    MOST_PIECE_IDS,
    SPACE_BYTE,
    Encoder,
    encode_piece,
    encode_text,
    piece_end,
)
from cubbylm.tokens.lexicon import is_word
from cubbylm.tokens.spelling import BOUNDARY, MARKS, UNIT
from cubbylm.writing import records
from cubbylm.writing.new_words import (
    VOUCHED,
    NewWords,
    ends_word,
    hold,
    is_full,
    reserve_new_words,
    shown_node,
)
from cubbylm.writing.phrases import Phrases, approve, block, reserve_phrases
from cubbylm.writing.scanning import word_end

_BLOCKED, _APPROVED = ord(records.BLOCKED), ord(records.APPROVED)
_WITHHELD, _END = ord(records.WITHHELD), ord(records.END)
_LONGEST_WORD = 240  # bytes
LEAST_HISTORY = 1 << 16  # tokens
_BATCH = 512
_GAUGED = 4096  # of the last tokens, or thereabouts; earlier ones would leave no trace
_TOKENS_FOR_A_NODE, _TOKENS_FOR_A_LETTER = 8, 16


class Learned(Struct):
    extent: int
    record_count: int
    history: History
    words: NewWords
    phrases: Phrases
    # For the document in hand.
    holder: int
    owner: int
    to_gauge: int  # tokens
    cursor: Cursor
    waiting: int
    ids: Annotated[I32, _BATCH + MOST_PIECE_IDS]
    encoder: Encoder
    letters: Annotated[U8, 2 * _LONGEST_WORD]
    spare: Annotated[I32, MOST_PIECE_IDS]


def learned_from(engine: Engine, text: bytes) -> Learned:
    """With as much room as these records need, up to MOST_HISTORY tokens."""
    tokens = _first_size(len(text))
    while True:
        layout = Learned()
        lay_out_learned(engine, layout, tokens)
        if added_to(engine, learned := layout.with_room(is_cleared=True), text):
            return learned
        tokens *= 2


@inlined
def history_for(records_size: int) -> int:
    """The tokens to try first, for this many bytes."""
    return min(max(1 << bit_length(max(records_size, 0) // 3), LEAST_HISTORY), MOST_HISTORY)


@kernel
def _first_size(records_size: int) -> int:
    return history_for(records_size)


def added_to(engine: Engine, learned: Learned, text: bytes) -> bool:
    """False if it should be made again, with more room."""
    return learn_records(engine, learned, text) or len(learned.history.text) > MOST_HISTORY


@kernel
def lay_out_learned(engine: Engine, learned: Learned, tokens: int) -> None:
    """For a power of two of them."""
    reserve_history(learned, learned.history, engine, tokens, MOST_FOLLOWERS)
    reserve_cursor(learned, learned.cursor, engine)
    reserve_new_words(learned, learned.words, engine, tokens // _TOKENS_FOR_A_NODE)
    reserve_phrases(learned, learned.phrases, tokens // _TOKENS_FOR_A_LETTER)


@kernel
def learn_records(engine: Engine, learned: Learned, text: Bytes) -> bool:
    """Returns whether all so far has fitted. If not, old text or new words have been lost."""
    start, characters = 0, engine.spelling.characters
    for end in range(len(text)):
        if text[end] == _END:
            record, start = text[start:end], end + 1
            kind = record[0] if len(record) > 2 else _END
            if kind == _BLOCKED:
                block(characters, learned.phrases, record[2:])
            elif kind != _END:
                learned.to_gauge = _GAUGED * (len(text) - end < 4 * _GAUGED)
                _learn_document(engine, learned, record)
            if kind == _APPROVED:
                approve(characters, learned.phrases, record[2:])
            learned.record_count += 1
    is_crowded = is_full(learned.words) or learned.phrases.is_full > 0
    return not is_crowded and learned.history.count <= size_of(learned.history)


@inlined
def _learn_document(engine: Engine, learned: Learned, record: Bytes) -> None:
    at = conversation = 0
    while at < len(record) and 0x30 <= record[at] <= 0x39:
        at, conversation = at + 1, conversation * 10 + record[at] - 0x30 & 0x3FFFFFFF
    learned.holder = conversation or -1 - (learned.record_count & 0x3FFFFFFF)
    learned.owner = 1 + conversation % 255 if conversation else PUBLIC
    if record[0] == _APPROVED:
        learned.holder, learned.to_gauge = VOUCHED, 0
    if learned.to_gauge:
        push(engine, learned.cursor.document, BOUNDARY)
    while at < len(record):
        if record[at] <= _END:
            role = record[at] - 1 if 0 < record[at] < MARKS else 0
            _add(learned, GAP if record[at] == _WITHHELD else engine.spelling.speakers[role])
            at += 1
        end = at
        while end < len(record) and record[end] > _END:
            end += 1
        while at < end:
            at = _read(engine, learned, record[:end], at)
            _flush(engine, learned, _BATCH)
        _flush(engine, learned, _BATCH)
    _add(learned, BOUNDARY)
    _flush(engine, learned, 0)


@inlined
def _add(learned: Learned, token: int) -> None:
    learned.ids[learned.waiting] = token
    learned.waiting += 1


@called
def _flush(engine: Engine, learned: Learned, least: int) -> None:
    if learned.waiting >= least:
        for token in learned.ids[: min(learned.waiting, learned.to_gauge)]:
            if token > GAP:
                gauge(engine, learned.cursor, learned.history, token)
            push(engine, learned.cursor.document, token)
        learned.to_gauge = max(learned.to_gauge - learned.waiting, 0)
        extend(engine, learned.history, learned.ids[: learned.waiting], learned.owner)
        learned.waiting = 0


@called
def _read(engine: Engine, learned: Learned, text: Bytes, start: int) -> int:
    """Add a word, or a piece that opens none; and return its end. A new word may leave a gap."""
    spelling, first, at = engine.spelling, learned.waiting, start
    letters = start + (text[start] == SPACE_BYTE)
    end = word_end(spelling.characters, text, letters)
    has_word = end > letters
    end = end if has_word else piece_end(spelling.characters, text, start)
    while at < end and not (has_word and end - start > _LONGEST_WORD):
        further = piece_end(spelling.characters, text[:end], at) if has_word else end
        for token in encode_piece(
            spelling, learned.encoder, text[:further], at, spelling.apostrophe
        ):
            _add(learned, token)
            if spelling.edges[token] == UNIT and learned.holder != VOUCHED:
                learned.owner = 1 + abs(learned.holder) % 255  # any run of it may be a new word
        at = further
    path = learned.ids[first : learned.waiting]
    if has_word and not (len(path) and _is_shown(engine, learned, path, text[letters:end])):
        learned.waiting = first
        _add(learned, GAP)
    return end


@inlined
def _is_shown(engine: Engine, learned: Learned, path: I32, word: Bytes) -> bool:
    if is_word(engine.lexicon, path) or ends_word(learned.words, shown_node(learned.words, path)):
        return True
    (first, rest), holder = character_at(word, 0), learned.holder
    lower = cases_of(engine.spelling.characters, first)[1]
    if lower != first:  # a word of the model's with a capital, as it opens a sentence, is not new
        size = write_character(lower, learned.letters, 1)
        is_known = is_word(engine.lexicon, _spelled(engine, learned, 0, size, word[rest:]))
        holder = VOUCHED if is_known else holder
    is_shown = hold(engine, learned.words, _spelled(engine, learned, 0, 1, word), holder)
    return is_shown and hold(engine, learned.words, _spelled(engine, learned, 1, 1, word), VOUCHED)


@called
def _spelled(engine: Engine, learned: Learned, start: int, at: int, rest: Bytes) -> I32:
    """The ids of letters[start:], which open with a space and have `rest` from `at` on."""
    text = learned.letters[: at + len(rest)]
    text[0], text[at:] = SPACE_BYTE, rest
    return encode_text(engine.spelling, learned.encoder, text[start:], learned.spare)
