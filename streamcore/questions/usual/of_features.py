"""The series of the features, for the whole stream and for its largest keys."""

from collections.abc import Iterator
from functools import partial

from .columns import columns_of
from .groups import Groups, largest_keys
from .of_means import mean_series
from .of_shares import gap_series, tail_series
from .series import FEWEST_KNOWN, Series, Survey

_MOST_CELLS = 3_000_000


def feature_series(
    survey: Survey, share: float, whole: Groups, by_key: Series | None
) -> Iterator[Series]:
    if not (columns := columns_of(survey)) or len(survey.reference) < FEWEST_KNOWN:
        return
    makers = [
        partial(make, survey, each) for make in (mean_series, tail_series) for each in columns
    ]
    makers += [partial(gap_series, survey)] * (survey.events.gaps is not None)
    room = _MOST_CELLS // (survey.most_periods * len(makers))
    keys, own = largest_keys(survey, by_key, room) if by_key else whole, share / len(makers) / 2
    for make in makers:
        yield (series := make(whole, own, None))
        if len(keys.keys) > 1:
            yield make(keys, own, series)
