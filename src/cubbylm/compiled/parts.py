"""The parts that kernels are made of.

Numba would compile a function again for each constant or narrow integer that it is called with,
and optimise and emit each copy. A part is typed once, and optimised only inside its kernels.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import compiler, registry, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])


class _Unlinked(JITCodeLibrary):
    """Code that is only ever linked into a kernel, together with the code that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _Plain(compiler.CompilerBase):
    """Only the passes that plain loops need."""

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("part")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


def inlined(function: Function) -> Function:
    """A part that is copied into its callers."""
    return _register(function, "alwaysinline")


def called(function: Function) -> Function:
    """A part that is too large, or too seldom run, to be worth copying."""
    return _register(function, "noinline")


def _register(function: Function, attribute: str) -> Function:
    compiled: dict[tuple[Any, ...], Any] = {}

    class Template(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, given: Any, _: Any) -> Any:
            kinds = tuple(map(_widened, given))
            if kinds not in compiled:
                compiled[kinds] = compile_part(function, kinds, attribute)
            return compiled[kinds].signature

    infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled[signature.args]
        context.add_linking_libs(
            [result.library, *dict.fromkeys(result.library._linking_libraries)]
        )
        return context.call_internal(builder, result.fndesc, signature, values)

    return function


def _widened(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


def compile_part(function: Callable[..., Any], kinds: tuple[Any, ...], attribute: str) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model = False, "numpy"
    typing, target = registry.cpu_target.typing_context, registry.cpu_target.target_context
    library = _Unlinked(target.codegen(), function.__qualname__)
    result = compiler.compile_extra(
        typing, target, function, kinds, None, flags, {}, library, _Plain
    )
    library.get_function(result.fndesc.llvm_func_name).add_function_attribute(attribute)
    return result
