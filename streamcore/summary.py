"""`Summary`, the one object that users hold."""

import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Unpack, overload

from .clustering import Clustering, answer_of
from .coreset import Coreset
from .errors import StreamcoreWarning, UsageError
from .intake.arguments import add_arguments
from .intake.choosing import choices
from .intake.rejects import checked_on_error
from .model import Model, parts_of
from .progress_bars import showing_progress
from .questions.changes.baseline import names_a_range, no_such_baseline
from .questions.changes.comparison import comparison_for
from .questions.changes.default_range import with_default_range
from .questions.changes.options import ChangeOptions
from .questions.changes.other_summary import OtherSummary
from .questions.changes.result import Changes
from .questions.clusters.answer import Answer, ask
from .questions.clusters.by_key import ask_by_key
from .questions.clusters.identity import Identity
from .questions.clusters.labels import with_label
from .questions.clusters.options import FitOptions
from .questions.clusters.question import make_question
from .questions.counts.options import CountOptions
from .questions.counts.report import counts_report
from .questions.incidents.options import IncidentOptions
from .questions.incidents.report import incidents_report
from .questions.options import showing_options
from .questions.patterns.options import PatternOptions
from .questions.patterns.report import PatternQuestion
from .questions.patterns.result import Patterns
from .questions.picks.picking import pick_from
from .questions.picks.result import Picks
from .questions.quantiles.options import QuantileOptions
from .questions.quantiles.report import quantiles_report
from .questions.range.options import EventOptions
from .questions.range.sample import sample_for
from .questions.wording import key_text
from .records.dates import DateOrder
from .records.names import comma_list
from .records.numbers import DecimalMark
from .records.quantities import Duration
from .records.schema import field_names, make_schema
from .runtime.merging import merged
from .runtime.saved import Saved, load_saved
from .spaces.metrics import Metric
from .state.shape import make_shape
from .state.state import State
from .store.container import FilePath
from .store.files import sole_writer
from .store.history import claimed, with_history
from .store.saving import encode_state, save_state
from .store.statefile import decode_state
from .store.upkeep import trimmed


class Summary:
    """A bounded, weighted sample of a stream, which answers for any k and any range.

    It is a merge-and-reduce tree of sensitivity-sampled coresets, and beside it, for events with
    times or keys, a timeline of exact totals and small samples. Any thread may add or ask at any
    time: a question sees all of a batch or none of it.

    >>> summary = Summary()
    >>> summary.add([[0, 0], [0, 2], [10, 10]])
    >>> summary.kmeans(2).centers.tolist()
    [[0.0, 1.0], [10.0, 10.0]]

    Args:
        max_k: The largest k that the sample is built for.
        size: The events in a bucket, and in `coreset()`. By default 200 x max_k, at least 4,096,
            and fewer for a large max_k on wide vectors.
        metric: euclidean, manhattan, cosine, haversine, levenshtein, tokens, or a function.
        scale: "standard" divides each feature by its standard deviation, "none" does not, and "auto"
            does where their units differ. By default "auto" if the features are chosen, else "none".
        features: The fields of a frame or dict to cluster, such as "a,log(b),onehot(c),d/e,hour(t)".
            By default its measurements are chosen, as `chosen` then shows.
        keep: Other fields to carry along with the events.
        label: A text field to carry along, whose distinctive words name each cluster.
        fill: For gaps in the features: a value, "mean", "median", "nearest" or "none"; or a dict of
            those by field. By default "nearest" if the features are chosen, else "none".
        project: Store wide or sparse input in this many coordinates, by a random projection.
        date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/2024.
        time_format: A `strptime` pattern for times; or "s", "ms", "us", "ns" or "excel".
        tz: The zone of times that name none, and of days and months, such as "Europe/Paris".
        decimal: "." or ",", for text such as 1,234 that could be read either way.
        on_error: The default for `add`.
        memory: A cap on `nbytes`, such as "64MB". By default 256 MB, or eight buckets if more.
        retain: Forget events this much older than the newest, such as "7d".
        by: Fields whose values make a key, such as "tenant". Each key gets exact counts and its own
            share of the sample.
        resolution: The width of the timeline's slices. By default an hour.
        history: A folder for the timeline's closed slices, which memory then does not coarsen.
        seed: The same events, order and seed give the same summary.
        threads: By default the machine's cores, up to eight.
    """

    _on_error = "fail"

    def __init__(
        self,
        *,
        max_k: int = 32,
        size: int | None = None,
        metric: Metric = "euclidean",
        scale: str | None = None,
        features: str | Sequence[str] | None = None,
        keep: str | Sequence[str] | None = None,
        fill: float | str | Mapping[str, float | str] | None = None,
        memory: int | str | None = None,
        retain: Duration | None = None,
        seed: int = 0,
        threads: int | None = None,
        by: str | Sequence[str] | None = None,
        resolution: Duration | None = None,
        history: FilePath | None = None,
        label: str | None = None,
        project: int | None = None,
        date_order: DateOrder | None = None,
        time_format: str | None = None,
        tz: str | None = None,
        decimal: DecimalMark | None = None,
        on_error: str = "fail",
    ) -> None:
        name = "callable" if callable(metric) else metric
        shape = make_shape(
            max_k=max_k,
            size=size,
            metric=name,
            scale=scale,
            memory=memory,
            retain=retain,
            seed=seed,
            resolution=resolution,
        )
        schema = make_schema(
            features=features,
            keep=keep,
            fill=fill,
            by=by,
            label=label,
            project=project,
            date_order=date_order,
            time_format=time_format,
            tz=tz,
            decimal=decimal,
        )
        self._on_error = checked_on_error(on_error)
        self._state = with_history(State.new(shape, schema, threads, metric), history)
        self._writing = threading.Lock()
        # Whoever names the features has looked at them.
        self._advise = features is None or (isinstance(features, str) and features == "*")

    @classmethod
    def _of(cls, state: State) -> "Summary":
        summary = cls.__new__(cls)
        summary._state, summary._writing, summary._advise = state, threading.Lock(), False
        return summary

    @classmethod
    def load(cls, path: FilePath, metric: Metric | None = None) -> "Summary":
        """Open a state file, or a folder of them as one, which may be on S3.

        `metric` is your own function, if the summary was built with one.
        """
        return cls._of(load_saved(path, metric))

    @property
    def count(self) -> int:
        """How many events have been added."""
        return self._state.count

    @property
    def rejected(self) -> dict[str, int]:
        """How many bad records were skipped, by cause."""
        return dict(self._state.tally.rejected)

    @property
    def chosen(self) -> dict[str, str]:
        """The arguments that were chosen from the first records. `Summary(**chosen)` does the same."""
        return choices(self._state)

    @property
    def nbytes(self) -> int:
        """The memory that the stored events take."""
        return self._state.nbytes

    def add(
        self,
        X: Any,
        weights: Any = None,
        times: Any = None,
        keep: Any = None,
        *,
        on_error: str | None = None,
    ) -> None:
        """Take events: all of them, or none with a `ValueError` that names the bad row.

        Args:
            X: An (n, d) array or list, a frame, dicts, or strings for a text metric. Or any
                iterable of those, or an Arrow stream, which is read a batch at a time.
            weights: One for each event, or the name of a field of X.
            times: Datetimes or epoch seconds, one for each event; or the name of a field of X.
            keep: More fields to carry along, as a frame or a dict of columns.
            on_error: "fail", or "skip" to leave bad rows out and count them in `rejected`.
        """
        skips = checked_on_error(on_error or self._on_error) == "skip"
        with self._writing:
            self._state = add_arguments(self._state, X, weights, times, keep, skips)

    def merge(self, other: "Summary") -> None:
        """Take in another summary's events, each once. That one is unchanged.

        A `ValueError` names the events that both hold, unless one holds all of the other's.
        """
        if not isinstance(other, Summary):
            raise UsageError(f"merge takes a Summary, not {type(other).__name__}")
        with self._writing:
            self._state = merged([("this summary", self._state), ("the other", other._state)])[0]

    @overload
    def kmeans(
        self,
        k: int | str = ...,
        /,
        previous: Clustering | Model | None = ...,
        *,
        label: str | None = ...,
        **options: Unpack[FitOptions],
    ) -> Clustering: ...

    @overload
    def kmeans(
        self,
        k: int | str = ...,
        /,
        *,
        by: str | Sequence[str],
        label: str | None = ...,
        **options: Unpack[FitOptions],
    ) -> dict[Any, Clustering]: ...

    @showing_options(FitOptions, "k", "method", "solver")
    def kmeans(
        self,
        k: int | str = "auto",
        previous: Clustering | Model | None = None,
        *,
        by: str | Sequence[str] | None = None,
        label: str | None = None,
        **options: Any,
    ) -> Clustering | dict[Any, Clustering]:
        """Weighted k-means on the stream, or on a range of it.

        Args:
            k: The number of clusters, or "auto".
            previous: An earlier result or model, whose cluster ids carry over.
            by: Gives a dict with a result for each key: a value, or a tuple for several fields.
            label: A kept text, whose distinctive words name each cluster.
        """
        return self._ask(previous, by, label, method="kmeans", k=k, solver="pam", **options)

    @overload
    def kmedoids(
        self,
        k: int | str = ...,
        solver: str = ...,
        /,
        previous: Clustering | Model | None = ...,
        *,
        label: str | None = ...,
        **options: Unpack[FitOptions],
    ) -> Clustering: ...

    @overload
    def kmedoids(
        self,
        k: int | str = ...,
        solver: str = ...,
        /,
        *,
        by: str | Sequence[str],
        label: str | None = ...,
        **options: Unpack[FitOptions],
    ) -> dict[Any, Clustering]: ...

    @showing_options(FitOptions, "k", "method", "solver")
    def kmedoids(
        self,
        k: int | str = "auto",
        solver: str = "pam",
        previous: Clustering | Model | None = None,
        *,
        by: str | Sequence[str] | None = None,
        label: str | None = None,
        **options: Any,
    ) -> Clustering | dict[Any, Clustering]:
        """Weighted k-medoids, whose centres are real events.

        Args:
            k: As for `kmeans`. "fastest" runs the alternating method at the k for which it
                computes the fewest distances.
            solver: "pam" (FasterPAM) or "alternate".
            previous: An earlier result or model, whose cluster ids carry over.
            by, label: As for `kmeans`.
        """
        return self._ask(previous, by, label, method="kmedoids", k=k, solver=solver, **options)

    @overload
    def counts(self, **options: Unpack[CountOptions]) -> list[dict[str, Any]]: ...

    @overload
    def counts(
        self,
        by: str | Sequence[str] | None,
        every: Duration | None = ...,
        **options: Unpack[EventOptions],
    ) -> list[dict[str, Any]]: ...

    @showing_options(CountOptions)
    def counts(
        self,
        by: str | Sequence[str] | None = None,
        every: Duration | None = None,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """Totals, with no clustering: a dict for each key and period, with its `count`."""
        report = counts_report(self._state, by=by, every=every, **options)
        _warn(report["warnings"])
        return list(report["counts"])

    @showing_options(QuantileOptions)
    def quantiles(self, field: str, **options: Unpack[QuantileOptions]) -> list[dict[str, Any]]:
        """A dict for each key, period and `q`, with its `value` and a 90% `interval`.

        >>> summary = Summary()
        >>> summary.add([{"ms": ms} for ms in (12, 15, 31, 18, 950)])
        >>> [(each["q"], each["value"]) for each in summary.quantiles("ms")]
        [(0.5, 18.0), (0.99, 950.0)]

        Args:
            field: A feature, or a kept field that holds numbers.
        """
        report = quantiles_report(self._state, field, **options)
        _warn(report["warnings"])
        return list(report["quantiles"])

    @showing_options(PatternOptions)
    def patterns(self, **options: Unpack[PatternOptions]) -> Patterns:
        """Every pattern of the text, with its exact count. It needs the tokens metric."""
        found = Patterns(PatternQuestion(self._state, options))
        _warn(found.warnings)
        return found

    @showing_options(ChangeOptions)
    def changes(self, **options: Unpack[ChangeOptions]) -> Changes:
        """How a range differs from a baseline, in its total, its keys, and its clusters or patterns.

        With no range, it is the last hour, day or week; or against another summary, all of this
        one. `against` may be that `Summary`, or the path of its state file.
        """
        state, against = self._state, options.get("against", "usual")
        if isinstance(against, Summary):
            options["against"] = OtherSummary("the other summary", against._state)
        elif not names_a_range(against):
            if not (isinstance(against, str | os.PathLike) and Saved(against).version()):
                raise no_such_baseline(against)
            other = load_saved(against, state.space.function)
            options["against"] = OtherSummary(os.fspath(against), other)
        found = Changes.of(comparison_for(state, **with_default_range(state, options)).report())
        _warn(found.warnings)
        return found

    @showing_options(IncidentOptions)
    def incidents(self, **options: Unpack[IncidentOptions]) -> list[dict[str, Any]]:
        """A dict for each incident that a watch would have sent, with its `changes` and `causes`."""
        report = incidents_report(self._state, **options)
        _warn(report["warnings"])
        return list(report["incidents"])

    @showing_options(EventOptions)
    def coreset(
        self, *, size: int | None = None, all: bool = False, **options: Unpack[EventOptions]
    ) -> Coreset:
        """At most `size` real events, weighted to stand for the stream, or for a range of it.

        Args:
            size: By default the summary's own. It gets no more events than are stored.
            all: Every stored event of the range, however many.
        """
        state = self._state
        events, notices = sample_for(state, all, size, **options)
        _warn(notices)
        return Coreset(events, state.schema)

    @showing_options(EventOptions)
    def pick(self, n: int = 100, **options: Unpack[EventOptions]) -> Picks:
        """`n` real records that cover the data, small topics included, each with its `row` of the input.

        >>> summary = Summary()
        >>> summary.add([[0.0], [0.1], [0.2], [9.0]])
        >>> summary.pick(2).rows.tolist()
        [1, 3]
        """
        state = self._state
        with showing_progress():
            picked = pick_from(state, n=n, **options)
        _warn(notices := picked.notices_with_rows(state))
        return Picks.of(picked.table(state), picked.rows, notices)

    def save(self, path: FilePath) -> None:
        """Write the state file, atomically. It holds real events."""
        with sole_writer(path):
            with self._writing:
                state = self._state = trimmed(claimed(self._state, path), path)
            save_state(state, path)

    def _ask(
        self,
        previous: Clustering | Model | None,
        by: str | Sequence[str] | None,
        label: str | None,
        **options: Unpack[FitOptions],
    ) -> Clustering | dict[Any, Clustering]:
        state, earlier = with_label(self._state, label), identity_of(previous, self._state)
        question = make_question(state, **options)
        if by is None:
            with showing_progress():
                answer = ask(state, question, earlier, self._advise)
            _warn(answer.notices, stacklevel=4)
            return Clustering(answer)
        if previous is not None:
            raise UsageError("previous is one key's result: give it with where, not with by")
        results = {}
        with showing_progress():
            outcomes = list(ask_by_key(state, question, field_names(by)))
        for key, outcome in outcomes:
            if isinstance(outcome, Answer):
                values = tuple(key.values())
                results[values if len(values) > 1 else values[0]] = Clustering(outcome)
            notices = outcome.notices if isinstance(outcome, Answer) else [f"no result: {outcome}"]
            _warn([f"{key_text(key)}: {notice}" for notice in notices], stacklevel=4)
        return results

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._state
        stored = encode_state(state), state.space.function, state.settings.threads
        return _restore, (*stored, self._on_error)

    def __repr__(self) -> str:
        shape = self._state.shape
        return f"<Summary of {self.count:,} events: metric={shape.metric}, size={shape.size}>"


def identity_of(previous: Clustering | Model | None, state: State) -> Identity | None:
    if isinstance(previous, Model):
        assigner, identity, _ = parts_of(previous)
        own = state.feature_names, state.space.name
        if state.count and (previous.features, assigner.space.name) != own:
            raise UsageError(
                f"the previous model is for other features: {comma_list(previous.features)} by the "
                f"{assigner.space.name} metric, not {comma_list(own[0])} by {own[1]}"
            )
        return identity
    if previous is not None and not isinstance(previous, Clustering):
        raise UsageError(f"previous must be an earlier result, not {type(previous).__name__}")
    return None if previous is None else answer_of(previous).identity


def _warn(notices: list[str], stacklevel: int = 3) -> None:
    for notice in notices:
        warnings.warn(notice, StreamcoreWarning, stacklevel=stacklevel)


# These two are how streamcore's other doors pass a summary on. They are not public.
def state_of(summary: Summary) -> State:
    return summary._state


def summary_of(state: State) -> Summary:
    return Summary._of(state)


def _restore(data: bytes, metric: Metric | None, threads: int, on_error: str = "fail") -> Summary:
    """Pickles name this function, so it keeps its name and its place."""
    summary = Summary._of(decode_state(data, "the pickled summary", metric, threads))
    summary._on_error = on_error
    return summary
