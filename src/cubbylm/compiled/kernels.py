"""The decorators for compiled functions that Python calls. Each compiles on first use."""

import functools
import inspect
from typing import Any, cast

import numba

from cubbylm.compiled.cache import cached
from cubbylm.compiled.parts import Function
from cubbylm.compiled.structs import type_of

_COMMON: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A loop over structs and spans, typed by its annotations. It cannot allocate."""
    entry: Any = None

    @functools.cache
    def compiled() -> Any:
        dispatcher = cached(numba.njit(_nrt=False, **_COMMON)(function))
        dispatcher.compile(tuple(map(type_of, annotations)))
        return dispatcher

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:  # from here on, Numba need not work out the arguments' types
            [result] = compiled().overloads.values()
            entry = result.entry_point
        return entry(*arguments)

    annotations = [each.annotation for each in inspect.signature(function).parameters.values()]
    vars(call).update(compiled=compiled)
    return cast(Function, call)


def offline(function: Function) -> Function:
    """A training loop over NumPy's own arrays. It may allocate."""
    return cached(numba.njit(**_COMMON)(function))
