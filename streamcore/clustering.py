"""`Clustering`: an answer about clusters, as users hold it."""

from functools import cached_property
from typing import Any

from ._types import Array, Floats, Integers
from .errors import UsageError
from .model import Model, model_of
from .progress_bars import showing_progress
from .questions.anomalies.oddest import oddest
from .questions.changes.of_clusters import changes_between
from .questions.changes.result import Changes
from .questions.clusters.answer import Answer
from .questions.clusters.describe import central_events, describe
from .questions.clusters.frame import cluster_columns
from .questions.clusters.intervals import total_intervals
from .questions.clusters.periods import weights_by_period
from .questions.clusters.report import answer_report
from .questions.clusters.tree.result import Tree
from .questions.clusters.wording import as_html, report_lines
from .questions.range.events import as_frame
from .records.quantities import Duration, whole_number
from .store.pickles_v0 import public_part, stored_part
from .store.pickles_v1 import Plain, answer_from, plain_answer


class Clustering:
    """Clusters, heaviest first. It refers to the stored events that it was fitted on, and does not
    change when the summary does."""

    def __init__(self, answer: Answer) -> None:
        self._answer, fit = answer, answer.fit
        self.method: str = fit.method
        self.k: int = len(fit.centres)
        #: The name of each coordinate.
        self.features: list[str] = list(answer.features)
        #: (k, d), in the input's units; or the k medoids, where events are strings or objects.
        self.centers: Array = answer.centres
        self.weights: Floats = fit.weights
        self.cluster_ids: Integers = answer.identity.ids.copy()
        #: Σ weight x distance² for k-means and Σ weight x distance for medoids, after scaling.
        self.cost: float = fit.cost
        #: A 90% interval for what these centres cost on all the events of the range.
        self.cost_interval: tuple[float, float] = fit.cost_interval
        #: Whether no event of the range was sampled away.
        self.exact: bool = fit.selection.exact
        #: With k="auto": the cost and the score of each k that was tried.
        self.scores: list[dict[str, float]] = [score._asdict() for score in fit.scores]
        self.warnings: list[str] = list(answer.notices)

    @property
    def structure(self) -> str | None:
        """With k="auto": "clear" or "weak" groups, "none", or "capped" by `max_k`."""
        return self._answer.fit.structure

    @property
    def runners_up(self) -> list[int]:
        """With k="auto": the next best numbers of clusters, the best first."""
        return list(self._answer.fit.runners_up)

    @cached_property
    def weight_intervals(self) -> Floats:
        """(k, 2): a 90% interval for each weight. Its ends are equal where the weight is exact."""
        fit = self._answer.fit
        return total_intervals(fit.selection, fit.labels, self.k, of_counts=False)

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        """For each cluster, its medoid or the stored event nearest its centre, as a record."""
        return central_events(self._answer)

    def predict(self, X: Any) -> Integers:
        """The id of each event's nearest cluster. `X` is in any form that `Summary.add` takes."""
        assigner = self._answer.assigner
        return assigner.assign(assigner.points(X)).cluster

    def describe(self, examples: int = 3) -> list[dict[str, Any]]:
        """For each cluster: its share, quantiles, distinctive features, top values and examples."""
        return describe(self._answer, whole_number(examples, "examples", 0, 1000))

    def over_time(self, every: Duration) -> tuple[Array, Floats]:
        """Each period's start as datetime64, and the (periods, k) weights."""
        periods = weights_by_period(self._answer, every)
        return periods.starts.astype("datetime64[us]"), periods.weights

    def intervals_over_time(self, every: Duration) -> Floats:
        """(periods, k, 2): a 90% interval for each weight of `over_time`."""
        return weights_by_period(self._answer, every).intervals

    def changes(self, earlier: "Clustering") -> Changes:
        """The clusters that appeared, vanished, moved, grew or shrank since the earlier answer.

        The list's `comparable` is false if the samples were too thin to tell.
        """
        if not isinstance(earlier, Clustering) or earlier.features != self.features:
            raise UsageError("changes needs an earlier result for the same features")
        changes, comparable, notices = changes_between(earlier._answer, self._answer)
        return Changes.of({"changes": changes, "comparable": comparable, "warnings": notices})

    def tree(self) -> Tree:
        """The clusters as a hierarchy, which can be cut into any number of groups."""
        with showing_progress():
            return Tree(self._answer, self)

    def model(self) -> Model:
        """The centres, and what else it takes to label and score events, with no stored event."""
        return model_of(self._answer)

    def oddest(self, count: int = 10) -> list[dict[str, Any]]:
        """The range's stored events with the highest anomaly scores, each with its reason."""
        answer, count = self._answer, whole_number(count, "oddest", 0, 10_000)
        return oddest(answer.own_scorer, answer.fit.selection.events, count)

    def to_dict(self, examples: int = 1) -> dict[str, Any]:
        """What `--json` prints and the service sends."""
        return answer_report(self._answer, whole_number(examples, "examples", 0, 1000))

    def to_frame(self, library: str = "pandas", *, details: bool = False) -> Any:
        """A row for each cluster, for "pandas", "polars" or "arrow": centre, `id` and `weight`.

        A category has a column of shares for each value, and an hour or weekday has one column.
        `details` adds all that the table shows: intervals, shares, traits, a label or a template.
        """
        return as_frame(cluster_columns(self._answer, details), library)

    def __getstate__(self) -> Plain:
        return public_part(vars(self)) | {"_stored": plain_answer(self._answer)}

    def __setstate__(self, state: Plain) -> None:
        vars(self).update(public_part(state), _answer=answer_from(stored_part(state)))

    def __repr__(self) -> str:
        return (
            f"<Clustering by {self.method}: k={self.k}, cost={self.cost:.6g}, exact={self.exact}>"
        )

    def __str__(self) -> str:
        """The table that the command prints."""
        return "\n".join(report_lines(self.to_dict()))

    def _repr_html_(self) -> str:
        return as_html(self.to_dict())


def answer_of(result: Clustering) -> Answer:
    """For streamcore's own doors: this is not public."""
    return result._answer
