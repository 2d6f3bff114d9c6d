"""Moving records: the contracts that connectors meet, the ingest loop, checkpoints and replay.

The names here are what a connector in another package builds on.
"""

from ..records.batch import Batch, Fields, Hints, Reject
from ..state.lineage import Extent
from .contracts import Decoded, Decoder, Progress, ReadOptions, Sink, Source, Split

__all__ = [
    "Batch",
    "Decoded",
    "Decoder",
    "Extent",
    "Fields",
    "Hints",
    "Progress",
    "ReadOptions",
    "Reject",
    "Sink",
    "Source",
    "Split",
]
