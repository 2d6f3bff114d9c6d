"""What each cluster is like, from the weighted events in it."""

from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from ..._types import Array, Floats, Integers
from ...logs.templates import templates, usual_words
from ...records.columns import own_fields
from ...records.schema import Schema
from ...records.times import as_datetime
from ...sketch.stored import StoredEvents
from ...solvers.alternate import members_of
from ..counts.top_values import top_values
from ..range.events import event_records
from ..range.noise import whole_ends
from .answer import Answer
from .fit import Fit
from .intervals import total_intervals
from .labels import labels

_QUANTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
_LEVELS = np.array(list(_QUANTILES.values()))
_MOST_DESCRIBED = 64
_DISTINCT_DEVIATIONS = 0.5
_TOP = 3
_GATHERED = 0.2


def describe(answer: Answer, examples: int) -> list[dict[str, Any]]:
    fit, schema, firsts = answer.fit, answer.schema, answer.firsts
    events = fit.selection.events
    numbers, tops = _numeric_fields(events, schema), top_values(fit.selection, fit.labels, schema)
    counts = total_intervals(fit.selection, fit.labels, len(fit.centres), of_counts=True)
    everyone = _observed(numbers, events.weights)
    overall = {name: _mean_and_deviation(*pair) for name, pair in everyone.items()}
    names = None if schema.label is None else labels(fit, schema.label)
    descriptions: list[dict[str, Any]] = []
    groups = members_of(fit.labels, len(fit.centres))
    shown = [_example_rows(events, members, fit.distances, examples) for members in groups]
    records = iter(event_records(events.take(np.concatenate(shown)), schema))
    for cluster, members in enumerate(groups):
        weights = events.weights[members]
        own = _observed({name: values[members] for name, values in numbers.items()}, weights)
        description = {
            "id": int(answer.identity.ids[cluster]),
            "share": float(weights.sum() / events.weights.sum()),
            "count": round(float(events.counts[members].sum())),
            "count_interval": whole_ends(counts[cluster]).tolist(),
            **_seen(fit, members, None if firsts is None else int(firsts[cluster])),
            "seen_exact": fit.selection.has_exact_weights,
            "quantiles": {name: _quantiles(*pair) for name, pair in own.items()},
            "distinctive": _distinctive(own, overall),
            "top_values": {name: each[cluster] for name, each in tops.items()},
            "examples": list(islice(records, len(shown[cluster]))),
        }
        if names is not None:
            description["label"] = names[cluster]
        if circles := on_circles(fit.centres[cluster], schema):
            description["circular"] = circles
        if fit.space.is_text:
            usual = usual_words(events.points[members], weights)
            description["template"] = next(templates(fit.centres[[cluster]], [usual]))
        descriptions.append(description)
    return descriptions


def overall_quantiles(fit: Fit, schema: Schema) -> dict[str, dict[str, float]]:
    events = fit.selection.events
    observed = _observed(_numeric_fields(events, schema), events.weights)
    return {name: _quantiles(*pair) for name, pair in observed.items()}


def _central_rows(fit: Fit) -> Integers:
    """For each cluster, the row of its medoid, or of the stored event nearest its centre."""
    points, rows = fit.selection.events.points, []
    for centre, members in zip(fit.centres, members_of(fit.labels, len(fit.centres)), strict=True):
        nearest = members[fit.distances[members] == fit.distances[members].min()]
        # Different events can be at distance zero, such as two lines of one kind.
        same = (
            row for row in nearest if points[row] is centre or np.array_equal(points[row], centre)
        )
        rows.append(next(same, nearest[0]) if fit.method == "kmedoids" else nearest[0])
    return np.array(rows)


def _numeric_fields(events: StoredEvents, schema: Schema) -> dict[str, Array]:
    if events.points.ndim == 1:
        return {}
    if events.points.shape[1] > _MOST_DESCRIBED and len(schema.axes) in (
        0,
        events.points.shape[1],
    ):
        return {}  # Pixels or an embedding: no single column tells much.
    circles = {feature.field for feature in schema.axes if feature.circle}
    columns = (pair for pair in own_fields(events, schema).items() if pair[0] not in circles)
    return {
        name: column.to_numpy(zero_copy_only=False)
        for name, column in columns
        if column.type == pa.float64()
    }


def _observed(numbers: dict[str, Array], weights: Floats) -> dict[str, tuple[Array, Floats]]:
    """Each field's values and their weights, without the gaps. A field with no value is left out."""
    observed = {}
    for name, values in numbers.items():
        if not (gaps := np.count_nonzero(are_gaps := np.isnan(values))):
            observed[name] = values, weights
        elif gaps < len(values):
            observed[name] = values[~are_gaps], weights[~are_gaps]
    return observed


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


def _mean_and_deviation(values: Array, weights: Floats) -> tuple[float, float]:
    mean = _mean(values - values[0], weights) + float(values[0])
    return mean, _mean((values - mean) ** 2, weights) ** 0.5


def _mean(values: Array, weights: Floats) -> float:
    """`np.average` takes longer over its checks than over a small cluster."""
    return float((values * weights).sum() / weights.sum())


def _quantiles(values: Array, weights: Floats) -> dict[str, float]:
    order = values.argsort()
    reached = weights[order].cumsum()
    places = reached.searchsorted(_LEVELS * reached[-1])
    return dict(zip(_QUANTILES, values[order[places]].tolist(), strict=True))


def _distinctive(
    own: dict[str, tuple[Array, Floats]], overall: dict[str, tuple[float, float]]
) -> list[dict[str, Any]]:
    """The features whose mean here is farthest from everyone's, in standard deviations."""
    shifts = {}
    for name, (values, weights) in own.items():
        mean, deviation = overall[name]
        if deviation > 0:
            shifts[name] = (_mean(values, weights) - mean) / deviation
    names = sorted(shifts, key=lambda name: -abs(shifts[name]))[:_TOP]
    return [{"feature": n, "z": shifts[n]} for n in names if abs(shifts[n]) >= _DISTINCT_DEVIATIONS]


def _example_rows(
    events: StoredEvents, members: Integers, distances: Floats, count: int
) -> Integers:
    """The most central event, then others from ever farther out."""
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
    return event_records(events.take(_central_rows(answer.fit)), answer.schema)
