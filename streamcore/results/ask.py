"""From a question as users put it to its answer."""

from typing import Any

from ..errors import DataError, UsageError
from ..events.quantities import Duration, microseconds, whole_number
from ..events.times import Moment, iso, moment
from ..query.identity import Identity, identify
from ..query.question import Question, answer, require_answerable
from ..query.window import EmptyRangeError, Window, preceding
from ..storage.options import MOST_K
from ..storage.state import State
from .advice import advise
from .clustering import Clustering


class EmptySummaryError(DataError):
    """There is nothing to cluster yet."""


def make_window(
    *,
    last: Duration | None = None,
    last_events: int | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    half_life: Duration | None = None,
    now: Moment | None = None,
) -> Window:
    window = Window(
        None if last is None else microseconds(last, "last"),
        None if last_events is None else whole_number(last_events, "last_events", 1, 2**62),
        None if since is None else moment(since, "since"),
        None if until is None else moment(until, "until"),
        None if half_life is None else microseconds(half_life, "half_life"),
        None if now is None else moment(now, "now"),
    )
    if window.since is not None and window.until is not None and window.since >= window.until:
        raise UsageError("the range is empty: since must be earlier than until")
    return window


def parse_k(k: int | str) -> Any:
    if k in ("auto", "fastest"):
        return k
    if isinstance(k, str) and not (k.isascii() and k.removeprefix("-").isdigit() and len(k) < 20):
        raise UsageError(f"k must be a whole number, 'auto' or 'fastest', not {k[:40]!r}")
    return whole_number(int(k) if isinstance(k, str) else k, "k", 1, MOST_K)


def make_question(
    state: State, method: str | None, k: int | str, solver: str, window: Window
) -> Question:
    """With no `method`, it is k-means wherever that is defined."""
    if method not in (None, "kmeans", "kmedoids"):
        raise UsageError(f"method must be kmeans or kmedoids, not {method!r}")
    if solver not in ("pam", "alternate"):
        raise UsageError(f"solver must be 'pam' or 'alternate', not {solver!r}")
    k = parse_k(k)
    by_mean = method == "kmeans" or (method is None and state.space.has_mean and k != "fastest")
    question = Question(
        "kmeans" if by_mean else "kmedoids", k, "pam" if solver == "pam" else "alternate", window
    )
    require_answerable(state.space, question)
    return question


def ask(
    state: State, question: Question, previous: Identity | None = None, advice: bool = True
) -> Clustering:
    stream = state.stream
    if stream is None or not stream.parts:
        why = "no events have been added" if not state.count else "every event has weight zero"
        raise EmptySummaryError(f"the summary is empty: {why}")
    fit = answer(stream, question)
    notices = [*fit.notices, *(advise(state) if advice else [])]
    if strays := stream.time.strays:
        notices.append(
            f"{strays:,} {'event is' if strays == 1 else 'events are'} stamped in the future, up to "
            f"{iso(stream.clock.latest or 0)}. Recent ranges and retention count from {iso(state.now or 0)}"
        )
    return Clustering(fit, identify(fit.space, fit.centres, previous), state, notices)


def ask_before(state: State, question: Question, result: Clustering) -> Clustering:
    """The same question about the range just before `result`'s, with ids that match its."""
    assert state.stream is not None
    earlier = question._replace(window=preceding(state.stream, question.window))
    try:
        return ask(state, earlier, result._identity, advice=False)
    except EmptyRangeError as error:
        raise EmptyRangeError(
            f"there is nothing before that range to compare with: {error}"
        ) from None
