"""Rebuild conversations from a CSV or TSV export."""

import contextlib
import csv
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cubbylm.corpus.decoding import LONGEST_LINE
from cubbylm.corpus.documents import Parsed, parse
from cubbylm.errors import CubbyError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # a sheet of one column may hold bare commas
HEADER_WITHIN = 50  # lines


class Columns(NamedTuple):
    """Names in the header. Case and outer spaces do not matter."""

    text: str | None = None
    role: str | None = None
    group: str | None = None


def read_sheet(name: str, lines: Iterator[str], columns: Columns) -> Iterator[Parsed]:
    """Rows with the same group are one conversation. With no group, each row is its own."""
    groups: dict[str, list[dict[str, str]]] = {}
    for number, (text, role, group) in _rows(name, lines, columns):
        if not text:
            yield from [parse([])] * (not columns.group)  # so that scores line up with rows
            continue
        for column, value in ((columns.role, role), (columns.group, group)):
            if column and not value:
                raise CubbyError(f"{name}, line {number}: the {column!r} column is empty")
        message = {"role": role or "user", "content": text}
        if columns.group:
            groups.setdefault(group, []).append(message)
        else:
            yield parse([message])
    yield from map(parse, groups.values())


def _rows(name: str, lines: Iterator[str], columns: Columns) -> Iterator[tuple[int, list[str]]]:
    """The line number, and the text, role and group, of each row below the header."""
    head = list(itertools.islice(lines, HEADER_WITHIN))
    above, separator, header = _find_header(name, head, columns)
    places = [header.index(_plain(column)) if column else None for column in columns]
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    body = itertools.chain(head[above + 1 :], lines)
    rows = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    number = above + 2
    try:
        for row in rows:
            if any(map(str.strip, row[len(header) :])):
                raise csv.Error(
                    f"more fields than the header has; quote text that holds {separator!r}"
                )
            row += [""] * (len(header) - len(row))
            cells = list(map(_plain, row))
            if any(cells) and cells != header:  # joined exports repeat their header
                yield number, ["" if place is None else row[place].strip() for place in places]
            number = above + 2 + rows.line_num
    except csv.Error as error:
        cause = str(error).replace("unexpected end of data", "a quote is never closed")
        raise CubbyError(f"{name}, line {number}: {cause}") from None


def has_header(head: list[str], columns: Columns) -> bool:
    """Whether a file of any name is a sheet with these columns."""
    with contextlib.suppress(CubbyError):
        return len(_find_header("", head, columns)[2]) > 1
    return False


def _find_header(name: str, head: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The widest line that names every wanted column: its index, separator and fields."""
    wanted = [_plain(column) for column in columns if column]
    readings = [
        (at, separator, list(map(_plain, _fields(line[:65_536], separator))))
        for at, line in enumerate(head)
        for separator in _NO_SEPARATOR + _SEPARATORS
    ]
    fitting = [reading for reading in readings if set(wanted) <= set(reading[2])]
    at, separator, header = max(fitting or readings, key=lambda reading: sum(map(bool, reading[2])))
    if not columns.text or not fitting:
        missing = [column for column in wanted if column not in header]
        problem = f"has no column {missing[0]!r}" if missing else "needs --column to name its text"
        raise CubbyError(
            f"{name} {problem}; its columns are {', '.join(filter(None, header))[:200]}"
        )
    for column in wanted:
        if header.count(column) > 1:
            raise CubbyError(f"{name} has two columns named {column!r}")
    return at, separator, header


def _fields(line: str, separator: str) -> Iterable[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _plain(name: str) -> str:
    return " ".join(name.split()).casefold()
