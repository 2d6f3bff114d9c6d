"""The sieve for a log. Lines of one kind are at distance zero, so a few can stand for them all."""

from dataclasses import replace

import numpy as np

from .._types import Floats, Integers
from ..kernels.kinds import draw_from_groups
from .grid import first_places, numbered, sums
from .new_events import NewEvents
from .periods import Counted
from .queue import Queue
from .settings import TreeSettings
from .stored import StoredEvents
from .timeline import Block

# Odd, and with no small relation among them.
_SLICE, _OUTCOME, _WEIGHT = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x369DEA0F31A53F85


def sifted_by_kind(
    queue: Queue, ends: Integers, counted: Counted | None, rate: float, settings: TreeSettings
) -> tuple[list[Block], list[NewEvents]]:
    """The survivors of each of the rounds that end at these rows: with their weights, and for their loads."""
    blocks, taken = [], []
    for number, (start, stop) in enumerate(zip([0, *ends.tolist()], ends.tolist(), strict=False)):
        if start == stop:
            continue
        slices, chances = np.zeros(stop - start, np.int32), np.array([rate])
        if counted is not None:
            slices, chances = (
                counted.slices.take(counted.places[start:stop]),
                np.empty(counted.slices.max() + 1),
            )
            chances[counted.slices] = np.maximum(rate, 2 * counted.wanted[number, 1::2])
        rows, parts, events = _survivors(queue.view(start, stop), slices, chances, settings)
        taken += parts
        codes = 0 * rows if counted is None else counted.codes[counted.places[start + rows]]
        blocks.append(Block(events, codes))
    return blocks, taken


def _survivors(
    queue: Queue, slices: Integers, chances: Floats, settings: TreeSettings
) -> tuple[Integers, list[NewEvents], StoredEvents]:
    """A group is one kind in one slice, with one outcome and about one weight.

    It keeps its exact totals, and at least one line.
    """
    labels = queue.signatures(settings.space)
    signed = labels[0].view(np.uint64)  # So that shards with one seed draw differently.
    if len(chances) > 1:
        labels += np.int64(_SLICE) * slices
    if queue.outcomes is not None:
        labels += np.int64(_OUTCOME) * queue.outcomes
    if queue.weights is not None:
        labels += np.int64(_WEIGHT) * np.frexp(queue.weights)[1]
    groups = numbered(labels)[1]
    sizes = sums(groups, None)
    firsts = first_places(groups)
    steps = np.minimum(1, np.ceil(sizes * chances[slices[firsts]]) / sizes)
    rng = np.random.default_rng([settings.seed, queue.view(0, 1).parts[0].numbers[0], signed])
    spans, rows = np.full((len(sizes), 2), [2**62, -(2**62)]), np.empty(len(groups), np.int64)
    # Away from the ends, so that rounding costs no group its line.
    starts = rng.uniform(1e-6, 1 - 1e-6, len(sizes))
    rows = rows[: draw_from_groups(groups, queue.clock, steps, starts, spans, rows)]
    stored = [(part.stored(), part.lengths) for part in queue.take(rows)]
    events = StoredEvents.concat([own for own, _ in stored])
    parts = [NewEvents.of(own)._replace(lengths=lengths) for own, lengths in stored]
    if len(rows) == len(groups):
        return rows, parts, events

    owners = groups[rows]
    totals = sizes if queue.weights is None else sums(groups, queue.weights)
    weights = events.weights * (totals / sums(owners, events.weights))[owners]
    are_sampled = steps[owners] < 1
    tags = 2 * rng.integers(1, 2**30, len(sizes), np.int32) + 1
    return (
        rows,
        parts,
        replace(
            events,
            weights=weights,
            counts=(sizes / sums(owners, None))[owners],
            variance=weights**2 * (1 - steps[owners]),
            seen=np.where(are_sampled[:, None], spans[owners], events.spans),
            cells=tags[owners] * are_sampled,
        ),
    )
