"""Answers about clusters, whose ids carry over from one to the next."""

import dataclasses
from typing import Any

import numpy as np

from ..clustering import Clustering
from ..errors import DataError
from ..intake.pieces import Encoder
from ..intake.rejects import Rejects
from ..kernels.abandon import stop_if_abandoned
from ..model import model_bytes
from ..questions.changes.comparison import answer_if_any, contrast
from ..questions.clusters.answer import Answer, ask, ask_by_key
from ..questions.clusters.describe import overall_quantiles
from ..questions.clusters.fit import Question
from ..questions.clusters.projection import project
from ..questions.clusters.report import contrast_report, report, silent_report
from ..questions.clusters.wording import caption, cluster_rows
from ..questions.range.scope import make_question
from ..questions.range.where import with_label
from ..runtime.lookout import Lookout
from ..state.state import State
from .identities import Identities
from .parameters import Asking, Assigning, Showing, chosen_period
from .periods import about_periods
from .posting import as_batch, bound_to

_MOST_STACKS = 100


class Answerer:
    def __init__(self, state_path: str) -> None:
        self._identities = Identities(state_path)

    def clusters(self, state: State, showing: Showing) -> dict[str, Any]:
        question, state = showing.question(state), with_label(state, showing.label)
        every = chosen_period(state, question.window, showing.every, _MOST_STACKS)
        is_drawn = showing.every == "auto" or showing.points
        showing = showing.model_copy(update={"every": every})
        if showing.by is None:
            answer = self._shown(self._ask(state, question), showing)
            return answer | (about_periods(state, question.window, every) if is_drawn else {})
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
            answer["quantiles"] = overall_quantiles(found.fit, found.schema)
            answer["table"] = {"caption": caption(answer), "header": header, "rows": rows}
        return answer

    def changes(self, state: State, asking: Asking) -> dict[str, Any]:
        question = asking.question(state)
        answer = answer_if_any(state, question, self._identities.previous(question, state.like))
        if answer is not None:
            self._identities.remember(question, answer.identity, state.access)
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
            return {"assignments": [], "warnings": []}
        schema = bound_to(state, values).schema.for_labelling()
        if schema.features and len(schema.names) != len(state.feature_names):
            raise DataError(f"the summary's events have {len(state.feature_names)} features")
        encoder = Encoder(dataclasses.replace(state, schema=schema), adds=False)
        assignments: list[dict[str, Any]] = []
        notices: list[str] = []
        lookout = Lookout(notices.append, follows=False)
        for batch, encoded in encoder.pieces(as_batch(values, schema)):
            Rejects(fail=True).take(batch, encoded)
            assert encoded is not None
            columns = assigner.columns(encoded.events)
            lookout.see(assigner, assigner.shares(encoded.events, columns))
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            assignments += [dict(zip(columns, row, strict=True)) for row in rows]
        lookout.finish()
        return {"assignments": assignments, "warnings": notices}

    def _ask(self, state: State, question: Question) -> Answer:
        answer = ask(state, question, self._identities.previous(question, state.like))
        self._identities.remember(question, answer.identity, state.access)
        return answer
