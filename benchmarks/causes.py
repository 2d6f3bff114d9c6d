"""How often the top cause is exactly the three field values at fault, and how often a calm hour has one."""

from collections import defaultdict

import numpy as np

from benchmarks.services import Service
from benchmarks.streams import HOUR, START
from benchmarks.support import Summary, report

_CALM_HOURS, _HOURS_AFTER = 26, 8
_FAULTS = [*[("slow", 0.01), ("errors", 0.01)] * 3, ("slow", 0.003), ("errors", 0.003)] * 2


def causes_in(summary, hour):
    """Causes do not depend on k, and few clusters take less time."""
    return summary.changes(since=START + HOUR * hour, until=START + HOUR * (hour + 1), k=2).causes


def trials(service):
    """For each question: how the summary was built, the hour's age, its fault, and whether it was right."""
    summaries = {
        "no flags": Summary(),
        "named": Summary(features="latency_ms,bytes", keep=[*service.shares, "status"]),
    }
    faults = {_CALM_HOURS + 2 * place: fault for place, fault in enumerate(_FAULTS)}
    asked, planted = [*range(_CALM_HOURS - 10, _CALM_HOURS), *faults], {}

    def answers(hour, age):
        for built, summary in summaries.items():
            top = [cause["fields"] for cause in causes_in(summary, hour)[:1]]
            yield built, age, faults.get(hour), top == ([planted[hour]] if hour in faults else [])

    for hour in range(max(faults) + 1 + _HOURS_AFTER):
        table, planted[hour] = service.hour(hour, *faults.get(hour, ()))
        for summary in summaries.values():
            summary.add(table, times="ts")
        if hour in asked:
            yield from answers(hour, "newest")
    for hour in asked:
        yield from answers(hour, "old")


def bench_causes(services=8):
    right = defaultdict(list)
    for seed in range(100, 100 + services):
        for built, age, fault, is_right in trials(
            Service(seed, (30_000, 50_000, 70_000)[seed % 3])
        ):
            for group in (built, age):
                right[fault, group].append(is_right)
    for kind, share in dict.fromkeys(_FAULTS):
        for group in ("no flags", "named", "newest", "old"):
            own, target = right[(kind, share), group], ">= 90" if share == 0.01 else None
            what = f"{kind} in {share:.1%}, {group}: % with the exact top cause"
            report(what, 100 * np.mean(own), target, f"of {len(own)}")
    calm = right[None, "newest"] + right[None, "old"]
    report("% of calm hours with a cause", 100 - 100 * np.mean(calm), "<= 1", f"of {len(calm)}")
