"""What a step knows about each token beyond its id."""

from cubbylm.compiled.arrays import U8, U16
from cubbylm.compiled.structs import Struct
from cubbylm.tokens.spelling import MARKS

MARK, DIGIT, CAPITALISED, LOWER_CASE, SUFFIX, FULL_STOP, OTHER = range(7)
SHAPES = 7
CLASSES, SUBCLASSES = 64, 256  # class 0 holds the marks
RAREST = 19
BREAKS_LINE, CLOSES, OPENS_SHIFT = 1, 6, 3
"""A layout has a bit; twice the brackets that it closes; and the kind that it opens, 1 to 3."""


class Traits(Struct):
    """Arrays by token id, but for the last."""

    shapes: U8
    layouts: U8
    rarity: U8  # whole bits of surprise in the training text, RAREST at most
    classes: U8  # tokens that keep the same company share a class
    subclasses: U8  # and a finer one
    groups: U16  # its group in the tables that are wide: a rare token's is its class
    affinity: U8  # (group, class): how much likelier the class is after the token, in 16ths


def shapes_of(tokens: list[bytes]) -> list[int]:
    return [MARK] * MARKS + list(map(_shape, tokens[MARKS:]))


def layouts_of(tokens: list[bytes]) -> list[int]:
    return list(map(_layout, tokens))


def _layout(token: bytes) -> int:
    closed, opened = 0, list[int]()
    for byte in token:
        if byte in b"([{":
            opened.append(1 + b"([{".index(byte))
        elif byte in b")]}" and not (opened and opened.pop()):
            closed += 1
    return (b"\n" in token) | min(2 * closed, CLOSES) | (opened or [0])[-1] << OPENS_SHIFT


def _shape(token: bytes) -> int:
    text = token.decode(errors="replace")
    if text.strip().isdigit():
        return DIGIT
    if text[0] == " " and text[1:2].isalpha():
        return CAPITALISED if text[1].isupper() else LOWER_CASE
    if text[0].isalpha():
        return SUFFIX
    return FULL_STOP if text[-1] in ".?!。？！" else OTHER
