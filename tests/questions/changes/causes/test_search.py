import json

import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from tests.questions.changes.causes.support import (
    FAULT,
    HOUR,
    NAMED,
    START,
    causes,
    failing,
    fields_of,
    having,
    requests,
    slowed,
    summary_of,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def between(before, after, **options):
    return causes(summary_of([before, after], **(options or NAMED)))


@pytest.mark.parametrize("names", [["region"], ["endpoint", "version"], list(FAULT)])
@pytest.mark.parametrize("fault", [slowed, failing])
def test_the_cause_is_the_exact_set_and_the_only_one(fault, names):
    values = {name: FAULT[name] for name in names}
    for seed in range(3):
        assert fields_of(between(requests(seed), fault(requests(seed + 9), values))) == [values]


def test_a_cause_has_the_true_figures_and_is_printed():
    before, after = requests(0), slowed(requests(1))
    changes = summary_of([before, after], **NAMED).changes(
        since=START + HOUR, until=START + 2 * HOUR
    )
    (cause,) = json.loads(json.dumps(changes.causes))
    assert cause["where"] == 'endpoint == "/c" and region == "eu" and version == "v2"'
    assert (cause["measure"], cause["field"], cause["exact"]) == ("mean", "latency", True)
    for side, frame in (("before", before), ("after", after)):
        assert cause[side] == pytest.approx(frame.latency[having(frame, FAULT)].mean())
    assert f"Causes:\n  {cause['summary']}" in str(changes)


@pytest.mark.parametrize(
    "options",
    [
        {"features": "log(latency)", "keep": "endpoint,region,version"},
        {"features": "status", "keep": "endpoint,region,version,latency"},
        {"features": "latency,onehot(endpoint),onehot(region),onehot(version)"},
        {"features": "latency", "keep": "region,version", "by": "endpoint"},
        {"seed": 0},
    ],
)
def test_any_stored_number_is_explained_by_any_stored_category(options):
    found = between(requests(0), slowed(requests(1)), **options)
    assert [(cause["fields"], cause["field"]) for cause in found] == [(FAULT, "latency")]


@pytest.mark.parametrize(
    ("name", "values", "role", "outcome"),
    [
        ("status", (200, 500), "{}", "status == 500"),
        ("status", (200, 500), None, "status == 500"),
        ("bad", (0, 1), "{}", "bad == 1"),
        ("ok", (True, False), None, "ok == false"),
        ("level", ("INFO", "ERROR"), "onehot({})", 'level == "ERROR"'),
        ("rc", ("A", "B"), None, 'rc == "B"'),
    ],
)
def test_an_error_is_the_measure_and_none_of_the_fields(name, values, role, outcome):
    hours = [
        frame.drop(columns="status").assign(**{name: np.take(values, frame.status == 500)})
        for frame in (requests(0), failing(requests(1)))
    ]
    features = ["latency", *([role.format(name)] if role else [])]
    (cause,) = between(*hours, features=features, keep=[*FAULT, *([] if role else [name])])
    assert (cause["fields"], cause["outcome"], cause["after"]) == (FAULT, outcome, 1)


def test_gaps_that_were_filled_are_an_outcome():
    after = requests(1)
    after.loc[having(after, FAULT), "latency"] = np.nan
    hours = [frame.assign(size=frame.index * 7.1 % 50) for frame in (requests(0), after)]
    (cause,) = between(*hours, features="latency,size", keep=list(FAULT), fill="nearest")
    assert (cause["fields"], cause["outcome"]) == (FAULT, "latency == null")


@pytest.mark.parametrize("copies", [0, 4])
def test_a_surge_or_a_drop_is_a_cause_in_the_count(copies):
    before, after = requests(0), requests(1)
    after = after.loc[after.index.repeat(np.where(having(after, FAULT), copies, 1))]
    (cause,) = between(before, after)
    counts = [having(frame, FAULT).sum() for frame in (before, after)]
    assert (cause["fields"], [cause["before"], cause["after"]]) == (FAULT, counts)


def test_two_faults_are_two_causes():
    other = {"endpoint": "/a", "region": "us"}
    for fault in (slowed, failing):
        found = fields_of(between(requests(0), fault(slowed(requests(1)), other)))
        assert sorted(found, key=len) == [other, FAULT]


def test_a_segment_that_is_both_slow_and_failing_is_one_cause():
    assert fields_of(between(requests(0), failing(slowed(requests(1))))) == [FAULT]


def test_what_all_segments_share_has_no_cause():
    before, after = requests(0), requests(1)
    assert between(before, requests(1, 12_000)) == []
    assert between(before, after.assign(latency=after.latency * 3)) == []
    assert between(before, after.assign(latency=after.latency + 200)) == []
    broken = after.assign(status=np.where(after.index % 4, 200, 500))
    assert fields_of(between(before, broken)) == [{"status": 500}]


def test_more_calls_to_a_slow_endpoint_are_no_slowdown():
    more = requests(2, 8000).query("endpoint == '/slow' and region == 'eu'")
    (cause,) = between(requests(0), pd.concat([requests(1), more]))
    assert (cause["fields"], cause["measure"]) == ({"endpoint": "/slow", "region": "eu"}, "count")


def test_a_segment_that_is_always_odd_is_no_cause_and_hides_none():
    usual = {"endpoint": "/c", "region": "eu"}
    before, after = (slowed(requests(seed), usual, 8) for seed in (0, 1))
    assert between(before, after) == []
    assert fields_of(between(before, slowed(after))) == [FAULT]
    assert between(failing(requests(0)), failing(requests(1))) == []


def test_a_new_version_is_held_to_the_old_but_a_new_endpoint_is_not():
    before, after = requests(0), slowed(requests(1))
    cause = between(before, after.replace({"version": {"v2": "v4"}}))[0]
    assert (cause["fields"], cause["new"]) == (FAULT | {"version": "v4"}, ["version"])
    renamed = between(before, requests(1).replace({"endpoint": {"/slow": "/new"}}))
    assert {cause["measure"] for cause in renamed} == {"count"}


def test_a_segment_that_moves_between_the_baselines_must_move_farther():
    def found(factors):
        hours = [
            slowed(requests(seed, 2000), {"region": "eu"}, f) for seed, f in enumerate(factors)
        ]
        return fields_of(causes(summary_of(hours, **NAMED), 5, 5))

    assert found([1, 1, 1, 1, 1, 2]) == [{"region": "eu"}]
    assert found([0.6, 1.7, 1, 0.5, 1.8, 2]) == []


def test_an_earlier_fault_elsewhere_hides_no_later_one():
    hours = [requests(seed, 6000) for seed in range(6)]
    hours[2] = failing(hours[2], {"endpoint": "/a", "region": "us", "version": "v1"})
    hours[5].loc[::3] = failing(hours[5])[::3]
    assert fields_of(causes(summary_of(hours, **NAMED), hour=5, baselines=5)) == [FAULT]


def test_ids_and_dates_are_no_causes():
    hours = [
        requests(hour).assign(
            id=[f"r{hour}-{row}" for row in range(4000)],
            session=[f"s{hour}-{row // 100}" for row in range(4000)],
            day=[f"2024-03-0{hour + 1 + row // 3000}" for row in range(4000)],
        )
        for hour in (0, 1)
    ]
    assert between(*hours, features="latency", keep="id,session,day,region") == []


def test_a_log_has_causes_in_its_kept_fields():
    def lines(frame):
        level = np.where(frame.status == 500, "ERROR", "INFO")
        return pd.DataFrame({"message": "served", "host": frame.endpoint, "level": level})

    hours = lines(requests(0)), lines(failing(requests(1), {"endpoint": "/d"}))
    summary = Summary(metric="tokens", features="message", keep="host,level")
    for hour, frame in enumerate(hours):
        summary.add(frame, times=START + HOUR * (hour + frame.index.values / 4000))
    assert [(c["fields"], c["outcome"]) for c in causes(summary)] == [
        ({"host": "/d"}, 'level == "ERROR"')
    ]


def test_another_summary_of_another_length_is_a_baseline():
    other = summary_of([requests(0), requests(2)], **NAMED)
    after = requests(1)
    own = summary_of([after[~having(after, FAULT)]], **NAMED)
    (cause,) = own.changes(against=other).causes
    assert (cause["fields"], cause["after"], cause["scaled"]) == (FAULT, 0, True)
    assert cause["before"] == pytest.approx(4000 / 45, rel=0.2)


@pytest.mark.parametrize("counts", [(1, 1), (1, 500), (500, 1), (7, 7), (0, 50), (50, 0)])
def test_a_thin_or_empty_side_has_no_cause(counts):
    hours = [requests(9, 5), *(requests(*each) for each in enumerate(counts)), requests(9, 5)]
    for options in (NAMED, NAMED | {"by": "region"}):
        assert causes(summary_of(hours, **options), 2) == []


@pytest.fixture(scope="module")
def sampled():
    """Faults in hours 8 and 17, after calm ones."""
    hours = [requests(hour, 30_000) for hour in range(20)]
    hours[8], hours[17] = slowed(hours[8]), failing(hours[17])
    return hours, summary_of(hours, **NAMED)


@pytest.mark.parametrize("hour", [8, 17])
def test_a_cause_is_found_in_a_sampled_hour(sampled, hour):
    hours, summary = sampled
    (cause,) = causes(summary, hour, 5)
    own = hours[hour][having(hours[hour], FAULT)]
    truth = own.latency.mean() if hour == 8 else 1
    low, high = cause["after_interval"]
    assert (cause["fields"], cause["exact"]) == (FAULT, False)
    assert 0.7 * truth < low < high < 1.4 * truth


def test_calm_sampled_hours_have_no_cause(sampled):
    assert not any(causes(sampled[1], hour, 3) for hour in (3, 4, 5, 6, 7, 12, 13, 14, 15, 16))


def test_a_key_is_judged_by_its_exact_total():
    rng = np.random.default_rng(0)
    hours = [requests(h, 20_000).assign(tenant=rng.integers(100, size=20_000)) for h in range(4)]
    hours[1] = hours[1][(hours[1].tenant != 7) | (hours[1].index % 5 == 0)]
    summary = summary_of(hours, **NAMED, by="tenant", max_k=4, size=16)
    (cause,) = causes(summary)
    counts = [(frame.tenant == 7).sum() for frame in hours[:2]]
    assert (cause["where"], cause["exact"]) == ("tenant == 7", True)
    assert [cause["before"], cause["after"]] == counts


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("version", ["2024.03.01", "2024.03.08", "2024.03.15"]),
        ("version", [1.1, 1.2, 1.3]),
        ("shard", [1, 2, 3]),
    ],
)
def test_a_version_or_a_code_is_a_field_though_it_looks_like_a_date_or_a_number(name, values):
    hours = [
        frame.drop(columns="version").assign(
            **{name: np.take(values, frame.version.str[1].astype(int) - 1)}
        )
        for frame in (requests(0), slowed(requests(1)))
    ]
    (cause,) = between(*hours, features="latency", keep=["endpoint", "region", name])
    assert cause["fields"] == {"endpoint": "/c", "region": "eu", name: values[1]}


def test_fields_that_are_empty_constant_or_wild_hide_no_cause():
    rng = np.random.default_rng(5)
    odd = {
        "blank": pd.Series([None] * 4000, dtype="string"),
        "zero": 0.0,
        "huge": rng.normal(size=4000) * 1e200,
        "endless": np.where(rng.random(4000) < 0.1, np.inf, rng.random(4000)),
        "batch": pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(2, size=4000), "D"),
    }
    hours = requests(0).assign(**odd), slowed(requests(1)).assign(**odd)
    assert fields_of(between(*hours, features="latency", keep=[*FAULT, *odd], by="batch")) == [
        FAULT
    ]
