"""The spans of a clause that could be a value, and what each looks like with no question asked."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator

from cubbylm.recall import english
from cubbylm.recall.english.words import CONTENT, Word, governor

Span = tuple[int, int]
"""words[first:end]."""

LONGEST_VALUE = 14  # words and marks
_NUMBER_SHAPES = {
    "email": r".+@.+\..+",
    "link": r"https?:.*|www\..*|[\w-]{2,}(?:\.[\w-]+)*\.[a-z]{2,}(?:/.*)?",
    "money": r"[$£€¥₹].+|.+[$£€]|\d+p",
    "percent": r".+%",
    "clock": r"\d\d?(?::\d\d){1,2}(?:[ap]\.?m\.?)?|\d\d?(?:\.\d\d)?[ap]\.?m\.?",
    "date": r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}|\d\d?/\d\d?",
    "ordinal": r"\d+(?:st|nd|rd|th)|first|second|third|fourth|fifth|sixth|seventh|eighth|ninth",
    "year": r"(?:19|20)\d\d",
    "phone": r"\+\d.*|\(\d+\).*|\d{3,}(?:[-.]\d{3,})+|0\d{4,}",
    "digits": r"\d{4,}",
    "number": r"[-−#~]?[\d.,]*\d",
    "code": r".*\d.*",
}
_SHAPE = re.compile("|".join(f"(?P<{name}>{shape})" for name, shape in _NUMBER_SHAPES.items()))
_UNITS = ("currency", "duration", "length", "weight", "volume", "temperature", "speed", "data")
_FAMILIES = {
    **dict.fromkeys(("day", "month", "date", "ordinal"), "day"),
    **dict.fromkeys(("number", "digits", "year", "code", "phone", "percent"), "number"),
    **dict.fromkeys(("person", "name"), "name"),
    "currency": "money",
}
_PER = ("a", "an", "per")
_ENDINGS = CONTENT | {"'s"}
_SHAPE_ORDER = ("email", "link", "money", "clock", "phone", "month", "day", *_UNITS)


@functools.lru_cache(1 << 16)
def shape_of(text: str, tag: str) -> str:
    """One word's shape: finer than its tag, and coarser than itself."""
    if tag not in CONTENT:
        return tag
    if text in english.CLOCK:
        return "clock"
    letters = text.lstrip("0123456789.") if tag == "number" else text  # seat 14C is no temperature
    kinds = english.KINDS.get(letters.lstrip("°"), ())
    if unit := next((kind for kind in kinds if kind in _UNITS and len(letters) > 1), None):
        return unit
    if match := _SHAPE.fullmatch(text):
        return str(match.lastgroup)
    if tag == "number":
        return "number"
    if "month" in kinds or "day" in kinds or text in english.DAYS:
        return "month" if "month" in kinds else "day"
    is_person = text in english.TITLES or "male" in kinds or "female" in kinds
    return "person" if tag == "name" and is_person else tag


def kind_of(words: list[Word]) -> str:
    """What sort of value some words make."""
    shapes = [shape_of(word.text, word.tag) for word in words if word.tag in CONTENT]
    if len(words) == 1 and words[0].text in english.STATES:
        return "state"
    has_number = any(word.tag == "number" for word in words)
    if has_number and len(shapes) > 2 and words[0].tag == "number" and words[1].tag == "name":
        return "month" if "month" in shapes else "address"
    for shape in _SHAPE_ORDER:
        if shape in shapes and (has_number or shape not in _UNITS):
            return shape
    if numbers := [shape_of(word.text, "number") for word in words if word.tag == "number"]:
        return "phone" if len(numbers) == len(words) > 1 else numbers[0]
    return next((shape for shape in ("person", "name") if shape in shapes), "text")


def kind_names(words: list[Word]) -> frozenset[str]:
    """The stems by which a question could ask for this value: "colour" for teal."""
    found = english.KIND_NAMES.get("#" + kind_of(words), frozenset())
    for word in words:
        text = word.text.lstrip("0123456789.°")
        for each in (text, text.removesuffix("s")):
            found |= english.KIND_NAMES.get(each, frozenset())
    return found


def family_of(kind: str) -> str:
    """A value can correct one of its own family."""
    return _FAMILIES.get(kind, kind)


def spans_in(words: list[Word], first: int, end: int) -> Iterator[Span]:
    """A value starts and ends on content, and never parts words that belong together."""
    spans: dict[Span, None] = {}
    glued = functools.cache(functools.partial(is_glued, words))
    for start in range(first, end):
        if words[start].tag in CONTENT and not glued(start):
            for last in range(
                start, min(start + LONGEST_VALUE * (1 + words[start].is_quoted), end)
            ):
                word = words[last]
                if word.tag in ("be", "aux", "wh") or (word.text in ";=" and not word.is_quoted):
                    break
                if word.tag in _ENDINGS and not glued(last + 1):
                    spans[_completed(words, start, last + 1)] = None
    yield from spans


def is_glued(words: list[Word], at: int) -> bool:
    """Whether words[at] belongs with the word before: 40 minutes, $9 an hour, a quotation."""
    if not 0 < at < len(words):
        return False
    if words[at - 1].is_quoted and words[at].is_quoted:
        return True
    shapes = [label(around(words, n)) for n in range(at - 2, at + 2)]
    earlier, before, here, after = shapes
    is_counted = words[at - 1].tag == "number" and before not in ("clock", "money", *_UNITS)
    return (
        (is_counted and here in (*_UNITS, "clock", "month") and words[at].tag != "number")
        or (here == "'s" and after in ("edge", ","))
        or (before == "clock" and words[at].text in english.CLOCK)
        or (before == "duration" == after and here == "number")
        or (before == "money" and here in _PER and after in _UNITS)
        or (earlier == "money" and before in _PER and here in _UNITS)
    )


def _completed(words: list[Word], start: int, end: int) -> Span:
    """With its closing bracket, and a preposition that is part of what it means."""
    texts = [word.text for word in words[start:end]]
    if texts.count("(") > texts.count(")") and label(around(words, end)) == ")":
        end += 1
    lead = start - 1 - (label(around(words, start - 1)) in ("the", "a", "my", "our"))
    return (lead if label(around(words, lead)) in english.TELLING else start), end


def label(word: Word | None) -> str:
    """Grammar stands for itself, and content for its shape."""
    if word is None:
        return "edge"
    return shape_of(word.text, word.tag) if word.tag in CONTENT else word.text


def around(words: list[Word], at: int) -> Word | None:
    return words[at] if 0 <= at < len(words) and words[at].tag != "stop" else None


class Candidates:
    """Features that tell whether a span is what its clause is there to say.

    Most belong to one edge, which many spans share, so each edge is weighed only once.
    """

    def __init__(self, words: list[Word], clause: Span) -> None:
        self._words, self._clause = words, clause
        self._near = {at: around(words, at) for at in range(clause[0] - 4, clause[1] + 3)}
        self._labels = {at: label(word) for at, word in self._near.items()}
        have_atoms = (bool(word.atom) for word in words[slice(*clause)])
        self._atoms = list(itertools.accumulate(have_atoms, initial=0))

    def features(self, span: Span) -> list[str]:
        start, end = span
        kind = kind_of(self._words[start:end])
        return self._opening(start, kind) + self._closing(end, kind) + self._inner(start, end, kind)

    def best(self, spans: Iterable[Span], weights: dict[str, int]) -> Span | None:
        def weight(features: list[str]) -> int:
            return sum(filter(None, map(weights.get, features)))

        opening = functools.cache(lambda start, kind: weight(self._opening(start, kind)))
        closing = functools.cache(lambda end, kind: weight(self._closing(end, kind)))

        def score(span: Span) -> int:
            start, end = span
            kind = kind_of(self._words[start:end])
            return opening(start, kind) + closing(end, kind) + weight(self._inner(start, end, kind))

        return max(spans, key=score, default=None)

    def _opening(self, start: int, kind: str) -> list[str]:
        words, labels, before = self._words, self._labels, self._near[start - 1]
        left, family = labels[start - 1], family_of(kind)
        return [
            f"left {left}",
            f"cut {left}|{labels[start]}",
            f"cut {labels[start - 2]} {left}|",
            f"under {governor(words, start)} {kind}",
            f"first {words[start].atom}",
            *([f"after {before.atom}"] if before and before.tag in CONTENT else ()),
            *{f"earlier {word.tag} {family}" for word in words[self._clause[0] : start]},
        ]

    def _closing(self, end: int, kind: str) -> list[str]:
        words, labels, after = self._words, self._labels, self._near[end]
        last, right, family = labels[end - 1], labels[end], family_of(kind)
        return [
            f"right {right}",
            f"cut {last}|{right}",
            f"cut {last}|{right} {labels[end + 1]}",
            f"last {words[end - 1].atom}",
            *([f"before {after.atom}"] if after and after.tag in CONTENT else ()),
            *{f"later {word.tag} {family}" for word in words[end : self._clause[1]]},
        ]

    def _inner(self, start: int, end: int, kind: str) -> list[str]:
        inside, labels, first = self._words[start:end], self._labels, self._clause[0]
        before, after, length = self._near[start - 1], self._near[end], end - start
        earlier = self._atoms[max(start - first, 0)]
        later = self._atoms[-1] - self._atoms[min(end, self._clause[1]) - first]
        return [
            f"length {min(length, 8)} {kind}",
            f"tags {' '.join([word.tag for word in inside]) if length < 5 else 'long'}",
            f"quoted {inside[0].is_quoted} {inside[-1].is_quoted}",
            f"capitals {inside[0].is_capital} {inside[-1].is_capital} {min(length, 4)}",
            f"between {before.tag if before else ''} {after.tag if after else ''}",
            f"content {min(earlier, 3)} {min(later, 3)}",
            *[f"joint {labels[at - 1]} {labels[at]}" for at in range(start + 1, end)],
        ]
