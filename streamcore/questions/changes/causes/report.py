"""A cause as JSON."""

from typing import Any

from ...wording import estimate, key_value
from ..change import Figure, figures
from .finding import Finding


def cause_report(finding: Finding, where: str) -> dict[str, Any]:
    measure, found = finding.measure, figures(finding.before, finding.after, finding.share)
    about = {"measure": measure.kind, "field": measure.field, "outcome": measure.outcome}
    cause = {"fields": finding.fields, "where": where, **about, **found, "new": list(finding.new)}
    return cause | {"summary": _summary(cause, measure.words)}


def figures_text(cause: dict[str, Any]) -> tuple[str, str]:
    """Before and after."""
    before, after = (
        _text(Figure(cause[side], cause[f"{side}_interval"]), cause["measure"])
        for side in ("before", "after")
    )
    return f"~{before}" if cause["scaled"] and not before.startswith("~") else before, after


def _summary(cause: dict[str, Any], words: str) -> str:
    """As in `endpoint=/checkout, region=eu: latency 220 to 1,100`."""
    before, after = figures_text(cause)
    told = {
        "count": f"{before} to {after} events",
        "mean": f"mean {words} {before} to {after}",
        "share": f"{words} in {before} to {after} of events",
    }[cause["measure"]]
    values = ", ".join(f"{name}={key_value(value)}" for name, value in cause["fields"].items())
    new = " or ".join(cause["new"])
    return f"{values}: {told}" + (f" (the first figure is for any {new})" if new else "")


def _text(figure: Figure, kind: str) -> str:
    if kind != "share":
        return estimate(*figure)
    value, low, high = (round(100 * each, 1) for each in (figure.value, *figure.interval))
    return estimate(value, (low, high)).replace(" ±", "% ±") + "%"
