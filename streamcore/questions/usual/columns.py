"""The features that are followed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._types import Floats, Integers
from ...records.features import Feature, in_user_units
from ...records.gaps import is_scalar
from .groups import Groups
from .series import Survey

_MOST_FEATURES = 32
#: Positive values are skewed if their logs deviate by more than this.
_SKEWED = 0.4


@dataclass(frozen=True, eq=False)
class Column:
    feature: Feature
    #: As they are stored, which may be as logs. NaN where there was a gap.
    values: Floats
    #: The reference's rows that have no gap.
    known: Integers

    @property
    def is_log(self) -> bool:
        return self.feature.kind == "log"

    def shown(self, values: Floats) -> Floats:
        return in_user_units(np.reshape(values, (-1, 1)), [self.feature])[:, 0]

    @cached_property
    def in_units(self) -> Floats:
        return self.shown(self.values)

    @cached_property
    def largest_first(self) -> Integers:
        return self.known[np.argsort(-self.values[self.known])]

    @cached_property
    def is_geometric(self) -> bool:
        """Whether its level is a mean of logs. A plain mean of skewed values follows the few largest."""
        values = self.values[self.known]
        is_positive = len(values) > 0 and values.min() > 0
        return self.is_log or bool(is_positive and np.log(values).std() > _SKEWED)

    @cached_property
    def least(self) -> float:
        return float(self.values[self.known].min())

    @cached_property
    def for_means(self) -> Floats:
        if self.is_log or not self.is_geometric:
            return np.nan_to_num(self.values)
        return np.log(np.where(self.values > 0, self.values, self.least))


def columns_of(survey: Survey) -> list[Column]:
    """The features that are each one number. The axes of a vector are left to the clusters."""
    points, gaps, start, columns = survey.events.points, survey.events.gaps, 0, list[Column]()
    if points.ndim != 2 or (not survey.state.schema.axes and points.shape[1] > _MOST_FEATURES):
        return []
    for feature in survey.state.schema.axes or map(Feature, survey.state.feature_names):
        if is_scalar(feature) and len(columns) < _MOST_FEATURES:
            values = points[:, start].astype(np.float64)
            if gaps is not None:
                values[gaps[:, start]] = np.nan
            known = survey.reference[~np.isnan(values[survey.reference])]
            columns.append(Column(feature, values, known))
        start += feature.width
    return columns


def known_rows(survey: Survey, column: Column, groups: Groups) -> tuple[Integers, Integers]:
    """Each stored event's group, or -1 if it has a gap; and the reference's rows that have one."""
    places = np.where(np.isnan(column.values), -1, groups.places)
    return places, column.known[places[column.known] >= 0]


def about_feature(column: Column, key: dict[str, Any], statistic: str, told: str) -> dict[str, Any]:
    return {
        "key": key,
        "description": told,
        "feature": column.feature.field,
        "statistic": statistic,
    }
