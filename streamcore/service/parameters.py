"""Each route's parameters, and the answers that need nothing else."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from ..errors import UsageError
from ..questions.changes.baseline import baseline_of
from ..questions.changes.of_counts import about_comparing, key_changes, pattern_changes
from ..questions.clusters.fit import Question
from ..questions.counts.report import counts_in
from ..questions.options import EventOptions, Option, QuestionOptions, declared
from ..questions.patterns.in_range import PatternsInRange, pattern_question
from ..questions.patterns.report import patterns_answer
from ..questions.range.scope import make_question, make_scope, step_for
from ..questions.range.where import Where
from ..questions.range.window import Window
from ..state.state import State
from .periods import about_periods, fitting_periods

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


_EVERY = "such as 1h or month; or auto, for one that suits a chart"
_CHANGES = Field(False, description="Adds the `changes` since the range before")
# A sparkline is narrower than a chart.
_MOST_SPARKS = 60


class Counting(Scoping):
    by: str | None = Field(None, description="Keys, or kept fields, to count apart")
    every: str | None = Field(None, description=f"A period, {_EVERY}")
    changes: bool = _CHANGES

    def counts(self, state: State) -> dict[str, Any]:
        scope: Any = self.model_dump(include=set(declared(EventOptions)))
        window, where = make_scope(state, **scope)
        every, rows, notices = self._counted(state, window, where, scope["tz"])
        answer: dict[str, Any] = {"counts": rows, "warnings": notices}
        if self.every == "auto" or self.changes:
            answer |= about_periods(state, window, every)
        if self.changes and state.stream is not None:
            baseline = baseline_of(state.stream, window)
            answer |= {"changes": [], "warnings": notices + about_comparing(baseline)}
            if baseline.is_full:
                before = counts_in(state, self.by, None, baseline.window, where)[0]
                after = rows if every is None else counts_in(state, self.by, None, window, where)[0]
                answer["changes"] = key_changes(before, after, baseline.share)
        return answer

    def _counted(
        self, state: State, window: Window, where: Where | None, tz: str | None
    ) -> tuple[str | None, list[dict[str, Any]], list[str]]:
        """For `auto`, the finest period whose whole periods have exact counts, if there is one."""
        periods: list[Any] = (
            fitting_periods(state, window) if self.every == "auto" else [self.every]
        )
        tried = []
        for every in periods or [None]:
            tried.append(
                (every, *counts_in(state, self.by, step_for(state, every, tz), window, where))
            )
            if all(row["exact"] for row in tried[-1][1][1:-1]):
                return tried[-1]
        return tried[0]


class Picking(Scoping):
    new: str | None = Field(None, description="Only those first seen this long before now")
    every: str | None = Field(None, description=f"Adds each one's count by period, {_EVERY}")
    by: str | None = Field(None, description="The keys that keep patterns apart; by default all")
    sort: Literal["weight", "rare", "new"] | None = None
    limit: int | None = Field(None, ge=1, description="Only the first so many")
    search: str = Field(
        "", description="Only the one with this id, or those with these words", max_length=1000
    )
    examples: int = Field(
        0, ge=0, le=20, description="Adds so many stored events, and `top_values`"
    )
    changes: bool = _CHANGES

    def patterns(self, state: State) -> dict[str, Any]:
        scope: Any = self.model_dump(include=set(declared(EventOptions)))
        window = make_scope(state, **scope)[0]
        every = chosen_period(state, window, self.every, _MOST_SPARKS)
        listing = PatternsInRange.of(
            state, pattern_question(state, self.new, every, self.by, self.sort, **scope)
        )
        answer = patterns_answer(listing, self.limit, self.search, self.examples)
        if self.changes:
            answer["changes"] = list(pattern_changes(listing))
            answer["warnings"] += about_comparing(baseline_of(listing.stream, window))
        is_drawn = self.every == "auto" or self.examples or self.changes
        return answer | (about_periods(state, window, every) if is_drawn else {})


def chosen_period(state: State, window: Window, every: str | None, most: int) -> str | None:
    return next(iter(fitting_periods(state, window, most)), None) if every == "auto" else every


class Showing(Asking):
    by: str | None = Field(None, description="Gives `answers`, one for each value of these keys")
    label: str | None = Field(None, description="A kept text whose words name each cluster")
    examples: int = Field(1, ge=0, le=20)
    sort: Literal["weight", "rare", "new"] = "weight"
    every: str | None = Field(None, description=f"Adds each cluster's weight by period, {_EVERY}")
    oddest: int = Field(0, ge=0, le=1000, description="Adds the oddest so many stored events")
    points: int = Field(
        0, ge=0, le=10_000, description="Adds about this many points on a plane, and the table"
    )


class Assigning(Asking):
    anomaly: bool = Field(True, description="Adds anomaly_score and anomaly_reason")
