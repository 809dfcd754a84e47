"""Read and write model files: safetensors, with a version, a checksum and notes as metadata."""

import json
import zlib
from pathlib import Path
from typing import Any

import safetensors.numpy

from cubbylm.atomic import replace_file
from cubbylm.compiled.arrays import Array
from cubbylm.errors import ModelFileError
from cubbylm.format.checking import is_sound
from cubbylm.format.schema import VERSION, Engine, engine_of, tensors_of

Notes = dict[str, Any]
"""Settings, and figures from training. No kernel reads them."""

OPENING = b'{"__metadata__":{"format":"cubbylm"'
UNSIGNED = "00000000"
_DAMAGE = (
    ValueError, LookupError, TypeError, OverflowError, RecursionError, safetensors.SafetensorError,
)  # fmt: skip


def write_model(path: Path, engine: Engine, notes: Notes) -> None:
    metadata = {"format": "cubbylm", "crc32": UNSIGNED, "version": str(VERSION)}
    metadata["notes"] = json.dumps(notes)
    whole = safetensors.numpy.save(tensors_of(engine), metadata)
    header, start = _header(whole)
    # The library writes metadata in any order, but the same model must give the same bytes.
    text = json.dumps(header | {"__metadata__": metadata}, separators=(",", ":")).encode()
    head, body = whole[:8] + text.ljust(start - 8), memoryview(whole)[start:]
    replace_file(path, [head.replace(UNSIGNED.encode(), _checksum(head, body), 1), body])


def is_model_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8 + len(OPENING)).startswith(OPENING, 8)


def read_model(path: Path) -> tuple[Engine, Notes]:
    """It is read, not mapped, so that writing over the file later harms no process."""
    if not is_model_file(path):
        raise ModelFileError(f"{path} is not a CubbyLM model")
    try:
        version, tensors, notes = _contents(path)
        if version == 1:
            from cubbylm.format.version1 import converted

            engine = converted(tensors, notes)
        else:
            engine = engine_of(tensors)
        if is_sound(engine):
            return engine, notes
    except ModelFileError:
        raise
    except _DAMAGE:
        pass
    raise ModelFileError(f"{path} was altered or damaged after it was written")


def _contents(path: Path) -> tuple[int, dict[str, Array], Notes]:
    whole, cut_off = path.read_bytes(), ModelFileError(f"{path} is cut off; copy or train it again")
    if 8 + int.from_bytes(whole[:8], "little") > len(whole):
        raise cut_off
    header, start = _header(whole)
    metadata = header.pop("__metadata__")
    version, checksum = int(metadata["version"]), str.encode(metadata["crc32"])
    if version > VERSION:
        raise ModelFileError(f"{path} has format version {version}; it needs a newer CubbyLM")
    if start + max(entry["data_offsets"][1] for entry in header.values()) > len(whole):
        raise cut_off
    head = whole[:start].replace(checksum, UNSIGNED.encode(), 1)
    if _checksum(head, memoryview(whole)[start:]) != checksum:
        raise ValueError("the checksum differs")
    tensors = safetensors.numpy.load(whole)
    del whole
    # NumPy asks for huge pages for its own large arrays, and rows are read at random.
    tensors = {name: tensors.pop(name).copy() for name in list(tensors)}
    return version, tensors, {**json.loads(metadata["notes"])}


def _header(whole: bytes) -> tuple[dict[str, Any], int]:
    """And where the tensors start."""
    start = 8 + int.from_bytes(whole[:8], "little")
    return json.loads(whole[8:start]), start


def _checksum(head: bytes, body: memoryview) -> bytes:
    return b"%08x" % zlib.crc32(body, zlib.crc32(head))
