"""Asking a state about its clusters, and showing the answer. What only a flag needs, it imports."""

from typing import Any

from ..errors import UsageError
from ..intake.advice import advise
from ..progress_bars import showing_progress
from ..questions.clusters.answer import Answer, ask
from ..questions.clusters.identity import Identity
from ..questions.clusters.options import ClusterOptions
from ..questions.clusters.question import Question
from ..questions.clusters.report import ClusterQuestion
from ..questions.clusters.wording import report_lines
from ..questions.wording import key_text
from ..state.state import State
from ..store.files import is_state_file
from .flags import Showing
from .terminal import print_report, warn

_MOST_WARNINGS = 10


def answer_for(state: State, question: Question, previous: Identity | None = None) -> Answer:
    with showing_progress():
        answer = ask(state, question, previous)
    for notice in answer.notices:
        warn(notice)
    return answer


def check_showing(showing: Showing, by: object) -> None:
    """So that a slip in these flags shows before a long read, not after it."""
    if by is not None and (showing.save_model or showing.previous):
        raise UsageError("a model is of one answer: choose a key with query --where, not --by")
    if showing.previous is not None:
        from ..model import Model

        Model.load(showing.previous)
    if showing.save_model is not None and is_state_file(showing.save_model):
        raise UsageError(f"--save-model {showing.save_model} would replace a state file")
    if showing.plot is not None and by is not None:
        raise UsageError("--plot draws one answer: choose a key with query --where, not --by")
    if showing.plot is not None:
        from ..plot.files import check_target

        check_target(showing.plot)


def show(
    state: State, options: ClusterOptions, showing: Showing, most_k: int | None = None
) -> None:
    asked, previous = ClusterQuestion(state, options, most_k), _previous(showing.previous, state)
    result = None
    with showing_progress():
        if showing.plot or showing.save_model:
            from ..clustering import Clustering

            result = Clustering(ask(asked.state, asked.question, previous))
        if showing.changes:
            from ..questions.changes.beside import clusters_with_changes

            report = clusters_with_changes(asked, previous)
        else:
            report = asked.report(previous)
    if "answers" in report:
        _warn_by_key(state, report["answers"])
    with_examples, more = options.get("examples") is not None, _changes_if_any
    print_report(report, showing.json, lambda: report_lines(report, with_examples, more))
    if result is not None and showing.save_model is not None:
        result.model().save(showing.save_model)
    if result is not None and showing.plot is not None:
        from ..plot.files import save_overview

        save_overview(result, asked.every, asked.asked["tree"], showing.plot)


def _changes_if_any(answer: dict[str, Any]) -> list[str]:
    if "changes" not in answer:
        return []
    from ..questions.changes.wording import since_before_lines

    return since_before_lines(answer)


def _warn_by_key(state: State, answers: list[dict[str, Any]]) -> None:
    notices = [
        f"{key_text(answer['key'])}: {notice}"
        for answer in answers
        for notice in ([answer["error"]] if "error" in answer else answer["warnings"])
    ]
    for notice in [*advise(state), *notices[:_MOST_WARNINGS]]:
        warn(notice)
    if len(notices) > _MOST_WARNINGS:
        warn(f"and {len(notices) - _MOST_WARNINGS:,} more, which --json gives with each answer")


def _previous(path: str | None, state: State) -> Identity | None:
    if path is None:
        return None
    from ..model import Model
    from ..summary import identity_of

    try:
        return identity_of(Model.load(path), state)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
