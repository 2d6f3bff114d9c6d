"""Asking the served state each route's question."""

import dataclasses
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from ..errors import DataError, UsageError
from ..intake.pieces import Encoder
from ..intake.rejects import Rejects
from ..model import model_bytes
from ..questions.changes.bands import bands_report
from ..questions.changes.beside import counts_with_changes, patterns_with_changes
from ..questions.changes.comparison import comparison_for
from ..questions.changes.default_range import with_default_range
from ..questions.changes.drift import DriftMonitor
from ..questions.changes.options import BandOptions, ChangeOptions
from ..questions.clusters.answer import Answer, ask, ask_if_any
from ..questions.clusters.identity import IdSource
from ..questions.clusters.options import ClusterOptions, FitOptions
from ..questions.clusters.question import Question, make_question
from ..questions.clusters.report import ClusterQuestion, answer_report, silent_report
from ..questions.counts.options import CountOptions
from ..questions.counts.report import counts_report
from ..questions.incidents.options import IncidentOptions
from ..questions.incidents.report import incidents_report
from ..questions.patterns.options import PatternOptions
from ..questions.patterns.report import PatternQuestion
from ..questions.quantiles.options import QuantileOptions
from ..questions.quantiles.report import quantiles_report
from ..questions.range.scope import stream_of
from ..runtime.lookout import Lookout
from ..sketch.snapshot import Snapshot
from ..spelling import interface
from ..state.state import State
from .parameters import (
    AssignParameters,
    ClusterParameters,
    CountParameters,
    Parameters,
    PatternParameters,
    QuantileParameters,
)
from .posting import as_batch, bound_to

#: Or the summary's `max_k`, if that is more.
MOST_K = 256
_MOST_KNOWN = 4

_incidents: WeakKeyDictionary[Snapshot, dict[tuple[Any, ...], dict[str, Any]]] = WeakKeyDictionary()


def allowed_question(state: State, asked: Parameters) -> Question:
    question = make_question(state, **asked.options(FitOptions))
    if isinstance(question.k, int) and question.k > (most := max(MOST_K, state.shape.max_k)):
        raise UsageError(f"k is limited to {most} on this server")
    return question


@dataclasses.dataclass(frozen=True)
class Answerer:
    """For one state, so that all the parts of an answer are of one moment."""

    state: State
    #: Called only if a cluster must be named.
    ids: Callable[[], IdSource]
    drift: DriftMonitor

    def clusters(self, asked: ClusterParameters) -> dict[str, Any]:
        question = ClusterQuestion(self.state, asked.options(ClusterOptions))
        return question.report(self.ids(), asked.points)

    def counts(self, asked: CountParameters) -> dict[str, Any]:
        options = asked.options(CountOptions)
        if asked.changes:
            return counts_with_changes(self.state, options)
        return counts_report(self.state, **options)

    def usual(self, asked: Parameters) -> dict[str, Any]:
        return bands_report(self.state, **asked.options(BandOptions))

    def quantiles(self, asked: QuantileParameters) -> dict[str, Any]:
        return quantiles_report(self.state, asked.field, **asked.options(QuantileOptions))

    def patterns(self, asked: PatternParameters) -> dict[str, Any]:
        options = asked.options(PatternOptions)
        if asked.changes:
            return patterns_with_changes(self.state, options)
        return PatternQuestion(self.state, options).report()

    def changes(self, asked: Parameters) -> dict[str, Any]:
        """With each range's clusters."""
        state, ids = self.state, self.ids()
        options = with_default_range(state, asked.options(ChangeOptions))
        found = comparison_for(state, ids, **options)

        def clusters(question: Question) -> dict[str, Any]:
            try:
                answer = ask_if_any(state, question, ids)
            except DataError:  # The comparison's warnings say why.
                return {}
            return answer_report(answer) if answer else silent_report(state)

        earlier = found.question._replace(scope=found.baseline.scope)
        return found.report() | {
            "drift": self.drift.within(state, found.question.scope),
            "before": clusters(earlier) if found.baseline.is_reached else {},
            "after": clusters(found.question),
        }

    def incidents(self, asked: Parameters) -> dict[str, Any]:
        """A long stream's take many seconds, and every load of the dashboard asks for them."""
        options, state = asked.options(IncidentOptions), self.state
        known = _incidents.setdefault(stream_of(state), {})
        # A rejected record can open an incident, and leaves the stream as it was.
        question = (*options.values(), *state.tally.rejected.items(), interface())
        if (report := known.get(question)) is None:
            report = incidents_report(state, self.ids, **options)
            _incidents[stream_of(state)] = dict([*known.items(), (question, report)][-_MOST_KNOWN:])
        return report

    def model(self, asked: Parameters) -> bytes:
        return model_bytes(self._ask(allowed_question(self.state, asked)))

    def whole(self) -> Answer:
        return self._ask(make_question(self.state))

    def assign(self, asked: AssignParameters, values: list[Any]) -> dict[str, Any]:
        state, answer = self.state, self._ask(allowed_question(self.state, asked))
        assigner = answer.scorer if asked.anomaly else answer.assigner
        if not values:
            return {"assignments": [], "warnings": []}
        schema = bound_to(state, values).schema.for_labelling()
        if schema.features and len(schema.names) != len(state.feature_names):
            raise DataError(f"the summary's events have {len(state.feature_names)} features")
        labelling = dataclasses.replace(state, schema=schema)
        encoder = Encoder(labelling, adds=False)
        assignments: list[dict[str, Any]] = []
        notices: list[str] = []
        lookout = Lookout(notices.append, follows=False)
        for batch, encoded in encoder.pieces(as_batch(values, labelling)):
            Rejects(fail=True).take(batch, encoded)
            assert encoded is not None
            columns = assigner.columns(encoded.events)
            lookout.see(assigner, assigner.shares(encoded.events, columns))
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            assignments += [dict(zip(columns, row, strict=True)) for row in rows]
        lookout.finish()
        return {"assignments": assignments, "warnings": notices}

    def _ask(self, question: Question) -> Answer:
        return ask(self.state, question, self.ids())
