"""The results as a table and as JSON."""

import json
import textwrap

from benchmarks.quick.results import PASSED, all_passed

_ROW = "{:<24} {:<34} {:>6} {:>8} {:>9} {:>8}  {}"
_ROW_ALONE = "{0:<24} {1:<34} {2:>6} {3:>8}  {6}"


def heading(against):
    columns = "figure", "peer", "ratio", "floor", f"/ {against or ''}"[:9], "limit", "verdict"
    return (_ROW if against else _ROW_ALONE).format(*columns)


def row(result, against):
    figure, kind = result.figure, result.figure.kind
    text = (_ROW if against else _ROW_ALONE).format(
        figure.name,
        figure.peer,
        _ratio(result.over_peer),
        f"{kind.direction} {figure.floor:g}",
        _ratio(result.over_other_commit),
        f"{kind.direction} {kind.tolerated():g}",
        result.verdict if result.verdict == PASSED else result.verdict.upper(),
    )
    return f"{text}\n{textwrap.indent(result.error, '    ')}" if result.error else text


def conclusion(results):
    failed = [result.figure.name for result in results if result.verdict != PASSED]
    passed = f"{len(results) - len(failed)} of {len(results)} figures passed."
    return f"{passed} Failed: {' '.join(failed)}" if failed else passed


def write_json(path, results, run):
    """`run` says what was measured, where and when."""
    document = run | {"passed": all_passed(results), "figures": list(map(_entry, results))}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n")


def _entry(result):
    figure, kind = result.figure, result.figure.kind
    return {
        "name": figure.name,
        "peer": figure.peer,
        "direction": kind.direction,
        "value": result.over_peer,
        "floor": figure.floor,
        "over_other_commit": result.over_other_commit,
        "tolerance": kind.tolerance,
        "verdict": result.verdict,
        "error": result.error,
        "unit": kind.unit,
        "measurements": {
            "ours": result.ours,
            "peer": result.peer,
            "other_commit": result.other_commit,
        },
    }


def _ratio(value):
    return "-" if value is None else f"{value:.3f}"
