"""Write a file whole, or leave the old one as it was."""

import contextlib
import functools
import os
import secrets
from collections.abc import Iterable
from pathlib import Path


def replace_file(path: Path, parts: Iterable[bytes | memoryview], mode: int = 0o666) -> None:
    """A file that is already there keeps its own `mode`."""
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.cubby-draft")
    try:
        with open(draft, "xb", opener=functools.partial(os.open, mode=mode)) as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
