"""Write a file whole, or leave the old one as it was."""

import contextlib
import functools
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO


def replace_file(path: Path, parts: Iterable[bytes | memoryview], mode: int = 0o666) -> None:
    draft = path.resolve().with_name(f".{secrets.token_hex(8)}.cubby-draft")
    try:
        with replacing(path, draft, mode) as file:
            file.writelines(parts)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextlib.contextmanager
def replacing(path: Path, draft: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Write the new `draft`, which then takes the file's place. An old file keeps its own mode."""
    target = path.resolve()
    try:
        with open(draft, "xb", opener=functools.partial(os.open, mode=mode)) as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
