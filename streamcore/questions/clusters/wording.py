"""An answer as rows of text, for the terminal and the notebook alike."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

_MOST_COLUMNS = 12
LEGEND = "~ marks an estimate, and ± how far its 90% interval reaches"
_VERDICTS = {
    "clear": "The groups are clear.",
    "weak": "The groups are weak: they run into each other, so another k may serve as well.",
    "none": "There is no structure: the events form one cloud, with no groups in it.",
    "capped": "There are more groups than this, so some share a cluster.",
}


def number(value: float) -> str:
    """Four significant digits, or all the digits of a whole part that has more.

    >>> [number(value) for value in (0.012345, 12.0, 1234.56, 1e20)]
    ['0.01235', '12', '1,235', '1e+20']
    """
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def estimate(value: float, interval: Sequence[float]) -> str:
    """A figure, and unless it is exact, how far its interval reaches.

    >>> estimate(52, (52, 52)), estimate(51.7, (43.2, 60.1)), estimate(0.5, (0.25, 0.75))
    ('52', '~52 ±8', '~0.5 ±0.25')
    """
    if interval[0] == interval[1]:
        return number(value)
    reach = max(value - interval[0], interval[1] - value)
    if reach < 1:
        return f"~{number(value)} ±{reach:.2g}"
    return f"~{number(round(value))} ±{number(round(reach))}"


def key_text(key: dict[str, Any]) -> str:
    return " ".join(f"{name}={key_value(value)}" for name, value in key.items())


def key_value(value: Any) -> str:
    return "(missing)" if value is None else str(value)[:300]


def headline(answer: dict[str, Any]) -> str:
    low, high = answer["cost_interval"]
    method = "k-means" if answer["method"] == "kmeans" else "k-medoids"
    chosen = " (chosen automatically)" if answer.get("scores") else ""
    counts = [f"{answer['events']:,} events"]
    counts += [f"{answer[name]:,} {name}" for name in ("rejected", "filtered") if answer[name]]
    if abs(answer["weight"] - answer["events"]) > 1e-6 * answer["events"]:
        counts.append(f"weight {estimate(answer['weight'], answer['weight_interval'])} in range")
    error = "exact" if answer["exact"] else f"90% interval {number(low)} to {number(high)}"
    if "projected" in answer:
        error += (
            f", in {len(answer['features'])} coordinates projected from {answer['projected']:,}"
        )
    return f"{method}, k = {answer['k']}{chosen}; {', '.join(counts)}; cost {number(answer['cost'])} ({error})"


def verdict(answer: dict[str, Any]) -> str:
    """How far a k that was chosen automatically can be trusted.

    >>> verdict({"structure": "clear", "runners_up": [4, 2]})
    'The groups are clear. Runners-up: k = 4, 2.'
    """
    if (structure := answer.get("structure")) is None:
        return ""
    others = ", ".join(map(str, answer["runners_up"]))
    if structure == "none" and answer["k"] > 1:
        return f"{_VERDICTS[structure]} These are only slices of it, to compare ranges by."
    offer = "To cut it up anyway, try" if structure == "none" else "Runners-up:"
    return _VERDICTS[structure] + (others and f" {offer} k = {others}.")


def caption(answer: dict[str, Any]) -> str:
    """The headline and the verdict, as one paragraph."""
    return ". ".join(filter(None, (headline(answer), verdict(answer))))


def cluster_rows(answer: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each cluster."""
    rows = [_row(cluster, answer["features"]) for cluster in answer["clusters"]]
    shown = [place for place in range(len(rows[0])) if any(row[place][1] for row in rows)]
    header = [rows[0][place][0] for place in shown]
    return header, [[row[place][1] for place in shown] for row in rows]


def cluster_text(cluster: dict[str, Any], features: list[str]) -> str:
    """What a cluster is, in a line."""
    cells = {name: value for name, value in _row(cluster, features)[3:] if value}
    if "template" in cluster:
        return cells.get("template", "")
    told = cells.pop("label", None) or cells.get("traits")
    cells.pop("traits", None)
    centre = " ".join(f"{name}={value}" for name, value in cells.items() if value != "...")
    return "; ".join(filter(None, [told, centre and f"at {centre}"]))


def record_text(record: dict[str, Any], text_field: str | None = None) -> str:
    fields = [
        value if name == text_field else f"{name}={_value(value)}" for name, value in record.items()
    ]
    return " ".join(fields if len(fields) <= 24 else [*fields[:12], "...", *fields[-12:]])


def as_html(answer: dict[str, Any]) -> str:
    header, rows = cluster_rows(answer)
    header.append("example")
    for row, cluster in zip(rows, answer["clusters"], strict=True):
        row.append(record_text(cluster["event"])[:200])

    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    text = caption(answer) if answer["exact"] else f"{caption(answer)} ({LEGEND})"
    title = f"<caption>{html.escape(text)}</caption>"
    return f"<table>{title}<thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def _row(cluster: dict[str, Any], features: list[str]) -> list[tuple[str, str]]:
    share = cluster["share"]
    cells = [("id", str(cluster["id"]))]
    is_text = "template" in cluster
    name = "count" if is_text else "weight"
    cells.append((name, estimate(cluster[name], cluster[f"{name}_interval"])))
    about = _mark(len(set(cluster["weight_interval"])) == 1)
    cells.append(("share", about + (f"{share:.1%}" if share >= 0.001 else "<0.1%")))
    if is_text:
        about = _mark(cluster["seen_exact"])
        seen = [
            (f"{end} seen", about + moment_text(cluster[f"{end}_seen"]))
            for end in ("first", "last")
        ]
        template = cluster["template"][:500]
        return [*cells, *seen, ("template", template), ("traits", traits(cluster))]
    if "label" in cluster:
        cells.append(("label", cluster["label"]))
    elif isinstance(centre := cluster["center"], list) and len(centre) == len(features):
        plain = _coordinates(cluster, dict(zip(features, centre, strict=True)))
        cells += plain[:_MOST_COLUMNS]
        if len(plain) > _MOST_COLUMNS:
            cells.append((f"+{len(plain) - _MOST_COLUMNS}", "..."))
    else:
        cells.append(("medoid", str(centre)[:200]))
    return [*cells, ("traits", traits(cluster))]


def _coordinates(cluster: dict[str, Any], centre: dict[str, float]) -> list[tuple[str, str]]:
    """Those that mean something one by one, and a circle's two as one."""
    circular, cells = cluster.get("circular", {}), {}
    for name, value in centre.items():
        if (field := name.rpartition(".")[0]) in circular:
            cells[field] = "any" if circular[field] is None else f"{circular[field]:.1f}"
        elif not (_is_category(name, cluster) or name.startswith("projection[")):
            cells[name] = _value(value)
    return list(cells.items())


def _is_category(name: str, cluster: dict[str, Any]) -> bool:
    return name.startswith(tuple(field + mark for field in cluster["top_values"] for mark in "=#"))


def traits(cluster: dict[str, Any]) -> str:
    found = []
    for trait in cluster["distinctive"][:2]:
        quantiles = cluster["quantiles"][trait["feature"]]
        span = " to ".join(dict.fromkeys(number(quantiles[end]) for end in ("p10", "p90")))
        found.append(f"{'high' if trait['z'] > 0 else 'low'} {trait['feature']} ({span})")
    for name, values in cluster["top_values"].items():
        for top in (value for value in values if value["telling"]):
            about = _mark(len(set(top["share_interval"])) == 1)
            found.append(f"{name}={_value(top['value'])} {about}{top['share']:.0%}")
    return ", ".join(found)


def _mark(is_exact: bool) -> str:
    return "" if is_exact else "~"


def _value(value: Any) -> str:
    if value is None:
        return key_value(None)
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value[:3]))}{', ...' if len(value) > 3 else ''}]"
    return number(value) if isinstance(value, float) else str(value)[:300]


def moment_text(seen: int | str) -> str:
    return f"#{seen:,}" if isinstance(seen, int) else seen[:19].replace("T", " ")
