"""The series of the reference's clusters, and of the events that are far from all of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...errors import DataError
from ...kernels.surprise import COUNT, RISING_COUNT
from ...spaces.vectors import VectorSpace
from ..clusters.answer import Answer, answer_of
from ..clusters.fit import Fit, fit_to
from ..clusters.identity import IdSource
from ..clusters.outsiders import OutsideIds, alone, stray
from ..clusters.question import Question
from ..clusters.report import answer_report
from ..clusters.wording import cluster_text
from ..range.coverage import Coverage
from ..range.noise import Noise
from ..range.scope import stream_of
from ..range.window import Selection
from .series import FEWEST_KNOWN, Amounts, Series, Survey

_MOST_CELLS, _SIZES_FITTED = 3_000_000, 2
#: Under a metric that is not of vectors, only so many of the latest stored events are measured.
_MOST_MEASURED = 50_000
#: An event is far if it is this many times as far out as all but a few of its cluster's.
_FAR, _FEW = 1.5, 0.005


def cluster_series(
    survey: Survey,
    question: Question,
    ids: Callable[[], IdSource | None],
    is_by_key: bool,
    share: float,
    total: Series,
) -> list[Series]:
    state, events, periods = survey.state, survey.events, survey.periods
    if len(survey.reference) < FEWEST_KNOWN:
        return []
    try:
        fit = _reference_fit(survey, question)
    except DataError:  # The reference is too thin for k.
        return []
    k, first = len(fit.centres), 0
    if not isinstance(fit.space, VectorSpace) and len(events) > _MOST_MEASURED:
        first = min(int(np.sort(survey.places)[-_MOST_MEASURED]), survey.judged - 1)
    measured = survey.places >= first
    labels, is_far = np.full(len(events), -1), np.zeros(len(events), bool)
    labels[measured], distances = fit.space.nearest(events.where(measured).points, fit.centres)
    weights = fit.selection.events.weights
    reaches = [
        np.quantile(fit.distances[rows], 1 - _FEW, weights=weights[rows], method="inverted_cdf")
        for rows in fit.members
    ]
    is_far[measured] = distances > _FAR * np.array(reaches)[labels[measured]] + 1e-9

    keys, owners = [dict[str, Any]()], np.zeros(len(events), np.int64)
    if is_by_key and len(survey.keys[0]) * k * survey.most_periods <= _MOST_CELLS:
        keys, owners = survey.keys[0], survey.key_places
    mean_weight = float(weights.sum() / fit.selection.events.counts.sum())

    @cache
    def described() -> tuple[Answer, list[dict[str, Any]]]:
        answer = answer_of(state, survey.scope, fit, ids(), False)
        return answer, answer_report(answer)["clusters"]

    def about_cluster(series: int, _: int) -> dict[str, Any]:
        answer, clusters = described()
        cluster = clusters[series % k]
        told = {"id": cluster["id"], "center": cluster["center"], "example": cluster["event"]}
        return {
            "key": keys[series // k],
            "description": cluster_text(cluster, answer.features),
            **told,
        }

    def about_far(series: int, period: int) -> dict[str, Any]:
        answer, members = described()[0], is_far & (survey.places == period) & (owners == series)
        group = alone(replace(fit, selection=survey.selection), members)
        told = stray(replace(answer, fit=group), "events unlike any usual cluster")
        key = keys[series]
        if survey.by and len(own := np.unique(survey.key_places[members])) == 1:
            key = survey.keys[0][own[0]]
        return {"key": key, "id": OutsideIds(None, answer, ids()).id_for(group), **told}

    def known(amounts: Amounts) -> Amounts:
        amounts.values[:, :first] = np.nan
        return amounts

    groups = np.where(is_far, owners, -1)
    far = survey.summed(groups, len(keys), True, np.full(len(periods), mean_weight))
    # A group that is under one in the reference's number may have been missing from it by chance.
    unseen = np.nan_to_num(total.amounts.values) * mean_weight / fit.selection.events.counts.sum()
    far = far._replace(grains=np.maximum(far.grains, unseen))
    is_weighed = not np.allclose(weights, fit.selection.events.counts)
    series = partial(Series, "cluster", share=share / 2, whole=total, is_weighed=is_weighed)
    found = [series(RISING_COUNT, known(far), about=about_far)]
    if k > 1 or is_weighed:  # Otherwise it would be the total again.
        groups = np.where(is_far | ~measured, -1, owners * k + labels)
        near = survey.summed(groups, len(keys) * k, True, survey.typical_count * mean_weight)
        found.append(series(COUNT, known(near), about=about_cluster))
    return found


def _reference_fit(survey: Survey, question: Question) -> Fit:
    stream, whole = stream_of(survey.state), survey.events.where(survey.is_reference)
    events = stream.condense(whole, _SIZES_FITTED * stream.settings.size)
    is_exact, every = not events.variance.any(), np.ones(len(events), bool)
    coverage = Coverage.unknown(events, is_exact, whole=False)
    noise = None if is_exact else Noise.of(events, every, every)
    selection = Selection(events, is_exact, False, events.span, coverage, noise)
    return fit_to(stream, question._replace(scope=survey.scope), selection)
