"""A compiled kernel as plain data, and as a function again in a process that has not imported Numba.

The code is Numba's own, with its wrapper that unpacks Python's arguments. It calls a few helpers in
Numba's three small C modules, which load without the rest of the package.
"""

import builtins
import ctypes
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

from .lazy import lazy_module

llvm = lazy_module("llvmlite.binding")


class MachineCode(NamedTuple):
    object_file: bytes
    #: The symbol of the function that Python calls.
    entry: str
    #: The symbols that it uses and does not define.
    needs: list[str]
    #: The Python constants of each function in it, by the symbol that must point to them.
    #: The entry's come first.
    constants: dict[str, list[Any]]


def machine_code_of(compiled: Any) -> MachineCode | None:
    """From Numba's result. None if the code holds addresses, which suit only this process."""
    library = compiled.library
    if library.has_dynamic_globals or compiled.lifted or compiled.reload_init:
        return None
    module = library._final_module  # noqa: SLF001
    symbols = (*module.functions, *module.global_variables)
    environments = (compiled.environment, *compiled._find_referenced_environments())  # noqa: SLF001
    return MachineCode(
        library._get_compiled_object(),  # noqa: SLF001
        compiled.fndesc.llvm_cpython_wrapper_name,
        [s.name for s in symbols if s.is_declaration and not s.name.startswith("llvm.")],
        {each.env_name: list(each.consts) for each in environments},
    )


def linked(code: MachineCode, source: Callable[..., Any]) -> Callable[..., Any] | None:
    """The code of `source`, ready to call. None if this process lacks something that it needs."""
    engine = _new_engine()  # One for each, since two processes may have used the same symbols.
    if not all(map(_provide, code.needs)):  # LLVM would end the process.
        return None
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    functions, environments = _c_module("_dynfunc"), []
    for symbol, constants in code.constants.items():
        environments.append(environment := functions.Environment(source.__globals__))
        environment.consts.extend(constants)
        pointer = ctypes.c_void_p.from_address(engine.get_global_value_address(symbol))
        pointer.value = id(environment)
    address, kept_alive = engine.get_function_address(code.entry), (engine, environments)
    entry: Callable[..., Any] = functions.make_function(
        sys.modules[__name__], source.__name__, "", address, environments[0], kept_alive
    )
    return entry


@cache
def numba_folder() -> Path:
    spec = find_spec("numba")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'numba'", name="numba")
    return Path(spec.origin).parent


def _new_engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)


def _provide(symbol: str) -> bool:
    if symbol in _helpers():
        llvm.add_symbol(symbol, _helpers()[symbol])
    elif not llvm.address_of_symbol(symbol):
        import_module("numba")  # It loads a library of vector mathematics, where there is one.
    return bool(llvm.address_of_symbol(symbol))


@cache
def _helpers() -> dict[str, int]:
    """The symbols that Numba gives to LLVM, under the same names."""
    runtime = _c_module("core.runtime._nrt_python")
    runtime.memsys_use_cpython_allocator()  # As Numba will, if it is imported while a kernel runs.
    general = _c_module("_helperlib").c_helpers | _c_module("_dynfunc").c_helpers
    return {
        **{f"numba_{name}": address for name, address in general.items()},
        **{n if n.startswith("_") else f"NRT_{n}": at for n, at in runtime.c_helpers.items()},
        **{
            f"PyExc_{name}": id(value)
            for name, value in vars(builtins).items()
            if isinstance(value, type) and issubclass(value, BaseException)
        },
    }


@cache
def _c_module(name: str) -> Any:
    full_name, folder = f"numba.{name}", numba_folder().joinpath(*name.split(".")[:-1])
    if "numba" in sys.modules or (spec := PathFinder.find_spec(full_name, [str(folder)])) is None:
        return import_module(full_name)
    module = module_from_spec(spec)
    # Python has listed it. Left there, it would not become an attribute of a later `import numba`.
    sys.modules.pop(full_name, None)
    return module
