"""Hash the evidence into places in the table of weights, as `templates.txt` says."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cubbylm.recall.english.table import number_of
from cubbylm.recall.evidence import Array, Evidence

BITS = 20
_REACH = 2  # words to either side
_PART = re.compile(r"([a-z_]+)([-+]\d)?(?:/(\d))?")
_MIXERS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F], np.uint32)


def _expanded(template: str) -> Iterator[str]:
    if choice := re.search(r"\{(.*?)\}", template):
        for each in choice[1].split(","):
            yield from _expanded(template.replace(choice[0], each, 1))
    else:
        yield template.strip()


def _templates() -> Iterator[tuple[str, str]]:
    for line in Path(__file__).with_name("templates.txt").read_text().splitlines():
        group, colon, rest = line.partition(":")
        if colon and not line.startswith("#"):
            yield from ((group, each) for part in rest.split("|") for each in _expanded(part))


GROUPS, TEMPLATES = zip(*_templates(), strict=True)
GROUP_STARTS = [GROUPS.index(group) for group in dict.fromkeys(GROUPS)]
# Beside those that templates name, the trees read these measures of a word, and all of a question.
_FOR_TREES = ("turn", "follows", "thinnest", "subject", "exact_clause")
_OF_WORDS = [[part for part in each.split() if part[0] != "$"] for each in TEMPLATES]
_OF_QUESTION = [[part[1:] for part in each.split() if part[0] == "$"] for each in TEMPLATES]
_PARTS = sorted({part for parts in _OF_WORDS for part in parts})
_NAMES, _OFFSETS, _DIVISORS = zip(*(_PART.findall(part)[0] for part in _PARTS), strict=True)
WIDE = """word shape fine cue verb opener asked_word asked_cue asked_opener last_heard first_word
next_word instead lacking theme old_theme next_theme start end""".split()
"""The rows of names and offsets, which come first. The others are amounts, and fit a byte."""
ROWS = [*WIDE, *sorted({*_NAMES, *_FOR_TREES} - {*WIDE})]
ASKED = sorted(
    {name for names in _OF_QUESTION for name in names}
    | {"best", "is_blank", "head_rarity", "usual_length", "stated", "absent_field"}
)

_SOURCES = np.array([ROWS.index(name) for name in _NAMES])
_MOVES = np.array([_REACH + int(offset or 0) for offset in _OFFSETS])
_SHIFTS = np.array([[int(divisor or 1).bit_length() - 1] for divisor in _DIVISORS], np.uint32)
_JOINED = np.array([[_PARTS.index(part) for part in (parts * 3)[:3]] for parts in _OF_WORDS]).T
_CROSSED = np.array(
    [[ASKED.index(name) for name in (names * 2)[:2]] or [-1, -1] for names in _OF_QUESTION]
).T
_SALTS = np.array([number_of(each) << 16 | number_of(each[::-1]) for each in TEMPLATES], np.uint32)


def packed(evidence: Evidence) -> tuple[Array, Array]:
    """The words' measures in the order of ROWS, and the question's in that of ASKED."""
    words = np.array([evidence.words[name] for name in ROWS], np.uint16)
    return words, np.array([*(evidence.question[name] for name in ASKED), 0], np.uint32)


def places(words: Array, question: Array) -> Array:
    """By template and word."""
    count = words.shape[1]
    padded = np.zeros((len(words), count + 2 * _REACH), np.uint32)
    padded[:, _REACH:-_REACH] = words
    windows = np.ndarray(
        (len(words), 2 * _REACH + 1, count), np.uint32, padded, 0, (padded.strides[0], 4, 4)
    )
    parts = windows[_SOURCES, _MOVES] >> _SHIFTS
    salts = (_SALTS + question[_CROSSED[0]] * _MIXERS[0]) * _MIXERS[1] + question[_CROSSED[1]]
    hashes = parts[_JOINED[0]]
    hashes += (salts * _MIXERS[2])[:, None]
    for joined, mixer in zip(_JOINED[1:], _MIXERS, strict=False):
        hashes *= mixer
        hashes += parts[joined]
    hashes ^= hashes >> 15
    hashes *= _MIXERS[3]
    hashes >>= 32 - BITS
    return hashes
