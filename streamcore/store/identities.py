"""Cluster ids as the files beside a state keep them."""

from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from .._types import Array
from ..questions.clusters.identity import Identity


class SavedIdentity(msgspec.Struct):
    centres: list[Any]
    ids: list[int]
    next_id: int
    radii: list[float] | None = None

    @classmethod
    def of(cls, identity: Identity) -> "SavedIdentity":
        radii = None if identity.radii is None else identity.radii.tolist()
        return cls(identity.centres.tolist(), identity.ids.tolist(), identity.next_id, radii)

    def restored(self, like: Array | None) -> Identity | None:
        """None unless it is of points like these."""
        if like is None or not self.ids or len(self.ids) != len(self.centres):
            return None
        with suppress(ValueError, TypeError):
            centres = np.array(self.centres, object if like.ndim == 1 else float)
            if centres.shape[1:] == like.shape[1:] and (
                like.ndim == 2 or isinstance(centres[0], str)
            ):
                radii = np.array(self.radii) if len(self.radii or ()) == len(centres) else None
                return Identity(centres, np.array(self.ids), self.next_id, radii)
        return None
