"""A kernel as one object file. This relies on private names of Numba's, and tests/codec/jit fails if they change.

Numba optimises each function and makes machine code for it, then does both again inside each of its callers. Here
every function is left as an unoptimised *draft*, and the kernel is optimised once, with all the drafts linked into it.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from imgsvd.codec.jit.compiler import compile_kernel
from imgsvd.codec.jit.native import MachineCode

_call_type = types.BaseFunction.get_call_type


def machine_code(function: Callable[..., Any], arguments: tuple[Any, ...]) -> MachineCode:
    with global_compiler_lock:  # which keeps what `_drafting` changes from any other user of Numba in this process
        with _drafting():
            compiled = compile_kernel(function, arguments, for_python=False)
        module, codegen = compiled.library._final_module, compiled.library.codegen
        passes = codegen._module_pass_manager()
        if isinstance(passes, tuple):  # newer releases give them with the builder that they need
            passes[0].run(module, passes[1])
        else:
            passes.run(module)
        external = [item.name for item in (*module.functions, *module.global_variables) if item.is_declaration]
        needs = [name for name in external if not name.startswith("llvm.")]
        result = str(types.unliteral(compiled.signature.return_type))
        return MachineCode(compiled.fndesc.mangled_name, result, needs, codegen._tm.emit_object(module))


class _Draft(JITCodeLibrary):
    """LLVM's intermediate code, which can be linked into a caller and never runs by itself."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _known_call_type(function: Any, context: Any, arguments: tuple[Any, ...], named: tuple[Any, ...]) -> Any:
    return _call_type(function, context, arguments, dict(named))


def _remembered_call_type(function: Any, context: Any, arguments: Any, named: Any) -> Any:
    """Numba would try every definition of an operator again at each use, and compile some functions twice."""
    return _known_call_type(function, context, tuple(arguments), tuple(dict(named).items()))


@contextmanager
def _drafting() -> Iterator[None]:
    cpu_target.target_context.refresh()  # the first call compiles Numba's runtime, which needs real machine code
    with ExitStack() as undo:
        for owner, name, replacement in [
            (JITCPUCodegen, "_library_class", _Draft),
            (JITCPUCodegen, "set_env", lambda *_: None),  # it writes into machine code, of which a draft has none
            (types.BaseFunction, "get_call_type", _remembered_call_type),
        ]:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        yield
