"""Version 1 of the model file. These structs are the format, so none of their names may change."""

import zlib
from typing import Any, Literal

import msgspec
import numpy as np

from ..engine.assigner import Assigner
from ..errors import StateError, StreamcoreError, UsageError
from ..kernels.anomaly import MOST_ANCHORS
from ..query.anomaly import TAILS, Oddness
from ..spaces.metrics import space_for
from ..spaces.vectors import VectorSpace
from .v1 import SavedSchema

FORMAT = "streamcore-model"


class SavedOddness(msgspec.Struct):
    anchors: list[list[float] | str]
    shares: list[float]
    origin: list[float] | None
    units: list[float] | None
    usual: float
    tails: list[float]


class SavedModel(msgspec.Struct):
    format: str
    version: int
    method: Literal["kmeans", "kmedoids"]
    metric: str
    features: list[str]
    schema: SavedSchema
    reading: dict[str, str | bool]
    units: list[float] | None
    dtype: Literal["float32", "float64", "object"]
    centers: list[list[float] | str]
    ids: list[int]
    next_id: int
    radii: list[float]
    anomaly: SavedOddness
    checksum: int = 0

    def signed(self) -> "SavedModel":
        """The checksum is of the values, so that a reformatted file still opens."""
        plain = repr(msgspec.to_builtins(msgspec.structs.replace(self, checksum=0)))
        return msgspec.structs.replace(self, checksum=zlib.crc32(ascii(plain).encode()))


def encode(assigner: Assigner, method: Any, next_id: int, reading: dict[str, Any]) -> bytes:
    space, odd = assigner.space, assigner.oddness
    assert odd is not None
    if space.name == "callable":
        raise UsageError("a model cannot hold a metric of your own: keep the result, or pickle it")
    dtype: Any = assigner.centres.dtype.name
    scoring = (_listed(each) for each in (odd.anchors, odd.shares, odd.origin, odd.units))
    saved = SavedModel(
        FORMAT,
        1,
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
    )
    return msgspec.json.encode(saved.signed()) + b"\n"


def decode(data: bytes, name: str, threads: int) -> tuple[Assigner, SavedModel]:
    try:
        found = msgspec.json.decode(data.decode("utf-8-sig"))
        if not isinstance(found, dict) or found.get("format") != FORMAT:
            raise StateError(f"{name} is not a streamcore model")
        if found["version"] != 1:
            raise StateError(
                f"{name} is a model of version {found['version']!r:.20}, from a newer streamcore: upgrade"
            )
        if (saved := msgspec.convert(found, SavedModel)) != saved.signed():
            raise ValueError("its checksum does not match")
        return _assigner(saved, threads), saved
    except StateError:
        raise
    except (StreamcoreError, msgspec.DecodeError, ValueError, KeyError, RecursionError) as error:
        raise StateError(f"{name} is a damaged model: {error}") from None


def _assigner(saved: SavedModel, threads: int) -> Assigner:
    space = space_for(saved.metric).tuned(units=_array(saved.units), threads=threads)
    centres, odd = np.array(saved.centers, saved.dtype), saved.anomaly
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
    if any(len(each) > 1 for each in agreed):
        raise ValueError("its parts do not agree")
    scoring = np.array(odd.shares), _array(odd.origin), _array(odd.units)
    oddness = Oddness(anchors, *scoring, odd.usual, np.array(odd.tails))
    labelling = centres, np.array(saved.ids), np.array(saved.radii)
    return Assigner(space, saved.schema.migrated(), *labelling, saved.features, oddness)


def _listed(values: Any) -> Any:
    return None if values is None else values.tolist()


def _array(values: list[float] | None) -> Any:
    return None if values is None else np.array(values)
