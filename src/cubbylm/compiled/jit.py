"""The decorators that turn a function into machine code, on first use."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

from cubbylm.compiled.cache import cached

Function = TypeVar("Function", bound=Callable[..., Any])
Array: TypeAlias = np.ndarray[Any, Any]
Record: TypeAlias = Any  # one element of a structured array; a kernel sees it as a C struct

_COMMON: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """A serving loop that Python calls. It cannot allocate, so it counts no references."""
    return cached(numba.njit(_nrt=False, no_cfunc_wrapper=True, **_COMMON)(function))


def inlined(function: Function) -> Function:
    """A part of a kernel. Only compiled code can call it."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(_nrt=False, **options, **_COMMON)(function))


def offline(function: Function) -> Function:
    """A training loop. It may allocate."""
    return cached(numba.njit(no_cfunc_wrapper=True, **_COMMON)(function))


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
