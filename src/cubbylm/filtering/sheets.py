"""CSV and TSV, where a quoted cell may span lines."""

import csv
import io
import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from cubbylm.corpus.decoding import LONGEST_LINE, TextFile
from cubbylm.corpus.rows import Columns, layout_of, plain
from cubbylm.corpus.sheets import (
    NO_SEPARATOR,
    find_header,
    header_of,
    place_of,
    quoted_rows,
    tabbed_rows,
)
from cubbylm.errors import CubbyError
from cubbylm.filtering.formats import Mismatch, Reading
from cubbylm.filtering.lines import Lines, line_count


def sheet_shape(
    file: TextFile, columns: Columns, added: tuple[str, ...], is_tsv: bool
) -> dict[str, object]:
    """The fields that a `Sheet` has beyond those of `Lines`."""
    header = header_of(file, columns, is_tsv)
    text_at = place_of(layout_of(header.names, columns).text or "", header, file)
    if taken := set(added) & set(header.names):
        raise CubbyError(f"{file.name} has a column {min(taken)!r} already; rename it")
    return {"separator": header.separator, "names": header.names, "text_at": text_at}


@dataclass(frozen=True)
class Sheet(Lines):
    suffixes = ".csv", ".tsv"

    separator: str = ","
    names: tuple[str, ...] = ()
    text_at: int = 0

    def joined(self, other: Self) -> Self:
        if (self.names, self.separator) != (other.names, other.separator):
            headers = (repr(each.separator.join(each.names)) for each in (self, other))
            raise Mismatch(f"their headers, {' and '.join(headers)}")
        return super().joined(other)

    def _head(self, file: TextFile, lines: Iterator[str]) -> str:
        above = [next(lines)]
        while not above[-1].strip():
            above.append(next(lines))
        above += itertools.islice(lines, find_header(file.opening, self.columns).above)
        if self.added:
            above[-1] = self._with_cells(above[-1], self.added)
        return "".join(above)

    def _records(self, lines: Iterator[str]) -> Iterator[str]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        if self.separator != "\t":
            return _quoted_records(lines, self.separator)
        parsed, kept = itertools.tee(lines)
        heights = (height for _, height in tabbed_rows(parsed, len(self.names)))
        return ("".join(itertools.islice(kept, height)) for height in heights)

    def _height(self, record: str) -> int:
        return line_count(record)

    def _document(self, text: str, place: str) -> Reading:
        try:
            cells = self._cells(text)
        except csv.Error:
            raise CubbyError(f"{place}: a quote is never closed, or text follows it") from None
        if any(map(str.strip, cells[len(self.names) :])):
            raise CubbyError(f"{place}: more fields than the header has")
        cell = cells[self.text_at].strip() if self.text_at < len(cells) else ""
        is_header = len(cell) < 200 and tuple(map(plain, cells)) == self.names
        return None if is_header or not any(cells) else cell

    def _joined(self, body: str, cells: tuple[str, ...]) -> str:
        """Under their names, even in a row that is short or long of empty cells."""
        if self.separator == NO_SEPARATOR:  # its one column may hold bare commas
            [text] = self._cells(body)
            quoted = '"' + text.replace('"', '""') + '"'
            return ",".join((quoted if "," in text else body, *cells))
        spare = len(self._cells(body)) - len(self.names)
        body = body.rsplit(self.separator, max(spare, 0))[0]
        return self.separator.join((body, *[""] * -spare, *cells))

    def _cells(self, text: str) -> list[str]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        lines = io.StringIO(text, newline=None)
        is_tabbed = self.separator == "\t"
        rows = (
            tabbed_rows(lines, len(self.names)) if is_tabbed else quoted_rows(lines, self.separator)
        )
        return next(rows)[0]


def _quoted_records(lines: Iterator[str], separator: str) -> Iterator[str]:
    """A line whose quotes go wrong stands alone, so that it does not swallow the rows below."""
    waiting: deque[str] = deque()
    taken: list[str] = []

    def take() -> str | None:
        line = waiting.popleft() if waiting else next(lines, None)
        taken.append(line or "")
        return line

    while line := take():
        try:
            if '"' in line:
                next(quoted_rows(itertools.chain([line], iter(take, None)), separator))
        except csv.Error:
            waiting.extendleft(filter(None, reversed(taken[1:])))
            del taken[1:]
        yield "".join(taken)
        taken.clear()
