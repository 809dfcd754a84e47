"""Lists that people keep by saying what goes on them and what comes off."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cubbylm.recall import english
from cubbylm.recall.english.words import CONTENT, read_words

_ITEMS = r"(?P<items>[^.!?;:\n]{1,300}?)"
_LIST = r"(?:(?:my|our|the|that)\s+)?(?P<name>(?:[\w'’-]+\s+){0,2}?)list\b"
_END = r"(?:,?\s+(?:too|as well|please))?\s*(?=[.!?;\n]|$)"
_REMOVE = (
    r"\b(?:remove|delete|drop|scratch|(?:take|cross|tick|strike)(?=.{0,300}\boff\b)(?:\s+off)?)\s+"
)
_PATTERNS = [
    (False, rf"\b(?:add|added|put)\s+{_ITEMS}\s+(?:to|on|onto)\s+{_LIST}"),
    (True, rf"{_REMOVE}{_ITEMS}\s+(?:from|off(?:\s+of)?)\s+{_LIST}"),
    (False, rf"^\s*{_LIST}\s*(?:is|has|holds|contains|includes|:)\s+{_ITEMS}{_END}"),
    (False, rf"\b(?:add|put)\s+{_ITEMS}(?:\s+(?:to|on)\s+it)?{_END}"),
    (True, rf"{_REMOVE}{_ITEMS}(?:\s+(?:from|off)(?:\s+it)?)?{_END}"),
]
_CHANGES = [(removes, re.compile(pattern, re.IGNORECASE)) for removes, pattern in _PATTERNS]
_SENTENCE = re.compile(
    r"(?i)(?:[^.!?\n,]|,(?!\s*(?:(?:and|but|then) )+(?:add|remove|take)\b)){1,400}"
)
_HINT = re.compile(r"(?i)\b(?:list|add|put|remove|delete|drop|scratch|off)\b")
_UNSAID = re.compile(r"(?i)n['’]t\b|\b(?:not|never|did|if|what|how|why|should)\b")
_ITEM = re.compile(r"(?i)\s*(?:(?:and|also|some|the|an?)\s+)*((?:(?!\s+and\s)[^,])+)")
LIST = english.stem("list")


class Change(NamedTuple):
    removes: bool
    name: tuple[str, ...] | None  # the atoms before "list"; None if it is only understood
    items: list[tuple[int, int]]
    sentence: tuple[int, int]


def changes_in(text: str) -> Iterator[Change]:
    for sentence in _SENTENCE.finditer(text) if _HINT.search(text) else ():
        for removes, pattern in _CHANGES:
            found = pattern.search(sentence[0])
            if found and not _UNSAID.search(sentence[0], 0, found.start()):
                first, last = (sentence.start() + edge for edge in found.span("items"))
                items = [item.span(1) for item in _ITEM.finditer(text, first, last)]
                named = found.groupdict().get("name")
                words = read_words(named or "", "user")
                name = tuple(word.atom for word in words if word.tag in CONTENT)
                yield Change(removes, None if named is None else name, items, sentence.span())
                break
