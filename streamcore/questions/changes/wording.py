"""Changes as text."""

from typing import Any

from ..tables import Table, inert
from ..wording import LEGEND, estimate, key_text, moment_text, number

TOO_THIN = "the samples are too thin to tell what changed: widen the range, or lower k"
_SCALED = "The baseline's figures are scaled to the length of the range, and so have a ~"


def summary_of(change: dict[str, Any]) -> str:
    """In one line, as in `cluster 3 grew: weight 200 to 410; at x=20`."""
    kind, verdict = change["kind"], change["change"] or "did not change"
    before, after = _figure(change, "before"), _figure(change, "after")
    if kind in ("total", "key"):
        subject = "the total" if kind == "total" else change["description"]
        return f"{subject} {verdict}: {before} to {after} events"
    if kind == "cluster":
        told = f"{verdict}{_shift(change)}: weight {before} to {after}"
    elif change["new"]:
        told = f"is new: {after} {'line' if after == '1' else 'lines'}"
    else:
        told = f"{verdict}: {before} to {after} lines"
    known = {name: value for name, value in change["key"].items() if value is not None}
    key = f" ({key_text(known)})" if known else ""
    return f"{kind} {change['id']}{key} {told}; {change['description']}"


def changes_lines(report: dict[str, Any]) -> list[str]:
    """The two ranges, and then what changed."""
    if (total := report["total"]) is None:
        return [_nothing(report)]
    own, earlier = (
        [name, _extent(report[name]), f"{_figure(total, side)} events"]
        for name, side in (("range", "after"), ("baseline", "before"))
    )
    lines = Table(own, [earlier]).lines()
    lines += ["", *([inert(each["summary"]) for each in report["changes"]] or [_nothing(report)])]
    if causes := report.get("causes", []):
        lines += ["", "Causes:", *(inert(f"  {each['summary']}") for each in causes)]
    shown = [*report["changes"], *causes, total]
    legend = [_SCALED] * any(each["scaled"] for each in shown)
    ends = (each[f"{side}_interval"] for each in shown for side in ("before", "after"))
    legend += [LEGEND] * any(low != high for low, high in ends)
    return [*lines, "", *legend] if legend else lines


def since_before_lines(report: dict[str, Any]) -> list[str]:
    """To follow a table of clusters."""
    heading = "Since the range before:" + ("" if report["changes"] else f" {_nothing(report)}")
    return ["", heading, *(inert(f"  {each['summary']}") for each in report["changes"])]


def _nothing(report: dict[str, Any]) -> str:
    if report["comparable"]:
        return "no change"
    is_thin = any(TOO_THIN in warning for warning in report["warnings"])
    return "the samples are too thin to tell" if is_thin else "not compared"


def _figure(change: dict[str, Any], side: str) -> str:
    value, (low, high) = change[side], change[f"{side}_interval"]
    if side == "before" and change["scaled"] and low == high:
        return f"~{number(round(value) or value)}"
    return estimate(value, (low, high))


def _shift(change: dict[str, Any]) -> str:
    if "shift" not in change:
        return ""
    ways = (f"{name} {'+' * (by > 0)}{number(by)}" for name, by in change["shift"].items())
    return f" by {number(change['distance'])} ({', '.join(ways)})"


def _extent(extent: dict[str, Any]) -> str:
    if "since" in extent:
        text = f"{_moment(extent['since'])} to {_moment(extent['until'])}"
    else:
        text = f"{moment_text(extent['first_event'])} to {moment_text(extent['last_event'])}"
    return f"{extent['source']}, {text}" if "source" in extent else text


def _moment(time: str) -> str:
    return f"{moment_text(time)} {'UTC' if time.endswith('Z') else time[-6:]}"
