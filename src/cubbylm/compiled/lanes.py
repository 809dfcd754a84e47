"""Vector registers for kernels: a fixed number of integers, computed on all at once.

Lanes take + - * & | ^ << >> and comparisons, with each other or with a plain integer. They lower to
LLVM's portable vector operations, so results are the same on every processor.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from cubbylm.compiled.spans import WORD, SpanType, address, make_span

Lanes: TypeAlias = Any
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    """`size` signed integers of `width` bits each. A comparison gives lanes of width 1."""

    def __init__(self, size: int, width: int) -> None:
        self.size, self.width = size, width
        super().__init__(f"Lanes({size}x{width})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.IntType(self.width), self.size)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _resize(builder: Any, value: Any, kind: Any, signed: bool = True) -> Any:
    have, want = (getattr(each, "element", each).width for each in (value.type, kind))
    if have == want:
        return value
    if have > want:
        return builder.trunc(value, kind)
    return builder.sext(value, kind) if signed and have > 1 else builder.zext(value, kind)


def _broadcast(builder: Any, value: Any, kind: Any, vector: Any) -> Any:
    if isinstance(kind, _LanesType):
        return _resize(builder, value, vector)
    element = _resize(builder, value, vector.element, getattr(kind, "signed", False))
    first = builder.insert_element(vector(ir.Undefined), element, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def _suffix(vector: Any) -> str:
    return f"v{vector.count}i{vector.element.width}"


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    """Of `count` items of a span, or of one of Numba's arrays."""
    if not isinstance(kind, SpanType):
        array = context.make_array(kind)(context, builder, array)
        array = make_span(builder, builder.bitcast(array.data, cgutils.voidptr_t), array.nitems)
    return address(context, builder, SpanType(_item(kind)), array, at, count)


def _item(array: Any) -> Any:
    return array.item if isinstance(array, SpanType) else array.dtype


def _constant(size: Any) -> int:
    if not isinstance(size, types.IntegerLiteral):
        raise errors.TypingError("the number of lanes must be a module's constant")
    return size.literal_value


def _stored(array: Any, size: int) -> tuple[Any, _LanesType]:
    """The vector as an array holds it, and as a register does: 32 bits a lane at least."""
    width = _item(array).bitwidth
    return ir.VectorType(ir.IntType(width), size), _LanesType(size, max(width, 32))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, _at: Any, size: Any) -> Any:
    """`array.flat[at : at + size]`, for a constant size."""
    stored, lanes = _stored(array, _constant(size))

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        start = _address(context, builder, array, values[0], values[1], WORD(lanes.size))
        vector = builder.load(builder.bitcast(start, stored.as_pointer()), align=1)
        return _resize(builder, vector, lanes.vector, _item(array).signed)

    return lanes(array, types.int64, size), lower


@intrinsic
def store(_: Any, array: Any, _at: Any, lanes: Any) -> Any:
    """Write the lanes from `array.flat[at]` on."""
    stored = _stored(array, lanes.size)[0]

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        start = _address(context, builder, array, values[0], values[1], WORD(lanes.size))
        vector = _resize(builder, values[2], stored)
        builder.store(vector, builder.bitcast(start, stored.as_pointer()), align=1)

    return types.void(array, types.int64, lanes), lower


@intrinsic
def spread(_: Any, array: Any, _at: Any, mask: Any) -> Any:
    """Deal `array.flat[at:]` in order to those of 16 lanes whose bit is set; zero the rest.

    It reads the 16 items that end with the last one dealt, and shuffles them. LLVM's own expanding
    load takes a branch for each lane on most processors.
    """
    stored, lanes = _stored(array, 16)
    small = _LanesType(16, 8).vector

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        short = _resize(builder, values[2], ir.IntType(16))
        end = builder.add(values[1], builder.zext(builder.ctpop(short), WORD))
        start = _address(context, builder, array, values[0], builder.sub(end, WORD(16)), WORD(16))
        items = builder.load(builder.bitcast(start, stored.as_pointer()), align=1)
        chosen = builder.bitcast(short, _LanesType(16, 1).vector)
        back = builder.sext(chosen, small)  # becomes minus the chosen lanes from each one on
        for step in (1, 2, 4, 8):
            later = ir.VectorType(_INT32, 16)(list(range(step, step + 16)))
            back = builder.add(back, builder.shuffle_vector(back, small(None), later))
        places, vector = builder.and_(back, small([15] * 16)), stored(ir.Undefined)
        for lane in map(_INT32, range(16)):
            item = builder.extract_element(items, builder.extract_element(places, lane))
            vector = builder.insert_element(vector, item, lane)
        vector = builder.select(chosen, vector, stored(None))
        return _resize(builder, vector, lanes.vector, _item(array).signed)

    return lanes(array, types.int64, mask), lower


@intrinsic
def gather(_: Any, array: Any, places: Any) -> Any:
    """`array.flat[places]`."""
    stored, lanes = _stored(array, places.size)

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = stored(ir.Undefined)
        for lane in map(_INT32, range(places.size)):
            at = _resize(builder, builder.extract_element(values[1], lane), WORD)
            place = _address(context, builder, array, values[0], at, WORD(1))
            element = builder.load(builder.bitcast(place, stored.element.as_pointer()))
            vector = builder.insert_element(vector, element, lane)
        return _resize(builder, vector, lanes.vector, _item(array).signed)

    return lanes(array, places), lower


@intrinsic
def prefetch(_: Any, array: Any, _at: Any) -> Any:
    """Start fetching `array.flat[at]` into the cache. Harmless out of bounds."""

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        data = _address(context, builder, array, values[0], WORD(0), WORD(0))
        start = builder.gep(data, [builder.mul(values[1], WORD(_item(array).bitwidth // 8))])
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), start, _INT32(0), _INT32(3), _INT32(1))

    return types.void(array, types.intp), lower


@intrinsic(prefer_literal=True)
def numbered(_: Any, size: Any) -> Any:
    """Lanes 0, 1, 2 and so on."""
    lanes = _LanesType(_constant(size), 32)
    return lanes(size), lambda *_: lanes.vector(list(range(lanes.size)))


@intrinsic
def wide(_: Any, lanes: Any) -> Any:
    """The same values in 64 bits each."""
    result = _LanesType(lanes.size, 64)
    return result(lanes), lambda _, builder, __, values: _resize(builder, values[0], result.vector)


@intrinsic(prefer_literal=True)
def repeated(_: Any, _number: Any, size: Any) -> Any:
    """The number in every lane, as 32 bits."""
    lanes = _LanesType(_constant(size), 32)

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _broadcast(builder, values[0], types.int64, lanes.vector)

    return lanes(types.int64, size), lower


@intrinsic
def where(_: Any, chosen: Any, yes: Any, no: Any) -> Any:
    """Lane by lane, `yes if chosen else no`."""
    result = _LanesType(chosen.size, max(getattr(kind, "width", 32) for kind in (yes, no)))

    def lower(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = (_broadcast(builder, values[i], signature.args[i], result.vector) for i in (1, 2))
        return builder.select(values[0], *sides)

    return result(chosen, yes, no), lower


@intrinsic
def bits(_: Any, chosen: Any) -> Any:
    """A comparison as an integer: bit i is lane i."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(chosen.size)), ir.IntType(64))

    return types.int64(chosen), lower


@intrinsic(prefer_literal=True)
def chosen_by(_: Any, _number: Any, size: Any) -> Any:
    """An integer as a comparison: lane i is bit i."""
    lanes = _LanesType(_constant(size), 1)

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(_resize(builder, values[0], ir.IntType(lanes.size)), lanes.vector)

    return lanes(types.int64, size), lower


def _reduction(name: str) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            function = f"llvm.vector.reduce.{name}.{_suffix(lanes.vector)}"
            value = _call(builder, function, lanes.vector.element, values[0])
            return _resize(builder, value, ir.IntType(64))

        return types.int64(lanes), lower

    return intrinsic(reduce)


def _bit_count(emit: Callable[[Any, Any], Any]) -> Any:
    def count(_: Any, _number: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, values: emit(builder, values[0])

    return intrinsic(count)


total, least, most = _reduction("add"), _reduction("smin"), _reduction("smax")
set_bits = _bit_count(lambda builder, number: builder.ctpop(number))
lowest_bit = _bit_count(lambda builder, number: builder.cttz(number, cgutils.false_bit))
bit_length = _bit_count(
    lambda builder, number: builder.sub(number.type(64), builder.ctlz(number, cgutils.false_bit))
)


def _define(operation: Any, instruction: str) -> None:
    compares = not instruction[0].isalpha()

    @type_callable(operation)
    def result_type(_: Any) -> Any:
        def resolve(left: Any, _right: Any) -> Any:
            if isinstance(left, _LanesType):
                return _LanesType(left.size, 1) if compares else left
            return None

        return resolve

    @lower_builtin(operation, _LanesType, _LanesType)
    @lower_builtin(operation, _LanesType, types.Integer)
    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = _broadcast(builder, values[1], signature.args[1], values[0].type)
        if compares:
            return builder.icmp_signed(instruction, values[0], right)
        return getattr(builder, instruction)(values[0], right)


for _operation, _instruction in {
    operator.add: "add", operator.iadd: "add", operator.sub: "sub", operator.mul: "mul",
    operator.and_: "and_", operator.iand: "and_", operator.or_: "or_", operator.ior: "or_",
    operator.lshift: "shl", operator.rshift: "ashr", operator.xor: "xor",
    operator.eq: "==", operator.ne: "!=",
    operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=",
}.items():  # fmt: skip
    _define(_operation, _instruction)
