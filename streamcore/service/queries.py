"""The questions that the API answers."""

import dataclasses
from typing import Any, Literal

import msgspec
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..errors import DataError, UsageError
from ..query.question import Question
from ..results.ask import ask, ask_before, make_question, make_window
from ..results.clustering import Clustering
from ..results.layout import cluster_rows, headline
from ..results.projection import project
from ..results.report import report
from ..runtime.pieces import Encoder
from ..runtime.rejects import Rejects
from ..storage.state import State
from .identities import Identities
from .posting import as_batch, bound_to

#: Or the summary's `max_k`, if that is more.
MOST_K = 256


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=100)

    k: str = Field("auto", description=f"auto, fastest, or a number up to {MOST_K} or max_k")
    method: Literal["kmeans", "kmedoids"] | None = None
    solver: Literal["pam", "alternate"] = "pam"
    last: str | None = Field(None, description="A duration before the newest event, such as 1h")
    last_events: int | None = None
    since: str | None = Field(None, description="A time, inclusive")
    until: str | None = Field(None, description="A time, exclusive")
    half_life: str | None = None
    now: str | None = None

    def question(self, state: State) -> Question:
        ranges = self.model_dump(
            include={"last", "last_events", "since", "until", "half_life", "now"}
        )
        question = make_question(state, self.method, self.k, self.solver, make_window(**ranges))
        if isinstance(question.k, int) and question.k > (most := max(MOST_K, state.options.max_k)):
            raise UsageError(f"k is limited to {most} on this server")
        return question


class Showing(Asking):
    examples: int = Field(1, ge=0, le=20)
    sort: Literal["weight", "rare", "new"] = "weight"
    every: str | None = Field(
        None, description="Adds each cluster's weight by period, such as 1h or month"
    )
    points: int = Field(
        0, ge=0, le=10_000, description="Adds about this many points on a plane, and the table"
    )


class Answerer:
    def __init__(self, state_path: str) -> None:
        self._identities = Identities(state_path)

    def clusters(self, state: State, showing: Showing) -> dict[str, Any]:
        result = self._ask(state, showing.question(state))
        answer = report(result, showing.examples, showing.sort, showing.every)
        if showing.points:
            plane, (header, rows) = project(result, showing.points), cluster_rows(answer)
            points = np.column_stack(
                [plane.points, plane.weights, result.cluster_ids[plane.labels]]
            )
            centres = np.column_stack([plane.centres, result.cluster_ids])
            answer["projection"] = {
                "axes": plane.axes,
                "points": points.tolist(),
                "centers": centres.tolist(),
            }
            answer["table"] = {"caption": headline(answer), "header": header, "rows": rows}
        return answer

    def changes(self, state: State, asking: Asking) -> dict[str, Any]:
        question = asking.question(state)
        after = self._ask(state, question)
        before = ask_before(state, question, after)
        return {
            "changes": after.changes(before),
            "before": before.to_dict(),
            "after": after.to_dict(),
        }

    def assign(self, state: State, asking: Asking, values: list[Any]) -> dict[str, Any]:
        assigner = self._ask(state, asking.question(state))._assigner
        if not values:
            return {"assignments": []}
        bound = bound_to(state, values).schema
        schema = msgspec.structs.replace(bound, time=None, weight=None, keep=(), where=None)
        if schema.features and len(schema.names) != len(state.feature_names):
            raise DataError(f"the summary's events have {len(state.feature_names)} features")
        encoder = Encoder(dataclasses.replace(state, schema=schema))
        assignments = []
        for batch, encoded in encoder.pieces(as_batch(values, schema)):
            Rejects(fail=True).take(batch, encoded)
            assert encoded is not None
            assignment = assigner.assign(encoded.rows.points)
            rows = zip(*(column.tolist() for column in assignment), strict=True)
            assignments += [dict(zip(assignment._fields, row, strict=True)) for row in rows]
        return {"assignments": assignments}

    def _ask(self, state: State, question: Question) -> Clustering:
        result = ask(state, question, self._identities.previous(question, state.like))
        self._identities.remember(question, result._identity)
        return result
