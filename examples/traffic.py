"""Made-up API requests from eight tenants, as JSON Lines. One tenant has an incident to find.

python examples/traffic.py           three days, from 11 March 2024
python examples/traffic.py --live    the three days up to now, and then new ones as they happen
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


def requests(start, seconds, incident):
    rate = 2.5 + 1.2 * np.sin(2 * np.pi * (start / HOUR - 8) / 24)
    times = start + np.sort(rng.uniform(0, seconds, rng.poisson(rate * seconds)))
    tenants = rng.choice(list(TENANTS), len(times), p=np.divide(list(TENANTS.values()), 100))
    routes = rng.choice(list(ROUTES), len(times), p=[route[0] / 100 for route in ROUTES.values()])
    rows = [(*row, 200, *ROUTES[row[2]][1:]) for row in zip(times, tenants, routes, strict=True)]
    if incident <= start < incident + HOUR:  # A payment provider times out, and clients retry.
        rows += [(at, "initech", "/checkout", 504, 30_000, 200, 1) for at in times[::2]]
    for at, tenant, route, status, *usual in sorted(rows):
        ms, size, calls = (usual * rng.lognormal(0, 0.25, 3)).tolist()
        yield {"ts": round(float(at), 3), "tenant": str(tenant), "route": str(route), "status": status,
               "latency_ms": round(ms, 1), "bytes": round(size), "db_calls": round(calls)}  # fmt: skip


def write(start, seconds, incident):
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(requests(start, seconds, incident)))
    sys.stdout.flush()


is_live = "--live" in sys.argv
end = int(time.time()) if is_live else 1_710_115_200 + 72 * HOUR
incident = (end // HOUR - 34) * HOUR
for start in range(end // HOUR * HOUR - 72 * HOUR, end, HOUR):
    write(start, min(HOUR, end - start), incident)
while is_live:
    time.sleep(max(0, end + 1 - time.time()))
    write(end, 1, incident)
    end += 1
