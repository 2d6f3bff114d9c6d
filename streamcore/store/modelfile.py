"""Reading a model file of any version, and writing the newest."""

from typing import Any

import msgspec
import numpy as np

from .._types import Array
from ..errors import StateError, StreamcoreError, UsageError
from ..kernels.anomaly import MOST_ANCHORS
from ..questions.anomalies.assigner import Assigner, has_own_features
from ..questions.anomalies.oddness import TAILS, Oddness
from ..questions.anomalies.profile import CUTS, Profile, Shares
from ..questions.anomalies.segments import Segments
from ..spaces.base import Space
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
    oddness = Oddness(
        np.array(odd.anchors, object if space.is_text else np.float32),
        np.array(odd.shares),
        _array(odd.origin),
        _array(odd.units),
        odd.usual,
        np.array(odd.tails),
        _segments(saved.segments) if saved.segments else None,
    )
    schema, profile = saved.schema.migrated(), _profile(saved.profile) if saved.profile else None
    width, count = len(saved.features), len(centres)
    _require_equal(width, *centres.shape[1:], len(saved.units or saved.features))
    _require_equal(count, len(saved.ids), len(saved.radii))
    _check_oddness(oddness, space, centres)
    if profile is not None:
        columns = width if has_own_features(space, schema) else 0
        _require_equal((CUTS, columns), profile.cuts.shape, profile.fitted.above.shape)
        _require_equal(columns, len(profile.fitted.gaps))
        _require_equal(count, len(profile.fitted.clusters))
    ids, radii = np.array(saved.ids), np.array(saved.radii)
    return Assigner(space, schema, centres, ids, radii, saved.features, oddness, profile)


def _check_oddness(odd: Oddness, space: Space, centres: Array) -> None:
    """The kernels that score events do not check their bounds."""
    anchors = odd.anchors
    _require(odd.tails is not None and len(odd.tails) == len(TAILS))
    _require_equal(len(anchors), len(odd.shares))
    _require_equal(centres.ndim, anchors.ndim, 1 if space.is_text else 2)
    if isinstance(space, VectorSpace):
        sizes = (0 if each is None else len(each) for each in (odd.origin, odd.units))
        _require_equal(space.embed(centres).shape[1], anchors.shape[1], *sizes)
        _require(len(anchors) <= MOST_ANCHORS)
    if (own := odd.segments) is not None:
        _require_equal(own.shares.shape, own.discounts.shape, own.middles.shape[:1])
        _require_equal(own.reaches.shape, own.axes.shape, own.middles.shape[1:])
        _require_equal(own.middles.shape, own.units.shape)
        _require(set(own.axes.tolist()) <= set(range(anchors.shape[-1])))


def _require_equal(*sizes: object) -> None:
    _require(len(set(sizes)) == 1)


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("its parts do not agree")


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
