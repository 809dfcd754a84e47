"""The spans of a clause that could be a value, and what each looks like with no question asked."""

import functools
import re
from collections.abc import Iterator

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
    for start in range(first, end):
        if words[start].tag in CONTENT and not is_glued(words, start):
            for last in range(
                start, min(start + LONGEST_VALUE * (1 + words[start].is_quoted), end)
            ):
                word = words[last]
                if word.tag in ("be", "aux", "wh") or (word.text in ";=" and not word.is_quoted):
                    break
                if word.tag in _ENDINGS and not is_glued(words, last + 1):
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
        f"quoted {inside[0].is_quoted} {inside[-1].is_quoted}",
        f"capitals {inside[0].is_capital} {inside[-1].is_capital} {min(len(inside), 4)}",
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
