"""The questions that the API answers."""

import dataclasses
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, create_model

from ..engine.asking import Answer, ask, ask_by_key, make_question
from ..engine.contrast import answer_if_any, contrast
from ..engine.counting import counts_for
from ..engine.listing import Listing, pattern_question
from ..engine.pieces import Encoder
from ..engine.question import EventOptions, Option, QuestionOptions, declared
from ..engine.rejects import Rejects
from ..engine.state import State
from ..engine.subsets import with_label
from ..errors import DataError, UsageError
from ..kernels.abandon import stop_if_abandoned
from ..model import model_bytes
from ..query.fit import Question
from ..results.clustering import Clustering
from ..results.layout import cluster_rows, headline
from ..results.patterns import patterns_answer
from ..results.projection import project
from ..results.report import contrast_report, report, silent_report
from .identities import Identities
from .posting import as_batch, bound_to

#: Or the summary's `max_k`, if that is more.
MOST_K = 256


class _Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=100)

    def question(self, state: State) -> Question:
        options: Any = self.model_dump(include=set(declared(QuestionOptions)))
        question = make_question(state, **options)
        if isinstance(question.k, int) and question.k > (most := max(MOST_K, state.shape.max_k)):
            raise UsageError(f"k is limited to {most} on this server")
        return question


def _parameter(option: Option) -> Any:
    kind: Any = int if option.form == "N" else str
    if option.form.islower():
        kind = Literal[tuple(option.form.split("|"))]
    described = Field(option.default, description=option.meaning)
    if option.form == "EXPR":
        described = Field(None, description=option.meaning, max_length=10_000)
    return kind if option.default else kind | None, described


def _declared(options: type) -> dict[str, Any]:
    return {name: _parameter(option) for name, option in declared(options).items()}


if TYPE_CHECKING:
    Asking = _Parameters
    Scoping = _Parameters
else:
    Asking = create_model("Asking", __base__=_Parameters, **_declared(QuestionOptions))
    Scoping = create_model("Scoping", __base__=_Parameters, **_declared(EventOptions))


class Counting(Scoping):
    by: str | None = Field(None, description="Keys, or kept fields, to count apart")
    every: str | None = Field(None, description="A period, such as 1h or month")

    def counts(self, state: State) -> dict[str, Any]:
        scope: Any = self.model_dump(include=set(declared(EventOptions)))
        rows, notices = counts_for(state, self.by, self.every, **scope)
        return {"counts": rows, "warnings": notices}


class Picking(Scoping):
    new: str | None = Field(None, description="Only those first seen this long before now")
    every: str | None = Field(None, description="Adds each one's count by period, such as 1h")
    by: str | None = Field(None, description="The keys that keep patterns apart; by default all")
    sort: Literal["weight", "rare", "new"] | None = None
    limit: int | None = Field(None, ge=1, description="Only the first so many")

    def patterns(self, state: State) -> dict[str, Any]:
        scope: Any = self.model_dump(include=set(declared(EventOptions)))
        question = pattern_question(state, self.new, self.every, self.by, self.sort, **scope)
        return patterns_answer(Listing.of(state, question), self.limit)


class Showing(Asking):
    by: str | None = Field(None, description="Gives `answers`, one for each value of these keys")
    label: str | None = Field(None, description="A kept text whose words name each cluster")
    examples: int = Field(1, ge=0, le=20)
    sort: Literal["weight", "rare", "new"] = "weight"
    every: str | None = Field(
        None, description="Adds each cluster's weight by period, such as 1h or month"
    )
    oddest: int = Field(0, ge=0, le=1000, description="Adds the oddest so many stored events")
    points: int = Field(
        0, ge=0, le=10_000, description="Adds about this many points on a plane, and the table"
    )


class Assigning(Asking):
    anomaly: bool = Field(False, description="Adds `anomaly_score` and `anomaly_reason`")


class Answerer:
    def __init__(self, state_path: str) -> None:
        self._identities = Identities(state_path)

    def clusters(self, state: State, showing: Showing) -> dict[str, Any]:
        question, state = showing.question(state), with_label(state, showing.label)
        if showing.by is None:
            return self._shown(self._ask(state, question), showing)
        answers = []
        for key, _, outcome in ask_by_key(state, question, showing.by):
            stop_if_abandoned()
            shown = (
                self._shown(outcome, showing)
                if isinstance(outcome, Answer)
                else {"error": str(outcome)}
            )
            answers.append({"key": key, **shown})
        return {"answers": answers}

    def _shown(self, found: Answer, showing: Showing) -> dict[str, Any]:
        result = Clustering(found)
        answer = report(result, showing.examples, showing.sort, showing.every, showing.oddest)
        if showing.points:
            plane, (header, rows) = project(found, showing.points), cluster_rows(answer)
            ids = result.cluster_ids[plane.labels]
            points = np.column_stack([plane.points, plane.weights, ids])
            centres = np.column_stack([plane.centres, result.cluster_ids])
            drawn = {"points": points.tolist(), "centers": centres.tolist()}
            answer["projection"] = {"axes": plane.axes, **drawn}
            answer["table"] = {"caption": headline(answer), "header": header, "rows": rows}
        return answer

    def changes(self, state: State, asking: Asking) -> dict[str, Any]:
        question = asking.question(state)
        answer = answer_if_any(state, question, self._identities.previous(question, state.like))
        if answer is not None:
            self._identities.remember(question, answer.identity)
        found = contrast(state, question, answer)
        before, after = (
            Clustering(each).to_dict() if each else silent_report(state) for each in found[:2]
        )
        before = before if found.before or found.comparison.comparable else {}
        return {
            **contrast_report(found),
            "warnings": found.notices,
            "before": before,
            "after": after,
        }

    def model(self, state: State, asking: Asking) -> bytes:
        return model_bytes(self._ask(state, asking.question(state)))

    def whole(self, state: State) -> Answer:
        return self._ask(state, make_question(state))

    def assign(self, state: State, asking: Assigning, values: list[Any]) -> dict[str, Any]:
        answer = self._ask(state, asking.question(state))
        assigner = answer.scorer if asking.anomaly else answer.assigner
        if not values:
            return {"assignments": []}
        schema = bound_to(state, values).schema.for_labelling()
        if schema.features and len(schema.names) != len(state.feature_names):
            raise DataError(f"the summary's events have {len(state.feature_names)} features")
        encoder = Encoder(dataclasses.replace(state, schema=schema))
        assignments = []
        for batch, encoded in encoder.pieces(as_batch(values, schema)):
            Rejects(fail=True).take(batch, encoded)
            assert encoded is not None
            columns = assigner.columns(encoded.events.points)
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            assignments += [dict(zip(columns, row, strict=True)) for row in rows]
        return {"assignments": assignments}

    def _ask(self, state: State, question: Question) -> Answer:
        answer = ask(state, question, self._identities.previous(question, state.like))
        self._identities.remember(question, answer.identity)
        return answer
