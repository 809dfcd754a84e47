"""Spans: what a kernel sees of an array, which is an address and a length.

They index, slice and iterate as arrays do, but a negative index does not wrap, and every integer
is read as 64 signed bits. Numba's own arrays cost several times as much to compile and to pass.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    unbox,
)

WORD = ir.IntType(64)


class SpanType(types.IterableType):
    """`item` is a type of number, or of struct."""

    def __init__(self, item: Any) -> None:
        self.item, self.item_size = item, item.bitwidth // 8
        self.value = types.int64 if isinstance(item, types.Integer) else item
        super().__init__(f"Span({item})")

    @property
    def iterator_type(self) -> Any:
        return _IteratorType(self)


class _IteratorType(types.SimpleIteratorType):
    def __init__(self, span: SpanType) -> None:
        self.span = span
        super().__init__(f"iter({span})", span.value)


@register_model(SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, [("data", types.voidptr), ("size", types.int64)])


@register_model(_IteratorType)
class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, iterator: _IteratorType) -> None:
        members = [("span", iterator.span), ("index", types.EphemeralPointer(types.int64))]
        super().__init__(manager, iterator, members)


def make_span(builder: Any, data: Any, length: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [data, length])


def address(context: Any, builder: Any, kind: SpanType, span: Any, at: Any, count: Any) -> Any:
    """Of `count` items from `at` on. With bounds checks on, all must lie inside the span."""
    data, length = cgutils.unpack_tuple(builder, span)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, count, builder.add(length, WORD(1)))
        starts = builder.add(builder.sub(length, count), WORD(1))
        cgutils.do_boundscheck(context, builder, at, starts)
    return builder.gep(data, [builder.mul(at, WORD(kind.item_size))])


def read(context: Any, builder: Any, item: Any, place: Any) -> Any:
    """A struct is passed around as its address. A number need not be aligned."""
    if not isinstance(item, types.Number):
        return place
    value = builder.load(builder.bitcast(place, context.get_data_type(item).as_pointer()), align=1)
    return context.cast(builder, value, item, SpanType(item).value)


def write(context: Any, builder: Any, item: Any, place: Any, value: Any, given: Any) -> None:
    if isinstance(item, types.Number):
        number = context.cast(builder, value, given, item)
        builder.store(number, builder.bitcast(place, number.type.as_pointer()), align=1)
    else:
        cgutils.raw_memmove(builder, place, value, WORD(1), item.bitwidth // 8)


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.int64(*args) if isinstance(args[0], SpanType) else None


@infer_global(operator.getitem)
class _Get(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        span, at = args
        if not isinstance(span, SpanType):
            return None
        return span(span, at) if at == types.slice2_type else span.value(span, types.int64)


@infer_global(operator.setitem)
class _Set(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        span, at, value = args
        if not isinstance(span, SpanType):
            return None
        at = at if at == types.slice2_type else types.int64
        return types.void(span, at, span if value == span else span.value)


@lower_builtin(len, SpanType)
def _length(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


@lower_builtin(operator.getitem, SpanType, types.Integer)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    return read(
        context, builder, kind.item, address(context, builder, kind, values[0], values[1], WORD(1))
    )


@lower_builtin(operator.setitem, SpanType, types.Integer, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> None:
    kind, _, given = signature.args
    place = address(context, builder, kind, values[0], values[1], WORD(1))
    write(context, builder, kind.item, place, values[2], given)


@lower_builtin(operator.getitem, SpanType, types.SliceType)
def _slice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, stop, _ = cgutils.unpack_tuple(builder, values[1])
    length = builder.extract_value(values[0], 1)
    count = builder.sub(builder.select(builder.icmp_signed("<", stop, length), stop, length), start)
    data = address(context, builder, signature.args[0], values[0], start, count)
    return make_span(builder, data, count)


@lower_builtin(operator.setitem, SpanType, types.SliceType, types.Any)
def _set_slice(context: Any, builder: Any, signature: Any, values: Any) -> None:
    """Fills it with a number, or copies the start of another span, which may overlap it."""
    kind, _, given = signature.args
    data, count = cgutils.unpack_tuple(builder, _slice(context, builder, signature, values))
    if given == kind:
        source = address(context, builder, kind, values[2], WORD(0), count)
        cgutils.raw_memmove(builder, data, source, count, kind.item_size)
        return
    with cgutils.for_range(builder, count) as loop:
        place = builder.gep(data, [builder.mul(loop.index, WORD(kind.item_size))])
        write(context, builder, kind.item, place, values[2], given)


@lower_builtin("getiter", SpanType)
def _iterate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    index = cgutils.alloca_once_value(builder, WORD(0))
    return cgutils.make_anonymous_struct(builder, [values[0], index])


@lower_builtin("iternext", _IteratorType)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    kind, (span, index) = signature.args[0].span, cgutils.unpack_tuple(builder, values[0])
    at = builder.load(index)
    is_inside = builder.icmp_signed("<", at, builder.extract_value(span, 1))
    result.set_valid(is_inside)
    with builder.if_then(is_inside):
        place = address(context, builder, kind, span, at, WORD(1))
        result.yield_(read(context, builder, kind.item, place))
        builder.store(builder.add(at, WORD(1)), index)


@intrinsic
def viewed(_: Any, memory: Any, like: Any) -> Any:
    """A span of bytes, as a span of another of NumPy's types."""
    result = SpanType(like.instance_type)

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        data, size = cgutils.unpack_tuple(builder, values[0])
        return make_span(builder, data, builder.sdiv(size, WORD(result.item_size)))

    return result(memory, like), lower


@intrinsic(prefer_literal=True)
def literal(_: Any, text: Any) -> Any:
    """The UTF-8 of a constant string."""
    content = text.literal_value.encode()

    def lower(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        data = context.insert_const_bytes(builder.module, content)
        return make_span(builder, data, WORD(len(content)))

    return SpanType(types.uint8)(text), lower


@unbox(SpanType)
def _from_python(kind: SpanType, exporter: Any, c: Any) -> Any:
    """Takes any contiguous buffer whose items have the right size. The caller keeps it alive."""
    builder, python = c.builder, c.pyapi
    view = python.alloca_buffer()
    shape = ir.FunctionType(cgutils.int32_t, [exporter.type, view.type, cgutils.int32_t])
    export = cgutils.get_or_insert_function(builder.module, shape, "PyObject_GetBuffer")
    is_exported = cgutils.is_null(
        builder, builder.call(export, [exporter, view, cgutils.int32_t(0)])
    )
    # A Py_buffer begins with its data, its owner, its size and the size of an item.
    words = builder.bitcast(view, cgutils.intp_t.as_pointer())
    data, _, size, each = (builder.load(builder.gep(words, [WORD(at)])) for at in range(4))
    is_right = builder.icmp_signed("==", each, WORD(kind.item_size))
    with builder.if_then(is_exported, likely=True):
        python.release_buffer(view)
        with cgutils.if_unlikely(builder, builder.not_(is_right)):
            python.err_set_string("PyExc_TypeError", f"a kernel wanted an array of {kind.item}")
    count = builder.sdiv(size, WORD(kind.item_size))
    span = make_span(builder, builder.inttoptr(data, cgutils.voidptr_t), count)
    return NativeValue(span, is_error=builder.not_(builder.and_(is_exported, is_right)))
