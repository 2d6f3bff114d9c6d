"""The options of quantiles."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from ..options import Option
from ..range.options import EventOptions

if TYPE_CHECKING:
    from ...records.quantities import Duration


class QuantileOptions(EventOptions, total=False):
    q: Annotated[
        float | str | Sequence[float],
        Option("SHARES", "Which quantiles, from 0 to 1.", "0.5,0.99"),
    ]
    by: Annotated[
        str | Sequence[str] | None,
        Option("LIST", "Answer for each value of these keys, or kept fields."),
    ]
    every: Annotated[
        "Duration | None", Option("PERIOD", "Answer for each period: 1h, day, month or auto.")
    ]
