"""The decorators that turn a function into machine code, on first use."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])
Array: TypeAlias = np.ndarray[Any, Any]
Record: TypeAlias = Any  # one element of a structured array; a kernel sees it as a C struct

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from cubbylm\.([\w.]+) import (\w*)", re.MULTILINE)
_COMMON: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """A serving loop that Python calls. It cannot allocate, so it counts no references."""
    return _cached(numba.njit(_nrt=False, no_cfunc_wrapper=True, **_COMMON)(function))


def inlined(function: Function) -> Function:
    """A part of a kernel. Only compiled code can call it."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(_nrt=False, **options, **_COMMON)(function))


def offline(function: Function) -> Function:
    """A training loop. It may allocate."""
    return _cached(numba.njit(no_cfunc_wrapper=True, **_COMMON)(function))


def direct(compiled: Function) -> Function:
    """Call a kernel without working out its argument types again, which takes microseconds.

    Nothing checks them after the first call, so this is for callers that build the arguments.
    """
    entry: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = cast(Any, compiled).compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


class _Struct(np.void):  # type: ignore[misc]
    """Numba reads a record's `data` on each call, and NumPy's own takes microseconds to make."""

    data: Any = None


def record_of(fields: np.dtype[Any], like: Record = None) -> Record:
    """A record of zeros, or a copy of another."""
    memory = bytearray(fields.itemsize if like is None else like.data)
    record = np.frombuffer(memory, _as_struct(fields))[0]
    record.data = memory
    return record


@functools.cache
def _as_struct(fields: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype((_Struct, fields))


def frozen(array: Array) -> Array:
    """A read-only view. Mapped tables are read-only, and a writable twin would compile again."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _cached(dispatcher: Any) -> Any:
    # Numba misses a change to a callee in another file, so the folder is named for them all.
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for module in sorted(_reach(dispatcher.py_func.__module__.removeprefix("cubbylm."))):
        digest.update(_source(module))
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("cubbylm"))
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(root / digest.hexdigest()[:16])
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile on every run
        dispatcher.enable_caching()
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
