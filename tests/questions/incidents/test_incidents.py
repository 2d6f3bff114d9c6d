"""What opens an incident, and what it says."""

import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from tests.questions.incidents.shop import during, hours_of, requests, subjects, summary_of, without
from tests.serving import served
from tests.support import HOUR, ROOT, START, ok, refused


def only(frame, **options):
    (incident,) = summary_of(frame, **options).incidents()
    return incident


def hour(number):
    return {"since": START + number * HOUR, "until": START + (number + 1) * HOUR}


@pytest.mark.parametrize("options", [{}, {"size": 256, "max_k": 4}], ids=["exact", "sampled"])
def test_a_daily_rhythm_is_no_incident_from_the_first_hour_on(options):
    assert summary_of(requests(an_hour=1500 if options else 400), **options).incidents() == []


def test_a_key_that_stops_is_one_incident_beside_its_band():
    frame = requests()
    incident = only(without(frame, "initech", 78, 83))
    assert (hours_of(incident), incident["recovered"]) == ((78, 83), True)
    (change,) = [each for each in incident["changes"] if each["kind"] == "key"]
    usual = (frame[during(frame, *hours_of(change))].tenant == "initech").sum()
    low, high = change["before_interval"]
    assert (change["change"], change["after"], usual / 3 < low < usual < high < 3 * usual) == (
        "vanished",
        0,
        True,
    )
    assert (
        change["summary"] == f"tenant=initech vanished: 0 events, usually {low:.0f} to {high:.0f}"
    )


def test_what_all_keys_and_clusters_share_is_told_once():
    frame = requests()
    incident = only(frame[~during(frame, 76, 79) | (np.arange(len(frame)) % 8 == 0)])
    assert (subjects(incident), incident["causes"]) == ({("total", "shrank")}, [])


def test_a_slowdown_has_its_figures_and_its_cause():
    frame = requests(an_hour=1000)
    slow = during(frame, 77, 80) & (frame.tenant == "globex") & (frame.region == "eu")
    frame.loc[slow, "ms"] *= 6
    summary = summary_of(frame)
    (incident,) = summary.incidents()
    cause = incident["causes"][0]
    assert (hours_of(incident), cause["fields"]) == ((77, 80), {"tenant": "globex", "region": "eu"})
    assert cause["summary"] in incident["summary"]
    assert summary.counts(where=cause["where"], since=incident["since"], until=incident["until"])[
        0
    ]["count"] == pytest.approx(slow.sum(), rel=0.1)
    features = {
        each["statistic"]: each for each in incident["changes"] if each["kind"] == "feature"
    }
    assert features.keys() == {"mean", "tail"}
    for statistic, change in features.items():
        own = frame[during(frame, *hours_of(change))]
        ms = own.ms[own.tenant == change["key"]["tenant"]] if change["key"] else own.ms
        truth = np.exp(np.log(ms).mean()) if statistic == "mean" else (ms > change["over"]).mean()
        low, high = change["after_interval"]
        assert change["after"] == pytest.approx(truth, abs=high - low, rel=1e-5)


def test_errors_are_an_incident_though_no_feature_shows_them(rng):
    frame = requests(an_hour=1000)
    at_fault = during(frame, 77, 79) & (frame.tenant == "initech") & (frame.region == "us")
    frame["status"] = np.where(rng.random(len(frame)) < np.where(at_fault, 0.9, 0.002), 503, 200)
    incident = only(frame, keep="route,region,status")
    (change,) = incident["changes"]
    assert (hours_of(incident), change["feature"], change["value"]) == ((77, 79), "status", 503)
    assert incident["causes"][0]["fields"] == {"tenant": "initech", "region": "us"}


def test_a_new_group_is_shown_by_a_real_event():
    frame = requests()
    odd = frame[during(frame, 80, 82) & (frame.tenant == "acme")][::4].assign(ms=100.0, rows=-400.0)
    (change,) = [c for c in only(pd.concat([frame, odd]))["changes"] if c["change"] == "appeared"]
    assert (change["kind"], change["key"], change["example"]["rows"]) == (
        "cluster",
        {"tenant": "acme"},
        -400,
    )
    assert (
        0 <= change["after"] - during(odd, *hours_of(change)).sum() <= change["before_interval"][1]
    )


@pytest.mark.parametrize("fill", ["none", "nearest"])
def test_records_that_lack_a_feature_are_an_incident_whether_rejected_or_filled(fill, rng):
    frame = requests()
    frame.loc[rng.random(len(frame)) < np.where(during(frame, 78, 81), 0.15, 0.005), "rows"] = None
    incident = only(frame, fill=fill)
    change = incident["changes"][0]
    assert (hours_of(incident), change["kind"]) == (
        (78, 81),
        "rejected" if fill == "none" else "feature",
    )
    own = frame[during(frame, *hours_of(change))]
    own = own[own.tenant == change["key"]["tenant"]] if change["key"] else own
    assert change["after"] == pytest.approx(own.rows.isna().mean(), abs=0.02)
    assert "rows" in change["summary"]


def test_weights_count_where_each_event_stands_for_many(rng):
    weights = rng.poisson(500, 100 * 60) * np.where(np.arange(6000) // 60 == 80, 0.2, 1)
    summary = Summary()
    summary.add(np.ones((6000, 1)), weights, START + 60 * np.arange(6000))
    (incident,) = summary.incidents()
    assert (hours_of(incident), subjects(incident)) == ((80, 81), {("cluster", "shrank")})


def test_the_rhythm_keeps_to_the_clocks_of_the_zone(rng):
    hours = pd.date_range("2024-10-07", "2024-11-01", freq="h", tz="Europe/Paris")
    counts = rng.poisson(np.where((hours.hour >= 9) & (hours.hour < 17), 300, 20))
    times = np.repeat([each.timestamp() for each in hours], counts) + 3600 * rng.random(
        counts.sum()
    )
    summary = Summary()
    summary.add(np.ones((len(times), 1)), times=np.sort(times))
    assert summary.incidents(tz="Europe/Paris", since="2024-10-12") == []
    assert summary.incidents(since="2024-10-12")[0]["since"].startswith("2024-10-27")


def test_keys_that_keep_coming_and_going_soon_stop_being_news(rng):
    frame = requests(500)
    lane, age = rng.integers(4, size=len(frame)), (frame.t - START) / HOUR
    frame["tenant"] = [f"pod-{n}-{int((h + 9 * n) // 36)}" for n, h in zip(lane, age, strict=True)]
    flood = frame[during(frame, 440, 442)]
    summary = summary_of(pd.concat([frame, *[flood.assign(tenant="flood")] * 2]))
    (incident,) = summary.incidents(since=START + 200 * HOUR)
    assert (hours_of(incident), subjects(incident)) == ((440, 442), {("key", "appeared", "flood")})


def test_keys_that_burst_now_and_then_soon_stop_being_news(rng):
    counts = rng.poisson(np.where(rng.random((10, 672)) < 0.02, 50, 0.05))
    counts[3, 600] = 2000
    keys, hours = (np.repeat(each.ravel(), counts.ravel()) for each in np.indices(counts.shape))
    frame = pd.DataFrame({"t": START + HOUR * (hours + rng.random(len(hours))), "tenant": keys})
    found = summary_of(frame.assign(ms=1.0), features="ms", keep="").incidents(
        since=START + 336 * HOUR
    )
    assert ((600, 601) in map(hours_of, found), len(found) <= 3) == (True, True)


def test_a_rare_flag_that_is_never_set_in_an_hour_has_not_fallen(rng):
    frame = requests(200, 300)
    frame["failed"] = (rng.random(len(frame)) < 0.002).astype(int)
    assert summary_of(frame, features="failed").incidents() == []


@pytest.mark.parametrize("sign", [1, -1])
def test_the_band_of_a_mean_holds_no_value_that_the_feature_never_had(sign, rng):
    hours = np.sort(rng.uniform(0, 60, 24_000))
    flags = sign * (rng.random(len(hours)) < np.where((hours >= 50) & (hours < 52), 0.2, 0.98))
    summary = Summary()
    summary.add(flags[:, None], times=START + hours * HOUR)
    (incident,) = summary.incidents()
    (mean,) = [each for each in incident["changes"] if each.get("statistic") == "mean"]
    nearer, farther = sorted(sign * end for end in mean["before_interval"])
    assert (0.5 < nearer < 0.98, farther) == (True, 1)


def test_a_passing_group_is_not_told_again_when_clusters_are_fitted_to_it():
    frame = requests(200, 200)
    odd = frame[during(frame, 51, 61)][::5].assign(ms=100.0, rows=-400.0)
    assert list(map(hours_of, summary_of(pd.concat([frame, odd])).incidents())) == [(51, 61)]


def test_a_geometric_mean_says_how_it_took_zeros():
    frame = requests()
    frame.loc[during(frame, 80, 81), "ms"] = 0.0
    (change,) = [each for each in only(frame)["changes"] if each.get("feature") == "ms"]
    assert change["after"] == pytest.approx(frame.ms[during(frame, 0, 64)].min(), rel=0.3)
    assert "with 0 or less taken as" in change["summary"]


def test_records_that_are_all_rejected_after_the_newest_event_are_told():
    frame = requests(12)
    frame.loc[during(frame, 10, 12), "rows"] = None
    summary = summary_of(frame)
    for ask in (summary.incidents, summary.changes):
        with pytest.warns(
            UserWarning, match=f"{frame.rows.isna().sum():,} records .* rows is missing"
        ):
            ask(last="1h")


def test_a_day_is_compared_with_the_one_before_until_a_week_shows_its_usual():
    frame = requests(240, 100)
    for days, is_usual in ((5, False), (10, True)):
        own = frame[during(frame, 0, 24 * days)]
        summary = summary_of(own[~during(own, 24 * days - 24, 240) | (own.index % 2 == 0)])
        found = summary.changes(since=START + 24 * (days - 1) * HOUR, k=1)
        assert (found.total["change"], "usual" in found.baseline) == ("shrank", is_usual)


def log_of(frame, texts):
    summary = Summary(metric="tokens")
    summary.add(list(texts), times=frame.t.to_numpy())
    return summary


@pytest.mark.parametrize("every", ["1h", "90s"])
def test_a_log_is_followed_by_its_patterns(every, rng):
    frame = requests(30 if every == "1h" else 8, 3000)
    texts = np.where(frame.route == "/item", "item 7 served", "search took 12 ms")
    is_error = during(frame, 6, 7) & (rng.random(len(frame)) < 0.2)
    summary = log_of(frame, np.where(is_error, "database refused the connection", texts))
    (incident,) = summary.incidents(every=every)
    change = incident["changes"][0]
    assert (hours_of(incident), change["template"]) == ((6, 7), "database refused the connection")
    assert change["after"] == pytest.approx(
        (is_error & during(frame, *hours_of(change))).sum(), rel=0.3 * (every != "1h")
    )


def test_changes_lists_one_new_line_though_it_wakes_nobody():
    frame = requests(12)
    texts = np.where(
        frame.index == frame[during(frame, 9, 10)].index[5], "disk is full", "item 7 served"
    )
    summary = log_of(frame, texts)
    (change,) = summary.changes(**hour(9))
    assert ("is new: 1 line; disk is full" in change["summary"], summary.incidents()) == (True, [])


@pytest.mark.slow
def test_changes_goes_by_the_usual_and_agrees_with_the_replay():
    summary = summary_of(without(requests(), "initech", 78, 79))
    ramp = summary.changes(**hour(70))
    assert (ramp, ramp.causes, ramp.baseline["usual"]) == ([], [], True)
    assert ramp.total["before_interval"][0] < ramp.total["after"] < ramp.total["before_interval"][1]
    assert (
        summary.changes(since=START + 69 * HOUR, until=START + 72 * HOUR, against="previous") != []
    )
    (incident,) = summary.incidents()
    span = {"since": incident["since"], "until": incident["until"]}
    assert [each | span for each in summary.changes(**span)] == incident["changes"]
    later = summary.changes(since=START + 78.25 * HOUR, until=START + 78.9 * HOUR)
    assert subjects(later.to_dict()) == {("key", "vanished", "initech")}


@pytest.mark.slow
def test_a_range_gives_the_incidents_that_the_whole_replay_has_there():
    summary = summary_of(without(without(requests(), "initech", 60, 70), "acme", 90, 100))
    first, second = summary.incidents()
    assert (hours_of(second), second["recovered"]) == ((90, None), None)
    assert summary.incidents(since=START + 67 * HOUR, until=START + 80 * HOUR) == [first]
    assert summary.incidents(last="2h") == [second]
    assert [hours_of(each) for each in summary.incidents(until=START + 65 * HOUR)] == [(60, None)]
    assert summary.incidents(on="appeared") == []
    assert list(map(hours_of, summary.incidents(where='tenant == "initech"'))) == [(60, 70)]


@pytest.mark.slow
def test_one_setting_trades_false_alarms_for_small_departures():
    frame = requests(200)
    summary = summary_of(frame[~during(frame, 180, 181) | (np.arange(len(frame)) % 10 < 6)])
    few, some, many = (len(summary.incidents(false_alarms=n)) for n in (1e-30, 0.5, 300))
    assert (few, some, many > 3) == (0, 1, True)


@pytest.mark.slow
def test_every_door_gives_the_same():
    summary = summary_of(without(requests(), "initech", 78, 80))
    summary.save("s.sc")
    report = ok("incidents", "s.sc", "--json").json
    with served() as client:
        assert client.get("/v1/incidents").json() == report
        assert client.get("/v1/incidents?false_alarms=0").status_code == 400
        assert "usual" not in client.get("/v1/changes", params=hour(78)).json()["baseline"]
        usual = client.get("/v1/changes", params=hour(78) | {"against": "usual"}).json()
    assert usual["changes"] == summary.changes(**hour(78)) != []
    (incident,) = summary.incidents()
    assert report["incidents"] == [incident]
    printed = ok("incidents", "s.sc").out
    assert f"{incident['id']}  2023-11-18 06:00:00 UTC to 2023-11-18 08:00:00 UTC" in printed
    assert "1 incident in periods of 1h" in printed


def test_periods_that_are_finer_than_the_summary_are_named():
    summary = summary_of(requests(3, 100_000), size=64, max_k=2)
    for every, words in (("10s", "too coarse to judge"), ("10m", "counts are estimates")):
        with pytest.warns(UserWarning, match=words):
            assert summary.incidents(every=every) == []


def test_a_gap_of_years_is_one_incident():
    frame = requests(60)
    summary = summary_of(pd.concat([frame, frame.assign(t=frame.t + 24 * HOUR * 3000)]))
    gone, back = summary.incidents(every="1h")[:2]
    assert (hours_of(gone)[0], gone["recovered"], hours_of(back)[0]) == (60, False, 72_000)


def test_what_cannot_be_replayed():
    summary = Summary()
    summary.save("s.sc")
    refused(1, "the summary is empty", "incidents", "s.sc")
    summary.add(np.ones((5, 1)))
    summary.save("s.sc")
    refused(2, "needs the events' times", "incidents", "s.sc")
    summary_of(requests(1)).save("s.sc")
    assert "no whole period" in ok("incidents", "s.sc").err
    for flags, words in (
        (("--false-alarms", "nan"), "must be a number above 0"),
        (("--every", "1ms"), "at least a second"),
        (("--on", "doubled"), "--on takes"),
        (("--by", "route"), "has no key 'route'"),
    ):
        refused(2, words, "incidents", "s.sc", *flags)


def test_the_blizzard_of_february_2013_is_one_incident():
    flights = ROOT / "examples/data/flights.csv.gz"
    ok(
        "ingest",
        flights,
        "--state",
        "s.sc",
        "--time",
        "time_hour",
        "--by",
        "origin",
        "--tz",
        "America/New_York",
    )
    found = ok("incidents", "s.sc", "--since", "2013-02-08", "--until", "2013-02-11", "--json").json
    (incident,) = found["incidents"]
    assert (incident["since"][:10], incident["until"][:10]) == ("2013-02-08", "2013-02-09")


@pytest.mark.slow
def test_the_intervals_of_a_thinly_sampled_keys_features_allow_for_what_was_not_drawn():
    rng, count, tenants = np.random.default_rng(0), 200_000, 100
    frame = pd.DataFrame({"t": START + np.sort(rng.uniform(0, 100 * HOUR, count))})
    frame["tenant"], frame["ms"] = rng.integers(tenants, size=count), rng.normal(0, 10, count)
    is_hit = during(frame, 60, 100) & ((frame.t - START) // HOUR % 20 == frame.tenant % 20)
    frame["ms"] += is_hit * (rng.random(count) < 0.6) * rng.normal(200, 40, count)
    summary = summary_of(frame, features="ms", keep=None, max_k=4, memory="8MB")
    covered, estimates = [], 0
    for number in range(60, 70):
        own = frame[during(frame, number, number + 1)]
        for change in summary.changes(**hour(number)).to_dict()["changes"]:
            if change["kind"] == "feature" and change["key"]:
                values = own.ms[own.tenant == change["key"]["tenant"]]
                true = (values > change["over"] if "over" in change else values).mean()
                low, high = change["after_interval"]
                covered.append(low - 1e-4 <= true <= high + 1e-4)
                estimates += low < high
                assert low < high or covered[-1], change["summary"]
    assert estimates >= 30
    assert np.mean(covered) >= 0.85
