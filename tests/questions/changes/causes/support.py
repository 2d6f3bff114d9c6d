import numpy as np
import pandas as pd

from streamcore import Summary
from streamcore.questions.changes.baseline import baseline_of
from streamcore.questions.changes.causes.search import causes_of
from streamcore.questions.range.scope import Scope
from streamcore.questions.range.window import Window

START, HOUR = 1_700_006_400, 3600
FAULT = {"endpoint": "/c", "region": "eu", "version": "v2"}
NAMED = {"features": "latency", "keep": "endpoint,region,version,status"}


def requests(seed, count=4000):
    """An hour in which each endpoint has its own latency, and 1 request in 100 fails."""
    rng = np.random.default_rng(seed)
    endpoints = rng.choice(5, count, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    return pd.DataFrame(
        {
            "endpoint": np.array(["/a", "/b", "/c", "/d", "/slow"])[endpoints],
            "region": rng.choice(["eu", "us", "asia"], count),
            "version": rng.choice(["v1", "v2", "v3"], count),
            "latency": rng.lognormal(np.array([4, 4.5, 5, 5, 6.5])[endpoints], 0.4),
            "status": np.where(rng.random(count) < 0.01, 500, 200),
        }
    )


def having(frame, values):
    return (frame[list(values)] == pd.Series(values)).all(axis=1)


def slowed(frame, values=FAULT, factor=5):
    return frame.assign(latency=frame.latency * np.where(having(frame, values), factor, 1))


def failing(frame, values=FAULT):
    return frame.assign(status=np.where(having(frame, values), 500, frame.status))


def summary_of(hours, **options):
    summary = Summary(**options)
    for hour, frame in enumerate(hours):
        summary.add(frame, times=START + HOUR * (hour + np.arange(len(frame)) / len(frame)))
    return summary


def causes(summary, hour=1, baselines=1):
    """Of that hour, against so many before it."""
    since = (START + HOUR * hour) * 10**6
    state, scope = summary._state, Scope(Window(since=since, until=since + HOUR * 10**6))
    earlier = [baseline_of(state, scope, f"{back + 1}h") for back in range(baselines)]
    return causes_of(state, scope, earlier)


def fields_of(found):
    return [cause["fields"] for cause in found]
