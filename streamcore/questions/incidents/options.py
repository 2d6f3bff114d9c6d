"""The options of incidents. A watch has the same."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, TypedDict

from ..changes.options import FALSE_ALARMS
from ..options import Option

if TYPE_CHECKING:
    from ...records.quantities import Duration
    from ...records.times import Moment


class WatchOptions(TypedDict, total=False):
    every: Annotated[
        "Duration | None",
        Option("DURATION", "The length of each period. By default an hour, or a wider resolution."),
    ]
    false_alarms: Annotated[
        float, Option("RATE", "How many a week to tolerate, over all keys together.", FALSE_ALARMS)
    ]
    on: Annotated[
        str | Sequence[str] | None,
        Option("LIST", "Only these changes, of appeared, vanished, grew, shrank, moved, silent."),
    ]
    by: Annotated[
        str | Sequence[str] | None,
        Option("LIST", "Tell only these keys apart, and also follow each one's clusters."),
    ]
    k: Annotated[int | str, Option("N|auto|fastest", "The number of clusters.", "auto")]
    where: Annotated[
        str | None, Option("EXPR", "Only the events that match, by key, kept field or feature.")
    ]
    tz: Annotated[
        str | None, Option("ZONE", "For days and weeks. By default the summary's, or UTC.")
    ]


class IncidentOptions(WatchOptions, total=False):
    last: Annotated[
        "Duration | None", Option("DURATION", "Only the incidents of this long before now.")
    ]
    since: Annotated["Moment | None", Option("TIME", "Only those that last past this time.")]
    until: Annotated["Moment | None", Option("TIME", "Replay only up to this time.")]
