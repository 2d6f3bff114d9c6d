"""A state in figures."""

from typing import Any

from ..records.times import iso
from .state import State


def state_info(state: State) -> dict[str, Any]:
    """What `streamcore info` shows."""
    stream, shape = state.stream, state.shape
    parts = [] if stream is None else stream.parts
    times = [int(part.times.min()) for part in parts if part.times is not None]
    return {
        "events": state.count,
        "rejected": sum(state.tally.rejected.values()),
        "rejected_by_cause": state.tally.rejected,
        "filtered": state.tally.filtered,
        "weight": float(sum(part.weights.sum() for part in parts)),
        "features": state.feature_names,
        "metric": shape.metric,
        "scale": shape.scale,
        "max_k": shape.max_k,
        "size": shape.size,
        "retain_seconds": shape.retain and shape.retain / 1e6,
        "stored_events": sum(map(len, parts)),
        "buckets": 0 if stream is None else len(stream.tree),
        "nbytes": state.nbytes,
        "oldest": iso(min(times)) if times else None,
        "newest": None if state.now is None else iso(state.now),
        "future_events": 0 if stream is None else stream.time.strays,
        "merged": stream is not None and stream.merged,
        "sources": state.reading.get("sources", []),
    }
