"""Made-up API requests from eight tenants, as JSON Lines. They are busiest by day, and have incidents to find.

python examples/traffic.py           three days from 11 March 2024, with one incident
python examples/traffic.py --live    five days up to now, and then new ones as they happen. A second incident is under way
"""

import sys
import time

import msgspec
import numpy as np

HOUR = 3600
TENANTS = {
    "acme": 40,
    "globex": 24,
    "umbrella": 14,
    "hooli": 9,
    "initech": 6,
    "stark": 4,
    "wayne": 2,
    "wonka": 1,
}
# Each route's share, and its usual milliseconds, bytes and database calls.
ROUTES = {"/health": (20, 2, 90, 0), "/item": (45, 25, 4000, 2), "/search": (22, 180, 60_000, 6),
          "/checkout": (10, 400, 1200, 14), "/export": (3, 4000, 5e6, 40)}  # fmt: skip
rng = np.random.default_rng(0)
is_live = "--live" in sys.argv
end = int(time.time()) if is_live else 1_710_115_200 + 72 * HOUR
timeouts_from = (end // HOUR - 34) * HOUR
slow_from = (end // HOUR - 2) * HOUR if is_live else np.inf


def requests(start, seconds):
    rate = 2.5 + 1.2 * np.sin(2 * np.pi * (start / HOUR - 8) / 24)
    times = start + np.sort(rng.uniform(0, seconds, rng.poisson(rate * seconds)))
    tenants = rng.choice(list(TENANTS), len(times), p=np.divide(list(TENANTS.values()), 100))
    routes = rng.choice(list(ROUTES), len(times), p=[route[0] / 100 for route in ROUTES.values()])
    columns = times.tolist(), tenants.tolist(), routes.tolist()
    rows = [(*row, 200, *ROUTES[row[2]][1:]) for row in zip(*columns, strict=True)]
    if (
        timeouts_from <= start < timeouts_from + HOUR
    ):  # A payment provider times out, and clients retry.
        rows += [(at, "initech", "/checkout", 504, 30_000, 200, 1) for at in columns[0][::2]]
    noise = rng.lognormal(0, 0.25, (len(rows), 3)).tolist()
    for (at, tenant, route, status, ms, size, calls), by in zip(sorted(rows), noise, strict=True):
        if at >= slow_from and (tenant, route) == ("globex", "/search"):  # An index is lost.
            ms *= 40
        yield {"ts": round(at, 3), "tenant": tenant, "route": route, "status": status,
               "latency_ms": round(ms * by[0], 1), "bytes": round(size * by[1]), "db_calls": round(calls * by[2])}  # fmt: skip


def write(start, seconds):
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(requests(start, seconds)))
    sys.stdout.flush()


for start in range((end // HOUR - (120 if is_live else 72)) * HOUR, end, HOUR):
    write(start, min(HOUR, end - start))
while is_live:
    time.sleep(max(0, end + 1 - time.time()))
    write(end, 1)
    end += 1
