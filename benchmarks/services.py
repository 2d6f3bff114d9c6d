"""Streams of web requests, no two alike, with faults in a few field values."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from benchmarks.streams import HOUR, START

_FIELDS = {"endpoint": 12, "region": 5, "version": 4, "client": 4, "host": 20, "plan": 3,
           "method": 3, "country": 15}  # fmt: skip


@dataclass
class Service:
    """Its fields have skewed values, two are correlated, and its mix moves from hour to hour."""

    seed: int
    hourly: int = 50_000

    def __post_init__(self):
        rng = self.rng = np.random.default_rng(self.seed)
        self.shares = {}
        for name in list(_FIELDS)[: rng.integers(4, 9)]:
            count = max(2, round(_FIELDS[name] * rng.uniform(0.6, 1.4)))
            shares = np.arange(1.0, count + 1) ** -rng.uniform(0, 1.2)
            self.shares[name] = shares / shares.sum()
        endpoints, regions = len(self.shares["endpoint"]), len(self.shares["region"])
        self.levels = rng.normal(5, rng.uniform(0, 0.8), (endpoints, 1))
        self.levels = self.levels + rng.normal(0, 0.15, regions)
        self.levels[rng.integers(endpoints), rng.integers(regions)] += 0.7  # Always slow there.
        self.spreads = rng.uniform(0.3, 0.6) * rng.uniform(0.8, 1.25, endpoints)
        self.error_rates = rng.choice([0.002, 0.01, 0.02]) * rng.lognormal(0, 0.5, endpoints)
        self.stalls, self.wander = rng.choice([0, 0.005]), rng.choice([0, 0.05])

    def codes(self, count):
        rng, codes = self.rng, {}
        for name, shares in self.shares.items():
            shares = shares * rng.lognormal(0, self.wander, len(shares))
            codes[name] = rng.choice(len(shares), count, p=shares / shares.sum())
        follows = codes["region"] % len(self.shares["client"])
        codes["client"] = np.where(rng.random(count) < 0.4, follows, codes["client"])
        return codes

    def segment(self, codes, share):
        """Three values that hold about this share, of which none is nearly implied by the others."""
        some, best = {name: own[:20_000] for name, own in codes.items()}, (np.inf, None)
        for _ in range(1000):
            row, names = self.rng.integers(1000), self.rng.choice(list(some), 3, replace=False)
            values = {str(name): some[name][row] for name in names}
            has = [some[name] == value for name, value in values.items()]
            own = np.all(has, axis=0).mean()
            if all(own < 0.75 * (has[at - 1] & has[at]).mean() for at in range(3)):
                best = min(best, (abs(np.log(own / share)), values), key=lambda pair: pair[0])
            if best[0] < 0.1:
                break
        return best[1]

    def hour(self, number, fault=None, share=0.01):
        """A table, and the field values at fault. That is "slow", "errors", "surge" or "drop"."""
        rng, count = self.rng, self.rng.poisson(self.hourly)
        codes = self.codes(count)
        values = self.segment(codes, share) if fault else {}
        hit = np.all([codes[name] == value for name, value in values.items()], axis=0)
        if fault in ("surge", "drop"):
            rows = np.repeat(np.arange(count), np.where(hit, 5 * (fault == "surge"), 1))
            rows, count = rng.permutation(rows), len(rows)
            codes = {name: own[rows] for name, own in codes.items()}
        endpoints = codes["endpoint"]
        latency = rng.lognormal(self.levels[endpoints, codes["region"]], self.spreads[endpoints])
        latency *= np.where(rng.random(count) < self.stalls, 2 + 5 * rng.pareto(2, count), 1)
        error_rates = self.error_rates[endpoints]
        if fault == "slow":
            latency *= np.where(hit, 5, 1)
        elif fault == "errors":
            error_rates = np.where(hit, rng.uniform(0.4, 1), error_rates)
        status = np.where(rng.random(count) < 0.04, 404, 200)
        status = np.where(rng.random(count) < error_rates, 500, status)
        times = START + HOUR * (number + np.sort(rng.random(count)))
        columns = {
            "ts": pa.array((times * 1e6).astype(np.int64), pa.timestamp("us", "UTC")),
            **{
                name: pa.array([f"{name}-{at}" for at in range(len(self.shares[name]))]).take(own)
                for name, own in codes.items()
            },
            "latency_ms": latency.round(1),
            "bytes": rng.lognormal(7 + endpoints % 3, 0.8).round(),
            "status": status,
        }
        return pa.table(columns), {name: f"{name}-{value}" for name, value in values.items()}
