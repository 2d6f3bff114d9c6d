"""Version 1 of `FILE.ids`, the landmarks of a state. Its structs are the format. See docs/formats.md."""

from contextlib import suppress
from typing import Any, Literal

import msgspec
import numpy as np

from .._types import Array
from ..questions.clusters.identity import Identity
from ..questions.clusters.landmarks import Landmarks, Places

_WHOLE_STREAM = f"{(None,) * 7}"


class SavedLandmarks(msgspec.Struct, kw_only=True):
    format: Literal["streamcore-ids"]
    version: Literal[1]
    features: list[str]
    points: list[Any]
    ids: list[int]
    radii: list[float]
    are_groups: list[bool]
    next_group: int
    next_spot: int
    events: int
    far_events: float


class SavedIdentity(msgspec.Struct):
    """An answer's ids, as the unversioned `FILE.ids` and version 1 of a watch's record have them."""

    centres: list[Any]
    ids: list[int]
    next_id: int
    radii: list[float] | None = None

    def migrated(self, like: Array) -> Landmarks | None:
        if (centres := _points(self.centres, self.ids, like)) is None:
            return None
        radii = np.array(self.radii) if len(self.radii or ()) == len(centres) else None
        return Landmarks.of_answer(Identity(centres, np.array(self.ids), self.next_id, radii))


def encode(landmarks: Landmarks, features: list[str]) -> bytes:
    places = landmarks.places
    saved = SavedLandmarks(
        format="streamcore-ids",
        version=1,
        features=features,
        points=places.points.tolist(),
        ids=places.ids.tolist(),
        radii=places.radii.tolist(),
        are_groups=places.are_groups.tolist(),
        next_group=landmarks.next_group,
        next_spot=landmarks.next_spot,
        events=landmarks.events,
        far_events=landmarks.far_events,
    )
    return msgspec.json.encode(saved)


def decode(data: bytes, features: list[str], like: Array) -> Landmarks | None:
    """None if it is damaged, or is of other features."""
    with suppress(msgspec.DecodeError, UnicodeError):
        saved = msgspec.json.decode(data, type=SavedLandmarks)
        return _landmarks(saved, like) if saved.features == features else None
    with suppress(msgspec.DecodeError, UnicodeError):
        answers = msgspec.json.decode(data, type=dict[str, SavedIdentity])
        latest = sorted(answers, key=lambda question: question.endswith(_WHOLE_STREAM))
        return answers[latest[-1]].migrated(like) if latest else None
    return None


def _landmarks(saved: SavedLandmarks, like: Array) -> Landmarks | None:
    points = _points(saved.points, saved.ids, like)
    is_whole = len(saved.ids) == len(saved.radii) == len(saved.are_groups) and any(saved.are_groups)
    if points is None or not is_whole:
        return None
    places = Places(points, np.array(saved.ids), np.array(saved.radii), np.array(saved.are_groups))
    return Landmarks(places, saved.next_group, saved.next_spot, saved.events, saved.far_events)


def _points(saved: list[Any], ids: list[int], like: Array) -> Array | None:
    if not ids or len(ids) != len(saved):
        return None
    with suppress(ValueError, TypeError):
        points = np.array(saved, object if like.ndim == 1 else float)
        are_text = all(isinstance(each, str) for each in saved)
        if points.shape[1:] == like.shape[1:] and (like.ndim == 2 or are_text):
            return points
    return None
