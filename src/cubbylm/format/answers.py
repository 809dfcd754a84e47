"""A drafter's saved history: safetensors, with an LLM's ids and -1 after each answer."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from cubbylm.atomic import replace_file
from cubbylm.compiled.arrays import Array
from cubbylm.errors import CubbyError

_FORMAT, _VERSION = "cubbylm-answers", 1


def write_answers(path: Path, llm_ids: Array, tokenizer: str) -> None:
    if path.exists() and path.stat().st_size:
        read_answers(path)  # so that no other kind of file is lost
    metadata = {"format": _FORMAT, "version": str(_VERSION), "tokenizer": tokenizer}
    replace_file(path, [safetensors.numpy.save({"ids": llm_ids.astype(np.int32)}, metadata)], 0o600)


def read_answers(path: Path) -> tuple[Array, str]:
    """And the fingerprint of their tokenizer, if it was known."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata["format"] == _FORMAT and int(metadata["version"]) > _VERSION:
                raise CubbyError(f"{path} needs a newer CubbyLM")
            ids = file.get_tensor("ids")
            if metadata["format"] == _FORMAT and ids.dtype == np.int32 and ids.ndim == 1:
                return ids.clip(-1), metadata["tokenizer"]
    except (KeyError, safetensors.SafetensorError):
        pass
    raise CubbyError(f"{path} is not a drafter's saved history")
