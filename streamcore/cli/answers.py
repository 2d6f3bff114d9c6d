"""Asking a state the question that the flags put, and showing the answer."""

from typing import Any

from ..clustering import Clustering
from ..errors import DataError, UsageError
from ..intake.advice import advise
from ..model import Model
from ..questions.changes.comparison import TOO_THIN, Contrast, answer_if_any, contrast
from ..questions.changes.wording import change_text
from ..questions.clusters.answer import Answer, ask, ask_by_key
from ..questions.clusters.fit import Question
from ..questions.clusters.identity import Identity
from ..questions.clusters.report import contrast_report, report, silent_report
from ..questions.clusters.wording import LEGEND, estimate, key_text, number, record_text
from ..questions.options import SORTS, QuestionOptions
from ..questions.range.scope import make_question
from ..questions.tables import answer_lines, text_field_of
from ..records.periods import period_step
from ..records.quantities import whole_number
from ..state.state import State
from ..store.files import is_state_file
from ..summary import identity_of
from .flags import Showing
from .terminal import inert, print_json, print_lines, print_table, warn

_MOST_WARNINGS = 10


def answer_for(state: State, question: Question, previous: Identity | None = None) -> Answer:
    answer = ask(state, question, previous)
    for notice in answer.notices:
        warn(notice)
    return answer


def check_showing(showing: Showing, by: str | None) -> None:
    """So that a slip in these flags shows before a long read, not after it."""
    if showing.sort not in SORTS:
        raise UsageError(f"--sort must be {', '.join(SORTS)}; not {showing.sort!r}")
    whole_number(showing.examples or 0, "examples", 0, 1000)
    whole_number(showing.oddest, "oddest", 0, 10_000)
    if by is not None and (showing.save_model or showing.previous):
        raise UsageError("a model is of one answer: choose a key with query --where, not --by")
    if showing.previous is not None:
        Model.load(showing.previous)
    if showing.save_model is not None and is_state_file(showing.save_model):
        raise UsageError(f"--save-model {showing.save_model} would replace a state file")
    if showing.every is not None:
        period_step(showing.every)
    if showing.plot is not None and by is not None:
        raise UsageError("--plot draws one answer: choose a key with query --where, not --by")
    if showing.plot is not None:
        from ..plot.files import check_target

        check_target(showing.plot)


def show(
    state: State,
    asking: QuestionOptions,
    showing: Showing,
    by: str | None,
    most_k: int | None = None,
) -> None:
    question = make_question(state, **asking)._replace(most_k=most_k)
    if by is not None:
        _show_by_key(state, question, showing, by)
        return
    previous = _previous(showing.previous, state)
    needs_events = not showing.changes or showing.plot or showing.save_model
    found = (ask if needs_events else answer_if_any)(state, question, previous)
    answer = silent_report(state) if found is None else _reported(found, showing)
    if showing.changes:
        _add_changes(answer, contrast(state, question, found))
    for notice in answer["warnings"]:
        warn(notice)
    if showing.json:
        print_json(answer)
    else:
        _print_answer(answer, showing)
        _print_legend([answer])
    if showing.save_model is not None and found is not None:
        Clustering(found).model().save(showing.save_model)
    if showing.plot is not None and found is not None:
        from ..plot.files import save_overview

        save_overview(Clustering(found), showing.every, showing.plot)


def _show_by_key(state: State, question: Question, showing: Showing, by: str) -> None:
    answers: list[dict[str, Any]] = []
    outcomes = list(ask_by_key(state, question, by, with_earlier=showing.changes))
    for key, own, outcome in outcomes:
        if isinstance(outcome, DataError):
            answers.append({"key": key, "error": str(outcome)})
            continue
        answers.append(
            {"key": key, **(_reported(outcome, showing) if outcome else silent_report(state))}
        )
        try:
            if showing.changes:
                _add_changes(answers[-1], contrast(state, own, outcome, len(outcomes)))
        except DataError as error:
            answers[-1]["warnings"].append(str(error))
    notices = [
        f"{key_text(answer['key'])}: {notice}"
        for answer in answers
        for notice in answer.get("warnings", [answer.get("error")])
    ]
    for notice in [*advise(state), *notices[:_MOST_WARNINGS]]:
        warn(notice)
    if len(notices) > _MOST_WARNINGS:
        warn(f"and {len(notices) - _MOST_WARNINGS:,} more, which --json gives with each answer")
    if showing.json:
        print_json({"answers": answers})
        return
    for place, answer in enumerate(answers):
        print("\n" * (place > 0) + inert(key_text(answer["key"])), end=": ")
        if "error" in answer:
            print(inert(answer["error"]))
        else:
            _print_answer(answer, showing)
    _print_legend([answer for answer in answers if "error" not in answer])


def _reported(found: Answer, showing: Showing) -> dict[str, Any]:
    examples = 1 if showing.examples is None else showing.examples
    return report(Clustering(found), examples, showing.sort, showing.every, showing.oddest)


def _previous(path: str | None, state: State) -> Identity | None:
    try:
        return identity_of(None if path is None else Model.load(path), state)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _add_changes(answer: dict[str, Any], found: Contrast) -> None:
    answer.update(contrast_report(found))
    answer["warnings"] += found.notices


def _print_legend(answers: list[dict[str, Any]]) -> None:
    if not all(answer["exact"] for answer in answers):
        print(f"\n{LEGEND}")


def _print_answer(answer: dict[str, Any], showing: Showing) -> None:
    if not answer["clusters"]:
        print("no events in the range")
        _print_changes(answer)
        return
    clusters, text_field = answer["clusters"], text_field_of(answer)
    print_lines(answer_lines(answer, showing.examples is not None))
    _print_changes(answer)
    if "oddest" in answer:
        print("\nThe oddest stored events:\n")
        rows = [
            [
                number(odd["anomaly_score"]),
                str(odd["cluster"]),
                odd["anomaly_reason"] or "",
                record_text(odd["event"], text_field)[:1000],
            ]
            for odd in answer["oddest"]
        ]
        print_table(["score", "cluster", "reason", "event"], rows)
    if "periods" in answer:
        print()
        rows = [
            [
                period["start"],
                estimate(period["count"], period["count_interval"]),
                *map(estimate, period["weights"], period["intervals"]),
            ]
            for period in answer["periods"]
        ]
        print_table(["period", "events", *(f"#{cluster['id']}" for cluster in clusters)], rows)


def _print_changes(answer: dict[str, Any]) -> None:
    if "changes" not in answer:
        return
    why = " the samples are too thin to tell" if TOO_THIN in "".join(answer["warnings"]) else ""
    nothing = " no change" if answer["comparable"] else why or " not compared"
    print("\nSince the range before:" + ("" if answer["changes"] else nothing))
    for change in answer["changes"]:
        print(inert(f"  cluster {change['id']} {change_text(change)}; {change['description']}"))
