"""The one declaration of a question's options. Arguments, flags and HTTP parameters come from it.

It imports no numerical library, so that `--help` starts at once.
"""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypedDict, TypeVar

if TYPE_CHECKING:
    from ..records.quantities import Duration
    from ..records.times import Moment

Method = TypeVar("Method", bound=Callable[..., Any])

SORTS = ("weight", "rare", "new")


class Option(NamedTuple):
    #: How a value is written, which says how it is read: see `options.py`. Or its choices, as `a|b`.
    form: str
    meaning: str
    default: str | None = None


class RangeOptions(TypedDict, total=False):
    """Each sets the field of `Window` that has its name."""

    last: Annotated["Duration | None", Option("DURATION", "Only this long before now, as in 1h.")]
    last_events: Annotated[int | None, Option("N", "Only this many of the events added last.")]
    since: Annotated["Moment | None", Option("TIME", "Only the events at or after this time.")]
    until: Annotated["Moment | None", Option("TIME", "Only the events before this time.")]
    half_life: Annotated["Duration | None", Option("DURATION", "Weights halve in this time.")]
    now: Annotated["Moment | None", Option("TIME", "By default the newest event's time.")]


class EventOptions(RangeOptions, total=False):
    """Which events a question is about."""

    where: Annotated[
        str | None, Option("EXPR", "Only the events that match, by key, kept field or feature.")
    ]
    tz: Annotated[
        str | None,
        Option("ZONE", "For periods, and times with no zone. By default the summary's, or UTC."),
    ]


class QuestionOptions(EventOptions, total=False):
    k: Annotated[int | str, Option("N|auto|fastest", "The number of clusters.", "auto")]
    method: Annotated[str | None, Option("kmeans|kmedoids", "By default kmeans, where it can be.")]
    solver: Annotated[str, Option("pam|alternate", "For medoids.", "pam")]


def declared(options: type) -> dict[str, Option]:
    return {name: hint.__metadata__[0] for name, hint in options.__annotations__.items()}


def showing_event_options(method: Method) -> Method:
    """Spell out `**options` in a method's signature and docstring, for `help` and for editors."""
    signature, options = inspect.signature(method), declared(EventOptions)
    *own, _ = signature.parameters.values()
    added = (inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in options)
    method.__dict__["__signature__"] = signature.replace(parameters=[*own, *added])
    lines = (f"    {name}: {option.meaning}" for name, option in options.items())
    method.__doc__ = "\n".join([inspect.cleandoc(method.__doc__ or ""), *lines])
    return method
