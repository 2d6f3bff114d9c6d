"""`--fill`: what takes the place of a missing value."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._types import Array
from ..errors import DataError, StreamcoreWarning, UsageError
from ..spelling import setting
from .features import Feature
from .names import comma_list
from .nearest import TypicalRecords
from .schema import Schema
from .values import NUMBER, are_usable, usable_or_nan

STATISTICS: dict[str, Callable[[Array], Any]] = {"mean": np.mean, "median": np.median}
NEAREST = "nearest"
#: The fillers that come from the records.
LEARNED = (*STATISTICS, NEAREST)
#: A count, and not a size, so that the same records give the same value in every format.
FILL_ROWS = 1000


def check_fill(schema: Schema) -> None:
    fields = [feature.field for feature in schema.features]
    categories = {feature.field for feature in schema.features if feature.kind == "onehot"}
    for field, filler in schema.fill:
        if field in schema.inputs and field not in fields and filler in LEARNED:
            raise UsageError(
                f"{setting('fill')} takes a number for {field}, and the {filler} only for a whole feature: {comma_list(fields)}"
            )
        if fields and field not in ("*", *fields, *schema.inputs):
            raise UsageError(
                f"{setting('fill')} names {field!r}, which is not a feature: {comma_list(fields)}"
            )
    for field in {*fields, *dict(schema.fill)} - categories - ({"*"} if fields else set()):
        filler = schema.filler(field) or "0"
        if filler not in LEARNED and not re.match(NUMBER, filler.lower(), re.ASCII):
            raise UsageError(
                f"{setting('fill')} for {field} must be a number, mean, median, nearest or none, not {filler!r}"
            )


def statistic_fillers(values: Array, statistic: str, name: str) -> tuple[float, ...]:
    """Each column's mean or median, over its first rows; or over later ones, if those are all gaps."""
    found = []
    for column in values.T:
        is_good = are_usable(column)
        if not is_good.any():
            raise DataError(
                f"{name} has no value in the first records to take the {statistic} of: give {setting('fill')} a number"
            )
        rows = slice(first := is_good.argmax() // FILL_ROWS * FILL_ROWS, first + FILL_ROWS)
        early = column[rows][is_good[rows]].astype(np.float64)
        every = column[is_good].astype(np.float64)
        found.append(float(STATISTICS[statistic](early)))
        if is_good.all():
            continue
        if abs(found[-1] - (overall := STATISTICS[statistic](every))) > every.std() / 4:
            warnings.warn(
                f"gaps in {name} get {found[-1]:.6g}, the {statistic} of its first records, but later "
                f"ones make that {overall:.6g}. If they are sorted, fill with a number",
                StreamcoreWarning,
                stacklevel=1,
            )
    return tuple(found)


def number_filler(schema: Schema, place: int) -> Any:
    """What fills the gaps of the feature at this place, or of a plain array.

    It is None, a number, or a number for each coordinate.
    """
    feature = schema.features[place] if schema.features else None
    if (filler := schema.filler(feature.field if feature else "*")) in STATISTICS:
        return np.array(schema.fillers[place]) if schema.fillers[place] else None
    if filler == NEAREST:
        return None
    if filler is not None and feature is not None and feature.circle is not None:
        return feature.circle.coordinates(np.array([float(filler)]))
    return None if filler is None else float(filler)


def is_scalar(feature: Feature) -> bool:
    return feature.kind in ("number", "log") and feature.length is None


def typical_records_of(values: Array, names: list[str]) -> TypicalRecords | None:
    """Fit the typical records to `values`, which has a column for each of these features."""
    values = usable_or_nan(values)
    for name, column in zip(names, values.T, strict=True):
        if np.isnan(column).all():
            raise DataError(
                f"{name} has no value in the first records to fill its gaps by: give {setting('fill')} a number"
            )
    return TypicalRecords.of(values) if names else None


def is_filled_last(schema: Schema, feature: Feature) -> bool:
    """Whether its gaps wait until the record's other features are known."""
    return is_scalar(feature) and schema.filler(feature.field) == NEAREST


def given_filler(schema: Schema, field: str) -> float | None:
    """The number that was given for the gaps of a field that a formula reads."""
    filler = dict(schema.fill).get(field, "")
    return float(filler) if re.match(NUMBER, filler.lower(), re.ASCII) else None


def category_filler(schema: Schema, field: str) -> str | None:
    filler = schema.filler(field)
    return "(missing)" if filler in LEARNED and field not in dict(schema.fill) else filler
