"""Words as people see them: `don't`, `ZX-48213`, an e-mail address."""

import regex

from cubbylm.corpus import identifiers

LONGEST_WORD, LONGEST_UNIT = 80, 8  # characters
UNSPACED = f"[{identifiers.UNSPACED}]"
"""A letter of a script that leaves no space between words. It has units, and no words."""
LETTER = rf"[\p{{L}}\p{{M}}\p{{N}}\p{{So}}\p{{Sk}}\u200d--[`^{identifiers.UNSPACED}]]"
JOINER = r"(?:://|[-'’._@/+&,:])"
# A comma or colon joins only digits (1,000 and 10:30); elsewhere it is a missing space.
_JOINT = r"(?:://|[-'’._@/+&]|(?<=\d)[,:](?=\d))"

WORD = regex.compile(rf"(?V1){LETTER}++(?:{_JOINT}{LETTER}++)*+")
OPEN_WORD = regex.compile(rf"(?V1r)(?:{LETTER}+{_JOINT})*{LETTER}+{JOINER}?")
"""Matches backwards from the end of a draft: the word still being typed."""
