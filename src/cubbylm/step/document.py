"""Where a document stands: the fields that contexts are made of, and the pointer's memory."""

from typing import Annotated

from cubbylm.compiled.arrays import I32
from cubbylm.compiled.lanes import load, repeated, store
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.format import contexts as field
from cubbylm.format.contexts import FIELDS, mix
from cubbylm.format.schema import Engine
from cubbylm.pointer.history import History
from cubbylm.pointer.recency import Recency, age, clear_recency
from cubbylm.pointer.window import Window, clear_window, enter, leave
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.tokens.traits import (
    BREAKS_LINE,
    CAPITALISED,
    CLOSES,
    DIGIT,
    FULL_STOP,
    LOWER_CASE,
    MARK,
    OPENS_SHIFT,
    SUFFIX,
    Traits,
)

UNDO = 22_000
"""This many tokens in a row can be taken back."""
_RARE_WORD = 9  # bits of rarity
_POSITIVE = 0x7FFFFFFF


class Document(Struct):
    past: Annotated[I32, FIELDS]
    window: Window
    recency: Recency
    history: list[History]  # none, or one that other documents may share


@inlined
def _shift_in(past: I32, first: int, last: int, value: int, is_wanted: bool) -> None:
    for at in range(last, first, -1):
        past[at] = past[at - is_wanted]
    past[first] = value if is_wanted else past[first]


@inlined
def advance(past: I32, traits: Traits, token: int, atom: int) -> None:
    """Move past one more token. The boundary mark forgets all before it."""
    if token == BOUNDARY:
        store(past, 0, repeated(0, FIELDS))
        return
    shape, before = traits.shapes[token], traits.shapes[past[field.TOKEN_1]]
    if shape == MARK:
        past[field.LAST_OPENING] = (
            mix(past[field.OPENING_1] << 16, past[field.OPENING_2]) & _POSITIVE
        )
        past[field.OPENING_1] = past[field.OPENING_2] = 0
        past[field.SPEAKER], past[field.IN_MESSAGE], past[field.IN_SENTENCE] = token, 0, 0
    else:
        if past[field.IN_MESSAGE] < 2:
            past[field.OPENING_1 + past[field.IN_MESSAGE]] = token
        if (before == MARK) | (before == FULL_STOP):
            past[field.SENTENCE], past[field.IN_SENTENCE] = token, 0
        past[field.IN_MESSAGE] = min(past[field.IN_MESSAGE] + 1, _POSITIVE)
        past[field.IN_SENTENCE] = min(past[field.IN_SENTENCE] + 1, _POSITIVE)
    past[field.IN_DOCUMENT] = past[field.IN_DOCUMENT] + 1 & _POSITIVE

    layout, brackets = traits.layouts[token], past[field.BRACKETS] * (shape != MARK)
    past[field.LINE] = token if past[field.TOKEN_1] == past[field.BREAK] else past[field.LINE]
    past[field.BREAK] = token if (layout & BREAKS_LINE > 0) | (shape == MARK) else past[field.BREAK]
    opened = layout >> OPENS_SHIFT
    brackets = (brackets >> (layout & CLOSES) << 2 * (opened > 0) | opened) & 0xFFF
    past[field.BRACKETS], past[field.BRACKET] = brackets, brackets & 3

    is_new_word = (shape != SUFFIX) & ((shape != DIGIT) | (before != DIGIT))
    is_rare = ((shape == CAPITALISED) | (shape == LOWER_CASE)) & (
        traits.rarity[token] >= _RARE_WORD
    )
    longer = mix(past[field.WORD_1], token) & _POSITIVE
    past[field.WORD_1] = longer if shape == SUFFIX else past[field.WORD_1]
    _shift_in(past, field.WORD_1, field.WORD_3, 0 if shape == DIGIT else atom, is_new_word)
    _shift_in(past, field.RARE_1, field.RARE_2, atom, is_rare)
    _shift_in(past, field.TOKEN_1, field.TOKEN_6, token, True)
    classes = past[field.CLASSES_4] << 8 | traits.classes[token]
    past[field.CLASSES_2], past[field.CLASSES_4] = classes & 0xFFFF, classes
    subclasses = past[field.SUBCLASSES_2] << 8 | traits.subclasses[token]
    past[field.SUBCLASSES_1], past[field.SUBCLASSES_2] = subclasses & 0xFF, subclasses & 0xFFFF
    past[field.SUBCLASSES_3] = subclasses


@called
def push(engine: Engine, document: Document, token: int) -> None:
    """Append a token. The first must be the boundary mark."""
    if token == BOUNDARY:
        clear_window(document.window)
        clear_recency(document.recency)
    advance(document.past, engine.traits, token, engine.registry.atoms[token])
    enter(document.window, engine.registry, token)
    age(engine, document.window, document.recency, 1)


@inlined
def is_by(document: Document, speaker: int) -> bool:
    """Whether the message in hand has this mark. Any has 0."""
    return (speaker == 0) | (document.past[field.SPEAKER] == speaker)


@inlined
def remember(document: Document, past: I32) -> None:
    """Keep the present, to `rewind` to."""
    store(past, 0, load(document.past, 0, FIELDS))


@called
def rewind(engine: Engine, document: Document, past: I32) -> None:
    """Take back the tokens pushed since then. None of them may be the boundary mark."""
    for _ in range(document.past[field.IN_DOCUMENT] - past[field.IN_DOCUMENT] & _POSITIVE):
        age(engine, document.window, document.recency, -1)
        leave(document.window, engine.registry)
    store(document.past, 0, load(past, 0, FIELDS))
