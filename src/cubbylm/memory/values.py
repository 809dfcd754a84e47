"""The spans of a clause that could be a value, and what each looks like with no question asked."""

import functools
import re
from collections.abc import Iterator

from cubbylm.memory import english
from cubbylm.memory.words import CONTENT, Word, governor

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
_SHAPE_ORDER = ("email", "link", "money", "clock", "phone", "month", "day", *_UNITS)


@functools.lru_cache(1 << 16)
def shape_of(text: str, tag: str) -> str:
    """One word's shape: finer than its tag, and coarser than itself."""
    if tag not in CONTENT:
        return tag
    if text in english.CLOCK:
        return "clock"
    kinds = english.KINDS.get(text.lstrip("0123456789.°") if tag == "number" else text, ())
    if unit := next((kind for kind in kinds if kind in _UNITS and len(text) > 1), None):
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
    """A value starts on a content word, and ends on one or on its 's."""
    for start in range(first, end):
        if words[start].tag in CONTENT:
            for last in range(start, min(start + LONGEST_VALUE, end)):
                word = words[last]
                if (word.tag in ("be", "aux", "wh") and not word.is_capital) or word.text in ";=":
                    break
                if word.tag in CONTENT or word.tag == "'s":
                    yield start, last + 1


def label(word: Word | None) -> str:
    """Grammar stands for itself, and content for its shape."""
    if word is None:
        return "edge"
    return shape_of(word.text, word.tag) if word.tag in CONTENT else word.text


def around(words: list[Word], at: int) -> Word | None:
    return words[at] if 0 <= at < len(words) and words[at].tag != "stop" else None


def edge_features(words: list[Word], span: Span, kind: str) -> list[str]:
    """Whether a span's edges look like a value's."""
    start, end = span
    before, after = around(words, start - 1), around(words, end)
    left, right = label(before), label(after)
    first, last = label(words[start]), label(words[end - 1])
    inside = words[start:end]
    tags = " ".join(word.tag for word in inside) if len(inside) < 5 else "long"
    features = [
        f"length {min(len(inside), 8)} {kind}",
        f"tags {tags}",
        f"left {left}",
        f"right {right}",
        f"cut {left}|{first}",
        f"cut {last}|{right}",
        f"cut {label(around(words, start - 2))} {left}|",
        f"cut {last}|{right} {label(around(words, end + 1))}",
        f"between {before.tag if before else ''} {after.tag if after else ''}",
        f"under {governor(words, start)} {kind}",
        f"first {words[start].atom}",
        f"last {words[end - 1].atom}",
    ]
    if before and before.tag in CONTENT:
        features.append(f"after {before.atom}")
    if after and after.tag in CONTENT:
        features.append(f"before {after.atom}")
    for at in range(start + 1, end):
        features.append(f"joint {label(words[at - 1])} {label(words[at])}")
    return features


def value_features(words: list[Word], span: Span, clause: Span) -> list[str]:
    """Whether a span is what its clause is there to say."""
    kind = kind_of(words[span[0] : span[1]])
    before, after = words[clause[0] : span[0]], words[span[1] : clause[1]]
    said = [sum(bool(word.atom) for word in part) for part in (before, after)]
    features = edge_features(words, span, kind)
    features.append(f"content {min(said[0], 3)} {min(said[1], 3)}")
    for side, part in (("earlier", before), ("later", after)):
        features += {f"{side} {word.tag} {family_of(kind)}" for word in part}
    return features
