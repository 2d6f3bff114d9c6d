"""The values in a log's slots, and the hosts and services, that account for a pattern's change."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Integers
from ....kernels.values import UNIT_SIZES, UNITS
from ....logs.pieces import ORIGINS
from ....state.state import State
from ...patterns.in_range import PatternsInRange
from ...range.keys import spelt_key
from ...range.scope import Scope
from ..baseline import Baseline
from ..change import Figure
from ..of_patterns import shared_keys, shared_roots
from ..rates import LEAST_CHANGE
from .evidence import deviations_for, deviations_of, surprise
from .slot_sides import Place, Side

_MOST_PATTERNS, _FEWEST_LINES = 400, 8
#: A value must have gained this share of its pattern's lines. In a new pattern it must have this one.
_LEAST_GAIN, _LEAST_IN_NEW = 0.1, 0.5
#: A slot whose old values keep less of their share than this holds sessions, days or versions.
_STAYING = 0.1
_LEVELS, _LEAST_SHIFT = (0.5, 0.99), 1.5
# Other numbers, such as ids and offsets, move all the time.
_AMOUNTS = re.compile(r"took|time$|laten|durat|elaps|wait|lag$|size|bytes|len$|_ms$", re.IGNORECASE)


class SlotFinding(NamedTuple):
    place: Place
    #: A value, whose lines the figures count; or the level of the quantile that they are.
    value: str | float
    before: Figure
    after: Figure
    #: How sure it is, in standard deviations.
    deviations: float
    #: `before` is of a time so many times as long as the range.
    share: float = 1.0


class _Earlier(NamedTuple):
    """A pattern in one baseline. It has no place there if it had no lines."""

    side: Side
    pattern: int | None
    places: dict[Hashable, Place]

    @classmethod
    def of(cls, side: Side, pattern: int | None) -> "_Earlier":
        return cls(side, pattern, {} if pattern is None else side.places(pattern))


def slot_findings(
    state: State, scope: Scope, baselines: Sequence[Baseline], alarms: float
) -> tuple[Side, list[SlotFinding]]:
    """The surest first. Each holds against all of the baselines, and has the figures of the first."""
    found = PatternsInRange(state, scope, shared_keys(state, baselines[0].state))
    now = Side(found, _worth_searching(found), 1.0)
    paired = [_paired(now, baseline) for baseline in baselines]
    places = [now.places(pattern) for pattern in range(len(now.rows))]
    # At most so many values can have enough of a slot's lines.
    tests = max(1, sum(map(len, places))) * (1 / _LEAST_GAIN + 2 * len(_LEVELS))
    needed, findings = deviations_for(alarms / tests), list[SlotFinding]()
    for pattern, own in enumerate(places):
        earlier = [_Earlier.of(side, patterns[pattern]) for side, patterns in paired]
        for key, place in own.items():
            each = [_in_slot(now, place, then, key, needed) for then in earlier]
            findings += (f for f in each[0] if all(f.value in [o.value for o in s] for s in each))
    return now, sorted(findings, key=lambda finding: -finding.deviations)


def _worth_searching(found: PatternsInRange) -> Integers:
    """The busiest patterns, and the newest."""
    counts = found.counts()
    own = (counts.counts >= _FEWEST_LINES) & (counts.groups < len(found.catalogue) - 1)
    rows, ranks = counts.groups[own], (counts.counts[own], found.seen[0][counts.groups[own]])
    return np.union1d(*(rows[np.argsort(-rank)[: _MOST_PATTERNS // 2]] for rank in ranks))


def _paired(now: Side, baseline: Baseline) -> tuple[Side, list[int | None]]:
    """The baseline's side, and the place there of each of the range's patterns."""
    before = PatternsInRange(baseline.state, baseline.scope, now.found.by)
    (old_roots, new_roots), counts = shared_roots(before, now.found), before.counts()

    def name(found: PatternsInRange, roots: Integers, row: int) -> Hashable:
        return int(roots[found.catalogue.root(row)]), spelt_key(found.catalogue.key(row))

    order = np.argsort(counts.counts, kind="stable")  # Where several have one name, the largest.
    present = counts.groups[order][counts.counts[order] > 0].tolist()
    known = {name(before, old_roots, r): r for r in present if r < len(before.catalogue) - 1}
    rows = [known.get(name(now.found, new_roots, row)) for row in now.rows.tolist()]
    wanted = np.array(sorted({row for row in rows if row is not None}), np.int64)
    places = [None if row is None else int(np.searchsorted(wanted, row)) for row in rows]
    return Side(before, wanted, baseline.share), places


def _in_slot(
    now: Side, place: Place, then: _Earlier, key: Hashable, needed: float
) -> list[SlotFinding]:
    if then.pattern is None:
        return [each for each in _in_new_pattern(now, place, then) if each.deviations >= needed]
    if (old := then.places.get(key)) is None:
        return []
    if place.slot is not None and now.figures.units[place.cell] >= 0 and _is_amount(now, place):
        return list(_shifts(now, place, then.side, old, needed))[:1]
    return [each for each in _gains(now, place, then.side, old) if each.deviations >= needed]


def _gains(now: Side, place: Place, then: Side, old: Place) -> Iterator[SlotFinding]:
    """The values that have more lines than they had, and more of their pattern's."""
    rates = then.rate(old.pattern), now.rate(place.pattern)
    for value in now.leaders(place, _LEAST_GAIN):
        before, after = then.share(old, value), now.share(place, value)
        is_more = after.least * rates[1] > LEAST_CHANGE * before.most * rates[0]
        if not is_more or after.least < max(before.most + _LEAST_GAIN, LEAST_CHANGE * before.most):
            continue
        # A value that only takes the place of all the old ones explains no more lines.
        others = (1 - after.least) * rates[1] / max((1 - before.most) * rates[0], 1e-9)
        if before.row is None and rates[1] < LEAST_CHANGE * rates[0]:
            usual = then.leaders(old, 0)[:1]
            kept = (now.share(place, v).most / then.share(old, v).least for v in usual)
            if min(others, *kept) < _STAYING if usual else others < _STAYING:
                continue
        sizes = np.array([then.size(old.pattern), now.size(place.pattern)])
        deviations = _shares_differ(np.array([before.most, after.least]), sizes)
        figures = then.count(old, before), now.count(place, after)
        yield SlotFinding(place, value, *figures, deviations, then.length)


def _in_new_pattern(now: Side, place: Place, then: _Earlier) -> Iterator[SlotFinding]:
    """A value that most of its lines have. An origin must have less of the other patterns' lines."""
    if then.side.found.is_sampled or (place.slot is not None and _is_amount(now, place)):
        return
    for value in now.leaders(place, _LEAST_IN_NEW):
        after, size = now.share(place, value), now.size(place.pattern)
        # That so many lines came where there had been none.
        deviations = deviations_of(after.least * size * np.log1p(then.side.length))
        if place.slot is None:
            share, lines = _share_elsewhere(now, place, value)
            sizes = np.array([lines, size])
            differ = _shares_differ(np.array([share, after.least]), sizes) if lines else 0.0
            deviations = min(deviations, differ * (after.least > LEAST_CHANGE * share))
        figures = Figure(0, (0, 0)), now.count(place, after)
        yield SlotFinding(place, value, *figures, deviations, then.side.length)


def _share_elsewhere(now: Side, place: Place, value: str) -> tuple[float, float]:
    """An origin's share of the lines of the other patterns, and how many those are."""
    having = lines = 0.0
    for pattern in range(len(now.rows)):
        cell = now.slots.cell(pattern, ORIGINS[place.name])
        if pattern != place.pattern and cell is not None:
            having += now.size(pattern) * now.share(Place(pattern, cell, "", None), value).most
            lines += now.size(pattern)
    return having / max(lines, 1), lines


def _shifts(
    now: Side, place: Place, then: Side, old: Place, needed: float
) -> Iterator[SlotFinding]:
    """The quantiles that have moved by more than chance would move them."""
    units = then.figures.units[old.cell], now.figures.units[place.cell]
    if units[0] < 0 or bool(UNITS[units[0]]) != bool(UNITS[units[1]]):
        return
    scale = UNIT_SIZES[units[0]] / UNIT_SIZES[units[1]]
    for level in _LEVELS:
        lower, higher = sorted(
            (then.quantile(old, level, needed) * scale, now.quantile(place, level, needed)),
            key=lambda ends: ends[0],
        )
        if higher[1] > lower[2] and higher[0] > _LEAST_SHIFT * lower[0] >= 0:
            before, after = then.quantile(old, level) * scale, now.quantile(place, level)
            if np.isfinite([before, after]).all():
                was, now_is = (Figure(each[0], tuple(each[1:])) for each in (before, after))
                yield SlotFinding(place, level, was, now_is, needed)


def _is_amount(now: Side, place: Place) -> bool:
    unit = now.figures.units[place.cell]
    return bool(unit >= 0 and (UNITS[unit] or _AMOUNTS.search(place.name)))


def _shares_differ(shares: Floats, sizes: Floats) -> float:
    """In standard deviations, by the likelihood ratio."""
    shares = shares.clip(0, 1)
    pooled = np.average(shares, weights=sizes)
    either = ((shares, pooled), (1 - shares, 1 - pooled))
    return deviations_of(sum(surprise(own * sizes, both * sizes).sum() for own, both in either))
