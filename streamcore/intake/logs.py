"""What a log's first lines settle: the fields to keep with each, and how its stamps are read."""

from collections.abc import Callable

import pyarrow as pa
from msgspec.structs import replace

from ..records.dates import NO_TIME
from ..records.log_dates import likely_orders
from ..records.schema import Schema
from ..records.times import as_times, settled_style
from ..records.values import flat
from ..spelling import setting
from .survey import Survey


def of_a_log(
    schema: Schema, survey: Survey, has_given_time: bool, notify: Callable[[str], None]
) -> Schema:
    if survey.hints.kept and not (schema.is_keep_given or schema.keep):
        schema = replace(schema, keep=survey.hints.kept, chosen=(*schema.chosen, "keep"))
    if has_given_time or schema.time is None or schema.date_order or schema.time_format:
        return schema
    stamps = flat(survey.first.records[schema.time]).drop_null()
    if stamps.type != pa.string() or not len(stamps):
        return schema
    example, orders = stamps[0].as_py(), likely_orders(stamps)
    if orders is not None and len(orders) > 1:
        orders = likely_orders(survey.column(schema.time)) or orders
    if orders is None:
        style = settled_style(stamps, schema.time, schema.time_style)
        if (as_times(stamps, style) != NO_TIME).any():
            return schema
    elif len(orders) == 1:
        notify(f"reading dates such as {example!r} by {setting('date_order', orders[0])}")
        return replace(schema, date_order=orders[0])
    if not orders:
        advice = f"cannot be read without {setting('time_format')}"
    elif schema.finds_time:
        advice = f"need {setting('date_order', orders[0])} or {orders[1]}"
    else:
        return (
            schema  # It will be refused, since a summary that is saved could never get its times.
        )
    notify(f"going without times: stamps such as {example!r} {advice}")
    return replace(schema, time=None)
