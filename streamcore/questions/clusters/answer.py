"""From a question as users put it to its answer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..._types import Array, Integers
from ...access import NO_FILE, Access
from ...errors import DataError
from ...intake.advice import advise
from ...records.features import unscaled_coordinates
from ...records.schema import Schema
from ...sketch.snapshot import Snapshot
from ...sketch.stored import StoredEvents
from ...spaces.vectors import VectorSpace
from ...state.notices import about_range_filling, about_strays
from ...state.state import State, Tally
from ..anomalies.assigner import Assigner
from ..anomalies.oddness import Oddness
from ..changes.baseline import baseline_of
from ..counts.counting import count
from ..range.selecting import select, select_finest
from ..range.where import Where, key_fields, key_groups
from ..range.window import EmptyRangeError, Selection, Window
from .fit import Fit, Question, fit_for
from .identity import Identity, identify

#: A range is judged against the rest of the stream if that is this share of it, else against all.
_ENOUGH_OUTSIDE = 0.25
#: So many stored events stand for a stream of text or objects.
_TEXT_ANCHORS = 128

# A fit's events never change, and a server makes a new answer from the same fit for each request.
_scorers: WeakKeyDictionary[StoredEvents, tuple[Array, Assigner]] = WeakKeyDictionary()


class EmptySummaryError(DataError):
    """There is nothing to cluster yet."""


@dataclass(frozen=True, eq=False)
class Answer:
    """A fit, with what is needed from its state."""

    fit: Fit
    identity: Identity
    schema: Schema
    features: list[str]
    count: int
    tally: Tally
    notices: list[str]
    #: Gives `finest`, where the stream holds more of the range than the fit needed.
    refine: Callable[[], tuple[Selection, Integers]] | None = None
    #: For a range of a log: when each cluster's patterns were first ever seen.
    firsts: Integers | None = None
    #: How its source was read.
    reading: Mapping[str, Any] = field(default_factory=dict)
    access: Access = NO_FILE
    #: That of its periods.
    zone: str | None = None
    #: For a range: gives the scores of events against the stream.
    against_stream: Callable[[], Oddness] | None = None

    @cached_property
    def finest(self) -> tuple[Selection, Integers]:
        """The stored events that best tell the range's periods apart, and their clusters."""
        return (self.fit.selection, self.fit.labels) if self.refine is None else self.refine()

    @cached_property
    def assigner(self) -> Assigner:
        return Assigner.of(self.fit, self.identity.ids, self.schema, self.features)

    @cached_property
    def scorer(self) -> Assigner:
        """The assigner that gives anomaly scores too, against the fitted events."""
        fit, events = self.fit, self.fit.selection.events
        centres, known = _scorers.get(events, (None, None))
        if known is not None and centres is fit.centres:
            return replace(self.assigner, oddness=known.oddness, profile=known.profile)
        if isinstance(fit.space, VectorSpace):
            oddness = _of_vectors(fit.space, events, self.schema, events.times is not None)
        else:
            oddness = Oddness.of_points(fit.centres, fit.weights)
        scorer = self.assigner.scoring(oddness, fit)
        _scorers[events] = fit.centres, scorer
        return scorer

    @cached_property
    def own_scorer(self) -> Assigner:
        """For the fitted events themselves. An incident is the usual of its own hour, so a range's
        are scored against the stream."""
        if self.against_stream is None:
            return self.scorer
        return replace(self.assigner, oddness=self.against_stream())


def ask(
    state: State, question: Question, previous: Identity | None = None, advice: bool = True
) -> Answer:
    stream = stream_of(state)
    fit = fit_for(stream, question)
    notices = [*fit.notices, *(advise(state) if advice else [])]
    notices += [*about_range_filling(state, fit.selection), *about_strays(state)]
    if state.history_fault is not None:
        notices.append(state.history_fault)
    ids, refine = identify(fit.space, fit.centres, fit.radii, previous), None
    is_finest = not (fit.selection.coverage.uncounted or stream.settings.archive)
    if stream.timed and not (fit.selection.exact or is_finest):
        refine = partial(_labelled, stream, question, fit)
    about = state.schema, state.feature_names, state.count, state.tally
    is_range = question.window._replace(half_life=None, now=None) != Window()
    against = partial(_against_stream, stream, question, fit, state.schema) if is_range else None
    return Answer(
        fit,
        ids,
        *about,
        notices,
        refine,
        _firsts(state, fit),
        state.reading,
        state.access,
        question.zone,
        against,
    )


def _against_stream(stream: Snapshot, question: Question, fit: Fit, schema: Schema) -> Oddness:
    try:
        events = select(stream, Window(), question.subset).events
    except (
        DataError
    ):  # The range's own finer sample has matching events, and the stream's has none.
        events = fit.selection.events
    first, last = fit.selection.events.span
    outside = (events.clock < first) | (events.clock > last)
    if events.weights[outside].sum() >= _ENOUGH_OUTSIDE * events.weights.sum():
        events = events.where(outside)
    if isinstance(fit.space, VectorSpace):
        oddness = _of_vectors(fit.space, events, schema, is_ordered=True)
    else:
        anchors = stream.condense(events, _TEXT_ANCHORS)
        oddness = Oddness.of_points(anchors.points, anchors.weights)
        events = stream.condense(events, 8 * _TEXT_ANCHORS)
    return oddness.calibrated(fit.space, events)[0]


def _of_vectors(
    space: VectorSpace, events: StoredEvents, schema: Schema, is_ordered: bool
) -> Oddness:
    unscaled = None if space.name == "haversine" else unscaled_coordinates(schema.axes)
    return Oddness.of_vectors(space, events, unscaled, is_ordered)


def _firsts(state: State, fit: Fit) -> Integers | None:
    if fit.selection.whole or not state.has_patterns:
        return None
    firsts = np.full(len(fit.centres), 2**62)
    counted = state.pattern_counts().settled
    np.minimum.at(firsts, fit.labels, counted.first_seen(fit.selection.events.points))
    return firsts


def ask_by_key(
    state: State, question: Question, by: str | Sequence[str], with_earlier: bool = False
) -> Iterator[tuple[dict[str, Any], Question, Answer | DataError | None]]:
    """Each key with events in the range, largest first: its question, and its answer or why not.

    `with_earlier` adds the keys that had events only in the range before, with None.
    """
    stream, fields = stream_of(state), key_fields(state, by)
    names, places = key_groups(stream.coded.timeline.keys, fields)
    sizes, present = np.zeros(len(names)), np.zeros(len(names), bool)
    earlier = [baseline_of(stream, question.window).window] if with_earlier else []
    for window in (*earlier, question.window):
        counts = count(select_finest(stream, window, question.subset), None, places)
        sizes[:] = np.pad(counts.counts[:, 0], (0, len(names) - len(counts.counts)))
        present[: len(counts.counts)] |= counts.intervals[:, 0, 1] > 0
    text = question.subset.text if isinstance(question.subset, Where) else None
    if not present.any():
        select(stream, question.window, question.subset)  # Says why.
    for place in filter(present.__getitem__, np.argsort(-sizes, kind="stable").tolist()):
        subset = Where(text, tuple(np.flatnonzero(places == place).tolist()), state.schema)
        own = question._replace(subset=subset)
        try:
            yield names[place], own, ask(state, own, advice=False)
        except EmptyRangeError:
            if with_earlier:
                yield names[place], own, None
        except DataError as error:
            yield names[place], own, error


def stream_of(state: State) -> Snapshot:
    if state.stream is None or not state.stream.parts:
        why = "no events have been added" if not state.count else "every event has weight zero"
        raise EmptySummaryError(f"the summary is empty: {why}")
    return state.stream


def _labelled(stream: Snapshot, question: Question, fit: Fit) -> tuple[Selection, Integers]:
    selection = select_finest(stream, question.window, question.subset)
    if not len(selection.events):
        return fit.selection, fit.labels
    labels = fit.space.nearest(selection.events.points, fit.centres[fit.precedence])[0]
    events = replace(selection.events, points=np.empty((len(labels), 0)), kept=None)
    return replace(selection, events=events), fit.precedence[labels]
