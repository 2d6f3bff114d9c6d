"""The options that say which events a question is about."""

from typing import TYPE_CHECKING, Annotated, TypedDict

from ..options import Option

if TYPE_CHECKING:
    from ...records.quantities import Duration
    from ...records.times import Moment


class RangeOptions(TypedDict, total=False):
    """Each sets the field of `Window` that has its name."""

    last: Annotated["Duration | None", Option("DURATION", "Only this long before now, as in 1h.")]
    last_events: Annotated[
        int | None, Option("N", "Only this many of the events added last.", bounds=(1, 2**62))
    ]
    since: Annotated["Moment | None", Option("TIME", "Only the events at or after this time.")]
    until: Annotated["Moment | None", Option("TIME", "Only the events before this time.")]
    half_life: Annotated["Duration | None", Option("DURATION", "Weights halve in this time.")]
    now: Annotated["Moment | None", Option("TIME", "By default the newest event's time.")]


class EventOptions(RangeOptions, total=False):
    where: Annotated[
        str | None, Option("EXPR", "Only the events that match, by key, kept field or feature.")
    ]
    tz: Annotated[
        str | None,
        Option("ZONE", "For periods, and times with no zone. By default the summary's, or UTC."),
    ]
