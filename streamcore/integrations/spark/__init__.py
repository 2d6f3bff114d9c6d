"""Summaries on Apache Spark, in batch and streaming. Each executor needs streamcore installed."""

from ...extras import require

require("pyspark")
from .assign import assign  # noqa: E402
from .batch import summarize  # noqa: E402
from .sink import StateSink  # noqa: E402

__all__ = ["StateSink", "assign", "summarize"]
