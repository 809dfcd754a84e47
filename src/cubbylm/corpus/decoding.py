"""Open a file, compressed or not, as lines of text."""

import codecs
import contextlib
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import chardet

from cubbylm.corpus.compression import decompressed
from cubbylm.errors import CubbyError, NotTextError

STANDARD_INPUT = Path("-")
PARQUET = b"PAR1\x15"  # its magic number, and the first field of a page or a footer
LONGEST_LINE = 64_000_000  # characters
_HEAD = 1 << 24  # bytes from which the encoding is told
_OPENING = 1 << 16  # characters from which the format is told

# Bytes that do not decode become this, which no text holds, so that their line can be named.
_UNDECODED = "\udfff"
MARKING = "cubbylm.mark"
codecs.register_error(MARKING, lambda error: (_UNDECODED, error.end))


class _Replay(io.RawIOBase):
    """A stream whose first bytes have already been read. A pipe cannot seek back to them."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class TextFile:
    """A file that can be read once. `opening` is how its text starts, after any white space."""

    def __init__(
        self, name: str, stream: IO[bytes], encoding: str | None, tell: Callable[[], int]
    ) -> None:
        self.tell = tell  # how many of its bytes have been read, as they lie on the disk
        head = stream.read(_HEAD)
        if head.startswith(b"PK\3\4"):
            raise NotTextError(f"{name} is not text but a zip archive; unpack or export it")
        if head.startswith(PARQUET):
            raise NotTextError(f"{name} is Parquet, which is read only as a plain file of records")
        self.name, self.stream = name, io.BufferedReader(_Replay(head, stream))
        self.encoding = _known(encoding) if encoding else encoding_of(head) or ""
        self.is_ascii = self.encoding == "utf-8" and len(head) < _HEAD and head.isascii()
        text = head.decode(self.encoding or "ascii", "replace")
        opening = text.removeprefix("\ufeff").lstrip()[:_OPENING]
        self.opening = opening.replace("\r\n", "\n").replace("\r", "\n")
        is_doubtful = encoding and "\0" in self.opening
        if not self.encoding or is_doubtful and encoding_of(head) != self.encoding:
            raise NotTextError(f"{name} is not text{f' in {encoding}' if encoding else ''}")
        if not self.opening and len(head) < _HEAD:
            raise NotTextError(f"{name} holds no text")

    def lines(self) -> Iterator[str]:
        """Every kind of line end becomes \\n."""
        return self._lines(self.encoding)

    def byte_lines(self) -> Iterator[bytes]:
        """For a format in ASCII whose parts declare their own encodings."""
        if self.encoding.startswith(("utf-16", "utf-32")):
            return map(str.encode, self.lines())
        lines = self._lines("latin-1")
        return (line.encode("latin-1").removeprefix(codecs.BOM_UTF8) for line in lines)

    def _lines(self, encoding: str) -> Iterator[str]:
        text, number = io.TextIOWrapper(self.stream, encoding, MARKING), 0
        while line := text.readline(LONGEST_LINE + 1):
            number += 1
            if len(line) > LONGEST_LINE:
                raise CubbyError(f"{self.name}, line {number}: over {LONGEST_LINE:,} characters")
            if _UNDECODED in line:
                raise CubbyError(
                    f"{self.name}, line {number}: character {line.index(_UNDECODED) + 1} is not"
                    f" in {encoding}; mend it, or name the file's encoding with --encoding"
                )
            yield line.removeprefix("\ufeff")  # joined files keep a mark at each seam


@contextlib.contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextFile]:
    is_piped = path == STANDARD_INPUT
    name = "standard input" if is_piped else str(path)
    with contextlib.nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as file:
        magic = file.read(4)
        stream = decompressed(name, magic, io.BufferedReader(_Replay(magic, file)))
        yield TextFile(name, stream, encoding, file.tell)


def encoding_of(data: bytes) -> str | None:
    """None if it is not text."""
    if _is_mostly_utf8(data):  # for one stray byte, chardet would turn the rest into mojibake
        return "utf-8"
    era = chardet.EncodingEra.MODERN_WEB  # short Windows text is taken for rarer code pages
    name = chardet.detect(data, encoding_era=era, max_bytes=_HEAD, compat_names=False)["encoding"]
    return name and _known(name)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode("utf-8", "ignore")
    stray_bytes = len(data) - len(text.encode())
    wide_characters = len(text) - len(text.encode("ascii", "ignore"))
    return stray_bytes <= wide_characters and 100 * data.count(0) <= len(data)  # UTF-16 has more


def _known(encoding: str) -> str:
    try:
        b"text".decode(encoding, "replace")
    except (LookupError, TypeError, ValueError):
        raise CubbyError(f"{encoding!r} is not an encoding; write it like cp1250") from None
    return codecs.lookup(encoding).name


def joined(lines: Iterable[str], most: int, name: str, advice: str) -> str:
    """The lines as one text of at most `most` characters."""
    text, size = io.StringIO(newline=""), 0
    for line in lines:
        size += text.write(line)
        if size > most:
            raise CubbyError(f"{name} is one document of over {most:,} characters; {advice}")
    return text.getvalue()
