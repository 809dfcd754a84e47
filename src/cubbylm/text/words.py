"""Words as people see them: `don't`, `ZX-48213`, an e-mail address."""

from collections.abc import Callable

import regex

from cubbylm.corpus import identifiers

LONGEST_WORD = 80  # characters
LETTER = r"[\p{L}\p{M}\p{N}\p{So}\p{Sk}\u200d--[`^]]"
JOINER = r"(?:://|[-'’._@/+&,:])"
# A comma or colon joins only digits (1,000 and 10:30); elsewhere it is a missing space.
_JOINT = r"(?:://|[-'’._@/+&]|(?<=\d)[,:](?=\d))"

WORD = regex.compile(rf"(?V1){LETTER}++(?:{_JOINT}{LETTER}++)*+")
OPEN_WORD = regex.compile(rf"(?V1r)(?:{LETTER}+{_JOINT})*{LETTER}+{JOINER}?")
"""Matches backwards from the end of a draft: the word still being typed."""
UNSPACED = regex.compile(f"[{identifiers.UNSPACED}]")
"""A letter of a script that leaves no space between words."""

_STOP_IN_LETTERS = regex.compile(r"(?<=\p{L}\p{M}*\p{L}\p{M}*)\.(?=([\p{L}\p{M}]+(?:['’]\p{L}+)?))")
_ADDRESS = regex.compile(r"[@/_]|www\.")
_ENDINGS = frozenset(
    """com org net edu gov mil int info biz io ai app dev co me tv uk us ca au nz ie de at ch fr es
    it nl be se no dk fi pl cz pt br mx ru ua jp cn kr eu js ts py rs sh md txt csv tsv json xml
    yaml yml toml ini cfg conf log html htm css pdf doc docx xls xlsx ppt pptx zip gz tar exe png
    jpg jpeg gif svg""".split()
)


def before_glue(word: str, shown: int, knows: Callable[[str], bool]) -> str:
    """The word, cut where a full stop lacks its space: "day.Thank" is two words, "a.com" is one.

    The first `shown` characters are the typist's own.
    """
    if _ADDRESS.search(word):
        return word
    for stop in _STOP_IN_LETTERS.finditer(word, max(shown - 1, 0)):
        opens_sentence = stop[1][0].isupper() and word[stop.start() - 1].islower()
        if opens_sentence or (stop[1].lower() not in _ENDINGS and knows(stop[1])):
            return word[: stop.start()]
    return word
