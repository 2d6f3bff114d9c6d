"""An answer's events and centres on a plane, for drawing."""

from typing import Any, NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers
from ...records.columns import coordinate_names
from ...spaces.vectors import VectorSpace
from .answer import Answer
from .describe import overall_quantiles
from .wording import caption, cluster_table


class Projection(NamedTuple):
    axes: tuple[str, str]
    points: Floats
    weights: Floats
    #: Each point's cluster, as a place in the answer's order.
    labels: Integers
    centres: Floats


def project(answer: Answer, most: int) -> Projection:
    """At most about `most` points. Above two dimensions, on the centres' principal plane."""
    fit = answer.fit
    events, space = fit.selection.events, fit.space
    rows, weights = _thinned(events.weights, fit.labels, events.sequence, most)
    points = events.points[rows]
    centres = fit.centres
    names = coordinate_names(answer.schema, answer.fit.centres)
    if not isinstance(space, VectorSpace):
        # With no coordinates, an event is placed by its distances to the medoids.
        points, centres = (space.distances(some, centres).T for some in (points, centres))
    elif points.shape[1] > 2:
        points, centres = (space.embed(some) * space.units_for(some) for some in (points, centres))
    elif points.shape[1] == 1:
        points = np.column_stack([points, fit.labels[rows]])
        centres = np.column_stack([centres, np.arange(len(centres))])
        return Projection(
            (names[0], "cluster, by weight"), points, weights, fit.labels[rows], centres
        )
    else:
        x, y = (1, 0) if space.name == "haversine" else (0, 1)
        return Projection(
            (names[x], names[y]), points[:, [x, y]], weights, fit.labels[rows], centres[:, [x, y]]
        )
    mean, plane = _principal_plane(centres if len(centres) > 2 else points)
    axes = [f"component {index + 1}" for index in range(2)]
    if isinstance(space, VectorSpace):
        mostly = [names[np.abs(along).argmax()] for along in plane]
        axes = [f"{axis} (mostly {name})" for axis, name in zip(axes, mostly, strict=True)]
    points, centres = ((some - mean) @ plane.T for some in (points, centres))
    return Projection((axes[0], axes[1]), points, weights, fit.labels[rows], centres)


def drawing(answer: Answer, report: dict[str, Any], most: int) -> dict[str, Any]:
    """What a page needs beside the `report`, as JSON."""
    plane, ids, table = project(answer, most), answer.identity.ids, cluster_table(report)
    points = np.column_stack([plane.points, plane.weights, ids[plane.labels]])
    centres = np.column_stack([plane.centres, ids])
    return {
        "projection": {"axes": plane.axes, "points": points.tolist(), "centers": centres.tolist()},
        "quantiles": overall_quantiles(answer.fit, answer.schema),
        "table": {"caption": caption(report), "header": table.header, "rows": table.rows},
    }


def _thinned(
    weights: Floats, labels: Integers, sequence: Integers, most: int
) -> tuple[Integers, Floats]:
    """A sample in which light clusters still show, and its weights.

    The draw goes by sequence number, so a point stays on the screen from one refresh to the next.
    """
    totals = np.bincount(labels, weights)
    quotas = most * np.sqrt(totals) / np.sqrt(totals).sum()
    chances = np.ones(len(weights))
    if len(weights) > most:
        chances = np.minimum(1, weights * (quotas / totals)[labels])
    uniforms = (sequence.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) / 2.0**64
    rows = np.flatnonzero(uniforms <= chances)
    return rows, weights[rows] / chances[rows]


def _principal_plane(rows: Array) -> tuple[Floats, Floats]:
    mean = rows.mean(axis=0, dtype=np.float64)
    plane = np.zeros((2, rows.shape[1]))
    directions = np.linalg.svd(rows - mean, full_matrices=False)[2][:2]
    # A fixed sign keeps the picture from flipping between refreshes.
    largest = np.abs(directions).argmax(axis=1)[:, None]
    signs = np.sign(np.take_along_axis(directions, largest, axis=1))
    plane[: len(directions)] = directions * signs
    return mean, plane
