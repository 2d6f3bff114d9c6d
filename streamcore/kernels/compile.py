"""The decorators that every kernel is compiled with."""

import inspect
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from .cache import KernelCache
from .lazy import Lazy, numba
from .machine_code import linked, machine_code_of

Function = TypeVar("Function", bound=Callable[..., Any])

# The other fastmath flags assume finite values, which would delete the checks for NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_PART_OPTIONS = _OPTIONS | {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}

_ARRAYS = {np.ndarray, np.memmap}
# The class of one of these says all that the compiler knows of it.
_SCALARS = {type(None), bool, int, float} | {np.dtype(code).type for code in "?bhilqBHILQfd"}
# An array's flags for C order, Fortran order, alignment and being writable.
_C_ORDER, _FORTRAN_ORDER, _ALIGNED, _WRITABLE = 0x1, 0x2, 0x100, 0x400
_LAYOUT = _C_ORDER | _FORTRAN_ORDER | _ALIGNED | _WRITABLE

_preparing = threading.RLock()
_has_prepared = threading.Event()
_announcements: list[Callable[[], None]] = []


def kernel(function: Function) -> Function:
    """Compile on the first call, release the GIL, and cache the code where a folder allows."""
    return cast(Function, _Kernel(function))


def inlined(function: Function) -> Function:
    """A part of a kernel. A real call would spill the lanes and count references to each array."""
    return cast(Function, Lazy(lambda: numba.njit(**_PART_OPTIONS)(function)))


def on_first_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once, if a kernel turns out not to be in the cache."""
    _announcements[:] = [announce]


def are_kernels_in_use() -> bool:
    """Whether one has been called. The first loads LLVM, and may have to be compiled."""
    return _has_prepared.is_set()


class _Kernel(Lazy):
    """To other kernels it is Numba's function. A call from Python goes straight to machine code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(lambda: numba.njit(**_OPTIONS)(function))
        update_wrapper(self, function)
        self._function, self._count = function, function.__code__.co_argcount
        self._cache = KernelCache(function)
        self._entries: dict[Hashable, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if named or len(arguments) != self._count:
            bound = inspect.signature(self._function).bind(*arguments, **named)
            bound.apply_defaults()
            arguments = tuple(bound.arguments.values())
        kinds = _kinds_of(arguments)
        return (self._entries.get(kinds) or self._prepared(kinds, arguments))(*arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    def _prepared(self, kinds: tuple[Any, ...], arguments: tuple[Any, ...]) -> Callable[..., Any]:
        with _preparing:
            _has_prepared.set()
            if kinds not in self._entries:
                name = repr([_name_of(kind) for kind in kinds])
                self._entries[kinds] = self._loaded(name) or self._compiled(name, arguments)
            return self._entries[kinds]

    def _loaded(self, name: str) -> Callable[..., Any] | None:
        code = self._cache.load(name)
        return None if code is None else linked(code, self._function)

    def _compiled(self, name: str, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        while _announcements:
            _announcements.pop()()
        dispatcher = self._made()
        signature = tuple(map(dispatcher.typeof_pyval, arguments))
        entry: Callable[..., Any] = dispatcher.compile(signature)
        with suppress(Exception):  # Pickling can raise anything.
            if (code := machine_code_of(dispatcher.overloads[signature])) is not None:
                self._cache.save(name, code)
        return entry


def _kinds_of(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Arguments of equal kinds are run by the same machine code, which does not check them."""
    return tuple(
        [
            (each.dtype, each.ndim, each.flags.num & _LAYOUT)
            if (kind := type(each)) in _ARRAYS
            else kind
            if kind in _SCALARS
            else numba.typeof(each)
            for each in arguments
        ]
    )


def _name_of(kind: Any) -> str:
    """An array that is in both orders, as one with a single row is, is compiled for C order."""
    if type(kind) is tuple and kind[2] & _C_ORDER:
        kind = (*kind[:2], kind[2] & ~_FORTRAN_ORDER)
    return repr(kind)
