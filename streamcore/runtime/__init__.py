"""Moving records: the contracts that connectors meet, the ingest loop, checkpoints and replay.

The names here are what a connector in another package builds on.
"""

from ..records.batch import Batch, Fields, Hints, Look, Reject
from ..state.lineage import Extent
from ..state.shards import Predecessor, Shard
from .contracts import Decoded, Decoder, Progress, ReadOptions, Sink, Source, Split

__all__ = [
    "Batch",
    "Decoded",
    "Decoder",
    "Extent",
    "Fields",
    "Hints",
    "Look",
    "Predecessor",
    "Progress",
    "ReadOptions",
    "Reject",
    "Shard",
    "Sink",
    "Source",
    "Split",
]
