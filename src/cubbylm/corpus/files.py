"""Read documents from files, folders and standard input."""

import io
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jiter

from cubbylm.corpus.decoding import LONGEST_LINE, name_of, read_lines
from cubbylm.corpus.documents import Document, Parsed, parse
from cubbylm.corpus.sheets import HEADER_WITHIN, Columns, has_header, read_sheet
from cubbylm.errors import CubbyError, NotTextError

Source: TypeAlias = str | os.PathLike[str] | Iterable[Document | Parsed | os.PathLike[str]]
Record = TypeVar("Record")

LONGEST_DOCUMENT = 256_000_000  # characters of one plain file that is read whole
_OPENS_JSON = re.compile(r'\s*(?:\[\s*)*\{\s*"')
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_SHEET_SUFFIXES = {".csv", ".tsv"}


class Prose(NamedTuple):
    """A plain file: one document, which may be too long to hold at once."""

    name: str
    lines: Iterator[str]

    def whole(self) -> Parsed:
        return parse(_joined(self.lines, LONGEST_DOCUMENT, self.name, "split it, or use --lines"))


@dataclass
class Files:
    """The documents in some paths. A folder's hidden files are ignored, and its others sorted."""

    paths: list[Path]
    lines: bool = False  # in plain files, each line is a document
    columns: Columns = field(default_factory=Columns)
    skipped: int = 0  # files in folders that held no text

    def __iter__(self) -> Iterator[Parsed]:
        return (each.whole() if isinstance(each, Prose) else each for each in self.streamed())

    def streamed(self) -> Iterator[Parsed | Prose]:
        for path in self.paths:
            if not path.is_dir():
                yield from self._read(path)
                continue
            found, before = files_under(path), self.skipped
            for file in found:
                try:
                    yield from self._read(file)
                except NotTextError:
                    self.skipped += 1
            if self.skipped - before == len(found):
                raise NotTextError(f"{path} holds no text files")

    def _read(self, path: Path) -> Iterator[Parsed | Prose]:
        name, suffix = name_of(path), _suffix(path)
        head, lines = _opened(path)
        opens_json = _OPENS_JSON.match(head[0]) or (
            len(head[0].strip()) == 1 and _OPENS_JSON.match("".join(head[:3]))
        )
        if suffix in _JSON_SUFFIXES or (opens_json and suffix not in _SHEET_SUFFIXES):
            yield from _records(path, head, lines, parse)
        elif suffix in _SHEET_SUFFIXES or (
            any(self.columns) and (path in self.paths or has_header(head, self.columns))
        ):
            yield from read_sheet(name, lines, self.columns)
        elif self.lines:
            yield from (parse(line.removesuffix("\n")) for line in lines)
        else:
            yield Prose(name, _trimmed(lines))


def documents_in(source: Source, lines: bool, columns: Columns) -> Iterator[object]:
    """A lone string is a path. Among several items, a string is a document and a `Path` a path."""
    if isinstance(source, str | os.PathLike):
        source = [Path(source)]
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise CubbyError(
            f"train on a path or an iterable of documents, not {type(source).__name__}"
        )
    if isinstance(source, io.IOBase) and _names_data(str(getattr(source, "name", ""))):
        raise CubbyError("an open file would be learned as lines of prose; pass its path")
    for item in source:
        if isinstance(item, str) and _names_data(item):
            raise CubbyError(f"in a list a string is a document; pass Path({item!r}) to read it")
        yield from Files([Path(item)], lines, columns) if isinstance(item, os.PathLike) else [item]


def _names_data(text: str) -> bool:
    is_named = text.removesuffix(".gz").endswith((*_JSON_SUFFIXES, *_SHEET_SUFFIXES))
    return is_named and os.path.isfile(text)  # noqa: PTH113  (`Path` raises on a long text)


def files_under(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def _trimmed(lines: Iterable[str]) -> Iterator[str]:
    """Without the blank lines at either end, or the last line break: editors differ on those."""
    started, breaks = False, 0
    for line in lines:
        if line.strip():
            yield "\n" * breaks + line.removesuffix("\n")
            started, breaks = True, 0
        breaks += started


def _joined(lines: Iterable[str], most: int, name: str, advice: str) -> str:
    text, size = io.StringIO(newline=""), 0
    for line in lines:
        size += text.write(line)
        if size > most:
            raise CubbyError(f"{name} is one document of over {most:,} characters; {advice}")
    return text.getvalue()


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _opened(path: Path) -> tuple[list[str], Iterator[str]]:
    """The first lines from the first that is not blank; and all the lines."""
    rest = read_lines(path)
    for blank, line in enumerate(rest):
        if line.strip():
            head = [line, *itertools.islice(rest, HEADER_WITHIN)]
            return head, itertools.chain(itertools.repeat("\n", blank), head, rest)
    raise NotTextError(f"{name_of(path)} holds no text")


def read_records(path: Path, convert: Callable[[Any], Record]) -> Iterator[Record]:
    """Each record of JSON Lines or of one array. A refusal by `convert` gets its place."""
    return _records(path, *_opened(path), convert)


def _records(
    path: Path, head: list[str], lines: Iterable[str], convert: Callable[[Any], Record]
) -> Iterator[Record]:
    name, first = name_of(path), head[0].strip()
    # JSON Lines, unless the first line leaves a value open.
    is_spread = first[0] in "[{" and (first[-1] in "[{," or (first[0], first[-1]) == ("[", "}"))
    texts: Iterable[tuple[str, str]]
    if is_spread and (_suffix(path) != ".jsonl" or len(first) == 1):
        texts = [(name, _joined(lines, LONGEST_LINE, name, "write it as JSON Lines"))]
    else:
        texts = ((f"{name}, line {n}", line) for n, line in enumerate(lines, 1) if line.strip())
    for place, text in texts:
        value = json_value(text, place)
        is_array = isinstance(value, list) and not (value and _is_message(value[0]))
        for number, record in enumerate(value if is_array else [value], 1):
            try:
                yield convert(record)
            except CubbyError as error:
                raise CubbyError(f"{place}{f', item {number}' * is_array}: {error}") from None


def json_value(text: str, place: str) -> Any:
    try:
        return jiter.from_json(text.rstrip().encode())
    except ValueError as error:
        cause = (
            str(error)
            .replace("line 1 ", "")
            .replace("recursion limit exceeded", "nested over 200 deep")
        )
        raise CubbyError(f"{place}: not valid JSON: {cause}") from None


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"role", "from"}) and "text" not in value
