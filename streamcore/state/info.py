"""A state in figures."""

from typing import Any

from ..records.times import iso
from .shape import spelt_resolution
from .state import State


def state_info(state: State) -> dict[str, Any]:
    """What `streamcore info` shows."""
    stream, shape = state.stream, state.shape
    parts = [] if stream is None else stream.parts
    # Every save has these, so the leaf's totals are not joined to the timeline's for them.
    timeline = None if stream is None else stream.reductions().timeline
    sliced = [block.events for block in timeline.blocks] if timeline else []
    if stream is not None and stream.is_sliced and stream.leaf.is_thinned:
        sliced += [bucket.events for bucket in stream.tree[len(stream.reductions().tree) :]]
    times = [part.span[0] for part in parts if part.times is not None]
    if stream is not None and stream.horizon is None:
        times += [b.loss.first_clock for b in stream.tree if b.loss is not None and stream.timed]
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
        "by": list(state.schema.by),
        "keys": len(stream.keys.values) if stream and state.schema.by else 0,
        "resolution": spelt_resolution(shape) if stream and stream.timed else None,
        "timeline_events": sum(map(len, sliced)),
        "history": state.settings.archive and state.settings.archive.folder,
        "segments": len(timeline.segments) if timeline else 0,
        "sources": state.reading.get("sources", []),
        "shard": state.standing and str(state.standing.shard),
        "lagging": list(stream.shortfall.laggards) if stream and stream.shortfall else [],
    }
