"""Asking a state the question that the flags put, and showing the answer."""

from dataclasses import asdict
from typing import Any

from ..errors import UsageError
from ..events.quantities import whole_number
from ..query.question import Question
from ..results.ask import ask, ask_before, make_question, make_window
from ..results.clustering import Clustering
from ..results.layout import cluster_rows, headline, number, record_text
from ..results.periods import period_step
from ..results.report import SORTS, report
from ..storage.state import State
from .flags import Asking, Showing
from .terminal import print_json, print_table, warn


def question_for(state: State, asking: Asking) -> Question:
    ranges = {
        name: value
        for name, value in asdict(asking).items()
        if name not in ("k", "method", "solver")
    }
    return make_question(state, asking.method, asking.k, asking.solver, make_window(**ranges))


def answer_for(state: State, asking: Asking) -> Clustering:
    result = ask(state, question_for(state, asking))
    for notice in result.warnings:
        warn(notice)
    return result


def check_showing(showing: Showing) -> None:
    """So that a slip in these flags shows before a long read, not after it."""
    if showing.sort not in SORTS:
        raise UsageError(f"--sort must be {', '.join(SORTS)}; not {showing.sort!r}")
    whole_number(showing.examples or 0, "--examples", 0, 1000)
    if showing.every is not None:
        period_step(showing.every)
    if showing.plot is not None:
        from ..plot.files import check_target

        check_target(showing.plot)


def show(state: State, asking: Asking, showing: Showing) -> None:
    result, examples = answer_for(state, asking), showing.examples
    answer = report(result, 1 if examples is None else examples, showing.sort, showing.every)
    if showing.changes:
        answer["changes"] = result.changes(ask_before(state, question_for(state, asking), result))
    if showing.json:
        print_json(answer)
    else:
        _print_answer(answer, examples is not None or result.method == "kmedoids")
    if showing.plot is not None:
        from ..plot.files import save_overview

        save_overview(result, showing.every, showing.plot)


def _print_answer(answer: dict[str, Any], with_examples: bool) -> None:
    print(headline(answer), end="\n\n")
    clusters = answer["clusters"]
    text_field = answer["features"][0] if "template" in clusters[0] else None
    notes = [
        [record_text(example, text_field)[:1000] for example in cluster["examples"]]
        for cluster in clusters
    ]
    print_table(*cluster_rows(answer), notes if with_examples else ())
    if "changes" in answer:
        print("\nSince the range before:" + ("" if answer["changes"] else " no change"))
        for change in answer["changes"]:
            weights = f"{number(change['before'])} to {number(change['after'])}"
            print(f"  cluster {change['id']} {change['change']}: weight {weights}")
    if "periods" in answer:
        print()
        rows = [[period["start"], *map(number, period["weights"])] for period in answer["periods"]]
        print_table(["period", *(f"#{cluster['id']}" for cluster in clusters)], rows)
