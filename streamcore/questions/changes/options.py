"""The options of changes."""

from collections.abc import Sequence
from typing import Annotated, Any

from ..clusters.options import FitOptions
from ..options import Option


class ChangeOptions(FitOptions, total=False):
    against: Annotated[
        Any,
        Option(
            "BASELINE",
            "previous, for the range before; 1w, for this range so long ago; START..END; or, "
            "except over HTTP, another file.",
            "previous",
        ),
    ]
    by: Annotated[
        str | Sequence[str] | None, Option("LIST", "Compare each value of these keys apart.")
    ]
