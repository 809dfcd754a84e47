"""What is not offered, however many votes it has: glued or blocked words, and guessed values."""

from cubbylm.compiled.arrays import U8, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import literal
from cubbylm.format.schema import Engine
from cubbylm.step.chances import CERTAIN
from cubbylm.tokens.characters import (
    CURLY,
    DIGIT,
    LETTER,
    STRAIGHT,
    Characters,
    cases_of,
    character_at,
    character_before,
)
from cubbylm.tokens.encoding import SPACE_BYTE, encode_text
from cubbylm.tokens.lexicon import is_word
from cubbylm.writing.new_words import ends_word, shown_node
from cubbylm.writing.phrases import blocked_end
from cubbylm.writing.records import LONGEST_LISTED
from cubbylm.writing.scanning import (
    FULL_STOP,
    SLASH,
    classes_at,
    classes_before,
    find_last,
    is_listed,
    open_word_start,
    word_end,
)
from cubbylm.writing.state import LONGEST_SPELLING, Draft, Writer

_PLAUSIBLE = CERTAIN // 16
_AT, _NAME = ord("@"), -1
_IN_ADDRESSES = tuple(b"@/_")
_ENDINGS = """com org net edu gov mil int info biz io ai app dev co me tv uk us ca au nz ie de at ch
fr es it nl be se no dk fi pl cz pt br mx ru ua jp cn kr eu js ts py rs sh md txt csv tsv json xml
yaml yml toml ini cfg conf log html htm css pdf doc docx xls xlsx ppt pptx zip gz tar exe png jpg
jpeg gif svg
""".replace(" ", "\n")


@called
def is_known(engine: Engine, writer: Writer, word: Bytes) -> bool:
    """Whether the training text or the profile has the word."""
    if len(word) > LONGEST_SPELLING:
        return False
    text = writer.scratch[: len(word) + 1]
    text[0], text[1:] = SPACE_BYTE, word
    path = encode_text(engine.spelling, writer.encoder, text, writer.spelled)
    for learned in writer.learned:
        if ends_word(learned.words, shown_node(learned.words, path)):
            return True
    return is_word(engine.lexicon, path)


@called
def is_blocked(engine: Engine, writer: Writer, start: int, word: Bytes) -> bool:
    """Whether it would finish a blocked phrase, in place of the draft's text from `start` on."""
    for learned in writer.learned:
        before = writer.draft.text[max(start - 2 * LONGEST_LISTED, writer.draft.start) : start]
        text = writer.scratch[: len(before) + len(word)]
        text[len(before) :] = word
        text[: len(before)] = before
        return blocked_end(engine.spelling.characters, learned.phrases, text, len(before)) > 0
    return False


@inlined
def _letters_end(characters: Characters, word: Bytes, at: int) -> int:
    """Of a run of letters and apostrophes."""
    while True:
        classes, end = classes_at(characters, word, at)
        if not (classes & LETTER or character_at(word, at)[0] in (STRAIGHT, CURLY)):
            return at
        at = end


@inlined
def _is_glue(engine: Engine, writer: Writer, word: Bytes, stop: int) -> bool:
    characters = engine.spelling.characters
    last, start = classes_before(characters, word, stop)
    following = word[stop + 1 : _letters_end(characters, word, stop + 1)]
    if not (last & classes_before(characters, word, start)[0] & LETTER and len(following)):
        return False
    before, after = character_before(word, stop)[0], character_at(following, 0)[0]
    if cases_of(characters, before)[0] != before and cases_of(characters, after)[1] != after:
        return True  # a sentence opens
    lowered = writer.scratch[: len(following)]
    for at in range(len(following)):
        lowered[at] = following[at] | 0x20
    return not is_listed(literal(_ENDINGS), lowered) and is_known(engine, writer, following)


@called
def glue_start(engine: Engine, writer: Writer, word: Bytes, shown: int) -> int:
    """Where a full stop lacks its space, or the word's end: "day.Thank" is two, "a.com" is one.

    The first `shown` bytes are the typist's own.
    """
    has_stop = False
    for byte in word:
        if byte in _IN_ADDRESSES:
            return len(word)
        has_stop |= byte == FULL_STOP
    if has_stop and find_last(word, literal("www.")) < 0:
        for at in range(max(shown - 1, 0), len(word)):
            if word[at] == FULL_STOP and _is_glue(engine, writer, word, at):
                return at
    return len(word)


@called
def _last_written(characters: Characters, text: U8, word: Bytes) -> int:
    """Where it is a whole word of the text, or -1."""
    at = find_last(text, word)
    while at >= 0:
        end = at + len(word)
        if open_word_start(characters, text[:end]) == at and word_end(characters, text, at) == end:
            break
        at = find_last(text[: end - 1], word)
    return at


@called
def _kind_of(characters: Characters, word: Bytes) -> int:
    """Of value: an address, a name, or a hash of how digits, letters and marks take turns; or 0."""
    at = classes_held = shape = last = 0
    while at < len(word):
        if word[at] == _AT or word[at] == SLASH and not classes_held & DIGIT:
            return -word[at]
        byte, (classes, at) = word[at], classes_at(characters, word, at)
        sort = classes & (DIGIT | LETTER) or byte
        shape = shape if sort == last else shape * 257 + sort & (1 << 48) - 1
        classes_held, last = classes_held | classes, sort
    if classes_held & DIGIT:
        return shape
    first, rest = character_at(word, 0)
    second = character_at(word, rest)[0]
    is_name = cases_of(characters, first)[1] != first and cases_of(characters, second)[0] != second
    return _NAME * is_name


@called
def _opens_with(word: Bytes, typed: Bytes) -> bool:
    """In either case."""
    differences = int(len(typed) > len(word))
    for at in range(min(len(typed), len(word))):
        differences |= (word[at] ^ typed[at]) & ~0x20
    return differences == 0


@called
def _word_before(characters: Characters, text: U8, at: int) -> U8:
    """With its space. It is empty where a clause opens."""
    if (
        at < 2
        or text[at - 1] != SPACE_BYTE
        or not classes_before(characters, text, at - 1)[0] & LETTER
    ):
        return text[:0]
    return text[open_word_start(characters, text[: at - 1]) : at]


@inlined
def _is_same(one: Bytes, other: Bytes) -> bool:
    return len(one) == len(other) and _opens_with(one, other)


@called
def _is_contested(characters: Characters, draft: Draft, word: Bytes) -> bool:
    """Whether two values were written that are of its kind, and that the typed letters both fit.

    Names are too many to be one kind, so their rivals are those that followed the same word.
    """
    kind, text = _kind_of(characters, word), draft.text[: draft.loose]
    lead = seen = text[:0]
    if kind == _NAME:
        lead = _word_before(characters, text, _last_written(characters, text, word))
    if kind == 0 or (kind == _NAME and len(lead) == 0):
        return False
    typed = draft.text[draft.typed : draft.end]
    typed, at = typed[: len(typed) * _opens_with(word, typed)], 0
    while at < len(text):
        other = text[at : word_end(characters, text, at)]
        if (
            len(other)
            and _opens_with(other, typed)
            and _kind_of(characters, other) == kind
            and (kind != _NAME or _is_same(_word_before(characters, text, at), lead))
        ):
            if len(seen) and not _is_same(seen, other):
                return True
            seen = other
        at += max(len(other), 1)
    return False


@called
def is_guess(engine: Engine, writer: Writer, word: Bytes, chance: int) -> bool:
    """A number must be written here; or be known, and more than one among many.

    Without recall, to pick one of two values that could fill the same place is a guess too.
    """
    characters, at, classes = engine.spelling.characters, 0, 0
    if writer.lacks_recall and _is_contested(characters, writer.draft, word):
        return True
    while at < len(word) and not classes & DIGIT:
        classes, at = classes_at(characters, word, at)
    if not classes & DIGIT or (chance >= _PLAUSIBLE and is_known(engine, writer, word)):
        return False
    return _last_written(characters, writer.draft.text[: writer.draft.loose], word) < 0
