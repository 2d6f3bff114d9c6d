"""Moving records: the contracts that connectors meet, the ingest loop, checkpoints and replay.

The names here are what a connector in another package builds on.
"""

from ..events.schema import Fields
from .contracts import Batch, Decoded, Decoder, Progress, ReadOptions, Reject, Sink, Source

__all__ = [
    "Batch",
    "Decoded",
    "Decoder",
    "Fields",
    "Progress",
    "ReadOptions",
    "Reject",
    "Sink",
    "Source",
]
