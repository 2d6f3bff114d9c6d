"""The options of clusters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from ..options import Option
from ..range.options import EventOptions

if TYPE_CHECKING:
    from ...records.quantities import Duration


class FitOptions(EventOptions, total=False):
    """Those that decide the centres. Each of its own sets the field of `Question` that has its name."""

    k: Annotated[int | str, Option("N|auto|fastest", "The number of clusters.", "auto")]
    method: Annotated[str | None, Option("kmeans|kmedoids", "By default kmeans, where it can be.")]
    solver: Annotated[str, Option("pam|alternate", "For medoids.", "pam")]
    effort: Annotated[
        str,
        Option(
            "normal|high", "High takes a few times as long, for a slightly lower cost.", "normal"
        ),
    ]
    balanced: Annotated[bool, Option("SWITCH", "Clusters of near-equal weight, by k-means.", False)]


class ClusterOptions(FitOptions, total=False):
    """And those that decide what is told of them."""

    by: Annotated[
        str | Sequence[str] | None, Option("LIST", "An answer for each value of these keys.")
    ]
    label: Annotated[
        str | None, Option("FIELD", "Name each cluster by the words of this kept text.")
    ]
    examples: Annotated[
        int | None, Option("N", "Show this many real events of each cluster.", None, (0, 1000))
    ]
    sort: Annotated[str, Option("weight|rare|new", "The order of the clusters.", "weight")]
    every: Annotated[
        "Duration | None",
        Option("PERIOD", "Also each cluster's weight by period: 1h, day or auto."),
    ]
    tree: Annotated[
        int | None,
        Option("N", "Also the clusters as a hierarchy, down to this many groups.", None, (1, 1000)),
    ]
    oddest: Annotated[
        int, Option("N", "Also the oddest stored events, with the reasons.", 0, (0, 10_000))
    ]
