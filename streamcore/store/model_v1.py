"""Version 1 of the model file. These structs are the format, so none of their names may change."""

import zlib
from typing import Literal, Self

import msgspec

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

    def signed(self) -> Self:
        """The checksum is of the values, so that a reformatted file still opens."""
        plain = repr(msgspec.to_builtins(msgspec.structs.replace(self, checksum=0)))
        return msgspec.structs.replace(self, checksum=zlib.crc32(ascii(plain).encode()))
