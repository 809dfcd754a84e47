"""Formats whose records are lines of text. A kept record's bytes are copied, never written anew."""

import codecs
import contextlib
import dataclasses
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, ClassVar, Self

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.decoding import LONGEST_LINE, MARKING, TextFile, open_text
from cubbylm.corpus.jsonfile import json_value
from cubbylm.corpus.parquet import BATCH_BYTES
from cubbylm.corpus.records import document_of
from cubbylm.corpus.rows import Columns
from cubbylm.errors import CubbyError
from cubbylm.filtering.formats import Batch, Fields, Mismatch, Reading

_MOST_RECORDS = 16_384
_EARLIER_FIELDS = re.compile(r'(?:, "cubby_\w+": [-+.\de]+)+$')


def carrier_of(file: TextFile) -> str:
    """An encoding in which to find line ends and quotes, and which gives the same bytes back."""
    if not file.encoding.startswith(("utf-16", "utf-32")):
        return "latin-1"
    is_big = file.encoding.endswith("be") or file.stream.peek(4).startswith(
        (codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
    )
    return f"{file.encoding[:6]}-{'be' if is_big else 'le'}"


@dataclass(frozen=True)
class Lines:
    """Plain text, one record a line. Added figures come before it, each with a tab."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    is_columnar: ClassVar[bool] = False

    encoding: str
    carrier: str
    columns: Columns
    added: tuple[str, ...]  # the names of the fields
    compress: Callable[[bytes], bytes]
    is_ascii: bool  # and so in most other encodings too
    head: str = ""  # what stands before the first record
    line_end: str = "\n"  # for a last line that has none

    def opened(self, file: TextFile) -> Self:
        """With what the file's first lines tell."""
        mark, lines = self._lines(file)
        first = next(lines, "")
        line_end = first[len(first.rstrip("\r\n")) :] or "\n"
        head = mark + self._head(file, itertools.chain([first], lines))
        return dataclasses.replace(self, head=head, line_end=line_end)

    def joined(self, other: Self) -> Self:
        encodings = {each.encoding for each in (self, other) if not each.is_ascii}
        if len(encodings) > 1 or self.carrier != other.carrier:
            raise Mismatch(f"encoding, {self.encoding} and {other.encoding} (see --encoding)")
        encoding = min(encodings, default=self.encoding)
        return dataclasses.replace(self, encoding=encoding, is_ascii=not encodings)

    def batches(self, path: Path, is_whole: bool) -> Iterator[Batch]:  # noqa: ARG002
        with open_text(path, self.encoding) as file:
            lines, whole = self._lines(file)[1], path.stat().st_size
            first, records, size = 1 + line_count(self._head(file, lines)), [], 0
            for record in self._records(lines):
                records.append(record)
                size += len(record)
                if size >= BATCH_BYTES or len(records) == _MOST_RECORDS:
                    yield Batch(path, first, records, file.tell() / whole)
                    first, records, size = first + sum(map(self._height, records)), [], 0
            if records:
                yield Batch(path, first, records, 1)

    def readings(self, batch: Batch) -> list[Reading]:
        found: list[Reading] = []
        name, number = str(batch.path), batch.first
        for record in batch.records:
            place = f"{name}, line {number}"
            try:
                text = self._decoded(record, place)
                found.append(self._document(text, place) if text and not text.isspace() else None)
            except CubbyError as error:
                found.append(error)
            number += self._height(record)
        return found

    def selected(self, batch: Batch, is_kept: Array, fields: Fields) -> bytes:
        records = list(itertools.compress(batch.records, is_kept.tolist()))
        if records and not records[-1].endswith(("\n", "\r")):
            records[-1] += self.line_end
        if fields:
            rows = zip(*(map(repr, each.tolist()) for each in fields.values()), strict=True)
            records = list(map(self._with_cells, records, rows))
        return self.compress("".join(records).encode(self.carrier)) if records else b""

    @contextlib.contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[bytes], object]]:
        file.write(self.compress(self.head.encode(self.carrier, "replace")))
        yield file.write

    def _lines(self, file: TextFile) -> tuple[str, Iterator[str]]:
        """The byte-order mark, if there is one, and the lines with their own ends."""
        text = io.TextIOWrapper(file.stream, self.carrier, MARKING, newline="")
        mark = codecs.BOM_UTF8.decode("latin-1") if self.carrier == "latin-1" else "\ufeff"
        lines = _bounded_lines(text)
        first = next(lines, "")
        return mark * first.startswith(mark), itertools.chain([first.removeprefix(mark)], lines)

    def _decoded(self, record: str, place: str) -> str:
        if len(record) > LONGEST_LINE:
            raise CubbyError(f"{place}: over {LONGEST_LINE:,} characters")
        encoding = self.encoding if self.carrier == "latin-1" else self.carrier
        try:
            text = record.rstrip("\r\n").encode(self.carrier).decode(encoding)
        except UnicodeError:
            raise CubbyError(f"{place}: it is not in {self.encoding}") from None
        return text.removeprefix("\ufeff")  # joined files keep a mark at each seam

    def _with_cells(self, record: str, cells: tuple[str, ...]) -> str:
        body = record.rstrip("\r\n")
        return self._joined(body, cells) + record[len(body) :]

    # The rest is what each format has its own of.

    def _head(self, file: TextFile, lines: Iterator[str]) -> str:  # noqa: ARG002
        """Take the lines above the first record, and return them as the output has them."""
        return ""

    def _records(self, lines: Iterator[str]) -> Iterator[str]:
        return lines

    def _height(self, record: str) -> int:  # noqa: ARG002
        return 1

    def _document(self, text: str, place: str) -> Reading:  # noqa: ARG002
        return text

    def _joined(self, body: str, cells: tuple[str, ...]) -> str:
        return "\t".join((*cells, body))


@dataclass(frozen=True)
class JsonLines(Lines):
    suffixes = ".jsonl", ".ndjson", ".json"

    def _document(self, text: str, place: str) -> Reading:
        value = json_value(text, place)
        if self.added and not isinstance(value, dict):
            raise CubbyError(f"{place}: only an object can take scores as fields")
        return document_of(value, self.columns, place)

    def _joined(self, body: str, cells: tuple[str, ...]) -> str:
        """In place of those that an earlier run added."""
        before, brace, after = body.rpartition("}")
        start = before.find(', "cubby_', max(len(before) - 200, 0))
        if start >= 0 and _EARLIER_FIELDS.match(before, start):
            before = before[:start]
        added = (f', "{name}": {cell}' for name, cell in zip(self.added, cells, strict=True))
        return "".join((before, *added, brace, after))


def _bounded_lines(text: IO[str]) -> Iterator[str]:
    """Of a line that is too long, only enough is kept to tell that it is."""
    lines = iter(functools.partial(text.readline, LONGEST_LINE + 1), "")
    for line in lines:
        yield line
        while len(line) > LONGEST_LINE and not line.endswith(("\n", "\r")):
            line = next(lines, "")


def line_count(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
