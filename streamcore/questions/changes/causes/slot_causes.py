"""What was found in a log's slots, as JSON."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ....kernels.values import UNITS
from ....logs.templates import Template
from ....state.state import State
from ...range.scope import Scope
from ...wording import key_value
from ..baseline import Baseline
from ..change import figures
from .condition import literal, name_in_condition
from .of_slots import SlotFinding, slot_findings
from .report import figures_text
from .slot_sides import Side

_MOST_OF_A_PATTERN, _LONGEST_TEXT, _LONGEST_TEMPLATE = 2, 200, 100


def slot_causes(
    state: State, scope: Scope, baselines: Sequence[Baseline], alarms: float
) -> Iterator[dict[str, Any]]:
    baselines = [each for each in baselines if each.share > 0 and each.state.has_patterns]
    if not (baselines and state.has_patterns and scope.window.half_life is None):
        return
    now, findings = slot_findings(state, scope, baselines, alarms)
    told: list[SlotFinding] = []
    for finding in findings:
        alike = sum(each.place.pattern == finding.place.pattern for each in told)
        # One host's trouble may show in many patterns.
        is_repeat = any(
            (e.place.name, e.value) == (finding.place.name, finding.value) for e in told
        )
        if alike < _MOST_OF_A_PATTERN and not (is_repeat and isinstance(finding.value, str)):
            told.append(finding)
            yield _report(now, finding, scope, state.schema.text or "text")


def _report(now: Side, finding: SlotFinding, scope: Scope, text_field: str) -> dict[str, Any]:
    place, value, catalogue = finding.place, finding.value, now.found.catalogue
    row, template = int(now.rows[place.pattern]), now.slots.templates[place.pattern]
    is_value = isinstance(value, str)
    own = {place.name: value} if is_value else {}
    equal = {n: v for n, v in catalogue.key(row).items() if v is not None}
    equal |= own if place.slot is None else {}
    filled = {place.slot: str(value)} if is_value else {}
    conditions = [f"({scope.where.text})"] if scope.where else []
    conditions += (f"{name_in_condition(name)} == {literal(each)}" for name, each in equal.items())
    conditions.append(
        f"{name_in_condition(text_field)}.matches({literal(_regex(template, filled))})"
    )
    cause = {
        "fields": own,
        "where": " and ".join(conditions),
        "measure": "count" if is_value else "quantile",
        "field": None if is_value else place.name,
        "outcome": None,
        "pattern": catalogue.ids(row)[0],
        "slot": place.slot,
        **({} if is_value else {"q": value}),
        **figures(finding.before, finding.after, finding.share),
        "new": [],
    }
    before, after = figures_text(cause)
    if isinstance(value, str):
        told = f"{place.name}={key_value(value)}: {before} to {after} lines"
    else:
        unit = UNITS[now.figures.units[place.cell]]
        told = f"p{100 * value:.0f} of {place.name}: {before} to {after} {unit}".rstrip()
    text = " ".join(template.text.split())
    text = text if len(text) <= _LONGEST_TEMPLATE else f"{text[:_LONGEST_TEMPLATE]}..."
    return cause | {"template": text, "summary": f"{told} in pattern {cause['pattern']}; {text}"}


def _regex(template: Template, filled: dict[int | None, str]) -> str:
    """For the template's lines that have these values in these slots."""

    def fixed(text: str) -> str:
        lines = (r"\s+".join(map(re.escape, re.split(r"\s+", line))) for line in text.split("\n"))
        return ".*".join(lines)

    parts = []
    for at, text in enumerate(template.between):
        is_last, follows_value = at == len(template.slots), at - 1 in filled
        text = text.removesuffix(" ...").rstrip() if is_last else text
        # A slot may be empty, and then so may the space beside it.
        text = text if follows_value else text.lstrip()
        text = text if at in filled else text.rstrip()
        if len(text) > _LONGEST_TEXT:
            parts.append(
                f"{fixed(text[: _LONGEST_TEXT // 2])}.*{fixed(text[-_LONGEST_TEXT // 2 :])}"
            )
        else:
            parts.append(fixed(text) or r"\)?(?:\s|$)" * follows_value)
        parts.append(fixed(filled[at]) if at in filled else ".*" * (not is_last))
    return f"(?s){''.join(parts)}"
