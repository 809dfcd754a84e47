"""Read documents from files, folders and standard input. A file's content tells its format."""

import io
import itertools
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

from cubbylm.corpus import parquet
from cubbylm.corpus.compression import PACKED, format_suffix
from cubbylm.corpus.decoding import TextFile, joined, open_text
from cubbylm.corpus.documents import Document, Parsed, parse
from cubbylm.corpus.exports import mail, whatsapp
from cubbylm.corpus.exports.archive import Archive
from cubbylm.corpus.jsonfile import is_json, json_values
from cubbylm.corpus.records import Records
from cubbylm.corpus.rows import Columns
from cubbylm.corpus.sheets import has_header, is_table, read_sheet
from cubbylm.errors import CubbyError, NotTextError

Source: TypeAlias = str | os.PathLike[str] | Iterable[Document | Parsed | os.PathLike[str]]

LONGEST_DOCUMENT = 256_000_000  # characters of one plain file that is read whole
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
SHEET_SUFFIXES = {".csv", ".tsv"}
_DATA_NAME = re.compile(rf"\.((nd)?jsonl?|[ct]sv|eml|mbox|parquet)(\.({PACKED}))?\Z")
# ChatGPT's and Telegram's chats as web pages, which must not be learned as prose.
_CHAT_PAGE = re.compile(r"(?s)<.{0,1000}<title>(?:ChatGPT Data Export|Exported Data)</title>")
_WRAPPED_JSON = re.compile(r'(?:(?:```|//).*\n\s*+)++(?:\[\s*)*\{\s*"')


class Prose(NamedTuple):
    """A plain file: one document, which may be too long to hold at once."""

    name: str
    lines: Iterator[str]

    def whole(self) -> Parsed:
        return parse(joined(self.lines, LONGEST_DOCUMENT, self.name, "split it, or use --lines"))


class Skipped(NamedTuple):
    """Something in a folder that was not read."""

    path: Path
    reason: str  # a sentence that names it
    is_hidden: bool = False

    def fields(self) -> dict[str, str]:
        """As `--json` gives it."""
        return {"path": str(self.path), "reason": self.reason}


@dataclass
class Files:
    """The documents in some paths, in order. The chats of messengers and mail come last."""

    paths: list[Path]
    lines: bool = False  # in plain files, each line is a document
    columns: Columns = field(default_factory=Columns)
    encoding: str | None = None
    skipped: list[Skipped] = field(default_factory=list)  # by the latest reading

    def __iter__(self) -> Iterator[Parsed]:
        return (each.whole() if isinstance(each, Prose) else each for each in self.streamed())

    def streamed(self) -> Iterator[Parsed | Prose]:
        """A `Prose` must be read before the next document is asked for."""
        archive, self.skipped = Archive(), []
        for path in self.paths:
            yield from self._folder(path, archive) if path.is_dir() else self._file(path, archive)
        yield from archive.chats(self.columns.bylines)

    def _folder(self, folder: Path, archive: Archive) -> Iterator[Parsed | Prose]:
        has_text, first_reason = False, ""
        for path in files_under(folder, self.skipped):
            try:
                yield from self._file(path, archive)
                has_text = True
            except NotTextError as error:
                self.skipped.append(Skipped(path, str(error)))
                first_reason = first_reason or f": {error}"
        if not has_text:
            raise NotTextError(f"{folder} holds no text files{first_reason}")

    def _file(self, path: Path, archive: Archive) -> Iterator[Parsed | Prose]:
        if parquet.is_parquet(path):
            yield from self._records(path, parquet.values(path, self.columns), archive)
            return
        suffix = format_suffix(path)
        with open_text(path, self.encoding) as file:
            if is_json(file.opening):
                yield from self._records(path, json_values(file), archive)
            elif mail.is_mail(file.opening):
                archive.add_mail(mail.read_mail(file, self.encoding))
            elif whatsapp.is_export(file.opening):
                archive.add_posts(path, whatsapp.posts(file.lines()))
            elif _CHAT_PAGE.match(file.opening):
                raise NotTextError(f"{file.name} is a web page of chats; use their JSON export")
            elif _WRAPPED_JSON.match(file.opening):
                raise NotTextError(f"{file.name} is JSON below a comment or a fence; remove that")
            elif suffix in SHEET_SUFFIXES or has_header(file.opening, self.columns):
                yield from read_sheet(file, self.columns, suffix == ".tsv")
            elif suffix in JSON_SUFFIXES:
                yield from self._records(path, json_values(file), archive)
            elif self.columns.named and path in self.paths or self._is_table(file):
                yield from read_sheet(file, self.columns, is_tsv=False)
            elif self.lines:
                yield from (parse(line.removesuffix("\n")) for line in file.lines())
            else:
                yield Prose(file.name, _trimmed(file.lines()))

    def _is_table(self, file: TextFile) -> bool:
        return not self.lines and is_table(file.opening)

    def _records(
        self, path: Path, values: Iterable[tuple[str, object]], archive: Archive
    ) -> Iterator[Parsed]:
        # Among several files, the columns that were named may be meant for a sheet.
        columns = self.columns._replace(strict=self.paths == [path])
        return Records(columns, archive, path.resolve().parent).read(values)


def files_under(folder: Path, skipped: list[Skipped]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            skipped.append(Skipped(path, f"{path} is hidden", is_hidden=True))
        elif path.name in ("_metadata", "_common_metadata"):
            skipped.append(Skipped(path, f"{path} is a summary of Parquet files"))
        elif path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from files_under(path, skipped)
        else:
            skipped.append(Skipped(path, f"{path} is not a file, or a link to one"))


def documents_in(
    source: Source, lines: bool, columns: Columns, encoding: str | None = None
) -> Iterator[object]:
    """A lone string is a path. Among several items, a string is a document and a `Path` a path."""
    if isinstance(source, str | os.PathLike):
        source = [Path(source)]
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise CubbyError(
            f"train on a path or an iterable of documents, not {type(source).__name__}"
        )
    if isinstance(source, io.IOBase) and _names_data(str(getattr(source, "name", ""))):
        raise CubbyError("an open file would be learned as lines of prose; pass its path")
    for kind, run in itertools.groupby(enumerate(source, 1), lambda each: _kind(each[1])):
        if kind is os.PathLike:
            files = Files([Path(cast(str, path)) for _, path in run], lines, columns, encoding)
            yield from files
            for skipped in files.skipped:
                warnings.warn(f"skipped: {skipped.reason}", stacklevel=1)
        elif kind is dict:  # as the lines of a JSON Lines file would be read
            archive = Archive()
            records = Records(columns._replace(strict=False), archive)
            yield from records.read((f"document {number}", record) for number, record in run)
            yield from archive.chats()
        else:
            yield from (_not_a_name(item) for _, item in run)


def _kind(item: object) -> type | None:
    return next((kind for kind in (os.PathLike, dict) if isinstance(item, kind)), None)


def _not_a_name(item: object) -> object:
    if isinstance(item, str) and _names_data(item):
        raise CubbyError(f"in a list a string is a document; pass Path({item!r}) to read it")
    return item


def _names_data(text: str) -> bool:
    is_named = _DATA_NAME.search(text[-20:]) is not None
    return is_named and os.path.isfile(text)  # noqa: PTH113  (`Path` raises on a long text)


def _trimmed(lines: Iterable[str]) -> Iterator[str]:
    """Without the blank lines at either end, or the last line break: editors differ on those."""
    started, breaks = False, 0
    for line in lines:
        if line.strip():
            yield "\n" * breaks + line.removesuffix("\n")
            started, breaks = True, 0
        breaks += started
