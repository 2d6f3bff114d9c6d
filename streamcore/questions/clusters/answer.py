"""From a question as users put it to its answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..._types import Array, Integers
from ...access import NO_FILE, Access
from ...intake.advice import advise
from ...records.features import in_user_units
from ...records.names import comma_list
from ...records.schema import Schema
from ...sketch.snapshot import Snapshot
from ...sketch.stored import StoredEvents
from ...spaces.vectors import VectorSpace
from ...state.notices import about_strays
from ...state.state import State, Tally
from ..anomalies.assigner import Assigner
from ..anomalies.oddness import Oddness
from ..anomalies.reference import against_stream, against_vectors
from ..range.scope import Scope, stream_of
from ..range.selecting import select_finest
from ..range.window import EmptyRangeError, Selection, Window
from .fit import Fit, fit_for
from .identity import Identity, IdSource
from .question import Question

# A fit's events never change, and a server makes a new answer from the same fit for each request.
_scorers: WeakKeyDictionary[StoredEvents, tuple[Array, Assigner]] = WeakKeyDictionary()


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

    @property
    def centres(self) -> Array:
        """In the input's units; or the medoids, where events are strings or objects."""
        centres = self.fit.centres
        return in_user_units(centres, self.schema.axes) if centres.ndim == 2 else centres.copy()

    @cached_property
    def finest(self) -> tuple[Selection, Integers]:
        """The stored events that best tell the range's periods apart, and their clusters."""
        return (self.fit.selection, self.fit.labels) if self.refine is None else self.refine()

    @cached_property
    def assigner(self) -> Assigner:
        fit, order = self.fit, self.fit.precedence
        # A cluster of equal events has no spread of its own, so it borrows the others'.
        usual = float(np.average(fit.distances, weights=fit.selection.events.weights)) or 1.0
        radii = np.where(fit.radii > 1e-9 * usual, fit.radii, usual)
        centres, ids = fit.centres[order], self.identity.ids[order]
        return Assigner(fit.space, self.schema, centres, ids, radii[order], self.features)

    @cached_property
    def scorer(self) -> Assigner:
        """The assigner that gives anomaly scores too, against the fitted events."""
        fit, events = self.fit, self.fit.selection.events
        centres, known = _scorers.get(events, (None, None))
        if known is not None and centres is fit.centres:
            return replace(self.assigner, oddness=known.oddness, profile=known.profile)
        if isinstance(fit.space, VectorSpace):
            oddness = against_vectors(fit.space, events, self.schema, events.times is not None)
        else:
            oddness = Oddness.of_points(fit.centres, fit.weights)
        labels = np.argsort(fit.precedence)[fit.labels]
        scorer = self.assigner.scoring(oddness, fit.selection, labels, fit.distances)
        _scorers[events] = fit.centres, scorer
        return scorer

    @cached_property
    def own_scorer(self) -> Assigner:
        """For the fitted events themselves. A range's are scored against the stream."""
        if self.against_stream is None:
            return self.scorer
        return replace(self.assigner, oddness=self.against_stream())


def ask(
    state: State, question: Question, ids: IdSource | None = None, advice: bool = True
) -> Answer:
    """With no source of `ids`, the clusters are numbered from the heaviest."""
    return answer_of(state, question.scope, fit_for(stream_of(state), question), ids, advice)


def answer_of(state: State, scope: Scope, fit: Fit, ids: IdSource | None, advice: bool) -> Answer:
    stream, selection = stream_of(state), fit.selection
    notices = [*fit.notices, *(advise(state) if advice else [])]
    notices += [*_about_filling(state, selection), *about_strays(state)]
    if state.history_fault is not None:
        notices.append(state.history_fault)
    is_finest = selection.exact or not (selection.coverage.uncounted or stream.settings.archive)
    is_range = scope.window._replace(half_life=None, now=None) != Window()
    against = partial(against_stream, stream, scope.where, selection.events, state.schema)
    return Answer(
        fit=fit,
        identity=Identity.by_weight(fit) if ids is None else ids.identify(fit),
        schema=state.schema,
        features=state.feature_names,
        count=state.count,
        tally=state.tally,
        notices=notices,
        refine=partial(_labelled, stream, scope, fit) if stream.timed and not is_finest else None,
        firsts=_firsts(state, fit),
        reading=state.reading,
        access=state.access,
        zone=scope.zone,
        against_stream=against if is_range else None,
    )


def ask_if_any(
    state: State, question: Question, ids: IdSource | None = None, advice: bool = True
) -> Answer | None:
    """None if the range is known to have no events."""
    try:
        return ask(state, question, ids, advice)
    except EmptyRangeError:
        if not select_finest(stream_of(state), question.scope.window, question.scope.where).exact:
            raise
        return None


def _about_filling(state: State, selection: Selection) -> list[str]:
    """`advise` has the whole stream's."""
    if selection.whole or (events := selection.events).gaps is None:
        return []
    names = [state.feature_names[axis] for axis in np.flatnonzero(events.gap_shares > 0.5)]
    if not names:
        return []
    return [
        f"most of these events have no {comma_list(names)}, so the centres there rest on filled values"
    ]


def _firsts(state: State, fit: Fit) -> Integers | None:
    if fit.selection.whole or not state.has_patterns:
        return None
    firsts = np.full(len(fit.centres), 2**62)
    counted = state.pattern_counts().settled
    np.minimum.at(firsts, fit.labels, counted.first_seen(fit.selection.events.points))
    return firsts


def _labelled(stream: Snapshot, scope: Scope, fit: Fit) -> tuple[Selection, Integers]:
    selection = select_finest(stream, scope.window, scope.where)
    if not len(selection.events):
        return fit.selection, fit.labels
    labels = fit.space.nearest(selection.events.points, fit.centres[fit.precedence])[0]
    events = replace(selection.events, points=np.empty((len(labels), 0)), kept=None)
    return replace(selection, events=events), fit.precedence[labels]
