"""Changes in the user's terms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...records.features import in_user_units
from ..clusters.answer import Answer
from ..clusters.wording import cluster_text, number, record_text
from ..range.events import event_records, plain_data
from .of_clusters import Change, Comparison

_MOST_FEATURES = 5


class Changes(list[dict[str, Any]]):
    """A list, which is also empty when the samples could not tell."""

    comparable = True


def changes_of(
    comparison: Comparison,
    before: Answer | None,
    after: Answer | None,
    clusters_of: Callable[[Answer], list[dict[str, Any]]],
) -> Changes:
    changes = Changes()
    changes.comparable = comparison.comparable
    if not comparison.changes:
        return changes
    earlier, later = (clusters_of(answer) if answer else [] for answer in (before, after))
    fresh = max(answer.identity.next_id for answer in (before, after) if answer)
    for change in comparison.changes:
        answer = before if change.verdict == "vanished" else after
        assert answer is not None
        if change.cluster is None:
            about, fresh = {"id": fresh, **_stray(answer, change)}, fresh + 1
        else:
            cluster = (earlier if change.verdict == "vanished" else later)[change.cluster]
            about = {"id": cluster["id"], "center": cluster["center"], "example": cluster["event"]}
            about["description"] = cluster_text(cluster, answer.features)
        figures = {"before": float(change.before), "after": float(change.after)}
        is_exact = all(each.fit.selection.has_exact_weights for each in (before, after) if each)
        is_exact &= not comparison.is_scaled
        figures = {name: round(value, 6 if value >= 1 else 300) for name, value in figures.items()}
        moved = {} if change.path is None else _move(answer, change)
        changes.append({"change": change.verdict, **about, **figures, "exact": is_exact, **moved})
    return changes


def change_text(change: dict[str, Any]) -> str:
    """As in `grew: weight 200 to 410`."""
    mark = "" if change["exact"] else "~"
    weights = " to ".join(mark + number(change[end]) for end in ("before", "after"))
    if "shift" not in change:
        return f"{change['change']}: weight {weights}"
    ways = (f"{name} {'+' * (by > 0)}{number(by)}" for name, by in change["shift"].items())
    return f"moved by {number(change['distance'])} ({', '.join(ways)}): weight {weights}"


def _stray(answer: Answer, change: Change) -> dict[str, Any]:
    assert change.rows is not None
    events = answer.fit.selection.events.take(change.rows)
    centre, row = events.points[0], 0
    if events.points.ndim == 2:
        mean = np.average(events.points, axis=0, weights=events.weights)[None]
        row = int(answer.fit.space.distances(events.points, mean).argmin())
        centre = in_user_units(mean, answer.schema.axes)[0].tolist()
    example = plain_data(event_records(events.take(np.array([row])), answer.schema)[0])
    text = record_text(example, answer.features[0] if answer.fit.space.is_text else None)[:500]
    description = f"a group with no cluster of its own at this k, such as {text}"
    return {"center": plain_data(centre), "example": example, "description": description}


def _move(answer: Answer, change: Change) -> dict[str, Any]:
    assert change.path is not None
    space, (start, end) = answer.fit.space, in_user_units(change.path, answer.schema.axes)
    steps = np.abs(change.path[1] - change.path[0]) * (1 if space.units is None else space.units)
    largest = np.argsort(-steps, kind="stable")[:_MOST_FEATURES]
    largest = largest[steps[largest] >= steps.max() / 4].tolist()
    return {
        "distance": float(space.distances(change.path[:1], change.path[1:])[0, 0]),
        "shift": {answer.features[at]: float(end[at] - start[at]) for at in largest},
    }
