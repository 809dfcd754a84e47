"""Compression. A file's first bytes say how to read it, and its name how to write it."""

import bz2
import functools
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from cubbylm.errors import CubbyError
from cubbylm.extras import imported

PACKED = "gz|zstd?|xz|bz2"
_GZIP, _XZ, _BZIP2 = b"\x1f\x8b", b"\xfd7zX", re.compile(rb"BZh[1-9]")
_ZSTANDARD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # or a skippable frame
_SUFFIX = re.compile(rf"\.({PACKED})$")


class _Checked(io.RawIOBase):
    """Names the file when its decompressor fails."""

    def __init__(self, stream: Any, damage: tuple[type[Exception], ...], message: str) -> None:
        self._stream, self._damage, self._message = stream, damage, message

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        try:
            return self._stream.readinto(buffer)
        except self._damage:
            raise CubbyError(self._message) from None


def decompressed(name: str, magic: bytes, stream: IO[bytes]) -> IO[bytes]:
    """`magic` is the stream's first four bytes."""
    damaged = f"{name} is a damaged or cut-off"
    if magic.startswith(_GZIP):
        damage = EOFError, zlib.error, gzip.BadGzipFile
        checked = _Checked(gzip.GzipFile(fileobj=stream), damage, f"{damaged} gzip file")
    elif magic == _XZ:
        unpacked = lzma.LZMAFile(stream)  # noqa: SIM115, as the caller closes the stream
        checked = _Checked(unpacked, (EOFError, lzma.LZMAError), f"{damaged} xz file")
    elif _BZIP2.match(magic):
        checked = _Checked(bz2.BZ2File(stream), (EOFError, OSError), f"{damaged} bzip2 file")
    elif _ZSTANDARD.match(magic):
        zstd = _zstd(f"reading {name}")
        window = zstd.DecompressionParameter.window_log_max  # large dumps use `zstd --long=31`
        file = zstd.ZstdFile(stream, options={window: window.bounds()[1]})
        checked = _Checked(file, (EOFError, zstd.ZstdError), f"{damaged} Zstandard file")
    else:
        return stream
    return io.BufferedReader(checked)


def compressor(path: Path) -> Callable[[bytes], bytes]:
    """What it gives for the parts of a file may be joined, so threads can share the work."""
    suffix = _SUFFIX.search(path.name.lower())
    if not suffix:
        return bytes
    if suffix[1] == "gz":
        return functools.partial(gzip.compress, compresslevel=6, mtime=0)
    if suffix[1] in ("xz", "bz2"):
        return lzma.compress if suffix[1] == "xz" else bz2.compress
    zstd = _zstd(f"writing {path}")
    return functools.partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1})


def format_suffix(path: Path) -> str:
    """Before any that names a compression."""
    return Path(_SUFFIX.sub("", path.name.lower())).suffix


def _zstd(purpose: str) -> Any:
    module = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return imported(module, "data", purpose)
