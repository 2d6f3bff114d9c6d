"""How a range's clusters differ from the baseline's."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._types import Mask
from ...errors import DataError
from ...records.features import in_user_units
from ...state.state import State
from ..clusters.answer import Answer, ask_if_any
from ..clusters.identity import IdSource
from ..clusters.intervals import mean_and_ends, total_intervals
from ..clusters.landmarks import Landmarks
from ..clusters.outsiders import OutsideIds, alone, stray
from ..clusters.question import Question
from ..clusters.report import answer_report
from ..clusters.wording import cluster_text
from ..range.scope import stream_of
from ..range.selecting import select_finest
from ..range.window import Selection
from .baseline import Baseline
from .change import Figure, Findings, Key, change, figures
from .parts import Side, sides_of
from .rates import GROUP_ALARMS
from .uneven_gaps import about_gap_shifts
from .verdicts import Judge, Verdict
from .wording import TOO_THIN

_MOST_FEATURES = 5
_NO_CLUSTER = "a group with no cluster of its own at this k"
_UNBOUNDED = 2**61


def cluster_changes(
    state: State,
    question: Question,
    baseline: Baseline,
    ids: IdSource | None,
    key: Key,
    alarms: float,
) -> Findings:
    try:
        after = ask_if_any(state, question, ids, advice=False)
    except DataError as error:
        return Findings([], False, [f"{TOO_THIN}. In it, {error}"])
    try:
        before = _baseline_answer(baseline, question, ids, after)
    except DataError as error:
        return Findings([], False, [f"{TOO_THIN}. In the baseline, {error}"])
    if before and after and baseline.state is not state:
        before = replace(before, fit=before.fit.measured_in(after.fit.space))
    earlier, later = (
        answer.fit.selection if answer else select_finest(stream_of(own), scope.window, scope.where)
        for answer, own, scope in (
            (before, baseline.state, baseline.scope),
            (after, state, question.scope),
        )
    )
    return _between(
        before,
        after,
        (earlier, later),
        baseline.share,
        OutsideIds(before, after, ids),
        key,
        alarms,
    )


def _baseline_answer(
    baseline: Baseline, question: Question, ids: IdSource | None, after: Answer | None
) -> Answer | None:
    """Its clusters have the ids of those in the range that they became."""
    own = ids if after is None or isinstance(ids, Landmarks) else after.identity
    return ask_if_any(baseline.state, question._replace(scope=baseline.scope), own, advice=False)


def changes_between(before: Answer, after: Answer) -> Findings:
    """For any two answers. With no length of time to go by, they are compared by their shares."""
    selections = before.fit.selection, after.fit.selection
    if not all(lengths := [_length(each) for each in selections]):
        lengths = [max(1.0, float(each.events.counts.sum())) for each in selections]
    before = replace(before, fit=before.fit.measured_in(after.fit.space))
    return _between(
        before,
        after,
        selections,
        lengths[0] / lengths[1],
        OutsideIds(before, after, None, renames=False),
        {},
        GROUP_ALARMS,
    )


def _length(selection: Selection) -> float:
    ends = zip(selection.bounds, selection.coverage.extent, strict=True)
    first, last = selection.covered or (e if abs(e) < _UNBOUNDED else seen for e, seen in ends)
    has_ends = selection.whole or min(map(abs, selection.bounds)) < _UNBOUNDED
    is_timed = selection.events.times is not None and has_ends and last > first
    return float(last - first + 1) if is_timed else 0.0


def _between(
    before: Answer | None,
    after: Answer | None,
    selections: tuple[Selection, Selection],
    share: float,
    outsiders: OutsideIds,
    key: Key,
    alarms: float,
) -> Findings:
    """An answer is None for a range with no events."""
    if (some := after or before) is None:
        return Findings([], True, [])
    fits, space = (before.fit if before else None, after.fit if after else None), some.fit.space
    earlier, later, centres = sides_of(space, selections, fits, share)
    judge = Judge(space, earlier, later, centres, alarms)
    verdicts, is_comparable = judge.verdicts(), judge.is_comparable()
    tables: dict[Answer, list[dict[str, Any]]] = {}
    changes = []
    for verdict in verdicts:
        weights = (
            _weight(earlier, verdict.before, later, verdict.after),
            _weight(later, verdict.after, earlier, verdict.before),
        )
        shown = figures(*weights, share)
        if verdict.change in ("grew", "shrank") and _are_within_error(shown):
            continue
        answer = before if verdict.change == "vanished" else after
        assert answer is not None
        if verdict.cluster is None:
            group = alone(answer.fit, verdict.after)
            about = {
                "id": outsiders.id_for(group),
                **stray(replace(answer, fit=group), _NO_CLUSTER),
            }
        else:
            if answer not in tables:
                tables[answer] = answer_report(answer)["clusters"]
            cluster = tables[answer][verdict.cluster]
            about = {"id": cluster["id"], "center": cluster["center"], "example": cluster["event"]}
            about["description"] = cluster_text(cluster, answer.features)
        if verdict.change == "vanished" and outsiders.renames:
            about["id"] = outsiders.id_for(alone(answer.fit, verdict.before), about["id"])
        about |= shown | _move(answer, verdict, selections)
        changes.append(change("cluster", verdict.change, key, **about))
    notices = about_gap_shifts(some.features, *selections)
    return Findings(changes, is_comparable, notices + [TOO_THIN] * (not is_comparable))


def _weight(side: Side, members: Mask, other: Side, counterparts: Mask) -> Figure:
    """Of a group's events on one side. The `counterparts` are its events on the other."""
    selection, total = side.selection, float(side.weights[members].sum())
    if selection.has_exact_weights:
        return Figure(total, (total, total))
    labels = (~members).astype(np.int64)
    low, high = total_intervals(selection, labels, 2, of_counts=False)[0].tolist()
    if not members.any() and side.fit is not None:
        high *= float(side.chance_of_loss(other.selection.events.points[counterparts]).mean())
    return Figure(total, (low, high))


def _are_within_error(shown: dict[str, Any]) -> bool:
    """Whether either figure lies in the other's interval."""
    pairs = (shown["after"], shown["before_interval"]), (shown["before"], shown["after_interval"])
    return any(low <= value <= high for value, (low, high) in pairs)


def _move(
    answer: Answer, verdict: Verdict, selections: tuple[Selection, Selection]
) -> dict[str, Any]:
    if (path := verdict.path) is None:
        return {}
    space, (start, end) = answer.fit.space, in_user_units(path, answer.schema.axes)
    steps = np.abs(path[1] - path[0]) * (1 if space.units is None else space.units)
    largest = np.argsort(-steps, kind="stable")[:_MOST_FEATURES]
    largest = largest[steps[largest] >= steps.max() / 4].tolist()
    means = {answer.features[at]: _means(answer, verdict, selections, at) for at in largest}
    return {
        "distance": float(space.distances(path[:1], path[1:])[0, 0]),
        "shift": {answer.features[at]: float(end[at] - start[at]) for at in largest},
        "means": {name: found for name, found in means.items() if found},
    }


def _means(
    answer: Answer, verdict: Verdict, selections: tuple[Selection, Selection], axis: int
) -> dict[str, Any] | None:
    """Of the events whose weights are shown. The verdict's own path is of only some of them."""
    found: dict[str, Any] = {}
    sides = zip(("before", "after"), selections, (verdict.before, verdict.after), strict=True)
    for side, selection, members in sides:
        if (stored := mean_and_ends(selection, members, axis)) is None:
            return None
        points = np.repeat(stored[:, None], len(answer.features), axis=1)
        mean, *ends = in_user_units(points, answer.schema.axes)[:, axis].tolist()
        found |= {side: mean, f"{side}_interval": ends}
    return found
