"""The options of counts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from ..options import Option
from ..range.options import EventOptions

if TYPE_CHECKING:
    from ...records.quantities import Duration


class CountOptions(EventOptions, total=False):
    by: Annotated[
        str | Sequence[str] | None,
        Option("LIST", "Count each value of these keys, or kept fields, apart."),
    ]
    every: Annotated[
        "Duration | None", Option("PERIOD", "Count each period apart: 1h, day, month or auto.")
    ]
