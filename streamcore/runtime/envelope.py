"""The fields that a source of messages offers beside those of their values.

A sink that is given a `_value` column sends these as they are.
"""

import pyarrow as pa

ENVELOPE = ("_partition", "_offset", "_timestamp", "_key", "_value", "_headers")
HEADERS_TYPE = pa.list_(pa.struct({"key": pa.string(), "value": pa.binary()}))
