"""Find the files to filter, and the one format that they share with the output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cubbylm.corpus.compression import compressor, format_suffix
from cubbylm.corpus.decoding import STANDARD_INPUT, open_text
from cubbylm.corpus.files import JSON_SUFFIXES, SHEET_SUFFIXES, Skipped, files_under
from cubbylm.corpus.jsonfile import is_json, is_one_value
from cubbylm.corpus.parquet import is_parquet
from cubbylm.corpus.rows import Columns
from cubbylm.corpus.sheets import has_header, is_table
from cubbylm.errors import CubbyError, NotTextError
from cubbylm.filtering.formats import Batch, Format, Mismatch
from cubbylm.filtering.lines import JsonLines, Lines, carrier_of
from cubbylm.filtering.sheets import Sheet, sheet_shape
from cubbylm.filtering.tables import Table

_SUFFIXES = JsonLines.suffixes + Sheet.suffixes + Table.suffixes
_ABOUT_DATA = re.compile(r"(?i)(readme|licen[cs]e|notice|citation)(\.(md|txt|rst|cff))?")


@dataclass(frozen=True)
class Shape:
    """What the user said of the files' form."""

    column: str | None = None
    encoding: str | None = None
    lines: bool = False  # even if they look like a sheet


@dataclass
class Inputs:
    format: Format
    sizes: dict[Path, int]
    skipped: list[Skipped] = field(default_factory=list)

    def batches(self, is_whole: bool) -> Iterator[tuple[Batch, float]]:
        """Each with the share of all the input that has been read by its end."""
        done, whole = 0, sum(self.sizes.values())
        for path, size in self.sizes.items():
            for batch in self.format.batches(path, is_whole):
                yield batch, (done + size * batch.share_read) / whole
            done += size


def find_inputs(paths: list[Path], output: Path, shape: Shape, added: tuple[str, ...]) -> Inputs:
    formats: dict[Path, Format] = {}
    skipped: list[Skipped] = []
    for given in paths:
        _check_input(given, output)
        for path in files_under(given, skipped) if given.is_dir() else [given]:
            _check_input(path, output)
            if path in formats:
                raise CubbyError(f"{path} is named twice")
            try:
                if path != given and _ABOUT_DATA.fullmatch(path.name):
                    raise NotTextError(f"{path} describes the data, and is not part of it")
                formats[path] = _format_of(path, given, output, shape, added)
            except NotTextError as error:
                if path == given:
                    raise
                skipped.append(Skipped(path, str(error)))
    if not formats:
        raise NotTextError(
            f"{paths[0]} holds no records{''.join(f': {s.reason}' for s in skipped[:1])}"
        )
    first, format = next(iter(formats)), _joined(formats)
    suffix = format_suffix(output)
    is_packed_table = isinstance(format, Table) and suffix != output.suffix.lower()
    if suffix in _SUFFIXES and suffix not in format.suffixes or is_packed_table:
        fitting = (*format.suffixes, ".txt")[0]
        raise CubbyError(f"records keep the format of {first}; name {output} to end in {fitting}")
    return Inputs(format, {path: path.stat().st_size for path in formats}, skipped)


def _joined(formats: dict[Path, Format]) -> Format:
    (first, format), *others = formats.items()
    for path, other in others:
        try:
            if type(other) is not type(format):
                raise Mismatch("format")
            format = format.joined(other)
        except Mismatch as what:
            raise CubbyError(f"{first} and {path} differ in {what}; filter them apart") from None
    return format


def check_apart(path: Path, output: Path) -> None:
    if output.exists() and output.samefile(path):
        raise CubbyError(f"cannot write {output}: it is one of the inputs")


def _check_input(path: Path, output: Path) -> None:
    if path == STANDARD_INPUT or path.exists() and not (path.is_file() or path.is_dir()):
        raise CubbyError("`filter` reads its input twice, so it takes files and not a pipe")
    if path.is_dir() and output.resolve().is_relative_to(path.resolve()):
        raise CubbyError(f"cannot write {output}: it lies in {path}, which is one of the inputs")
    check_apart(path, output)


def _format_of(
    path: Path, given: Path, output: Path, shape: Shape, added: tuple[str, ...]
) -> Format:
    columns, suffix = Columns(shape.column), format_suffix(path)
    if is_parquet(path):
        return Table.of(path, given, columns, added)
    with open_text(path, shape.encoding) as file:
        opening = file.opening
        kind: type[Lines] = Lines
        own: dict[str, Any] = {}
        if is_json(opening) or suffix in JSON_SUFFIXES:
            if is_one_value(opening):
                raise NotTextError(f"{path} is one JSON value; write it as JSON Lines")
            kind = JsonLines
        elif not shape.lines and (
            suffix in SHEET_SUFFIXES
            or shape.column
            or has_header(opening, columns)
            or is_table(opening)
        ):
            kind, own = Sheet, sheet_shape(file, columns, added, suffix == ".tsv")
        return kind(
            file.encoding,
            carrier_of(file),
            columns,
            added,
            compressor(output),
            file.is_ascii,
            **own,
        ).opened(file)
