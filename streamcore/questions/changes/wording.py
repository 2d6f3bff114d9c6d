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
        told = f"is new: {after} {_units('line', after)}"
    else:
        told = f"{verdict}: {before} to {after} lines"
    return f"{kind} {change['id']}{_of_key(change)} {told}; {change['description']}"


def departure_summary(change: dict[str, Any]) -> str:
    """In one line, as in `the total shrank: 1 event, usually 110 to 210`."""
    kind, verdict = change["kind"], change["change"] or "is as usual"
    key, what = _of_key(change), change["description"]
    after, band = _figure(change, "after"), _band(change)
    if kind in ("total", "key"):
        subject, unit = "the total" if kind == "total" else what, _units("event", after)
        return f"{subject} {verdict}: {after} {unit}, usually {band}"
    if kind == "cluster":
        return f"cluster {change['id']}{key} {verdict}: weight {after}, usually {band}; {what}"
    if kind == "pattern":
        told = f"{after} {_units('line', after)}"
        told = f"is new: {told}" if change["new"] else f"{verdict}: {told}, usually {band}"
        return f"pattern {change['id']}{key} {told}; {what}"
    if change.get("statistic") == "mean":
        way = "rose" if change["after"] > change["before"] else "fell"
        return f"{what}{key} {way}: {after}, usually {band}"
    share, ends = 100 * change["after"], [100 * end for end in change["after_interval"]]
    reach = max(ends[1] - share, share - ends[0])
    after = f"~{share:.3g}% ±{reach:.2g}" if reach else f"{share:.3g}%"
    band = f"usually at most {100 * change['before_interval'][1]:.3g}%"
    if kind == "rejected":
        return f"rejected records grew: {after} of the records, {band}; most often {what}"
    return f"events with {what}{key} grew: {after} of the events, {band}"


def _of_key(change: dict[str, Any]) -> str:
    known = {name: value for name, value in change["key"].items() if value is not None}
    return f" ({key_text(known)})" if known else ""


def _band(change: dict[str, Any]) -> str:
    return " to ".join(map(number, change["before_interval"]))


def _units(name: str, figure: str) -> str:
    return name if figure == "1" else f"{name}s"


def changes_lines(report: dict[str, Any]) -> list[str]:
    """The two ranges, and then what changed."""
    if (total := report["total"]) is None:
        return [_nothing(report)]
    own, earlier = (
        [name, extent_text(report[name]), f"{_figure(total, side)} events"]
        for name, side in (("range", "after"), ("baseline", "before"))
    )
    if is_usual := report["baseline"].get("usual", False):
        earlier[0], earlier[2] = "the usual", f"{_band(total)} events"
    lines = Table(own, [earlier]).lines()
    lines += ["", *([inert(each["summary"]) for each in report["changes"]] or [_nothing(report)])]
    if causes := report.get("causes", []):
        lines += ["", "Causes:", *(inert(f"  {each['summary']}") for each in causes)]
    shown = [*report["changes"], *causes, total]
    legend = [_SCALED] * any(each["scaled"] for each in shown)
    shown += [mean for each in report["changes"] for mean in each.get("means", {}).values()]
    ends = [each["after_interval"] for each in shown]
    ends += [each["before_interval"] for each in (causes if is_usual else shown)]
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
    if side == "before" and change.get("scaled") and low == high:
        return f"~{number(round(value) or value)}"
    return estimate(value, (low, high))


def _shift(change: dict[str, Any]) -> str:
    ways = [
        f"{name} {_figure(mean, 'before')} to {_figure(mean, 'after')}"
        for name, mean in change.get("means", {}).items()
    ]
    return f" ({', '.join(ways)})" if ways else ""


def extent_text(extent: dict[str, Any]) -> str:
    if "since" in extent:
        text = f"{zoned_text(extent['since'])} to {zoned_text(extent['until'])}"
    else:
        text = f"{moment_text(extent['first_event'])} to {moment_text(extent['last_event'])}"
    return f"{extent['source']}, {text}" if "source" in extent else text


def zoned_text(time: str) -> str:
    return f"{moment_text(time)} {'UTC' if time.endswith('Z') else time[-6:]}"
