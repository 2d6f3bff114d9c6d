"""Version 2 of the model file, which adds segments and a profile to version 1.

These structs are the format, so none of their names may change.
"""

from typing import Any

import msgspec

from . import model_v1


class SavedSegments(msgspec.Struct):
    axes: list[int]
    middles: list[list[float]]
    units: list[list[float]]
    shares: list[float]
    reaches: list[float]
    discounts: list[float]
    edge: float


class SavedProfile(msgspec.Struct):
    cuts: list[list[float]]
    far_from: float
    above: list[list[float]]
    clusters: list[float]
    far: float
    gaps: list[float]
    size: float


class SavedModel(model_v1.SavedModel):
    segments: SavedSegments | None = None
    profile: SavedProfile | None = None


def migrated(saved: model_v1.SavedModel) -> SavedModel:
    """A model with no segments scores by its anchors alone, as all of version 1 did."""
    parts: dict[str, Any] = msgspec.structs.asdict(saved)
    return SavedModel(**parts)
