"""The sampling error of any sum over stored events, as a 90% interval.

It is estimated from successive differences within each cell. docs/design.md gives the reason.
"""

from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...sketch.grid import numbered, sums
from ...sketch.stored import StoredEvents

Z = 1.645
# A cut in time falls within one draw, which errs by less than a difference suggests.
_CUT = 0.5
# A cell whose rows all agree may still hide a few events that do not: this share of one row's variance.
_HIDDEN = 0.1
# With none seen, 90% of the time a Poisson mean is below this.
_UNSEEN = 2.3
_ENOUGH_ROWS = 20
# A few rows may agree by chance, so a share errs as if this many more were drawn from no cell.
_MORE_ROWS = 4
# A tail's variance is itself taken from few rows, and without this its intervals cover too seldom.
_ROUGHNESS = 1.25


class Noise(NamedTuple):
    """How a selection's rows neighbour each other in their cells."""

    #: The row before each, or -1.
    previous: Integers
    #: Each row's cell, and how many rows were drawn from that.
    cells: Integers
    lengths: Integers
    #: Each row's neighbours that a filter left out, and those that the range did.
    filtered: Integers
    cut: Integers
    #: The weight and the count of the row that stands for a usual event, selected or not.
    typical: tuple[float, float]
    #: What each row's weight was multiplied by after it was drawn.
    decay: Floats | None = None

    @classmethod
    def of(
        cls,
        events: StoredEvents,
        in_range: Mask,
        passes: Mask,
        expired_to: int | None = None,
        are_parted: Mask | None = None,
        by_key: bool = False,
    ) -> "Noise":
        """For the rows that are in the range and pass the filter.

        Cells that begin by `expired_to` may have lost their first rows to retention. The cells of the rows
        that `are_parted` have others that are not here: at their ends, or `by_key` all along them.
        """
        count, chosen = len(events), in_range & passes
        cells, drawn = events.tags, np.flatnonzero(events.variance > 0)
        drawn = drawn[np.argsort(cells[drawn], kind="stable")]
        begins = np.diff(cells[drawn], prepend=-1) != 0
        chains, lengths = np.cumsum(begins) - 1, np.ones(count, np.int32)
        sizes, heads = np.bincount(chains), drawn[begins]
        firsts, seconds = drawn[:-1][~begins[1:]], drawn[1:][~begins[1:]]
        filtered, cut = np.zeros((2, count), np.int8)
        filtered[heads[sizes == 1]] = 1  # A cell of one row says nothing of the others in it.
        if expired_to is not None:
            cut[heads] = is_cut = events.clock[heads] <= expired_to
            sizes = sizes * (1 + 3 * is_cut)
        if are_parted is not None and by_key:
            filtered[drawn] = np.where(are_parted[drawn], 2, filtered[drawn])
        elif are_parted is not None:
            for ends in (heads, drawn[np.append(begins[1:], True)[: len(drawn)]]):
                cut[ends] += are_parted[ends]
        lengths[drawn] = sizes[chains]
        for own, other in ((firsts, seconds), (seconds, firsts)):
            filtered[own] = np.minimum(2, filtered[own] + (in_range[other] & ~passes[other]))
            cut[own] += ~in_range[other]
        places, previous = np.where(chosen, np.cumsum(chosen) - 1, -1), np.full(count, -1, np.int32)
        previous[seconds] = places[firsts]
        # With no drawn row to go by, the rows stand for events that are gone altogether.
        each = drawn if len(drawn) else np.arange(count)
        weights, counts = (
            float(np.square(v[each]).sum() / max(v[each].sum(), 1e-300))
            for v in (events.weights, events.counts)
        )
        own_cells = previous[chosen], cells[chosen], lengths[chosen]
        return cls(*own_cells, filtered[chosen], cut[chosen], (weights, counts))


def margins(
    noise: Noise | None,
    events: StoredEvents,
    of_counts: bool,
    groups: Integers,
    labels: Integers | Mask,
    shape: tuple[int, int],
    are_fixed: Mask | bool,
) -> Floats:
    """Half the width of the interval for the weight, or the count, of each label in each group.

    Where a group's total is fixed, because it is known or is divided by, only its shares can err.
    """
    if noise is None:
        return np.zeros(shape)

    def by_domain(rows: Integers | slice, values: Array | None) -> Floats:
        return sums(domains[rows], values, shape[0] * shape[1]).reshape(shape)

    every, domains = slice(None), groups.astype(np.int64) * shape[1] + labels
    values = events.counts if of_counts else events.weights
    variance = events.variance * (values / events.weights) ** 2
    halves = variance * noise.lengths / np.maximum(1, noise.lengths - 1) / 2
    linked = np.flatnonzero(noise.previous >= 0)
    differs = domains[linked] != domains[noise.previous[linked]]
    seconds, firsts = linked[differs], noise.previous[linked[differs]]
    masses, are_apart = (halves[firsts] + halves[seconds]) / 2, groups[firsts] != groups[seconds]
    within, cut = by_domain(every, halves * noise.filtered), by_domain(every, halves * noise.cut)
    for rows in (firsts, seconds):
        within += by_domain(rows, masses * ~are_apart)
        cut += by_domain(rows, masses * are_apart)
    alike = linked[~differs]
    uneven = _unevenness(
        noise, None if of_counts else noise.decay, values, variance, domains, alike
    )
    cut = _CUT * cut + by_domain(alike, uneven)
    found, drawn = by_domain(every, values), by_domain(every, variance > 0)
    shares = found / np.maximum(found.sum(axis=1, keepdims=True), 1e-300)
    shares = shares * np.reshape(are_fixed, (-1, 1))
    across = cut * (1 - shares) ** 2 + (cut.sum(axis=1, keepdims=True) - cut) * shares**2
    own = by_domain(every, variance)
    usual = own.sum(axis=1) / np.maximum(
        by_domain(every, values * (variance > 0)).sum(axis=1), 1e-300
    )
    is_known = drawn.sum(axis=1) >= (_ENOUGH_ROWS if noise.decay is None or of_counts else 1)
    usual = np.where(is_known, usual, np.maximum(usual, noise.typical[of_counts]))[:, None]
    # A few rows from cells that others share may be light by chance, while heavy ones were missed.
    shared = np.minimum(1, (within + cut) / np.maximum(_CUT * own, 1e-300))
    missed = shared * (_UNSEEN / Z * usual) ** 2 / (1 + drawn)
    seen = Z * np.sqrt(within + across + missed + _HIDDEN * own / np.maximum(1, drawn))
    return np.asarray(np.where(drawn > 0, seen, _UNSEEN * usual))


def _unevenness(
    noise: Noise,
    decay: Floats | None,
    values: Floats,
    variance: Floats,
    domains: Integers,
    seconds: Integers,
) -> Floats:
    """The variance from each pair of neighbours in one sum, where their values differ.

    A cell's total is fixed, so this cancels for a sum over all of a cell, unless weights decay.
    """
    firsts, decay = noise.previous[seconds], np.ones(len(values)) if decay is None else decay
    plain, parts = values / decay, numbered(domains * 2**31 + noise.cells)[1]
    own = parts[seconds]
    # The share of the cell's rows that are in the sum, and of its total that the sum comes to.
    rows = np.minimum(1, sums(parts, None)[own] / noise.lengths[seconds])
    share = rows * sums(parts, values)[own] / sums(parts, plain)[own]
    inside = (values[seconds] - values[firsts] - share * (plain[seconds] - plain[firsts])) ** 2
    outside = (share * (plain[seconds] - plain[firsts])) ** 2 * (1 / rows - 1)
    return np.asarray((inside + outside) / 2 * variance[seconds] / values[seconds] ** 2)


class GroupNoise:
    """The error of each group's mean, or of a share of its weight, which may be a few rows of its tail.

    Those rows are light and their neighbours heavy, which successive differences would take for
    error. So here each row is set against the mean of its cell.
    """

    def __init__(
        self,
        noise: Noise,
        events: StoredEvents,
        rows: Integers,
        sizes: Integers,
        keys: Integers,
        is_picked: bool,
    ) -> None:
        """`rows` come in groups of these `sizes`, each of which is one period of one of `keys`.

        `is_picked` says that a field's value chose them, so others like them may have been missed.
        """
        self._groups = groups = np.repeat(np.arange(len(sizes)), sizes)
        weights, variance = events.weights[rows], events.variance[rows]
        # A row that was sure to be stored may still stand for others, whose values are unknown.
        for_others = weights**2 * np.maximum(0, 1 - 1 / events.counts[rows])
        variance = np.where(variance > 0, variance, for_others)
        totals, are_drawn = sums(groups, weights), variance > 0
        self._shares = weights / totals[groups]
        self._decay = 1.0 if noise.decay is None else noise.decay[rows]

        # A cell of one row has no mean to go by, so all those of a group are taken as one cell.
        self._are_alone = are_alone = noise.lengths[rows] == 1
        self._cells = cells = numbered(groups * 2**31 + noise.cells[rows] * ~are_alone)[1]
        present = sums(cells, are_drawn)[cells]
        lengths = np.where(are_alone, np.maximum(1, present), noise.lengths[rows])
        outside = np.maximum(1 - present / lengths, noise.filtered[rows] / 2 * ~are_alone)
        self._outside = np.where(lengths > 1, outside, 1)
        drawn = are_drawn * weights
        self._in_cell = drawn / np.maximum(sums(cells, drawn / self._decay), 1e-300)[cells]
        self._variance = variance / totals[groups] ** 2 * lengths / np.maximum(1, lengths - 1)

        # The weight of a row that was missed. A group with few rows goes by its key's, or by all.
        usual = sums(groups, variance) / totals
        of_key = (sums(keys, usual * totals) / np.maximum(sums(keys, totals), 1e-300))[keys]
        typical = noise.typical[0] * sums(groups, self._decay * self._shares)
        wider = np.where(is_picked | (of_key == 0) | (noise.decay is not None), typical, of_key)
        is_known = sums(groups, are_drawn) >= _ENOUGH_ROWS
        self._usual = np.where(is_known, usual, np.maximum(usual, wider)) / totals

    def mean_margins(self, values: Floats) -> Floats:
        """Half the width of the interval for each group's mean of these."""
        groups = self._groups
        offsets = values - sums(groups, self._shares * values)[groups]
        missed = _MORE_ROWS * sums(groups, self._shares * offsets**2) * self._usual**2
        return np.asarray(Z * np.sqrt(_ROUGHNESS * (sums(groups, self._seen(offsets)) + missed)))

    def share_margins(self, are_in: Mask, level: float) -> Floats:
        """Half the width of the interval for these rows' share, or the rest's, which is near `level`."""
        groups, usual, own = self._groups, self._usual, self._shares * are_in
        offsets = are_in - (shares := sums(groups, own))[groups]
        seen = self._seen(offsets)
        alone, together = (sums(groups, seen * are) for are in (self._are_alone, ~self._are_alone))
        # Where many rows of the share are light, one that was missed would be light too.
        missed = np.minimum(usual, (sums(groups, own**2) + usual**2) / (shares + usual))
        more = _MORE_ROWS * level * (1 - level) * missed**2
        # Cells of several rows show how much of the error their totals leave, which is little if
        # they lie to one side of the quantile. The same is taken of the cells that cannot show it.
        without_cells = sums(groups, self._variance * offsets**2 * ~self._are_alone)
        left = np.minimum(1, (together + more) / np.maximum(without_cells + more, 1e-300))
        return np.asarray(Z * np.sqrt(_ROUGHNESS * (together + left * (alone + more))))

    def _seen(self, offsets: Floats) -> Floats:
        """Each row's part of the variance, from how far it lies from its group's mean."""
        means = sums(self._cells, self._in_cell * offsets)[self._cells] / self._decay
        # A cell's total is fixed, so its mean adds error only as far as the group has a part of it.
        return np.asarray(self._variance * ((offsets - means) ** 2 + self._outside * means**2))


def around(estimates: Floats, margin: Floats, most: Floats | float = np.inf) -> Floats:
    """Intervals, along a new last axis."""
    high = np.maximum(estimates, np.minimum(estimates + margin, most))
    intervals: Floats = np.stack([np.maximum(0, estimates - margin), high], axis=-1)
    return intervals


def whole_ends(intervals: Floats) -> Integers:
    """Those of counts. An estimate's are rounded outward, so that it never looks exact."""
    low, high = intervals[..., 0], intervals[..., 1]
    ends = np.where(
        (low == high)[..., None],
        intervals.round(),
        np.stack([np.floor(low + 1e-9), np.ceil(high)], axis=-1),
    )
    return np.asarray(ends, np.int64)


def wilson_ends(shares: Floats | float, slack: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's interval for shares. `slack` is the deviations squared, over the sample's size."""
    middle = (shares + slack / 2) / (1 + slack)
    reach = np.sqrt(np.maximum(0, slack * shares * (1 - shares)) + slack**2 / 4) / (1 + slack)
    return np.asarray(middle - reach), np.asarray(middle + reach)
