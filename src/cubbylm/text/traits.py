"""What a step knows about each token beyond its id."""

import itertools
from typing import NamedTuple

import numpy as np
import regex

from cubbylm.compiled.jit import Array, frozen
from cubbylm.text.vocabulary import MARKS, Vocabulary
from cubbylm.text.words import JOINER, LETTER

MARK, DIGIT, CAPITALISED, LOWER_CASE, SUFFIX, FULL_STOP, OTHER = range(7)
SHAPES = 7
CLASSES = 64  # class 0 holds the marks
RAREST = 19


class Traits(NamedTuple):
    """Arrays by token id."""

    shapes: Array
    rarity: Array  # whole bits of surprise in the training text, RAREST at most
    classes: Array  # tokens that keep the same company share a class
    affinity: Array  # (token, class): how much likelier the class is after the token, in 16ths


def shapes_of(vocabulary: Vocabulary) -> Array:
    return np.array([MARK] * MARKS + list(map(_shape, vocabulary.tokens[MARKS:])), np.uint8)


def _shape(token: bytes) -> int:
    text = token.decode(errors="replace")
    if text.strip().isdigit():
        return DIGIT
    if text[0] == " " and text[1:2].isalpha():
        return CAPITALISED if text[1].isupper() else LOWER_CASE
    if text[0].isalpha():
        return SUFFIX
    return FULL_STOP if text[-1] in ".?!。？！" else OTHER


GLUES, JOINS, OPENS, SPACE, BREAKS = range(5)
_EDGES = regex.compile(rf"(?V1)(['’]?{LETTER})|({JOINER}\Z)|( {LETTER})|( \Z)")


class Spelling(NamedTuple):
    """The vocabulary as the search for whole words reads it."""

    letters: Array  # every token's bytes, end to end
    starts: Array  # token t is letters[starts[t] : starts[t + 1]]
    alphabetical: Array  # the ids in the order of their bytes
    edges: Array  # what each token does to a word before it: GLUES, JOINS, OPENS, SPACE or BREAKS


def spelling_of(vocabulary: Vocabulary) -> Spelling:
    tokens = vocabulary.tokens
    # Part of a character decodes to U+FFFD, which is a letter here, so a word runs through it.
    matches = (_EDGES.match(token.decode(errors="replace")) for token in tokens)
    spelling = Spelling(
        letters=np.frombuffer(b"".join(tokens), np.uint8),
        starts=np.cumsum([0, *map(len, tokens)], dtype=np.int32),
        alphabetical=np.array(sorted(range(len(tokens)), key=tokens.__getitem__), np.int32),
        edges=np.array([(m.lastindex or 0) - 1 if m else BREAKS for m in matches], np.uint8),
    )
    return Spelling(*map(frozen, spelling))


def tokens_of(spelling: Spelling) -> list[bytes]:
    letters, starts = spelling.letters.tobytes(), spelling.starts.tolist()
    return [letters[start:end] for start, end in itertools.pairwise(starts)]
