"""The decorators that every kernel is compiled with."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# The other fastmath flags assume finite values, which would delete the checks for NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_PART_OPTIONS = _OPTIONS | {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on the first call, release the GIL, and cache the code where a folder allows."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba found no writable cache folder.
        # What `cache=True` does, with a class of our own. Numba has no public way to choose it.
        dispatcher._cache = KernelCache(function)  # noqa: SLF001
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A part of a kernel. A real call would spill the lanes and count references to each array."""
    return cast(Function, numba.njit(**_PART_OPTIONS)(function))


def on_first_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once, if a kernel turns out not to be in the cache."""
    pending = [announce]

    class Listener(numba.core.event.Listener):
        def on_start(self, event: Any) -> None:
            while pending:
                pending.pop()()

        def on_end(self, event: Any) -> None:
            pass

    numba.core.event.register("numba:compile", Listener())
