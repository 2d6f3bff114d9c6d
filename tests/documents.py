"""Short texts on a few known topics."""

TOPICS = ["goal match league striker", "oven flour butter dough", "orbit rocket launch planet"]


def documents(count, rng):
    topics = rng.integers(3, size=count)
    return topics, [
        f"the report on {' '.join(rng.choice(TOPICS[t].split(), 3, replace=False))}" for t in topics
    ]
