"""Whether today's answer is the one that a release gave. An estimate need only be close."""

from itertools import groupby

import pytest

_CLOSE = 0.05
# Which stored events these rest on follows the solver's draws, and so does the order of ties.
_DRAWN = {"id", "event", "examples", "quantiles", "distinctive", "top_values", "scores"}


def assert_holds(found, expected, is_estimate=False, place=""):
    """Keys may have been added since."""
    if isinstance(expected, dict):
        is_estimate |= expected.get("exact") is False
        if is_estimate and "clusters" in expected:
            found, expected = _in_order(found), _in_order(expected)
        elif "clusters" in expected:
            found, expected = _with_ties_in_order(found), _with_ties_in_order(expected)
        for key, value in expected.items():
            assert key in found, f"{place}.{key} is gone"
            if is_estimate and key.endswith("interval"):
                _assert_overlaps(found[key], value, f"{place}.{key}")
            elif not (is_estimate and _is_drawn(key, expected)):
                is_total = key in ("k", "events", "rejected", "filtered")
                assert_holds(found[key], value, is_estimate and not is_total, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        if is_estimate and expected and all(type(each) is float for each in expected):
            assert found == pytest.approx(expected, abs=_CLOSE * max(map(abs, expected))), place
            return
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, is_estimate, f"{place}[{index}]")
    elif found != expected:
        assert found == pytest.approx(expected, rel=_CLOSE if is_estimate else 1e-6, abs=1e-9), (
            place
        )


def _is_drawn(key, holder):
    if key in ("first_seen", "last_seen"):
        return not holder.get("seen_exact")
    return key in _DRAWN or (key == "center" and isinstance(holder[key], str))


def _in_order(answer):
    def rank(cluster):
        return cluster.get("template") or cluster["center"]

    return answer | {"clusters": sorted(answer["clusters"], key=rank)}


def _with_ties_in_order(answer):
    """Of a log's clusters, which follow the solver's draws where their weights are equal."""
    clusters = answer["clusters"]
    if not all("template" in each for each in clusters):
        return answer
    tied = groupby(clusters, lambda each: each["weight"])
    ordered = [each for _, own in tied for each in sorted(own, key=lambda c: c["template"])]
    return answer | {
        "clusters": [a | {"id": b["id"]} for a, b in zip(ordered, clusters, strict=True)]
    }


def _assert_overlaps(found, expected, place):
    """An interval may become narrower, but not much wider."""
    rounding = 1e-6 * abs(expected[1]) + 1e-9
    assert max(found[0], expected[0]) <= min(found[1], expected[1]) + rounding, place
    assert found[1] - found[0] <= 2 * (expected[1] - expected[0]) + rounding, place
