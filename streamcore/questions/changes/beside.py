"""Changes beside the answer to another question, as `changes=true` and `--changes` give them."""

from collections.abc import Mapping
from typing import Any

from ...state.state import State
from ..clusters.answer import ask_if_any
from ..clusters.identity import IdSource
from ..clusters.report import ClusterQuestion, silent_report
from ..counts.options import CountOptions
from ..counts.report import counts_report
from ..patterns.report import PatternQuestion
from ..range.auto_period import about_periods
from ..range.keys import spelt_key
from ..range.scope import Scope, scope_of
from ..range.window import EmptyRangeError
from ..reading import read_options
from .baseline import Baseline, baseline_of
from .change import Change
from .comparison import about_no_baseline, compare
from .of_counts import key_changes, total_change
from .of_patterns import pattern_changes


def clusters_with_changes(asked: ClusterQuestion, ids: IdSource | None) -> dict[str, Any]:
    """A range or a key that has fallen silent is no error here."""
    state, by = asked.state, asked.asked["by"]
    comparison = compare(state, asked.question, by, ids)
    if by is None:
        answer = ask_if_any(state, asked.question, ids)
        report = asked.report_of(answer) if answer else silent_report(state)
        return _joined(report, comparison.report(with_causes=False))
    try:
        answers = asked.report(ids)["answers"]
    except EmptyRangeError:
        answers = []
    listed = {spelt_key(answer["key"]) for answer in answers}
    for key in (change["key"] for change in comparison.changes):
        if key and (name := spelt_key(key)) not in listed:
            listed.add(name)
            answers.append({"key": key, **silent_report(state)})
    reports = comparison.reports_for(answer["key"] for answer in answers)
    return {"answers": list(map(_joined, answers, reports))}


def counts_with_changes(state: State, options: Any) -> dict[str, Any]:
    """Those of each key, or of the total."""
    report, asked = counts_report(state, **options), read_options(CountOptions, options)
    if not state.count:
        return report | {"changes": []}
    scope = scope_of(state, asked)
    baseline, changes = baseline_of(state, scope), list[Change]()
    if baseline.share and asked["by"]:
        changes = key_changes(state, scope, baseline, asked["by"])
    elif baseline.share and (total := total_change(state, scope, baseline))["change"]:
        changes = [total]
    return _with_counted(report, changes, state, scope, baseline, asked["every"])


def patterns_with_changes(state: State, options: Mapping[str, Any]) -> dict[str, Any]:
    question = PatternQuestion(state, options)
    report, scope = question.report(), question.found.scope
    baseline, changes = baseline_of(state, scope), list[Change]()
    if baseline.share:
        changes, _, notices = pattern_changes(state, scope, baseline, question.found.by)
        report["warnings"] += notices
    return _with_counted(report, changes, state, scope, baseline, question.every)


def _with_counted(
    report: dict[str, Any],
    changes: list[Change],
    state: State,
    scope: Scope,
    baseline: Baseline,
    every: str | None,
) -> dict[str, Any]:
    lacks_baseline = baseline.is_reached and not baseline.share
    found = {
        "changes": changes,
        "warnings": [about_no_baseline(state)] if lacks_baseline else baseline.notices,
    }
    return _joined(about_periods(state, scope.window, every) | report, found)


def _joined(report: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return report | changes | {"warnings": [*report.get("warnings", ()), *changes["warnings"]]}
