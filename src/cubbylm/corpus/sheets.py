"""Read the rows of a CSV or TSV export."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cubbylm.corpus.decoding import LONGEST_LINE, TextFile
from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.rows import (
    Columns,
    Groups,
    Row,
    check_filled,
    lacking,
    layout_of,
    plain,
    signed,
)
from cubbylm.corpus.speakers import NOBODY
from cubbylm.errors import CubbyError

_SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # a sheet of one column may hold bare commas
_HEADER_WITHIN = 50  # lines
_TITLE_LINES = 5  # above a header, in a file that only its content shows to be a sheet
_COLUMN_NAME = re.compile(r"[^\W\d][\w.#-]*(?: [\w#]+){0,2}")
_OPENS_QUOTE = re.compile(r'(?:^|\t) *"')


class Header(NamedTuple):
    above: int  # lines, from the first that is not blank
    separator: str
    names: tuple[str, ...]


def header_of(file: TextFile, columns: Columns, is_tsv: bool) -> Header:
    """Refuses one that lacks the columns."""
    header = find_header(file.opening, columns)
    if not header_fits(header, columns):
        raise lacking(header.names, columns, file.name)
    return header._replace(separator="\t") if is_tsv and len(header.names) == 1 else header


def place_of(name: str, header: Header, file: TextFile) -> int:
    if header.names.count(name) > 1:
        raise CubbyError(f"{file.name} has two columns named {name!r}")
    return header.names.index(name)


def read_sheet(file: TextFile, columns: Columns, is_tsv: bool) -> Iterator[Parsed]:
    header = header_of(file, columns, is_tsv)
    layout = layout_of(header.names, columns)
    places = [place_of(name, header, file) if name else None for name in layout]

    # Beside the text, two columns of unknown names may well be a ticket and its author.
    unnamed = NOBODY if layout.role or len(header.names) > 2 else None
    groups = Groups(columns.bylines)
    for number, cells in _rows(file, header):
        text, speaker, group = (None if at is None else cells[at].strip() for at in places)
        row: Row = text or None, speaker or unnamed, group
        try:
            check_filled(row, columns)
        except CubbyError as error:
            raise CubbyError(f"{file.name}, line {number}: {error}") from None
        if columns.bylines:
            row = signed(row, dict(zip(header.names, cells, strict=False)))
        yield from groups.add(row)
    yield from groups.chats()


def read_list(file: TextFile, columns: Columns, is_tsv: bool) -> Iterator[str]:
    """The cells of the text's column. A sheet of one column needs no header."""
    header = find_header(file.opening, columns)
    if columns.named or header_fits(header, columns) or is_table(file.opening):
        return (text for each in read_sheet(file, columns, is_tsv) for _, text in each.messages)
    return ("\t".join(cells) for cells, _ in tabbed_rows(file.lines(), 1))


def has_header(opening: str, columns: Columns) -> bool:
    """Whether a file of any name has the columns that were named, or a chat's usual ones."""
    header = find_header(opening, columns)
    if len(header.names) < 2 or not header_fits(header, columns):
        return False
    if columns.named:
        return True
    is_chat = any(layout_of(header.names, columns)[1:])
    below = _widths(opening, header)
    is_even = 2 * below.count(len(header.names)) > len(below)
    is_titled = header.above <= _TITLE_LINES and is_even and bool(header.names[0])
    return is_chat and (header.above == 0 or is_titled)


def is_table(opening: str) -> bool:
    """Whether it starts with short names, whatever they are, above rows of as many cells."""
    first = opening.partition("\n")[0]
    for separator in _SEPARATORS:
        names = [name.strip('"') for name in first.split(separator)]
        if len(names) > 1 and all(map(_COLUMN_NAME.fullmatch, names)):
            below = _widths(opening, Header(0, separator, ()))
            return len(below) > 1 and set(below[:-1]) == {len(names)}  # the last may be cut off
    return False


def _widths(opening: str, header: Header) -> list[int]:
    lines = opening.split("\n")[header.above + 1 :][:_HEADER_WITHIN]
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    return [len(row) for row in rows if row]


def find_header(opening: str, columns: Columns) -> Header:
    """The widest line that has the wanted columns; failing that, the widest."""
    readings = [
        Header(above, separator, tuple(map(plain, _cells(line, separator))))
        for above, line in enumerate(opening.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN])
        for separator in NO_SEPARATOR + _SEPARATORS
        if separator in line or separator == NO_SEPARATOR
    ]
    widest = max(readings, key=lambda reading: sum(map(bool, reading.names)))
    # Below other columns' names, a cell that says "text" or "comment" is no header.
    near = readings if columns.text else [r for r in readings if r.above <= widest.above]
    fitting = [reading for reading in near if header_fits(reading, columns)]
    return max(fitting, key=lambda reading: sum(map(bool, reading.names)), default=widest)


def header_fits(header: Header, columns: Columns) -> bool:
    return set(columns.named) <= set(header.names) and bool(layout_of(header.names, columns).text)


def _rows(file: TextFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row below the header."""
    lines = file.lines()
    number = next(number for number, line in enumerate(lines, 1) if line.strip()) + header.above + 1
    body, width = itertools.islice(lines, header.above, None), len(header.names)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    rows = (
        tabbed_rows(body, width)
        if header.separator == "\t"
        else quoted_rows(body, header.separator)
    )
    try:
        for cells, line_count in rows:
            if any(map(str.strip, cells[width:])):
                raise csv.Error(
                    f"more fields than the header has; quote text that holds {header.separator!r}"
                )
            cells += [""] * (width - len(cells))
            names = tuple(map(plain, cells))
            if any(names) and names != header.names:  # joined exports repeat their header
                yield number, cells
            number += line_count
    except csv.Error as error:
        cause = str(error).replace("unexpected end of data", "a quote is never closed")
        raise CubbyError(f"{file.name}, line {number}: {cause}") from None


def quoted_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and how many lines it takes."""
    rows, done = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 0
    for cells in rows:
        yield cells, rows.line_num - done
        done = rows.line_num


def tabbed_rows(lines: Iterable[str], width: int) -> Iterator[tuple[list[str], int]]:
    """Spreadsheets quote a TSV's cells, but most programs do not: there a quote is only text."""
    for run in _runs(lines, width):
        try:
            yield from list(quoted_rows(run, "\t"))
        except csv.Error:
            yield from ((line.removesuffix("\n").split("\t"), 1) for line in run)


def _runs(lines: Iterable[str], width: int) -> Iterator[list[str]]:
    """The lines that an open quote joins. Two that each have every cell are never one row."""
    run: list[str] = []
    is_open = False
    for line in lines:
        if is_open and min(run[0].count("\t"), line.count("\t")) < width - 1:
            run.append(line)
            is_open = line.count('"') % 2 == 0
        else:
            yield run
            run, is_open = [line], line.count('"') % 2 == 1 and bool(_OPENS_QUOTE.search(line))
    yield run


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
