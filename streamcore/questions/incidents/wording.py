"""Incidents as text."""

from datetime import datetime
from typing import Any

from ..changes.wording import extent_text, zoned_text
from ..tables import inert
from ..wording import LEGEND

_MOST_SHOWN = 4


def incidents_lines(report: dict[str, Any]) -> list[str]:
    lines = [line for incident in report["incidents"] for line in _lines(incident)]
    count, span = len(report["incidents"]), extent_text(report)
    since, until = (datetime.fromisoformat(report[end]) for end in ("since", "until"))
    if since == until:
        return ["no period was judged"]
    weeks = (until - since).total_seconds() / 604_800
    rate = f", or {count / weeks:.2g} a week" if count and weeks >= 1 else ""
    told = f"{count or 'no'} {'incident' if count == 1 else 'incidents'}"
    legend = [LEGEND] * any("~" in line for line in lines)
    return [*lines, f"{told} in periods of {report['every']} from {span}{rate}", *legend]


def _lines(incident: dict[str, Any]) -> list[str]:
    if incident["until"] is None:
        span = f"{zoned_text(incident['since'])}, still open"
    else:
        span = extent_text(incident) + (
            "" if incident["recovered"] else ", when it became the usual"
        )
    changes = incident["changes"]
    lines = [f"  {each['summary']}" for each in changes[:_MOST_SHOWN]]
    if len(changes) > _MOST_SHOWN:
        lines.append(f"  and {len(changes) - _MOST_SHOWN} more, which --json lists")
    lines += [f"  cause: {each['summary']}" for each in incident["causes"]]
    return [f"{incident['id']}  {span}", *map(inert, lines), ""]
