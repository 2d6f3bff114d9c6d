"""Two ranges' events, cut into the same small parts by a rule that cannot tell the ranges apart.

A range's own centres fit its events better than any others, so testing by them would find changes
in noise. Parts that were fitted to both ranges together favour neither.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...sketch.grid import first_places, sums
from ...sketch.reduce import reduce_events
from ...sketch.stored import StoredEvents
from ...solvers.kmeans import seeded_problem
from ...solvers.kmedoids import fit_alternate
from ...spaces.base import Space
from ...spaces.vectors import VectorSpace
from ..clusters.fit import Fit
from ..range.noise import Z, margins
from ..range.window import Selection
from .rates import Rates
from .uneven_gaps import evened

_PARTS_A_CLUSTER, _MOST_SPARE, _FITTED = 3, 256, 4096
#: Fewer stored events than this tell little.
FEWEST_ROWS = 30


@dataclass(frozen=True, eq=False)
class Side:
    selection: Selection
    #: None for a range with no events.
    fit: Fit | None
    #: Each event's part.
    parts: Integers
    #: As a share of the later range's.
    length: float
    #: The values that the comparison leaves out, if any.
    gaps: Mask | None

    @cached_property
    def weights(self) -> Floats:
        return self.selection.events.weights * self.selection.factor

    def rates(self, groups: Integers, centres: Array) -> Rates:
        """`groups` has one for each part, or -1 for none. `centres` say where each group is."""
        selection, count = self.selection, len(centres)
        events, labels = selection.events, groups[self.parts] % (count + 1)
        totals = sums(labels, events.weights, count + 1)[:count]
        # An event's own chance of coming, and then of being drawn.
        variance = sums(labels, events.weights**2 / events.counts, count + 1)[:count]
        unseen = np.full(count, events.weights.sum() / events.counts.sum() if len(events) else 1.0)
        if selection.noise is not None and self.fit is not None and not selection.has_exact_weights:
            shape, is_fixed = (1, count + 1), selection.coverage.is_complete
            margin = margins(selection.noise, events, False, 0 * labels, labels, shape, is_fixed)
            variance += (margin[0, :count] / Z) ** 2
            unseen += selection.noise.typical[0] * self.chance_of_loss(centres)
        dispersions = np.where(totals > 0, variance / np.maximum(totals, 1e-300), unseen)
        dispersions *= selection.factor
        if selection.coverage.is_decayed and len(events):
            # A group with no recent event by chance would seem to be of light ones alone. Over a
            # steady stream, the squares of decayed weights sum to half of the weights themselves.
            dispersions = np.maximum(dispersions, (events.weights / events.counts).max() / 2)
        return Rates(totals * selection.factor, dispersions, self.length)

    def chance_of_loss(self, points: Array) -> Floats:
        """That events here were sampled away, beside usual ones. The sampler keeps an event with a
        chance that grows as the square of its distance, so a far group cannot have been lost."""
        return np.asarray(1 / np.maximum(1, self.remoteness(points) / 2) ** 2)

    def remoteness(self, points: Array) -> Floats:
        """The distance to this range's nearest centre, in usual distances."""
        if self.fit is None:
            return np.full(len(points), np.inf)
        usual = np.average(self.fit.distances, weights=self.selection.events.weights)
        distances = self.fit.space.nearest(points, self.fit.centres)[1]
        return np.asarray(distances / max(usual, 1e-9 * distances.max(initial=0), 1e-100))


def sides_of(
    space: Space,
    selections: tuple[Selection, Selection],
    fits: tuple[Fit | None, Fit | None],
    share: float,
) -> tuple[Side, Side, Array]:
    """Both ranges, of which the first is `share` times as long; and the centre of each part."""
    both = [selection.events for selection in selections]
    points, gaps = zip(*evened(*both), strict=True)
    own = [replace(e, points=rows, kept=None) for e, rows in zip(both, points, strict=True)]
    pooled = StoredEvents.concat([replace(each, times=None) for each in own if len(each)])
    k = max(len(fit.centres) for fit in fits if fit is not None)
    parts, centres = _parts(space, pooled, min(_PARTS_A_CLUSTER * k + 2, k + _MOST_SPARE))
    split, lengths = np.split(parts, [len(own[0])]), (share, 1.0)
    before, after = map(Side, selections, fits, split, lengths, gaps)
    return before, after, centres


def _parts(space: Space, events: StoredEvents, count: int) -> tuple[Integers, Array]:
    if space.name == "tokens" and (kinds := space.kinds(events.points)) is not None:
        examples = events.points[first_places(kinds)]
        families = space.families(examples, 1)
        assert families is not None
        return families[kinds], examples[np.unique(families, return_index=True)[1]]
    rng = np.random.default_rng(0)
    sample = reduce_events(events, space, max(_FITTED, 8 * count), count, rng).sample
    if space.has_mean and isinstance(space, VectorSpace):
        problem, seeds, _ = seeded_problem(space, sample, count, rng)
        centres = problem.descend(seeds, 1e-3).centres
    else:
        centres = fit_alternate(space, sample, count, rng)
    return space.nearest(events.points, centres)[0], centres
