"""How a range's patterns differ from the baseline's."""

from collections.abc import Sequence

import numpy as np

from ..._types import Integers, Mask
from ...sketch.grid import taken
from ...state.state import State
from ..patterns.describe import describe
from ..patterns.in_range import PatternsInRange
from ..range.keys import spelt_key
from ..range.scope import Scope
from .baseline import Baseline
from .change import Findings, change
from .paired import Named, Paired
from .rates import GROUP_ALARMS, would_show_halving
from .wording import TOO_THIN


def pattern_changes(
    state: State, scope: Scope, baseline: Baseline, by: Sequence[str] | None
) -> Findings:
    """A pattern that was never seen before has appeared, however few its lines."""
    by = shared_keys(state, baseline.state) if by is None else by
    before, after = (
        PatternsInRange(baseline.state, baseline.scope, by),
        PatternsInRange(state, scope, by),
    )
    old_roots, new_roots = shared_roots(before, after)
    earlier, later = _named(before, old_roots), _named(after, new_roots)
    paired = Paired.of(earlier, later, baseline.share)
    old, new = paired.rows

    are_new = (old < 0) & (new >= 0)
    if baseline.state is state:
        are_new[are_new] = _began_in_range(after, later.counts.groups[new[are_new]])
    elif before.is_sampled:
        are_new[:] = False
    verdicts = paired.verdicts(GROUP_ALARMS)
    changed = np.array([bool(verdict) for verdict in verdicts], bool) | are_new

    changes = []
    for found, side, rows, is_shown in (
        (after, later, new, new >= 0),
        (before, earlier, old, new < 0),
    ):
        groups = np.flatnonzero(changed & is_shown)
        descriptions = describe(found, side.counts.groups[rows[groups]])
        for group, about in zip(groups.tolist(), descriptions, strict=True):
            changes.append(
                change(
                    "pattern",
                    "appeared" if are_new[group] else verdicts[group],
                    about["key"],
                    about["template"],
                    **{name: about[name] for name in ("id", "template", "example")},
                    center=about["example"],
                    new=bool(are_new[group]),
                    **paired.figures(group),
                )
            )
    is_thin = (before.is_sampled or after.is_sampled) and not would_show_halving(
        paired.then, paired.now, 1.0, GROUP_ALARMS
    )
    return Findings(changes, not is_thin, [TOO_THIN] * is_thin)


def shared_keys(state: State, other: State) -> list[str]:
    return [field for field in state.schema.pattern_keys if field in other.schema.pattern_keys]


def shared_roots(before: PatternsInRange, after: PatternsInRange) -> tuple[Integers, Integers]:
    """For each form of each, a number that is equal within a pattern. Two logs have each their own
    forms, so those are joined as a merge would join them."""
    old, new = before.counted.miner, after.counted.miner
    if old is new:
        return (roots := new.roots()), roots
    both, numbers = new.plus(old)
    return both.roots()[numbers], both.roots()


def _named(found: PatternsInRange, roots: Integers) -> Named:
    catalogue, counts = found.catalogue, found.counts()
    counts = taken(counts, (counts.groups < len(catalogue) - 1) & (counts.counts > 0))
    names = [
        (int(roots[catalogue.root(row)]), spelt_key(catalogue.key(row)))
        for row in counts.groups.tolist()
    ]
    return Named(counts, names, found.is_sampled)


def _began_in_range(found: PatternsInRange, rows: Integers) -> Mask:
    start = found.bounds[0]
    if (count := found.scope.window.last_events) is not None and len(rows):
        is_timed = found.stream.timed
        start = int(found.selection.events.clock.min()) if is_timed else found.stream.count - count
    return np.asarray(found.seen[0][rows] >= start)
