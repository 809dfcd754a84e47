"""Keep compiled kernels on disk. Whatever goes wrong there costs a compilation, and no more."""

import contextlib
import functools
import hashlib
import os
import re
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from cubbylm\.([\w.]+) import (\w*)", re.MULTILINE)


class _ForgivingCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk, or an index that could not be flushed
            super().save_overload(signature, compiled)


def folder_for(module: str) -> Path:
    """Numba misses a change to a callee in another file, so the folder is named for them all."""
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for each in sorted(_reach(module.removeprefix("cubbylm."))):
        digest.update(_source(each))
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("cubbylm"))
    return root / digest.hexdigest()[:16]


def cached(dispatcher: Any) -> Any:
    folder = folder_for(dispatcher.py_func.__module__)
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile on every run
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)
    numba.config.CACHE_DIR = others
    return dispatcher


@functools.cache
def _source(module: str) -> bytes:
    path = _PACKAGE / f"{module.replace('.', '/')}.py"
    return path.read_bytes() if path.is_file() else b""


@functools.cache
def _reach(module: str) -> frozenset[str]:
    """The module and all of ours that it imports, however indirectly."""
    found = {module}
    for package, name in _IMPORT.findall(_source(module)):
        found |= _reach(package.decode()) | _reach(f"{package.decode()}.{name.decode()}")
    return frozenset(found)
