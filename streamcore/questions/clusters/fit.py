"""Fitting centres to the stored events of a range."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from ..._types import Array, Floats, Integers
from ...errors import DataError
from ...sketch.grid import sums
from ...sketch.snapshot import Coded, Snapshot
from ...sketch.stored import StoredEvents
from ...solvers.alternate import members_of
from ...solvers.kmeans import Centres
from ...solvers.kmedoids import distinct_events
from ...solvers.work import fastest_k
from ...spaces.base import Space
from ...spelling import interface, option, setting
from ..range.selecting import select
from ..range.window import Selection, Window
from .auto_k.choice import Choice, Score, choose_k, sliced
from .auto_k.structure import Structure
from .intervals import ClusterIntervals, cluster_intervals, cost_interval
from .question import Question
from .solving import is_one_of_many, sample_to_search, solve

_THIN = 50
# Of a balanced fit: the most that a cluster is to weigh, over the mean.
_HEAVIEST = 1.5
_FEWEST_CACHED, _ROWS_OF_OVERHEAD = 4, 100


@dataclass(frozen=True)
class Fit:
    """Clusters, heaviest first, and the stored events that they were fitted on."""

    method: Literal["kmeans", "kmedoids"]
    space: Space
    selection: Selection
    centres: Array
    #: The order in which the centres win ties.
    precedence: Integers
    labels: Integers
    distances: Floats
    cost: float
    cost_interval: tuple[float, float]
    scores: list[Score]
    notices: list[str]
    #: With k="auto": how clear the groups are, and the next best numbers of them.
    structure: Structure | None = None
    runners_up: tuple[int, ...] = ()

    @property
    def weights(self) -> Floats:
        return np.bincount(self.labels, self.selection.events.weights) * self.selection.factor

    @property
    def radii(self) -> Floats:
        """Each cluster's mean distance to its centre."""
        weights = self.selection.events.weights
        return np.bincount(self.labels, weights * self.distances) / np.bincount(
            self.labels, weights
        )

    @cached_property
    def members(self) -> list[Integers]:
        return members_of(self.labels, len(self.centres))

    @cached_property
    def intervals(self) -> ClusterIntervals:
        return cluster_intervals(self.selection, self.labels, len(self.centres))

    def measured_in(self, space: Space) -> "Fit":
        """The same clusters, in the units of another summary."""
        distances = space.nearest(self.selection.events.points, self.centres)[1]
        return replace(self, space=space, distances=distances)


class _RecentFits:
    """Of one stream: a few of the whole of it, or many of its keys, in about the same memory."""

    def __init__(self, stream: Snapshot) -> None:
        #: A fit's notices are in the words of one interface. A fit with none serves them all.
        self.fits: dict[tuple[Question, Hashable], Fit] = {}
        self._room = _FEWEST_CACHED * sum(map(len, stream.parts))

    def find(self, question: Question) -> Fit | None:
        return self.fits.get((question, None)) or self.fits.get((question, interface()))

    def keep(self, question: Question, fit: Fit) -> None:
        if (key := (question, interface() if fit.notices else None)) not in self.fits:
            self.fits[key], self._room = fit, self._room - _rows(fit)
        while self._room < 0 and len(self.fits) > _FEWEST_CACHED:
            self._room += _rows(self.fits.pop(next(iter(self.fits))))


def _rows(fit: Fit) -> int:
    return len(fit.labels) + _ROWS_OF_OVERHEAD


# A stream never changes, so its fits hold for as long as anything refers to it.
_recent: WeakKeyDictionary[Snapshot, _RecentFits] = WeakKeyDictionary()
_recent_lock = threading.Lock()


def fit_for(stream: Snapshot, question: Question, own: Coded | None = None) -> Fit:
    """`own` is as for `select`."""
    with _recent_lock:
        recent = _recent.get(stream)
    if (fit := recent.find(question) if recent else None) is None:
        fit = fit_to(
            stream, question, select(stream, question.scope.window, question.scope.where, own)
        )
        empty = recent or _RecentFits(stream)
        with _recent_lock:
            _recent.setdefault(stream, empty).keep(question, fit)
    return fit


def fit_to(stream: Snapshot, question: Question, selection: Selection) -> Fit:
    space, notices = stream.space, list(selection.notices)
    choice = Choice(0, [])
    events, k = selection.events, question.k
    if k == "auto":
        most = question.most_k or stream.settings.max_k
        choice = choose_k(
            stream, selection, question.method == "kmeans", most, is_one_of_many(stream, question)
        )
        if question.scope.window != Window():  # Ranges are there to be compared.
            choice = sliced(choice)
        k = choice.k
        if choice.structure == "capped":
            notices.append(
                f"k is at its limit of {most}, and there are more groups: raise {setting('max_k')}"
            )
        elif choice.structure == "none" and k == 1:
            notices.append(
                f"the events show no structure, so they are one cluster: give {option('k')} to cut it"
            )
    elif k == "fastest":
        k = fastest_k(
            len(distinct_events(space, sample_to_search(stream, selection, 1), len(events)))
        )
    _check_thickness(selection, k, notices)
    if k > stream.settings.max_k and not (selection.exact or question.k == "auto"):
        notices.append(
            f"k = {k} is above max_k = {stream.settings.max_k}, which the summary was built for: "
            "the answer may be rougher"
        )
    found = solve(stream, selection, question, k, choice.centres, notices)
    centres, precedence, labels, distances = _heaviest_first(space, events, found)
    if question.balanced:
        notices += _about_balance(sums(labels, events.weights, len(centres)))
    if len(centres) < k:
        what = "kinds of message" if space.is_text else "distinct points"
        notices.append(f"asked for {k} clusters, but there are only {len(centres)} {what}")
    if (cut := space.cut_notice(events.points)) is not None:
        notices.append(cut)
    costs = distances**2 if question.method == "kmeans" else distances
    cost = float((events.weights * costs).sum()) * selection.factor
    low, high = (float(end * selection.factor) for end in cost_interval(selection, labels, costs))
    assignment = centres, precedence, labels, distances
    about = choice.scores, notices, choice.structure, choice.runners_up
    return Fit(question.method, space, selection, *assignment, cost, (low, high), *about)


def _check_thickness(selection: Selection, k: int, notices: list[str]) -> None:
    if selection.whole or selection.has_exact_weights:
        return
    size, advice = selection.effective_size, "Widen the range, lower k, or build with a larger size"
    worth = f"it is worth {size:.0f} events"
    if (coverage := selection.coverage).uncounted is None:
        about = "" if coverage.is_complete else "about "
        had = f"{about}{selection.events.counts.sum():,.0f} events"
        worth = f"it had {had}, of which those that were not sampled away are worth {size:.0f}"
        advice = f"Widen the range, lower k, or build with a narrower {setting('resolution')}"
    if size < k and selection.events.seen is None:
        raise DataError(f"the range is too thin for k = {k}: {worth}. {advice}")
    if size < _THIN * k:
        notices.append(
            f"the range is thin: {worth}, so the centres may cost about "
            f"{k / size:.0%} more than the best. {advice}"
        )


def _about_balance(weights: Floats) -> list[str]:
    if (load := weights.max() / weights.mean()) <= _HEAVIEST:
        return []
    return [
        f"the heaviest cluster has {load:.1f} times the mean weight: no more even cut was found, and "
        "equal events cannot be parted. A lower k may be more even"
    ]


def _heaviest_first(
    space: Space, events: StoredEvents, found: Centres
) -> tuple[Array, Integers, Integers, Floats]:
    """Order the centres, and drop any that serve no event."""
    centres = found.points
    labels, distances = found.nearest or space.nearest(events.points, centres)
    weights = np.bincount(labels, events.weights, len(centres))
    order = np.argsort(-weights, kind="stable")
    ranks, k = np.argsort(order), np.count_nonzero(weights)
    return centres[order[:k]], ranks[ranks < k], ranks[labels], distances
