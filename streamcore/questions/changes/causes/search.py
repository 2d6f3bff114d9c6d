"""The causes of a range's differences from its baselines, best first."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from ...._types import Mask
from ....errors import StreamcoreError
from ....records.filters import Filter
from ....records.names import match_field
from ....state.state import State
from ...range.scope import Scope
from ..baseline import Baseline
from .condition import equality
from .evidence import FALSE_CAUSES
from .fields import Field, Fields
from .finding import Finding
from .of_counts import count_findings
from .of_levels import level_findings
from .of_outcomes import outcome_findings
from .report import cause_report
from .roles import Roles, roles_in
from .sample import Sample, key_totals, sample_of, select_ranges
from .slot_causes import slot_causes

_MOST_CAUSES, _FIRST_OF_SLOTS = 5, 3
#: How the false causes are shared among numbers, failures, other outcomes, and counts.
_NUMBERS, _FAILURES, _OTHER_OUTCOMES, _COUNTS = (FALSE_CAUSES * s for s in (0.4, 0.35, 0.05, 0.2))
#: A log seldom keeps numbers, so its slots have their share.
_SLOTS = _NUMBERS
#: Two causes are one if they have this share of the larger one's events in common.
_SAME = 0.3


def causes_of(state: State, scope: Scope, baselines: Sequence[Baseline]) -> list[dict[str, Any]]:
    """As JSON. With several baselines, a cause must also stand out of how they differ.

    What has gone wrong in a segment's events comes before what has changed in their number.
    In a log, the surest values of its patterns' slots come before both.
    """
    of_slots = list(islice(slot_causes(state, scope, baselines, _SLOTS), _MOST_CAUSES))
    told = [cause["fields"] for cause in of_slots]
    others = (c for c in _in_fields(state, scope, baselines) if c["fields"] not in told)
    causes = chain(of_slots[:_FIRST_OF_SLOTS], others, of_slots[_FIRST_OF_SLOTS:])
    return list(islice(causes, _MOST_CAUSES))


def _in_fields(
    state: State, scope: Scope, baselines: Sequence[Baseline]
) -> Iterator[dict[str, Any]]:
    ranges = select_ranges(state, scope, baselines)
    if (sample := sample_of(ranges)) is None:
        return
    roles = roles_in(sample, state.schema)
    found = _surest_first(_in_events(sample, roles))
    counts = list(count_findings(sample, Fields(roles.fields), _COUNTS))
    outcomes = [finding for finding in found if finding.measure.kind == "share"]
    # That errors have surged is a cause only if there is no segment that they are of.
    for ending in [] if outcomes else roles.endings:
        counts += count_findings(sample, Fields([ending]), _OTHER_OUTCOMES / len(roles.endings))
    if (totals := key_totals(ranges)) is not None:
        counts = _with_keys(sample, counts, outcomes, totals)
    for finding in _distinct(sample, found, _surest_first(counts)):
        if (where := _condition(state, scope, sample, finding)) is not None:
            yield cause_report(finding, where)


def _in_events(sample: Sample, roles: Roles) -> Iterator[Finding]:
    if not (fields := Fields(roles.fields)).each:
        return
    for name, values in roles.numbers.items():
        yield from level_findings(sample, fields, name, values, _NUMBERS / len(roles.numbers))
    for outcome in roles.outcomes:
        like = sum(each.is_failure == outcome.is_failure for each in roles.outcomes)
        alarms = (_FAILURES if outcome.is_failure else _OTHER_OUTCOMES) / like
        yield from outcome_findings(sample, fields.without(outcome.measure.field), outcome, alarms)


def _with_keys(
    sample: Sample, sampled: list[Finding], outcomes: list[Finding], totals: Sample
) -> list[Finding]:
    """The keys' exact counts speak for keys, unless a cause among other fields accounts for them."""
    keys = Fields([Field.of(name, column) for name, column in totals.columns.items()])
    others = [each for each in sampled if not each.fields.keys() <= totals.columns.keys()]
    told = np.any(
        [np.zeros_like(sample.now), *(each.rows for each in (*others, *outcomes))], axis=0
    )
    gains = np.where(sample.now, sample.weights, -sample.weights / sample.baseline_length)
    for finding in count_findings(totals, keys, _COUNTS):
        rows = _having(sample, finding.fields)
        gain = finding.after.value - finding.before.value / totals.baseline_length
        if gains[rows & told].sum() / gain < 0.5:
            others.append(finding._replace(rows=rows))
    return others


def _having(sample: Sample, values: dict[str, Any]) -> Mask:
    rows = np.ones_like(sample.now)
    for name, value in values.items():
        rows &= Field.of(name, sample.columns[name]).having(value)
    return rows


def _surest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.deviations)


def _distinct(sample: Sample, *groups: list[Finding]) -> list[Finding]:
    """Without those that are of much the same events as an earlier one."""

    def are_same(first: Finding, second: Finding) -> bool:
        larger = max(sample.weights[each.rows].sum() for each in (first, second))
        return bool(sample.weights[first.rows & second.rows].sum() > _SAME * larger)

    kept: list[Finding] = []
    for group in groups:
        for finding in group:
            if not any(are_same(finding, earlier) for earlier in kept):
                kept.append(
                    max((each for each in group if each.fields == finding.fields), key=_factor)
                )
    return kept


def _factor(finding: Finding) -> float:
    """Where several things have changed in one segment, it is told by the one that changed most."""
    smaller, larger = sorted(abs(side.value) for side in (finding.before, finding.after))
    return larger / max(smaller, larger / 1e6, 1e-300)


def _condition(state: State, scope: Scope, sample: Sample, finding: Finding) -> str | None:
    """None if `where` cannot tell these values from others, as with two spellings of one date."""
    fields = {name: Field.of(name, sample.columns[name]) for name in finding.fields}
    text = " and ".join(equality(fields[name], value) for name, value in finding.fields.items())
    try:
        condition = Filter(text, None, state.schema.field_types)
        names = {name: match_field(name, sample.columns) for name in condition.fields}
        columns = {name: sample.columns[own] for name, own in names.items() if own is not None}
        if len(columns) < len(names):
            return None
        holds = condition.holds(columns, len(sample.now))
    except StreamcoreError:
        return None
    if (holds != _having(sample, finding.fields)).any():
        return None
    asked = scope.where and scope.where.text
    return f"({asked}) and {text}" if asked else text
