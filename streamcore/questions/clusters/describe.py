"""What each cluster is like, from the weighted events in it."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from ..._types import Array, Floats, Integers
from ...logs.templates import templates, usual_words
from ...records.schema import Schema
from ...records.times import as_datetime
from ...sketch.stored import StoredEvents
from ..counts.top_values import top_values
from ..range.events import event_records
from ..range.noise import whole_ends
from .answer import Answer
from .fit import Fit
from .labels import labels
from .numbers import Numbers

_GATHERED = 0.2


def describe(answer: Answer, examples: int) -> list[dict[str, Any]]:
    fit, schema, firsts = answer.fit, answer.schema, answer.firsts
    events = fit.selection.events
    numbers, tops = Numbers.of(events, schema), top_values(fit.selection, fit.labels, schema)
    counts = whole_ends(fit.intervals.counts).tolist()
    overall, total = numbers.spreads(), events.weights.sum()
    names = (
        None if schema.label is None else labels(events, fit.labels, len(fit.centres), schema.label)
    )
    descriptions: list[dict[str, Any]] = []
    groups = fit.members
    shown = [_example_rows(events, members, fit.distances, examples) for members in groups]
    records = iter(event_records(events.take(np.concatenate(shown)), schema))
    for cluster, members in enumerate(groups):
        weights, own = events.weights[members], numbers.among(members)
        description = {
            "id": int(answer.identity.ids[cluster]),
            "share": float(weights.sum() / total),
            "count": round(float(events.counts[members].sum())),
            "count_interval": counts[cluster],
            **_seen(fit, members, None if firsts is None else int(firsts[cluster])),
            "seen_exact": fit.selection.has_exact_weights,
            "quantiles": own.quantiles,
            "distinctive": own.distinctive(overall),
            "top_values": {name: each[cluster] for name, each in tops.items()},
            "examples": list(islice(records, len(shown[cluster]))),
        }
        if names is not None:
            description["label"] = names[cluster]
        if circles := on_circles(fit.centres[cluster], schema):
            description["circular"] = circles
        if fit.space.is_text:
            usual = usual_words(events.points[members], weights, fit.centres[cluster])
            description["template"] = next(templates(fit.centres[[cluster]], [usual])).text
        descriptions.append(description)
    return descriptions


def overall_quantiles(fit: Fit, schema: Schema) -> dict[str, dict[str, float]]:
    return Numbers.of(fit.selection.events, schema).quantiles


def central_rows(fit: Fit, clusters: Iterable[int]) -> Integers:
    """For each, the row of its medoid, or of the stored event nearest its centre."""
    points, groups, rows = fit.selection.events.points, fit.members, []
    for cluster in clusters:
        centre, members = fit.centres[cluster], groups[cluster]
        distances = fit.distances[members]
        nearest = members[distances == distances.min()]
        # Different events can be at distance zero, such as two lines of one kind.
        same = (
            row for row in nearest if points[row] is centre or np.array_equal(points[row], centre)
        )
        rows.append(next(same, nearest[0]) if fit.method == "kmedoids" else nearest[0])
    return np.array(rows)


def on_circles(centre: Array, schema: Schema) -> dict[str, float | None]:
    """The centre's hour or the like. None where the events are spread all round."""
    found, start = dict[str, float | None](), 0
    for feature in schema.axes:
        if (circle := feature.circle) is not None:
            own = centre[None, start : start + 2].astype(np.float64)
            is_gathered = np.linalg.norm(own) >= _GATHERED * circle.radius
            found[feature.field] = float(circle.values(own)[0]) if is_gathered else None
        start += feature.width
    return found


def _example_rows(
    events: StoredEvents, members: Integers, distances: Floats, count: int
) -> Integers:
    """The most central event, then others from ever farther out."""
    if count == 1 and events.points.ndim == 2:  # The usual case needs no sorting.
        return members[[distances[members].argmin()]]
    ordered = members[np.argsort(distances[members], kind="stable")]
    if events.points.ndim == 1 and isinstance(events.points[0], str):
        ordered = np.array(list({events.points[row]: row for row in ordered[::-1]}.values()))
        ordered = ordered[np.argsort(distances[ordered], kind="stable")]
    count = min(count, len(ordered))
    return ordered[np.arange(count) * len(ordered) // max(count, 1)]


def _seen(fit: Fit, members: Integers, first_ever: int | None) -> dict[str, Any]:
    """When the cluster was first and last seen: times, or without them event numbers from 1."""
    events, (earliest, latest) = fit.selection.events, fit.selection.bounds
    clocks = events.clock[members]
    if events.seen is not None:
        ends = events.seen[members].ravel()
        clocks = np.append(clocks, ends[(ends >= earliest) & (ends <= latest)])
    first, last = int(clocks.min()), int(clocks.max())
    first = first if first_ever is None else min(first, first_ever)
    if events.times is None:
        return {"first_seen": first + 1, "last_seen": last + 1}
    return {"first_seen": as_datetime(first), "last_seen": as_datetime(last)}


def central_events(answer: Answer) -> list[dict[str, Any]]:
    events = answer.fit.selection.events
    return event_records(
        events.take(central_rows(answer.fit, range(len(answer.fit.centres)))), answer.schema
    )
