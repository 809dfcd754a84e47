"""Open a file, gzipped or not, as lines of text."""

import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from cubbylm.errors import CubbyError, NotTextError

STANDARD_INPUT = Path("-")
LONGEST_LINE = 64_000_000  # characters
_HEAD = 1 << 24  # bytes from which the encoding is told


class _Replay(io.RawIOBase):
    """A stream whose first bytes have already been read. A pipe cannot seek back to them."""

    def __init__(self, head: bytes, rest: IO[bytes] | gzip.GzipFile) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8, UTF-16 or Windows-1252 file. Every kind of line end becomes \\n."""
    name, number = name_of(path), 0
    opened = contextlib.nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb")
    try:
        with opened as file:
            magic = file.read(2)
            raw = io.BufferedReader(_Replay(magic, file))
            text = _decoded(gzip.GzipFile(fileobj=raw) if magic == b"\x1f\x8b" else raw, name)
            while line := text.readline(LONGEST_LINE + 1):
                number += 1
                if len(line) > LONGEST_LINE:
                    raise CubbyError(f"{name}, line {number}: over {LONGEST_LINE:,} characters")
                yield line.removeprefix("\ufeff")  # joined files keep a mark at each seam
    except UnicodeError:
        raise CubbyError(f"{name} changes encoding after line {number}; save it as UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise CubbyError(f"{name} is a damaged or cut-off gzip file") from None


def _decoded(stream: IO[bytes] | gzip.GzipFile, name: str) -> io.TextIOWrapper:
    sample = head = stream.read(_HEAD)
    if len(head) == _HEAD:  # end the sample on a whole character
        sample = head[: (max(head.rfind(b"\n"), head.rfind(b" ")) + 1) // 2 * 2]
    match = from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match)[:4096]:
        raise NotTextError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252; export it as text"
        )
    return io.TextIOWrapper(io.BufferedReader(_Replay(head, stream)), match.encoding)
