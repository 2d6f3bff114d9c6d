"""Reading a model file of any version, and writing the newest."""

from typing import Any

import msgspec
import numpy as np

from ..errors import StateError, StreamcoreError, UsageError
from ..kernels.anomaly import MOST_ANCHORS
from ..questions.anomalies.assigner import Assigner, has_own_features
from ..questions.anomalies.oddness import TAILS, Oddness
from ..questions.anomalies.profile import CUTS, Profile, Shares
from ..questions.anomalies.segments import Segments
from ..spaces.metrics import space_for
from ..spaces.vectors import VectorSpace
from . import model_v1, model_v2
from .model_v1 import FORMAT, SavedOddness
from .model_v2 import SavedModel, SavedProfile, SavedSegments
from .v1 import SavedSchema

_VERSIONS = {1: model_v1.SavedModel, 2: SavedModel}


def encode(assigner: Assigner, method: Any, next_id: int, reading: dict[str, Any]) -> bytes:
    space, odd = assigner.space, assigner.oddness
    assert odd is not None
    if space.name == "callable":
        raise UsageError("a model cannot hold a metric of your own: keep the result, or pickle it")
    dtype: Any = assigner.centres.dtype.name
    scoring = (_listed(each) for each in (odd.anchors, odd.shares, odd.origin, odd.units))
    saved = SavedModel(
        FORMAT,
        2,
        method,
        space.name,
        assigner.features,
        SavedSchema.of(assigner.schema.for_labelling()),
        reading,
        _listed(space.units),
        dtype,
        assigner.centres.tolist(),
        assigner.ids.tolist(),
        next_id,
        assigner.radii.tolist(),
        SavedOddness(*scoring, odd.usual, _listed(odd.tails)),  # type: ignore[call-arg]
        segments=_saved_segments(odd.segments) if odd.segments else None,
        profile=_saved_profile(assigner.profile) if assigner.profile else None,
    )
    return msgspec.json.encode(saved.signed()) + b"\n"


def decode(data: bytes, name: str, threads: int) -> tuple[Assigner, SavedModel]:
    try:
        found = msgspec.json.decode(data.decode("utf-8-sig"))
        if not isinstance(found, dict) or found.get("format") != FORMAT:
            raise StateError(f"{name} is not a streamcore model")
        if found["version"] not in list(_VERSIONS):
            raise StateError(
                f"{name} is a model of version {found['version']!r:.20}, from a newer streamcore: upgrade"
            )
        if (saved := msgspec.convert(found, _VERSIONS[found["version"]])) != saved.signed():
            raise ValueError("its checksum does not match")
        newest = model_v2.migrated(saved)
        return _assigner(newest, threads), newest
    except StateError:
        raise
    except (StreamcoreError, msgspec.DecodeError, ValueError, KeyError, RecursionError) as error:
        raise StateError(f"{name} is a damaged model: {error}") from None


def _assigner(saved: SavedModel, threads: int) -> Assigner:
    space = space_for(saved.metric).tuned(units=_array(saved.units), threads=threads)
    centres, odd = np.array(saved.centers, saved.dtype), saved.anomaly
    schema = saved.schema.migrated()
    anchors = np.array(odd.anchors, object if space.is_text else np.float32)
    widths = {len(saved.features), *centres.shape[1:], len(saved.units or saved.features)}
    agreed = [
        widths,
        {len(centres), len(saved.ids), len(saved.radii)},
        {len(odd.tails), len(TAILS)},
    ]
    agreed += [{len(anchors), len(odd.shares)}, {centres.ndim, anchors.ndim, 2 - space.is_text}]
    if isinstance(space, VectorSpace) and centres.ndim == anchors.ndim == 2:
        sizes = (len(each or ()) for each in (odd.origin, odd.units))
        agreed += [{space.embed(centres).shape[1], anchors.shape[1], *sizes}]
        agreed += [{len(anchors) <= MOST_ANCHORS, True}]
    segments = _segments(saved.segments) if saved.segments else None
    if segments is not None:
        counts = segments.shares.shape, segments.discounts.shape, segments.middles.shape[:1]
        agreed += [
            {*counts},
            {segments.reaches.shape, segments.axes.shape, segments.middles.shape[1:]},
        ]
        agreed += [{segments.middles.shape, segments.units.shape}]
        agreed += [{set(segments.axes.tolist()) <= set(range(anchors.shape[-1])), True}]
    profile = _profile(saved.profile) if saved.profile else None
    if profile is not None:
        shape = CUTS, len(saved.features) if has_own_features(space, schema) else 0
        agreed += [{shape, profile.cuts.shape, profile.fitted.above.shape}]
        agreed += [{shape[1], len(profile.fitted.gaps)}]
        agreed += [{len(centres), len(profile.fitted.clusters)}]
    if any(len(each) > 1 for each in agreed):
        raise ValueError("its parts do not agree")
    scoring = np.array(odd.shares), _array(odd.origin), _array(odd.units)
    oddness = Oddness(anchors, *scoring, odd.usual, np.array(odd.tails), segments)
    labelling = centres, np.array(saved.ids), np.array(saved.radii)
    return Assigner(space, schema, *labelling, saved.features, oddness, profile)


def _saved_segments(own: Segments) -> SavedSegments:
    arrays = own.middles, own.units, own.shares, own.reaches, own.discounts
    middles, units, shares, reaches, discounts = map(_listed, arrays)
    return SavedSegments(_listed(own.axes), middles, units, shares, reaches, discounts, own.edge)


def _segments(saved: SavedSegments) -> Segments:
    middles, units = np.array(saved.middles, np.float32), np.array(saved.units, np.float32)
    shares, reaches, discounts = map(_array, (saved.shares, saved.reaches, saved.discounts))
    return Segments(np.array(saved.axes), middles, units, shares, reaches, discounts, saved.edge)


def _saved_profile(own: Profile) -> SavedProfile:
    above, clusters, far, gaps, size = own.fitted
    shares = _listed(above), _listed(clusters), far, _listed(gaps), float(size)
    return SavedProfile(_listed(own.cuts), own.far, *shares)


def _profile(saved: SavedProfile) -> Profile:
    above, clusters, gaps = map(np.array, (saved.above, saved.clusters, saved.gaps))
    fitted = Shares(above, clusters, saved.far, gaps, saved.size)
    return Profile(np.array(saved.cuts), saved.far_from, fitted)


def _listed(values: Any) -> Any:
    return None if values is None else values.tolist()


def _array(values: list[float] | None) -> Any:
    return None if values is None else np.array(values)
