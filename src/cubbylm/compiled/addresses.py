"""Bare addresses, for kernels that work in their caller's memory. Nothing here is checked."""

from typing import Any, NewType

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cubbylm.compiled.spans import WORD, SpanType, make_span
from cubbylm.compiled.structs import Struct, type_of

Address = NewType("Address", int)
"""A number to a kernel, and a pointer to C."""


@intrinsic
def address_of(_: Any, thing: Any) -> Any:
    """Of a struct, or of a span's first item."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        is_span = isinstance(thing, SpanType)
        return builder.ptrtoint(builder.extract_value(values[0], 0) if is_span else values[0], WORD)

    return types.int64(thing), lower


@intrinsic
def bytes_at(_: Any, _address: Any, _count: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return make_span(builder, builder.inttoptr(values[0], cgutils.voidptr_t), values[1])

    return SpanType(types.uint8)(types.int64, types.int64), lower


def overlay(struct: Any) -> Any:
    """A function for kernels, from an address to the struct that lies there."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], cgutils.voidptr_t)

    return intrinsic(lambda _, _address: (type_of(struct)(types.int64), lower))


def on_stack(struct: Any) -> Any:
    """A function for kernels that gives a cleared struct, which lasts until its caller returns."""

    def lower(_context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        with builder.goto_entry_block():
            words = builder.alloca(WORD, struct.byte_size // 8)
        cgutils.memset(builder, words, WORD(struct.byte_size), 0)
        return builder.bitcast(words, cgutils.voidptr_t)

    return intrinsic(lambda _: (type_of(struct)(), lower))


def offset_of(struct: type[Struct], path: str) -> int:
    """Of a field such as "board.rows", in bytes."""
    name, _, rest = path.partition(".")
    field = struct.fields[name]
    return field.offset + (offset_of(field.kind.struct, rest) if rest else 0)
