"""Keyboards differ in the apostrophe that they type, and people mean nothing by it."""

import re
from collections.abc import Iterable

_CONTRACTION = re.compile("('|’)[a-z]".encode())
_AFTER_LETTER = {"'": re.compile(r"(?<=\w)'"), "’": re.compile(r"(?<=\w)’")}


def usual_apostrophe(tokens: Iterable[bytes]) -> str:
    """The commoner one in the training text, as it was merged first."""
    return next((found[1].decode() for found in map(_CONTRACTION.search, tokens) if found), "'")


def with_apostrophe(text: str, apostrophe: str) -> str:
    other = "’" if apostrophe == "'" else "'"
    return _AFTER_LETTER[other].sub(apostrophe, text) if other in text else text


def in_style_of(draft: str, text: str) -> str:
    """Text to follow the draft, with the apostrophe that was last typed there."""
    last = max(draft.rfind("'"), draft.rfind("’"))
    return text if last < 0 else with_apostrophe(draft[-1] + text, draft[last])[1:]
