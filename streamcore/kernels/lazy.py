"""Stand-ins for Numba's objects. Only a process that compiles needs to import it, which is slow."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


class Lazy:
    """What `make` gives, made when it is first called, looked into or met by the compiler."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._made = cache(make)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._made()(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Tools such as doctest probe every global for these.
            raise AttributeError(name)
        return getattr(self._made(), name)

    @property
    def _numba_type_(self) -> Any:
        """Numba asks this of a global that it does not know."""
        from numba.core.registry import cpu_target

        made = self._made()
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(made)


def lazy_module(name: str) -> Any:
    return Lazy(lambda: import_module(name))


numba = lazy_module("numba")
