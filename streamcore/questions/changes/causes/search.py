"""The causes of a range's differences from its baselines, best first."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ....records.values import as_numbers
from ....state.state import State
from ...range.scope import Scope
from ..baseline import Baseline
from .condition import equality
from .evidence import FALSE_CAUSES
from .fields import Field, Fields
from .of_levels import level_findings
from .report import cause_report
from .sample import sample_of


def causes_of(state: State, scope: Scope, baselines: Sequence[Baseline]) -> list[dict[str, Any]]:
    """As JSON. With several baselines, a cause must also stand out of how they differ."""
    if not state.schema.kept_fields or (sample := sample_of(state, scope, baselines)) is None:
        return []
    columns = sample.columns
    fields = {n: Field.of(n, c) for n, c in columns.items() if c.type == pa.string()}
    levels = {n: as_numbers(c)[0] for n, c in columns.items() if c.type == pa.float64()}
    findings = [
        finding
        for name, values in (levels if fields else {}).items()
        for finding in level_findings(
            sample, Fields(list(fields.values())), name, values, FALSE_CAUSES / len(levels)
        )
    ]
    return [
        cause_report(
            finding,
            " and ".join(equality(fields[name], value) for name, value in finding.fields.items()),
            sample.lengths[1:].sum(),
        )
        for finding in sorted(findings, key=lambda finding: -finding.deviations)
    ]
