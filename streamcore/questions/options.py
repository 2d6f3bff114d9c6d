"""How a question declares its options. Arguments, flags and HTTP parameters all come from that.

Neither this nor any declaration imports a numerical library, so that `--help` starts at once.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


class Option(NamedTuple):
    #: How a value is written, which says how it is read: see `reading.py`. Or its choices, as `a|b`.
    form: str
    meaning: str
    default: str | float | None = None
    #: The least and the most that an `N` may be.
    bounds: tuple[int, int] = (0, 2**62)


def declared(options: type) -> dict[str, Option]:
    """`options` is a `TypedDict` whose every key is annotated with an `Option`."""
    return {name: hint.__metadata__[0] for name, hint in options.__annotations__.items()}


def showing_options(options: type, *but: str) -> Callable[[Method], Method]:
    """Spell out `**options` in a method's signature and docstring, for `help` and for editors."""

    def spell_out(method: Method) -> Method:
        signature = inspect.signature(method)
        *own, _ = signature.parameters.values()
        shown = {name: each for name, each in declared(options).items() if name not in but}
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for name, each in shown.items()
            if name not in signature.parameters
        ]
        method.__dict__["__signature__"] = signature.replace(parameters=[*own, *added])
        text = inspect.cleandoc(method.__doc__ or "")
        lines = (f"    {name}: {each.meaning}" for name, each in shown.items())
        method.__doc__ = "\n".join([text if "Args:" in text else f"{text}\n\nArgs:", *lines])
        return method

    return spell_out
