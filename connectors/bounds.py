"""`--start`, `--stop` and `--partitions`."""

import re
from typing import NamedTuple

from streamcore import UsageError
from streamcore.runtime import ReadOptions
from streamcore.toolkit import moment

#: As Kafka spells them, in place of a time.
EARLIEST, LATEST = -2, -1
#: Past any offset or time.
ENDLESS = 2**62


class Bound(NamedTuple):
    """One of these is set."""

    #: In milliseconds, or `EARLIEST` or `LATEST`.
    time: int | None = None
    offset: int | None = None


def parse_bounds(options: ReadOptions) -> tuple[Bound | None, Bound | None]:
    """Where to start, and where to stop."""
    start = _bound(options.start, "--start", options.start_tz)
    return start, _bound(options.stop, "--stop", options.stop_tz)


def _bound(text: str | None, flag: str, zone: str | None) -> Bound | None:
    """A whole number is an offset, in every partition. Epoch seconds are written `@1700000000`."""
    if text is None:
        return None
    if text in ("earliest", "latest"):
        return Bound(EARLIEST if text == "earliest" else LATEST)
    if re.fullmatch(r"[0-9]{1,18}", text):
        return Bound(offset=int(text))
    if not text.startswith("-"):
        try:
            return Bound(max(0, -(-moment(text.removeprefix("@"), flag, zone) // 1000)))
        except UsageError:
            pass
    raise UsageError(
        f"{flag} must be an offset, a time such as 2024-03-01T12:00, earliest or latest; not {text!r}"
    )


def parse_partitions(text: str | None) -> set[int] | None:
    if text is None:
        return None
    spans = [
        re.fullmatch(r"\s*([0-9]{1,5})(?:-([0-9]{1,5}))?\s*", part) for part in text.split(",")
    ]
    chosen = {p for span in spans if span for p in range(int(span[1]), int(span[2] or span[1]) + 1)}
    if not chosen or not all(spans):
        raise UsageError(f"--partitions must be a list such as 0,2-5; not {text!r}")
    return chosen
