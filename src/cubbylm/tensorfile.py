"""Named arrays in a safetensors file: written atomically, checksummed, and mapped when read.

The safetensors library copies what it loads into NumPy, and processes could then share no pages.
"""

import contextlib
import json
import math
import mmap
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cubbylm.atomic import replace_file
from cubbylm.errors import ModelFileError

VERSION = 1
_OPENING = b'{"__metadata__":{"format":"cubbylm"'
_KINDS = {"I64": "<i8", "I32": "<i4", "U32": "<u4", "U16": "<u2", "U8": "|u1"}
_UNSIGNED = "00000000"
_CACHE_LINE = 64
Tensors = Mapping[str, np.ndarray[Any, Any]]


def write_tensors(path: Path, tensors: Tensors, notes: Mapping[str, Any]) -> None:
    """The first tensor starts on a cache line, and `notes` can be any JSON."""
    names = {kind: name for name, kind in _KINDS.items()}
    metadata = {"format": "cubbylm", "crc32": _UNSIGNED, "version": str(VERSION)}
    header: dict[str, Any] = {"__metadata__": {**metadata, "notes": json.dumps(notes)}}
    ordered = sorted(tensors.items(), key=lambda item: -item[1].itemsize)  # keeps each aligned
    end = 0
    for name, tensor in ordered:
        start, end = end, end + tensor.nbytes
        kind = names[tensor.dtype.str]
        header[name] = {"dtype": kind, "shape": tensor.shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % _CACHE_LINE)
    head = len(text).to_bytes(8, "little") + text
    body = [tensor.reshape(-1).data for _, tensor in ordered]
    signed = head.replace(_UNSIGNED.encode(), _checksum([head, *body]).encode(), 1)
    replace_file(path, [signed, *body])


def _checksum(parts: Iterable[bytes | memoryview]) -> str:
    crc = 0
    for part in parts:
        crc = zlib.crc32(part, crc)
    return f"{crc:08x}"


def is_tensor_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8 + len(_OPENING))[8:] == _OPENING


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """Read-only arrays over the file's own pages, and its notes."""
    if not is_tensor_file(path):
        raise ModelFileError(f"{path} is not a CubbyLM model")
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with contextlib.suppress(AttributeError, OSError):  # only Linux has huge pages to give
        mapped.madvise(mmap.MADV_HUGEPAGE)
    start = 8 + int.from_bytes(mapped[:8], "little")
    cut_off = ModelFileError(f"{path} is cut off; copy or train it again")
    altered = ModelFileError(f"{path} was altered or damaged after it was written")
    if start > len(mapped):
        raise cut_off
    try:
        header = json.loads(mapped[8:start])
        metadata = header.pop("__metadata__")
        version, checksum = int(metadata["version"]), metadata["crc32"]
        end = max(entry["data_offsets"][1] for entry in header.values())
    except (ValueError, LookupError, TypeError, RecursionError):
        raise altered from None
    if version > VERSION:
        raise ModelFileError(f"{path} has format version {version}; it needs a newer CubbyLM")
    if start + end > len(mapped):
        raise cut_off
    head = mapped[:start].replace(checksum.encode(), _UNSIGNED.encode(), 1)
    if _checksum([head, memoryview(mapped)[start:]]) != checksum:
        raise altered

    tensors = {
        name: np.frombuffer(
            mapped,
            _KINDS[entry["dtype"]],
            math.prod(entry["shape"]),
            start + entry["data_offsets"][0],
        ).reshape(entry["shape"])
        for name, entry in header.items()
    }
    return tensors, json.loads(metadata["notes"])
