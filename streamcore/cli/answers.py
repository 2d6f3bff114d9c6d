"""Asking a state the question that the flags put, and showing the answer."""

from typing import Any

from ..engine.asking import Answer, ask, ask_before, make_question
from ..engine.question import QuestionOptions
from ..engine.state import State
from ..errors import UsageError
from ..records.quantities import whole_number
from ..results.clustering import Clustering
from ..results.layout import cluster_rows, headline, number, record_text
from ..results.periods import period_step
from ..results.report import SORTS, report
from .flags import Showing
from .terminal import print_json, print_table, warn


def answer_for(state: State, asking: QuestionOptions) -> Answer:
    answer = ask(state, make_question(state, **asking))
    for notice in answer.notices:
        warn(notice)
    return answer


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


def show(state: State, asking: QuestionOptions, showing: Showing) -> None:
    found, examples = answer_for(state, asking), showing.examples
    result = Clustering(found)
    answer = report(result, 1 if examples is None else examples, showing.sort, showing.every)
    if showing.changes:
        before = ask_before(state, make_question(state, **asking), found)
        answer["changes"] = result.changes(Clustering(before))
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
    notes = [[record_text(each, text_field)[:1000] for each in c["examples"]] for c in clusters]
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
