"""Helpers for writing a connector. Ours use nothing else but `streamcore.runtime` and the errors."""

from .access import NO_FILE, OPEN, Access, access_of, open_within
from .errors import UnavailableError
from .extras import require
from .kernels.compile import kernel
from .kernels.texts import count_of, places_of
from .records.dicts import MOST_COLUMNS, as_record, json_values, table_of
from .records.frames import as_table, flattened, select
from .records.log_lines import Pairs, Stamps
from .records.names import fold, match_field, require_field
from .records.numbers import are_numbers, decimal_marks, is_number
from .records.objects import python_values
from .records.times import moment
from .records.totals import is_totals_label, totals_row
from .records.values import (
    COLOUR_CODE,
    MISSING,
    NUMBER,
    as_text,
    column_of,
    flat,
    is_ascii,
    mask,
    uncoloured,
)
from .runtime.contracts import ENVELOPE
from .runtime.plugins import open_decoder
from .store.files import is_our_own, replacing, sole_writer
from .store.recording_v1 import recorded_message, recorded_topic
from .store.s3 import list_folder, open_bucket, reaching, s3_endpoint, unless_denied, write_object

__all__ = [
    "COLOUR_CODE",
    "ENVELOPE",
    "MISSING",
    "MOST_COLUMNS",
    "NO_FILE",
    "NUMBER",
    "OPEN",
    "Access",
    "Pairs",
    "Stamps",
    "UnavailableError",
    "access_of",
    "are_numbers",
    "as_record",
    "as_table",
    "as_text",
    "column_of",
    "count_of",
    "decimal_marks",
    "flat",
    "flattened",
    "fold",
    "is_ascii",
    "is_number",
    "is_our_own",
    "is_totals_label",
    "json_values",
    "kernel",
    "list_folder",
    "mask",
    "match_field",
    "moment",
    "open_bucket",
    "open_decoder",
    "open_within",
    "places_of",
    "python_values",
    "reaching",
    "recorded_message",
    "recorded_topic",
    "replacing",
    "require",
    "require_field",
    "s3_endpoint",
    "select",
    "sole_writer",
    "table_of",
    "totals_row",
    "uncoloured",
    "unless_denied",
    "write_object",
]  # fmt: skip
