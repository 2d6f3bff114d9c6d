"""Clusters as JSON."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from ...errors import DataError
from ...state.state import State
from ..anomalies.oddest import oddest
from ..range.auto_period import about_periods, chosen_period
from ..range.events import plain_data
from ..reading import options_among, read_options
from .answer import Answer, ask
from .by_key import ask_by_key
from .describe import central_events, describe
from .identity import IdSource
from .intervals import total_intervals
from .labels import with_label
from .options import ClusterOptions, FitOptions
from .periods import periods_report
from .projection import drawing
from .question import make_question

# Each bar of a chart is a stack of clusters.
_MOST_PERIODS = 100


class ClusterQuestion:
    """Making one checks its options, which needs no event yet."""

    def __init__(self, state: State, options: Mapping[str, Any], most_k: int | None = None) -> None:
        self.asked = read_options(ClusterOptions, options)
        self.state = with_label(state, self.asked["label"])
        question = make_question(state, **options_among(FitOptions, options))
        self.question = question._replace(most_k=most_k)
        self.every = chosen_period(state, question.scope.window, self.asked["every"], _MOST_PERIODS)

    def report(self, ids: IdSource | None, points: int = 0) -> dict[str, Any]:
        """`points` asks for about so many, with all else that a page needs to draw the answer."""
        if self.asked["by"] is not None:
            return {"answers": list(self._by_key(ids, points))}
        return self.report_of(ask(self.state, self.question, ids), points)

    def report_of(self, answer: Answer, points: int = 0) -> dict[str, Any]:
        asked = self.asked
        report = answer_report(answer, 1 if asked["examples"] is None else asked["examples"])
        order = _order(report["clusters"], asked["sort"])
        report["clusters"] = [report["clusters"][place] for place in order]
        if asked["oddest"]:
            events = answer.fit.selection.events
            report["oddest"] = oddest(answer.own_scorer, events, asked["oddest"])
        if asked["tree"]:
            from .tree.hierarchy import Hierarchy  # Few questions need its solver.
            from .tree.report import tree_report

            report["tree"] = tree_report(answer, Hierarchy(answer.fit), asked["tree"])
        if self.every is not None:
            report["periods"] = periods_report(answer, self.every, order)
        if points:
            report |= drawing(answer, report, points)
        if points or asked["every"] == "auto":
            report |= about_periods(self.state, self.question.scope.window, self.every)
        return report

    def _by_key(self, ids: IdSource | None, points: int) -> Iterator[dict[str, Any]]:
        for key, outcome in ask_by_key(self.state, self.question, self.asked["by"], ids):
            if isinstance(outcome, DataError):
                yield {"key": key, "error": str(outcome)}
            else:
                yield {"key": key, **self.report_of(outcome, points)}


def answer_report(answer: Answer, examples: int = 1) -> dict[str, Any]:
    fit, k = answer.fit, len(answer.fit.centres)
    total = total_intervals(fit.selection, 0 * fit.labels, 1, of_counts=False)[0]
    columns = fit.weights.tolist(), fit.intervals.weights.tolist(), answer.centres.tolist()
    report = {
        "method": fit.method,
        "k": k,
        "features": answer.features,
        "metric": fit.space.name,
        "events": answer.count,
        "rejected": sum(answer.tally.rejected.values()),
        "filtered": answer.tally.filtered,
        "weight": float(fit.weights.sum()),
        "weight_interval": total.tolist(),
        "cost": fit.cost,
        "cost_interval": fit.cost_interval,
        "exact": fit.selection.exact,
        "warnings": answer.notices,
        "clusters": [
            {
                "id": about["id"],
                "weight": weight,
                "weight_interval": interval,
                "center": centre,
                "event": event,
                **about,
            }
            for weight, interval, centre, event, about in zip(
                *columns, central_events(answer), describe(answer, examples), strict=True
            )
        ],
    }
    if answer.schema.is_projected:
        report["projected"] = answer.schema.width
    if fit.scores:
        report["scores"] = [score._asdict() for score in fit.scores]
    if fit.structure:
        report |= {"structure": fit.structure, "runners_up": fit.runners_up}
    return dict(plain_data(report))


def silent_report(state: State) -> dict[str, Any]:
    """What stands for the answer about a range with no events."""
    empty = {"k": 0, "weight": 0.0, "weight_interval": [0.0, 0.0], "exact": True, "clusters": []}
    return {"features": state.feature_names, "events": state.count, "warnings": [], **empty}


def _order(clusters: list[dict[str, Any]], sort: str) -> list[int]:
    places = list(range(len(clusters)))
    if sort == "new":
        firsts = [cluster["first_seen"] for cluster in clusters]
        firsts = [datetime.fromisoformat(at) if isinstance(at, str) else at for at in firsts]
        return sorted(places, key=firsts.__getitem__, reverse=True)
    return places[::-1] if sort == "rare" else places
