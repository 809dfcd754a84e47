"""Compile kernels ahead of time, into one object file for this processor or another.

An entry point is a Python function, and C sees its annotations: `int` is an `int32_t`, a struct or
an `Address` is a pointer, and an array is a pointer and then an `int32_t` count. Parts are linked
before they are optimised, so each appears once, and nothing of this machine's is built into them.
"""

import contextlib
import hashlib
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, registry

from cubbylm.atomic import replace_file
from cubbylm.compiled.addresses import Address
from cubbylm.compiled.cache import folder_for
from cubbylm.compiled.parts import Function, called, compile_part
from cubbylm.compiled.spans import WORD, SpanType, make_span
from cubbylm.compiled.structs import type_of
from cubbylm.errors import CubbyError

_INT32 = ir.IntType(32)
_OF_THIS_MACHINE = re.compile(r'"(target-cpu|target-features|probe-stack)"="[^"]*"')
_ATTRIBUTES = re.compile(r"^attributes #\d+ = \{ ", re.MULTILINE)
_NO_STRING_CALLS = '"no-builtin-strlen" "no-builtin-wcslen"'  # WebAssembly has no libc
_LITTLE_ENDIAN = re.compile(r"(x86_64|i686|aarch64|arm64|armv7a?|riscv64)(-[\w.]+){2,3}")
_X86_LEVELS = "x86-64-v2", "x86-64-v3", "x86-64-v4"
_RV64GC = "+m,+a,+f,+d,+c"  # what Linux assumes
_CHECK_BYTES = hashlib.sha256().digest_size


class Target(NamedTuple):
    triple: str
    cpu: str = ""  # the oldest of its family, unless it is named
    features: str = ""

    @classmethod
    def of(cls, triple: str, cpu: str = "") -> "Target":
        """Either may be "native". LLVM ends the process over a name that it cannot use."""
        host = llvm.get_process_triple()
        triple = host if triple == "native" else triple
        family = triple.partition("-")[0]
        if not _LITTLE_ENDIAN.fullmatch(triple):
            raise CubbyError(
                "a target is web, native, or a triple for little-endian x86, ARM or RISC-V, such"
                f" as aarch64-linux-gnu; not {triple!r}"
            )
        choices = _X86_LEVELS * (family == "x86_64") + ("native",) * host.startswith(family)
        if cpu not in ("", *choices):
            raise CubbyError(
                f"the processors to choose for {triple}: {', '.join(choices) or 'none'}"
            )
        if cpu == "native":
            return cls(triple, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
        return cls(triple, cpu, _RV64GC * (family == "riscv64"))

    @property
    def is_elf(self) -> bool:
        return llvm.get_object_format(self.triple) == "ELF"


class Interface(NamedTuple):
    module: str  # which imports all of its source
    prefix: str  # of each function's name in C
    functions: Sequence[Callable[..., int]]
    refusal: int  # the result for a null pointer or a negative count
    constants: str  # whatever else is compiled in

    @property
    def names(self) -> list[str]:
        return [self.prefix + function.__name__ for function in self.functions]


def part_of(kernel: Function) -> Function:
    """A kernel, as something that others can call."""
    return cast(Function, called(inspect.unwrap(kernel)))


def object_file(interface: Interface, target: Target) -> bytes:
    machine = _machine(target)
    versions = interface.constants, numba.__version__, llvm.llvm_version_info
    folder = folder_for(interface.module) / _digest(repr(versions).encode()).hex()[:16]

    def emit() -> bytes:
        source = _kept(folder / "portable.ll", lambda: _portable(interface).encode())
        return machine.emit_object(_optimised(source.decode(), interface.names, machine))

    return _kept(folder / f"{_digest(repr(target).encode()).hex()[:16]}.o", emit)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _kept(path: Path, make: Callable[[], bytes]) -> bytes:
    with contextlib.suppress(OSError):
        whole = path.read_bytes()
        if whole[:_CHECK_BYTES] == _digest(whole[_CHECK_BYTES:]):
            return whole[_CHECK_BYTES:]
    content = make()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, [_digest(content), content])
    return content


def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    reloc = "static" if target.triple.startswith("wasm") else "pic"
    family = llvm.Target.from_triple(target.triple)
    return family.create_target_machine(target.cpu, target.features, 3, reloc, "default")


def _portable(interface: Interface) -> str:
    """The entry points and all their parts, as LLVM's text."""
    wrappers = ir.Module()
    libraries: dict[Any, None] = {}
    for name, function in zip(interface.names, interface.functions, strict=True):
        annotations = [each.annotation for each in inspect.signature(function).parameters.values()]
        kinds = tuple(types.int64 if each is Address else type_of(each) for each in annotations)
        part = compile_part(function, kinds, "alwaysinline")
        _wrap(wrappers, name, part, annotations, interface.refusal)
        libraries |= dict.fromkeys([part.library, *part.library._linking_libraries])
    whole = llvm.parse_assembly(str(wrappers))
    whole.triple = llvm.get_process_triple()
    for library in libraries:
        part = library._get_module_for_linking().clone()
        for function in part.functions:  # or the linker would drop what nothing has called yet
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.weak_odr
        whole.link_in(part)
    return _ATTRIBUTES.sub(rf"\g<0>{_NO_STRING_CALLS} ", _OF_THIS_MACHINE.sub("", str(whole)))


def _wrap(module: Any, name: str, part: Any, annotations: list[Any], refusal: int) -> None:
    """Add a function with C's calling convention, which calls the part."""
    pointer, kinds = cgutils.voidptr_t, part.signature.args
    shape: list[Any] = []
    for annotation, kind in zip(annotations, kinds, strict=True):
        shape += [_INT32 if annotation is int else pointer] + [_INT32] * isinstance(kind, SpanType)
    function = ir.Function(module, ir.FunctionType(_INT32, shape), name)
    function.attributes.add("nounwind")
    builder, given, values = ir.IRBuilder(function.append_basic_block()), iter(function.args), []
    for annotation, kind in zip(annotations, kinds, strict=True):
        value = next(given)
        if annotation is int:
            values.append(builder.sext(value, WORD))
        elif annotation is Address:
            values.append(builder.ptrtoint(value, WORD))
        else:
            is_wrong = cgutils.is_null(builder, value)
            if isinstance(kind, SpanType):
                count = builder.sext(next(given), WORD)
                is_wrong = builder.and_(is_wrong, cgutils.is_not_null(builder, count))
                is_wrong = builder.or_(is_wrong, cgutils.is_neg_int(builder, count))
                value = make_span(builder, value, count)
            with builder.if_then(is_wrong):
                builder.ret(_INT32(refusal))
            values.append(value)
    context = registry.cpu_target.target_context
    status, result = context.call_internal_no_propagate(
        builder, part.fndesc, part.signature, values
    )
    with builder.if_then(status.is_error):  # a bounds check failed, if they are on
        trap = ir.FunctionType(ir.VoidType(), [])
        builder.call(cgutils.get_or_insert_function(module, trap, "llvm.trap"), [])
    builder.ret(builder.trunc(result, _INT32))


def _optimised(source: str, names: list[str], machine: Any) -> Any:
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name not in names:
            each.linkage = llvm.Linkage.internal
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return module
