"""The options of changes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from ..clusters.options import FitOptions
from ..options import Option
from ..range.options import EventOptions

if TYPE_CHECKING:
    from ...records.quantities import Duration

#: Those of a week that are tolerated, unless the user says otherwise.
FALSE_ALARMS = 0.5


class BandOptions(EventOptions, total=False):
    every: Annotated[
        "Duration", Option("DURATION", "The length of each period, up to a week.", "1h")
    ]


class ChangeOptions(FitOptions, total=False):
    against: Annotated[
        Any,
        Option(
            "BASELINE",
            "usual, for what this time of the day and week has held; previous, for the range "
            "before; 1w, for this range so long ago; START..END; or, except over HTTP, another file.",
            "usual",
        ),
    ]
    by: Annotated[
        str | Sequence[str] | None, Option("LIST", "Compare each value of these keys apart.")
    ]
