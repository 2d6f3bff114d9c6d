"""Asking a state the question that the flags put, and showing the answer."""

from typing import Any

from ..engine.advice import advise
from ..engine.asking import Answer, ask, ask_before, ask_by_key, make_question
from ..engine.question import SORTS, QuestionOptions
from ..engine.shape import period_step
from ..engine.state import State
from ..errors import DataError, UsageError
from ..query.fit import Question
from ..records.quantities import whole_number
from ..results.clustering import Clustering
from ..results.layout import LEGEND, cluster_rows, estimate, headline, key_text, number, record_text
from ..results.report import report
from .flags import Showing
from .terminal import inert, print_json, print_table, warn

_MOST_WARNINGS = 10


def answer_for(state: State, question: Question) -> Answer:
    answer = ask(state, question)
    for notice in answer.notices:
        warn(notice)
    return answer


def check_showing(showing: Showing, by: str | None) -> None:
    """So that a slip in these flags shows before a long read, not after it."""
    if showing.sort not in SORTS:
        raise UsageError(f"--sort must be {', '.join(SORTS)}; not {showing.sort!r}")
    whole_number(showing.examples or 0, "--examples", 0, 1000)
    if showing.every is not None:
        period_step(showing.every)
    if showing.plot is not None and by is not None:
        raise UsageError("--plot draws one answer: choose a key with query --where, not --by")
    if showing.plot is not None:
        from ..plot.files import check_target

        check_target(showing.plot)


def show(state: State, asking: QuestionOptions, showing: Showing, by: str | None) -> None:
    question = make_question(state, **asking)
    if by is not None:
        _show_by_key(state, question, showing, by)
        return
    found = answer_for(state, question)
    answer = _reported(found, showing)
    if showing.changes:
        answer["changes"] = _changes(state, question, found)
    if showing.json:
        print_json(answer)
    else:
        _print_answer(answer, showing)
        _print_legend([answer])
    if showing.plot is not None:
        from ..plot.files import save_overview

        save_overview(Clustering(found), showing.every, showing.plot)


def _show_by_key(state: State, question: Question, showing: Showing, by: str) -> None:
    answers: list[dict[str, Any]] = []
    for key, own, outcome in ask_by_key(state, question, by):
        if not isinstance(outcome, Answer):
            answers.append({"key": key, "error": str(outcome)})
            continue
        answers.append({"key": key, **_reported(outcome, showing)})
        try:
            if showing.changes:
                answers[-1]["changes"] = _changes(state, own, outcome)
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
    return report(Clustering(found), examples, showing.sort, showing.every)


def _changes(state: State, question: Question, found: Answer) -> list[dict[str, Any]]:
    return Clustering(found).changes(Clustering(ask_before(state, question, found)))


def _print_legend(answers: list[dict[str, Any]]) -> None:
    if not all(answer["exact"] for answer in answers):
        print(f"\n{LEGEND}")


def _print_answer(answer: dict[str, Any], showing: Showing) -> None:
    with_examples = showing.examples is not None or answer["method"] == "kmedoids"
    print(headline(answer), end="\n\n")
    clusters = answer["clusters"]
    for cluster in clusters:  # The heading has the key.
        shown = cluster["top_values"].items()
        cluster["top_values"] = {n: tops for n, tops in shown if n not in answer.get("key", ())}
    text_field = answer["features"][0] if "template" in clusters[0] else None
    notes = [[record_text(each, text_field)[:1000] for each in c["examples"]] for c in clusters]
    print_table(*cluster_rows(answer), notes if with_examples else ())
    if "changes" in answer:
        print("\nSince the range before:" + ("" if answer["changes"] else " no change"))
        for change in answer["changes"]:
            weights = f"{number(change['before'])} to {number(change['after'])}"
            print(f"  cluster {change['id']} {change['change']}: weight {weights}")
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
