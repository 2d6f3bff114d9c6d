"""An answer as the command line and the service give it: ordered, and with its periods."""

from datetime import datetime
from typing import Any

from ..records.times import iso
from .clustering import Clustering

SORTS = ("weight", "rare", "new")


def report(result: Clustering, examples: int, sort: str, every: str | None) -> dict[str, Any]:
    answer = result.to_dict(examples)
    clusters, order = answer["clusters"], list(range(result.k))
    if sort == "rare":
        order.reverse()
    elif sort == "new":
        firsts = [cluster["first_seen"] for cluster in clusters]
        firsts = [datetime.fromisoformat(at) if isinstance(at, str) else at for at in firsts]
        order.sort(key=firsts.__getitem__, reverse=True)
    answer["clusters"] = [clusters[place] for place in order]
    if every is not None:
        starts, weights = result.over_time(every)
        periods = zip(starts.astype(int).tolist(), weights[:, order].tolist(), strict=True)
        answer["periods"] = [{"start": iso(start), "weights": row} for start, row in periods]
    return answer
