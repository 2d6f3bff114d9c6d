"""How a range's clusters differ from the baseline's."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ..._types import Array, Mask
from ...errors import DataError
from ...records.features import in_user_units
from ...state.state import State
from ..clusters.answer import Answer, ask_if_any
from ..clusters.identity import IdSource
from ..clusters.intervals import total_intervals
from ..clusters.landmarks import Landmarks
from ..clusters.question import Question
from ..clusters.report import answer_report
from ..clusters.wording import cluster_text
from ..range.events import event_records, plain_data
from ..range.scope import stream_of
from ..range.selecting import select_finest
from ..range.window import Selection
from ..wording import record_text
from .baseline import Baseline
from .change import Figure, Findings, Key, change, figures
from .parts import sides_of
from .rates import GROUP_ALARMS
from .uneven_gaps import about_gap_shifts
from .verdicts import Judge, Verdict
from .wording import TOO_THIN

_MOST_FEATURES = 5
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
        before = baseline_answer(baseline, question, ids, after)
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
    return _between(before, after, (earlier, later), baseline.share, ids, key, alarms)


def baseline_answer(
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
    return _between(before, after, selections, lengths[0] / lengths[1], None, {}, GROUP_ALARMS)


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
    ids: IdSource | None,
    key: Key,
    alarms: float,
) -> Findings:
    """An answer is None for a range with no events."""
    if (some := after or before) is None:
        return Findings([], True, [])
    fits, space = (before.fit if before else None, after.fit if after else None), some.fit.space
    judge = Judge(space, *sides_of(space, selections, fits, share), alarms)
    verdicts, is_comparable = judge.verdicts(), judge.is_comparable()
    unused = count(max(answer.identity.next_id for answer in (before, after) if answer))
    tables: dict[Answer, list[dict[str, Any]]] = {}
    changes = []
    for verdict in verdicts:
        answer = before if verdict.change == "vanished" else after
        assert answer is not None
        if verdict.cluster is None:
            about = _stray(answer, verdict.after, ids, next(unused))
        else:
            if answer not in tables:
                tables[answer] = answer_report(answer)["clusters"]
            cluster = tables[answer][verdict.cluster]
            about = {"id": cluster["id"], "center": cluster["center"], "example": cluster["event"]}
            about["description"] = cluster_text(cluster, answer.features)
        about |= figures(*_weights(verdict, selections), share)
        about |= {} if verdict.path is None else _move(answer, verdict.path)
        changes.append(change("cluster", verdict.change, key, **about))
    notices = about_gap_shifts(some.features, *selections)
    return Findings(changes, is_comparable, notices + [TOO_THIN] * (not is_comparable))


def _weights(verdict: Verdict, selections: tuple[Selection, Selection]) -> tuple[Figure, Figure]:
    def weight(selection: Selection, members: Mask) -> Figure:
        total = float(selection.events.weights[members].sum()) * selection.factor
        if selection.has_exact_weights:
            return Figure(total, (total, total))
        labels = (~members).astype(np.int64)
        return Figure(total, total_intervals(selection, labels, 2, of_counts=False)[0].tolist())

    return weight(selections[0], verdict.before), weight(selections[1], verdict.after)


def _stray(answer: Answer, members: Mask, ids: IdSource | None, unused_id: int) -> dict[str, Any]:
    """A new group for which k left no cluster."""
    fit, events = answer.fit, answer.fit.selection.events.where(members)
    centres = events.points[:1]
    if events.points.ndim == 2:
        centres = np.average(events.points, 0, events.weights)[None].astype(events.points.dtype)
    labels, distances = fit.space.nearest(events.points, centres)
    selection = replace(fit.selection, events=events)
    alone = replace(fit, selection=selection, centres=centres, labels=labels, distances=distances)
    id_ = int(ids.identify(alone).ids[0]) if isinstance(ids, Landmarks) else unused_id
    example = plain_data(event_records(events.take(distances.argsort()[:1]), answer.schema)[0])
    text = record_text(example, answer.features[0] if fit.space.is_text else None)[:500]
    return {
        "id": unused_id if id_ in answer.identity.ids else id_,
        "center": plain_data(replace(answer, fit=alone).centres.tolist()[0]),
        "example": example,
        "description": f"a group with no cluster of its own at this k, such as {text}",
    }


def _move(answer: Answer, path: Array) -> dict[str, Any]:
    space, (start, end) = answer.fit.space, in_user_units(path, answer.schema.axes)
    steps = np.abs(path[1] - path[0]) * (1 if space.units is None else space.units)
    largest = np.argsort(-steps, kind="stable")[:_MOST_FEATURES]
    largest = largest[steps[largest] >= steps.max() / 4].tolist()
    return {
        "distance": float(space.distances(path[:1], path[1:])[0, 0]),
        "shift": {answer.features[at]: float(end[at] - start[at]) for at in largest},
    }
