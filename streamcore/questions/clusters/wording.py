"""Clusters as tables, for the terminal, the notebook and the dashboard alike."""

from collections.abc import Callable
from typing import Any

from ..anomalies.oddest import oddest_table
from ..tables import Table, inert
from ..wording import (
    LEGEND,
    estimate,
    key_text,
    moment_text,
    number,
    record_text,
    share_text,
    value_text,
    whole_percent,
)
from .tree.wording import tree_table

_MOST_COLUMNS = 12
_VERDICTS = {
    "clear": "The groups are clear.",
    "weak": "The groups are weak: they run into each other, so another k may serve as well.",
    "none": "There is no structure: the events form one cloud, with no groups in it.",
    "capped": "There are more groups than this, so some share a cluster.",
}


def report_lines(
    report: dict[str, Any],
    with_examples: bool = False,
    more: Callable[[dict[str, Any]], list[str]] = lambda _: [],
) -> list[str]:
    """Of one answer, or of each key's. `more` gives lines to follow a table of clusters."""
    answers, lines = report.get("answers", [report]), list[str]()
    for answer in answers:
        if "error" in answer:
            first, rest = inert(answer["error"]), list[str]()
        else:
            first, *rest = *_cluster_lines(answer, with_examples), *more(answer), *_extras(answer)
        heading = f"{inert(key_text(answer['key']))}: " if "key" in answer else ""
        lines += [*[""] * bool(lines), heading + first, *rest]
    return lines if all(each.get("exact", True) for each in answers) else [*lines, "", LEGEND]


def as_html(answer: dict[str, Any]) -> str:
    header, rows, _ = cluster_table(answer)
    examples = (record_text(cluster["event"])[:200] for cluster in answer["clusters"])
    rows = [[*row, example] for row, example in zip(rows, examples, strict=True)]
    text = caption(answer) if answer["exact"] else f"{caption(answer)} ({LEGEND})"
    return Table([*header, "example"], rows).html(text)


def cluster_table(answer: dict[str, Any]) -> Table:
    keys = answer.get("key", ())
    clusters = [  # A heading has the key.
        own | {"top_values": {n: tops for n, tops in own["top_values"].items() if n not in keys}}
        for own in answer["clusters"]
    ]
    rows = [_row(cluster, answer["features"]) for cluster in clusters]
    shown = [place for place in range(len(rows[0])) if any(row[place][1] for row in rows)]
    header = [rows[0][place][0] for place in shown]
    return Table(header, [[row[place][1] for place in shown] for row in rows])


def _cluster_lines(answer: dict[str, Any], with_examples: bool) -> list[str]:
    """Medoids always show their examples."""
    if not (clusters := answer["clusters"]):
        return ["no events in the range"]
    table = cluster_table(answer)
    if with_examples or answer["method"] == "kmedoids":
        field = _text_field(answer)
        notes = [[record_text(each, field)[:1000] for each in c["examples"]] for c in clusters]
        table = table._replace(notes=notes)
    return [*filter(None, (headline(answer), verdict(answer))), "", *table.lines()]


def _extras(answer: dict[str, Any]) -> list[str]:
    lines = []
    if "tree" in answer:
        lines += ["", *tree_table(answer["tree"]).lines()]
    if "oddest" in answer:
        table = oddest_table(answer["oddest"], _text_field(answer))
        lines += ["", "The oddest stored events:", "", *table.lines()]
    if "periods" in answer:
        rows = [
            [
                period["start"],
                estimate(period["count"], period["count_interval"]),
                *map(estimate, period["weights"], period["intervals"]),
            ]
            for period in answer["periods"]
        ]
        header = ["period", "events", *(f"#{cluster['id']}" for cluster in answer["clusters"])]
        lines += ["", *Table(header, rows).lines()]
    return lines


def _text_field(answer: dict[str, Any]) -> str | None:
    return answer["features"][0] if "template" in answer["clusters"][0] else None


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


def cluster_text(cluster: dict[str, Any], features: list[str]) -> str:
    """What a cluster is, in a line."""
    if "template" in cluster:
        return str(cluster["template"][:500])
    cells = {name: value for name, value in _place(cluster, features) if value}
    told = cells.pop("label", None) or traits(cluster)
    centre = " ".join(f"{name}={value}" for name, value in cells.items() if value != "...")
    return "; ".join(filter(None, [told, centre and f"at {centre}"]))


def _row(cluster: dict[str, Any], features: list[str]) -> list[tuple[str, str]]:
    cells = [("id", str(cluster["id"]))]
    is_text = "template" in cluster
    name = "count" if is_text else "weight"
    cells.append((name, estimate(cluster[name], cluster[f"{name}_interval"])))
    cells.append(("share", share_text(cluster["share"], cluster["weight_interval"])))
    if is_text:
        about = "" if cluster["seen_exact"] else "~"
        seen = [
            (f"{end} seen", about + moment_text(cluster[f"{end}_seen"]))
            for end in ("first", "last")
        ]
        template = cluster["template"][:500]
        return [*cells, *seen, ("template", template), ("traits", traits(cluster))]
    return [*cells, *_place(cluster, features), ("traits", traits(cluster))]


def _place(cluster: dict[str, Any], features: list[str]) -> list[tuple[str, str]]:
    """Its label, its centre's coordinates, or its medoid."""
    if "label" in cluster:
        return [("label", cluster["label"])]
    if not (isinstance(centre := cluster["center"], list) and len(centre) == len(features)):
        return [("medoid", str(centre)[:200])]
    cells = _coordinates(cluster, dict(zip(features, centre, strict=True)))
    more = len(cells) - _MOST_COLUMNS
    return cells[:_MOST_COLUMNS] + [(f"+{more}", "...")] * (more > 0)


def _coordinates(cluster: dict[str, Any], centre: dict[str, float]) -> list[tuple[str, str]]:
    """Those that mean something one by one, and a circle's two as one."""
    circular, cells = cluster.get("circular", {}), {}
    for name, value in centre.items():
        if (field := name.rpartition(".")[0]) in circular:
            cells[field] = "any" if circular[field] is None else f"{circular[field]:.1f}"
        elif not (_is_category(name, cluster) or name.startswith("projection[")):
            cells[name] = value_text(value)
    return list(cells.items())


def _is_category(name: str, cluster: dict[str, Any]) -> bool:
    return name.startswith(tuple(field + mark for field in cluster["top_values"] for mark in "=#"))


def traits(cluster: dict[str, Any]) -> str:
    found = []
    for trait in [each for each in cluster["distinctive"] if each["telling"]][:2]:
        quantiles = cluster["quantiles"][trait["feature"]]
        span = " to ".join(dict.fromkeys(number(quantiles[end]) for end in ("p10", "p90")))
        found.append(f"{'high' if trait['z'] > 0 else 'low'} {trait['feature']} ({span})")
    for name, values in cluster["top_values"].items():
        for top in (value for value in values if value["telling"]):
            share = whole_percent(top["share"], top["share_interval"])
            found.append(f"{name}={value_text(top['value'])} {share}")
    return ", ".join(found)
