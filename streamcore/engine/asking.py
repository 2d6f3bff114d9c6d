"""From a question as users put it to its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

from ..errors import DataError, UsageError
from ..query.fit import Fit, Question, fit_for, require_answerable
from ..query.identity import Identity, identify
from ..query.window import EmptyRangeError, Window, preceding
from ..records.quantities import microseconds, whole_number
from ..records.schema import Schema
from ..records.times import iso, moment
from .advice import advise
from .assigner import Assigner
from .question import Option, QuestionOptions, RangeOptions, declared
from .shape import MOST_K
from .state import State, Tally

_OPTIONS, _RANGE = declared(QuestionOptions), declared(RangeOptions)


class EmptySummaryError(DataError):
    """There is nothing to cluster yet."""


@dataclass(frozen=True, eq=False)
class Answer:
    """A fit, with what is needed from its state. It keeps none of the other stored events."""

    fit: Fit
    identity: Identity
    schema: Schema
    features: list[str]
    count: int
    tally: Tally
    notices: list[str]

    @cached_property
    def assigner(self) -> Assigner:
        return Assigner.of(self.fit, self.identity.ids, self.schema)


def parse_k(k: int | str) -> Any:
    if k in ("auto", "fastest"):
        return k
    if isinstance(k, str) and not (k.isascii() and k.removeprefix("-").isdigit() and len(k) < 20):
        raise UsageError(f"k must be a whole number, 'auto' or 'fastest', not {k[:40]!r}")
    return whole_number(int(k) if isinstance(k, str) else k, "k", 1, MOST_K)


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "DURATION": microseconds,
    "TIME": moment,
    "N": lambda value, name: whole_number(value, name, 1, 2**62),
    "N|auto|fastest": lambda value, _: parse_k(value),
}


def make_question(state: State, **options: Unpack[QuestionOptions]) -> Question:
    for name in options.keys() - _OPTIONS.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    asked = {n: _read(options.get(n, option.default), n, option) for n, option in _OPTIONS.items()}
    window = Window(**{name: asked.pop(name) for name in _RANGE})
    if window.since is not None and window.until is not None and window.since >= window.until:
        raise UsageError("the range is empty: since must be earlier than until")
    if asked["method"] is None:
        by_mean = state.space.has_mean and asked["k"] != "fastest"
        asked["method"] = "kmeans" if by_mean else "kmedoids"
    question = Question(**asked, window=window)
    require_answerable(state.space, question)
    return question


def ask(
    state: State, question: Question, previous: Identity | None = None, advice: bool = True
) -> Answer:
    stream = state.stream
    if stream is None or not stream.parts:
        why = "no events have been added" if not state.count else "every event has weight zero"
        raise EmptySummaryError(f"the summary is empty: {why}")
    fit = fit_for(stream, question)
    notices = [*fit.notices, *(advise(state) if advice else [])]
    if strays := stream.time.strays:
        notices.append(
            f"{strays:,} {'event is' if strays == 1 else 'events are'} stamped in the future, up to "
            f"{iso(stream.clock.latest or 0)}. Recent ranges and retention count from {iso(state.now or 0)}"
        )
    ids = identify(fit.space, fit.centres, previous)
    return Answer(fit, ids, state.schema, state.feature_names, state.count, state.tally, notices)


def ask_before(state: State, question: Question, answer: Answer) -> Answer:
    """The same question about the range just before `answer`'s, with ids that match its."""
    assert state.stream is not None
    earlier = question._replace(window=preceding(state.stream, question.window))
    try:
        return ask(state, earlier, answer.identity, advice=False)
    except EmptyRangeError as error:
        message = f"there is nothing before that range to compare with: {error}"
        raise EmptyRangeError(message) from None


def _read(value: Any, name: str, option: Option) -> Any:
    if value is None and option.default is None:
        return None
    if option.form in _READERS:
        return _READERS[option.form](value, name)
    if value not in (choices := option.form.split("|")):
        raise UsageError(f"{name} must be {' or '.join(choices)}, not {value!r}")
    return value
