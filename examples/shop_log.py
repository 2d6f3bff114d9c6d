"""A made-up shop's log for one day, to standard output. Something new goes wrong near its end."""

import random
from datetime import datetime, timedelta

rng = random.Random(0)
USUAL = {
    "INFO served item {n} to user {user} in {ms} ms": 60,
    "INFO cart {n} now has {few} items": 25,
    "INFO order {n} paid by {user}": 10,
    "WARN slow query on orders took {ms} ms": 4,
    "ERROR card declined for order {n}": 1,
}
USERS = ["ann", "bob", "cy", "dee", "eli", "fay", "gus"]
LINES, START = 300_000, datetime(2024, 3, 13)

for number in range(LINES):
    (line,) = rng.choices(list(USUAL), list(USUAL.values()))
    if number > LINES - 1500 and number % 100 == 0:
        line = "ERROR connection pool exhausted after {ms} ms, {few} waiting"
    values = {
        "n": rng.randrange(10**5),
        "user": rng.choice(USERS),
        "ms": rng.randrange(900),
        "few": rng.randrange(9),
    }
    print(f"{START + timedelta(days=number / LINES):%Y-%m-%d %H:%M:%S} {line.format(**values)}")
