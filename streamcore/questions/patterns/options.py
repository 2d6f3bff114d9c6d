"""The options of patterns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from ..options import Option
from ..range.options import EventOptions

if TYPE_CHECKING:
    from ...records.quantities import Duration


class PatternOptions(EventOptions, total=False):
    new: Annotated[
        "Duration | None", Option("DURATION", "Only the patterns first seen this long before now.")
    ]
    every: Annotated[
        "Duration | None", Option("PERIOD", "Also each one's count by period: 1h, day or auto.")
    ]
    by: Annotated[
        str | Sequence[str] | None,
        Option("LIST", "The keys that keep patterns apart. By default all of them."),
    ]
    sort: Annotated[
        str | None, Option("weight|rare|new", "By default weight, or new for the new ones.")
    ]
    limit: Annotated[
        int | None, Option("N", "Only the first so many; 0 for all. A table shows a screenful.")
    ]
    search: Annotated[
        str, Option("TEXT", "Only the one with this id, or with these words or values.", "")
    ]
    examples: Annotated[
        int, Option("N", "Also so many stored events of each, and its top values.", 0, (0, 1000))
    ]
