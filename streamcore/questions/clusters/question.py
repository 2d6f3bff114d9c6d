"""A question about clusters, from its options."""

from typing import Literal, NamedTuple, Unpack

from ...errors import UsageError
from ...spaces.base import Space
from ...spelling import option
from ...state.state import State
from ..options import declared
from ..range.options import EventOptions
from ..range.scope import Scope, scope_of
from ..reading import read_options
from .options import FitOptions

_OWN = declared(FitOptions).keys() - declared(EventOptions).keys()


class Question(NamedTuple):
    scope: Scope
    method: Literal["kmeans", "kmedoids"]
    k: int | Literal["auto", "fastest"]
    solver: Literal["pam", "alternate"]
    effort: Literal["normal", "high"] = "normal"
    balanced: bool = False
    #: The largest k that "auto" may choose, if that is not the summary's `max_k`.
    most_k: int | None = None


def make_question(state: State, **options: Unpack[FitOptions]) -> Question:
    asked = read_options(FitOptions, options)
    if asked["method"] is None:
        by_mean = state.space.has_mean and asked["k"] != "fastest"
        asked["method"] = "kmeans" if by_mean else "kmedoids"
    question = Question(scope_of(state, asked), **{name: asked[name] for name in _OWN})
    _require_answerable(state.space, question)
    return question


def _require_answerable(space: Space, question: Question) -> None:
    if question.method == "kmeans" and not space.has_mean:
        raise UsageError(
            f"the {space.name} metric has no mean, so k-means is not defined: use kmedoids"
        )
    if question.balanced and question.method != "kmeans":
        raise UsageError(
            f"{option('balanced')} needs k-means, and so the euclidean or cosine metric"
        )
    if question.method == "kmeans" and question.k == "fastest":
        raise UsageError(f"{option('k')} can be 'fastest' only for kmedoids")
