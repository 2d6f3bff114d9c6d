"""An answer as the command line and the service give it: ordered, and with its periods."""

from datetime import datetime
from typing import Any

from ...clustering import Clustering, answer_of, clusters_of
from ...records.times import iso
from ...state.state import State
from ..changes.comparison import Contrast
from ..changes.wording import changes_of
from ..range.noise import whole_ends
from .periods import weights_by_period


def report(
    result: Clustering, examples: int, sort: str, every: str | None, oddest: int = 0
) -> dict[str, Any]:
    answer = result.to_dict(examples)
    if oddest:
        answer["oddest"] = result.oddest(oddest)
    clusters, order = answer["clusters"], list(range(result.k))
    if sort == "rare":
        order.reverse()
    elif sort == "new":
        firsts = [cluster["first_seen"] for cluster in clusters]
        firsts = [datetime.fromisoformat(at) if isinstance(at, str) else at for at in firsts]
        order.sort(key=firsts.__getitem__, reverse=True)
    answer["clusters"] = [clusters[place] for place in order]
    if every is not None:
        periods = weights_by_period(answer_of(result), every)
        counts, spans = periods.totals.counts[0], periods.totals.intervals[0]
        columns = (
            periods.weights[:, order],
            periods.intervals[:, order],
            counts.round().astype(int),
            whole_ends(spans),
        )
        answer["periods"] = [
            {
                "start": iso(start, answer_of(result).zone),
                "weights": weights,
                "intervals": intervals,
                "count": count,
                "count_interval": span,
            }
            for start, weights, intervals, count, span in zip(
                periods.instants.tolist(), *(c.tolist() for c in columns), strict=True
            )
        ]
    return answer


def contrast_report(found: Contrast) -> dict[str, Any]:
    changes = changes_of(found.comparison, found.before, found.after, clusters_of)
    return {"changes": list(changes), "comparable": changes.comparable}


def silent_report(state: State) -> dict[str, Any]:
    """What stands for the answer about a range with no events."""
    empty = {"k": 0, "weight": 0.0, "weight_interval": [0.0, 0.0], "exact": True, "clusters": []}
    return {"features": state.feature_names, "events": state.count, "warnings": [], **empty}
