"""Structs: named numbers and arrays in C's layout, which a kernel takes as one address.

A named tuple of twenty arrays takes microseconds to pass, and only Python can make one.
"""

import functools
import typing
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from cubbylm.compiled.arrays import Array
from cubbylm.compiled.spans import WORD, SpanType, make_span, read, write

CACHE_LINE = 64


class _Field(NamedTuple):
    offset: int
    kind: Any
    length: int | None  # of an array that lies inside the struct


class Struct(int):
    """Declare fields by annotation: `int`, another struct, an array, or a `list` of structs.

    `Annotated[array, length]` lies inside the struct. Any other array lies elsewhere, and the field
    holds its distance and its length. Kernels may assume that such a field does not change.
    As a number, a struct is its address, which is the quickest thing for Python to pass.
    """

    fields: ClassVar[dict[str, _Field]]
    byte_size: ClassVar[int]
    memory: Array
    _held: dict[int, Array]  # the arrays that lie outside `memory`, by their fields' addresses

    def __init_subclass__(cls) -> None:
        cls.fields, cls.byte_size = {}, 0
        for name, annotation in cls.__annotations__.items():
            assert not hasattr(cls, name), f"{name} would be hidden by a method"
            kind, notes = type_of(annotation), getattr(annotation, "__metadata__", ())
            length = next((note for note in notes if isinstance(note, int)), None)
            cls.fields[name] = _Field(cls.byte_size, kind, length)
            if isinstance(kind, SpanType):
                cls.byte_size += 16 if length is None else -(-length * kind.item_size // 8) * 8
            else:
                cls.byte_size += kind.bitwidth // 8

    def __new__(cls, **values: Any) -> Self:
        struct = cls._over(np.zeros(cls.byte_size, np.uint8), {})
        for name, value in values.items():
            setattr(struct, name, value)
        return struct

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._values()), ()

    def with_room(self, is_cleared: bool = False) -> Self:
        """A copy at the head of a block of its own, with room for what it `reserved`."""
        size = self.byte_size + int(self._words(0)[0]) + CACHE_LINE
        memory = (np.zeros if is_cleared else np.empty)(size, np.uint8)
        memory = memory[-memory.ctypes.data % CACHE_LINE :]
        memory[: self.byte_size] = self.memory
        return self._over(memory, {})

    def replaced(self, **values: Any) -> Self:
        """Another, which shares the arrays that lie outside."""
        return type(self)(**self._values() | values)

    @classmethod
    def _over(cls, memory: Array, held: dict[int, Array]) -> Self:
        struct = int.__new__(cls, memory.ctypes.data)
        vars(struct).update(memory=memory, _held=held)
        return struct

    def _values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.fields}

    def _words(self, offset: int) -> Array:
        return self.memory[offset : offset + 16].view(np.int64)

    def _get(self, name: str) -> Any:
        if name not in self.fields:
            raise AttributeError(name)
        offset, kind, length = self.fields[name]
        if kind == types.int64:
            return int(self._words(offset)[0])
        if isinstance(kind, _StructType):
            return self._inner(kind, offset)
        if length is None:
            if self + offset in self._held:
                return self._held[self + offset]
            distance, length = self._words(offset).tolist()
            offset += distance
        end = offset + length * kind.item_size
        if isinstance(kind.item, _StructType):
            return [self._inner(kind.item, at) for at in range(offset, end, kind.item_size)]
        return self.memory[offset:end].view(kind.item.name)

    def _set(self, name: str, value: Any) -> None:
        offset, kind, length = self.fields[name]
        if kind == types.int64:
            self._words(offset)[0] = value
        elif isinstance(kind, _StructType):
            self._inner(kind, offset)._fill(value)
        elif length is None:
            is_numbers = not isinstance(kind.item, _StructType)  # structs are given as bytes
            array = np.ascontiguousarray(value, kind.item.name if is_numbers else np.uint8).ravel()
            self._held[self + offset] = array
            self._words(offset)[:] = (
                array.ctypes.data - self - offset,
                array.nbytes // kind.item_size,
            )
        elif isinstance(kind.item, _StructType):
            for inner, each in zip(self._get(name), value, strict=True):
                inner._fill(each)
        else:
            self._get(name)[:] = value

    def _fill(self, other: "Struct") -> None:
        for field, each in other._values().items():
            setattr(self, field, each)

    def _inner(self, kind: "_StructType", offset: int) -> "Struct":
        return kind.struct._over(self.memory[offset:], self._held)

    if not typing.TYPE_CHECKING:  # so that a misspelled field is still an error
        __getattr__, __setattr__ = _get, _set


class _StructType(types.Type):
    def __init__(self, struct: type[Struct]) -> None:
        self.struct, self.bitwidth = struct, 8 * struct.byte_size
        super().__init__(f"{struct.__module__}.{struct.__qualname__}")


@functools.cache
def type_of(annotation: Any) -> Any:
    """The Numba type that a field's or a parameter's annotation stands for."""
    origin, (first, *notes) = typing.get_origin(annotation), typing.get_args(annotation) or [None]
    if origin is list:
        return SpanType(type_of(first))
    if origin is Annotated:
        is_length = isinstance(notes[0], int)
        return type_of(first) if is_length else SpanType(numba.from_dtype(np.dtype(notes[0])))
    scalars = {int: types.int64, bool: types.boolean, float: types.float64}
    return scalars.get(annotation) or _StructType(annotation)


register_model(_StructType)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:
        return kind.struct.fields[name].kind if name in kind.struct.fields else None


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, kind: _StructType, struct: Any, name: str) -> Any:
    offset, field, length = kind.struct.fields[name]
    place = builder.gep(struct, [WORD(offset)])
    if not isinstance(field, SpanType):
        return read(context, builder, field, place)
    if length is not None:
        return make_span(builder, place, WORD(length))
    words = builder.bitcast(place, WORD.as_pointer())
    distance, count = (builder.load(builder.gep(words, [WORD(at)])) for at in range(2))
    for load in (distance, count):  # or each store would make LLVM read them again
        load.set_metadata("invariant.load", builder.module.add_metadata([]))
    data = builder.inttoptr(builder.add(builder.ptrtoint(place, WORD), distance), place.type)
    return make_span(builder, data, count)


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    offset, field, _ = signature.args[0].struct.fields[name]
    place = builder.gep(values[0], [WORD(offset)])
    if not isinstance(field, SpanType):
        write(context, builder, field, place, values[1], signature.args[1])
        return
    data, count = cgutils.unpack_tuple(builder, values[1])
    distance = builder.sub(builder.ptrtoint(data, WORD), builder.ptrtoint(place, WORD))
    words = builder.bitcast(place, WORD.as_pointer())
    builder.store(distance, words)
    builder.store(count, builder.gep(words, [WORD(1)]))


@unbox(_StructType)
def _from_python(_: _StructType, struct: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_voidptr(struct), is_error=c.pyapi.c_api_error())


@intrinsic
def reserved(_: Any, head: Any, like: Any, _count: Any) -> Any:
    """Room for `count` of a span's items, in the block that begins with the struct `head`.

    Its first field, `extent`, counts the bytes reserved so far beyond the struct itself.
    """

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        extent = builder.bitcast(values[0], WORD.as_pointer())
        start = builder.add(builder.load(extent), WORD(head.struct.byte_size + CACHE_LINE - 1))
        start = builder.and_(start, WORD(-CACHE_LINE))
        end = builder.add(start, builder.mul(values[2], WORD(like.item_size)))
        builder.store(builder.sub(end, WORD(head.struct.byte_size)), extent)
        return make_span(builder, builder.gep(values[0], [start]), values[2])

    return like(head, like, types.int64), lower


@intrinsic
def alone(_: Any, struct: Any) -> Any:
    """A span of this one struct. A field that may hold none is such a span."""
    return SpanType(struct)(struct), lambda _, builder, __, values: make_span(
        builder, values[0], WORD(1)
    )
