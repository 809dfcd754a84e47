"""The values in a file of JSON or JSON Lines."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import jiter

from cubbylm.corpus.decoding import LONGEST_LINE, TextFile, joined, open_text
from cubbylm.errors import CubbyError

Record = TypeVar("Record")

_OPENS_JSON = re.compile(r'(?:\[\s*)*\{\s*"')
_SECOND_RECORD = re.compile(r'.*\n\s*\{\s*"')
# Keeps an escaped backslash and a surrogate pair, and matches a lone surrogate outside the group.
_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def is_json(opening: str) -> bool:
    return bool(_OPENS_JSON.match(opening))


def is_one_value(opening: str) -> bool:
    """It is JSON Lines, unless the first line leaves a value open."""
    first, newline, _ = opening.partition("\n")
    first = first.rstrip()
    is_open = first.endswith(("[", "{", ",")) or (first[:1], first[-1:]) == ("[", "}")
    is_broken_record = first[:1] == "{" and first[-1] == "," and _SECOND_RECORD.match(opening)
    return bool(newline) and first[0] in "[{" and is_open and not is_broken_record


def json_values(file: TextFile) -> Iterator[tuple[str, Any]]:
    """Each value with its place."""
    if is_one_value(file.opening):
        text = joined(file.lines(), LONGEST_LINE, file.name, "write it as JSON Lines")
        yield file.name, json_value(text, file.name)
        return
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace() and line:
            place = f"{file.name}, line {number}"
            yield place, json_value(line, place)


def json_value(text: str, place: str) -> Any:
    """Half an emoji, which programs leave when they cut text short, is dropped."""
    if "\\ud" in text or "\\uD" in text:
        text = _SURROGATES.sub(r"\1", text)
    try:
        return jiter.from_json(text.rstrip().encode())
    except ValueError as error:
        cause = (
            str(error)
            .replace("line 1 ", "")
            .replace("recursion limit exceeded", "nested over 200 deep")
        )
        raise CubbyError(f"{place}: not valid JSON: {cause}") from None


def read_records(
    path: Path, convert: Callable[[Any], Record], encoding: str | None = None
) -> Iterator[Record]:
    """Each record of JSON Lines or of one array. A refusal by `convert` gets its place."""
    with open_text(path, encoding) as file:
        for place, value in json_values(file):
            is_array = isinstance(value, list)
            for number, record in enumerate(value if is_array else [value], 1):
                try:
                    yield convert(record)
                except CubbyError as error:
                    raise CubbyError(f"{place}{f', item {number}' * is_array}: {error}") from None
