"""Dates as programs, spreadsheets and other languages write them."""

import random
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

from streamcore import DataError, UsageError
from streamcore.records.dates import NO_TIME
from streamcore.records.times import TimeStyle, as_times, holds_times, iso, moment, settled_style
from streamcore.spelling import as_flags
from tests.support import ROOT, ok, refused

INGEST = "ingest", "e.csv", "--state", "s.sc"


TIMES = ROOT / "tests/data/times"
ZONES = ["Europe/Paris", "America/Chicago", "Asia/Kolkata", "Australia/Lord_Howe", "Asia/Kathmandu",
         "America/Havana", "Europe/Dublin", "America/St_Johns", "Asia/Shanghai"]  # fmt: skip


def read(values, field="when", **given):
    column = pa.array(values)
    times = as_times(column, settled_style(column, field, TimeStyle(**given)))
    return [None if time == NO_TIME else iso(time) for time in times]


def newest(path, *flags):
    ok("ingest", path, "--state", "s.sc", *flags)
    info = ok("info", "s.sc", "--json").json
    assert info["rejected"] == 0
    return info["newest"]


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [("compact_minutes.csv", "stamp", "2024-03-19T03:30:00Z"), ("years.csv", "year", "2023-01-01T00:00:00Z"),
     ("day_numbers.csv", "date", "2024-03-20T00:00:00Z"), ("kibana.csv", "@timestamp", "2024-03-19T13:05:00Z"),
     ("go_times.csv", "ts", "2024-03-19T13:05:00.123000Z"), ("js_times.csv", "ts", "2024-03-19T11:05:00Z")],
)  # fmt: skip
def test_tables_get_their_real_dates(name, field, expected):
    assert newest(TIMES / name, "--time", field) == expected


def test_ten_digits_may_be_hours_or_seconds():
    refused(1, "--time-format %Y%m%d%H", "cluster", TIMES / "compact_hours.csv", "--time", "stamp")
    flags = "--time", "stamp", "--time-format", "%Y%m%d%H"
    assert newest(TIMES / "compact_hours.csv", *flags) == "2024-03-19T03:00:00Z"


@pytest.mark.parametrize(
    ("name", "last"), [("syslog_de.log", "-10-01T11:08:11Z"), ("syslog_fr.log", "-08-20T11:08:11Z")]
)
def test_syslog_in_other_languages(name, last):
    found = ok("patterns", TIMES / name, "--json").json
    assert ([each["count"] for each in found["patterns"]], found["now"][4:]) == ([8, 4], last)
    assert newest(TIMES / name, "--time", "time")[4:] == last


@pytest.mark.parametrize(
    ("field", "values", "first"),
    [
        ("stamp", [202403190030.0, None], "2024-03-19T00:30:00Z"),
        ("stamp", [20240319.0, 20240320.0], "2024-03-19T00:00:00Z"),
        ("stamp", ["20240319003015250"], "2024-03-19T00:30:15.250000Z"),
        ("period", [202403, 202404], "2024-03-01T00:00:00Z"),
        ("time", [1871, 1872], "1871-01-01T00:00:00Z"),
        ("time", [2023.5], "2023-07-02T12:00:00Z"),
        ("shipped", ["45364", "45365", "n/a"], "2024-03-13T00:00:00Z"),
        ("order_date", [30_000], "1982-02-18T00:00:00Z"),
        ("time", [45364.4166666667, 45364.4173611111], "2024-03-13T10:00:00Z"),
        ("date", ["2024-03-12", "45364", "45365"], "2024-03-12T00:00:00Z"),
        # These are counts of seconds, or of finer units.
        ("t", [0, 1, 2], "1970-01-01T00:00:00Z"),
        ("date", list(range(3000)), "1970-01-01T00:00:00Z"),
        ("t", [2000, 2001], "1970-01-01T00:33:20Z"),
        ("elapsed_s", [45364, 45365], "1970-01-01T12:36:04Z"),
        ("time", [45364.25, 45364.371], "1970-01-01T12:36:04.250000Z"),
        ("date", [1711377000, 1711377001], "2024-03-25T14:30:00Z"),
        ("stamp", [1711377000000], "2024-03-25T14:30:00Z"),
    ],
)
def test_what_bare_numbers_count(field, values, first):
    assert read(values, field)[0] == first


def test_numbers_that_may_count_in_two_ways():
    with pytest.raises(DataError, match="time_format='excel' or time_format='s'"):
        read([45364, 45365], "time")
    with as_flags(), pytest.raises(DataError, match="--time-format excel or --time-format days"):
        read([19795], "date")
    assert read([19795], "date", form="days") == ["2024-03-13T00:00:00Z"]


def test_a_range_is_written_as_the_field_is():
    flags = "cluster", TIMES / "years.csv", "--time", "year", "--json", "-k", 1
    assert ok(*flags, "--since", 2022).json["weight"] == 2
    assert ok(*flags, "--since", "2021-06-01").json["weight"] == 2
    assert moment(1711377000, "since", None, TimeStyle(form="%Y%m%d%H%M%S")) == 1711377000 * 10**6
    assert ok(*flags, "--where", "year >= 2021").json["weight"] == 3


@pytest.mark.parametrize(
    "spelling",
    [
        "Mar 25, 2024 @ 14:30:00.000", "2024-03-25 15:30:00 +0100 CET m=+0.000123", "2024-03-25 11:30:00 -0300 -03",
        "Mon Mar 25 2024 22:30:00 GMT+0800 (中国标准时间)", "2024-03-25T15:30+01:00[Europe/Paris]", "202403251430",
        "25. März 2024 um 14:30", "Montag, 25. März 2024 14:30", "25 mars 2024 à 14h30", "25 Ma\u0308r 2024 14:30", "25 de marzo de 2024, 2:30 p. m.",
        "25 марта 2024 14:30", "2024年3月25日 14:30", "2024. 03. 25. 14:30", "25 maaliskuuta 2024 14.30",
        "2024-03-25 08:30:00 -0600 CST",
    ],
)  # fmt: skip
def test_more_spellings(spelling):
    assert iso(moment(spelling, "since")) == "2024-03-25T14:30:00Z"


@pytest.mark.parametrize(
    "values",
    [["2024-03-19"], ["3/4/2024", "n/a", ""], ["19.03.24"], ["19-Mar-24"], ["Mar 2024"], ["2024-03", "2024-04"],
     ["19 août 2024"], ["Mar 19 10:05:00"], ["20240319T100500Z"], ["2024-03-19 10:05:00 CST"], ["19/Mar/2024:10:05:00"]],
)  # fmt: skip
def test_columns_of_dates(values):
    assert holds_times(pa.array(values))


NOT_DATES = [
    ["1.2.10", "1.12.3"], ["2024.1.2"], ["10.0.0.1"], ["1/2", "3/4"], ["10-20"], ["1990-1999"], ["2010-11", "2011-12"],
    ["20240319"], ["45364"], ["2024"], ["March", "May"], ["Monday"], ["10:05:00"], ["20240319-0001"], ["INV-2024-03"],
    ["2024-03-19-0001"], ["0319 1005"], ["555-12-3456"], ["1-2-10"], ["12 Main St"], ["Model 2024"], ["5 marks 10"],
    ["Room 12, 2024"], ["built in 1999"], ["12 Elm 2020"], ["2024-03-19", "a", "b"], [""], [],
]  # fmt: skip


@pytest.mark.parametrize("values", NOT_DATES)
def test_columns_that_are_not_dates(values):
    assert not holds_times(pa.array(values, pa.string()))


def test_other_languages_are_loaded_only_for_them():
    columns = [
        *(each for each in NOT_DATES if each[:1] not in (["Room 12, 2024"], ["12 Elm 2020"])),
        ["19 Mar 2024"],
    ]
    program = (
        "import sys, pyarrow as pa; from streamcore.records.times import holds_times\n"
        f"print(sum(holds_times(pa.array(each, 'string')) for each in {columns}), 'dateparser' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1 False\n"


def moments(seed, zone):
    """In order, and some of them 20 minutes apart through the nights on which clocks change."""
    draw = random.Random(seed)
    start = datetime(draw.randrange(2001, 2060), 1, 1, tzinfo=UTC)
    days = [start + timedelta(days=day) for day in range(366)]
    times = [day + timedelta(seconds=draw.randrange(86_400)) for day in draw.sample(days, 40)]
    for day in days:
        if day.astimezone(zone).utcoffset() != (day + timedelta(1)).astimezone(zone).utcoffset():
            times += [day + timedelta(seconds=7 + 1200 * step) for step in range(-6, 78)]
    return [time.astimezone(zone) for time in sorted(times)]


FORMATS = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M:%S,000", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p",
           "%d.%m.%Y %H:%M:%S", "%Y%m%d%H%M%S", "%b %d, %Y @ %H:%M:%S.000", "%A, %d %B %Y %H:%M:%S", "%a %b %d %H:%M:%S %Z %Y",
           "%Y-%m-%d %H:%M:%S %Z", "%Y-%m-%d %H:%M:%S %z %Z", "%a %b %d %Y %H:%M:%S GMT%z (Local Time)", "%d/%b/%Y:%H:%M:%S %z"]  # fmt: skip
PATTERNS = ["%S|%M|%H %d|%m|%Y", "%y%m%d%H%M%S", "week day %a, %I.%M.%S%p (%d %b %Y)", "%Y %j %H%M%S", "%Y+%m+%d %H%M%S%z"]  # fmt: skip


@pytest.mark.parametrize("zone", ZONES)
def test_round_trips(zone):
    for form in FORMATS + PATTERNS:
        times = moments(f"{zone} {form}", ZoneInfo(zone))
        column = pa.array([time.strftime(form) for time in times])
        given = TimeStyle(form=form if form in PATTERNS else None, zone=zone)
        found = as_times(column, settled_style(column, "when", given))
        assert found.tolist() == [round(time.timestamp()) * 10**6 for time in times], form


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))]
)
def test_junk_is_no_time_and_no_crash(seed):
    draw = random.Random(seed)
    pieces = [
        *"0123456789" * 3,
        *" -/:.,+TZ@[]()%e\0\n\u202f٣年",
        "99",
        "0000",
        "9" * 20,
        "Mar",
        "août",
        "CST",
        "pm",
        "inf",
    ]

    def mangled():
        text = list(datetime(2024, 10, 27, 2, 30, tzinfo=UTC).strftime(draw.choice(FORMATS)))
        for _ in range(draw.randrange(5)):
            at = draw.randrange(len(text))
            text[at : at + draw.randrange(4)] = draw.choices(pieces, k=draw.randrange(1, 3))
        return "".join(text)

    texts = [mangled() for _ in range(300)] + [
        "".join(draw.choices(pieces, k=draw.randrange(9))) for _ in range(300)
    ]
    numbers = [None, np.nan, np.inf, -1e300, 0.5, 2.0**63, 9999.9, 2_958_465.9, -693_593.0]
    columns = [pa.array(texts), pa.array(numbers), pa.array([2**64 - 1], pa.uint64()), pa.nulls(2), pa.array([True]),
               pa.array([], pa.string()), *(pa.array([text]) for text in draw.sample(texts, 10))]  # fmt: skip
    for column in columns:
        assert holds_times(column) in (True, False)
        for form in (None, "excel", "year", "ns", *draw.sample(PATTERNS, 2)):
            style = TimeStyle(draw.choice([None, "dmy", "ymd"]), form, draw.choice([None, *ZONES]))
            with suppress(DataError):
                style = settled_style(column, "date", style)
            times = as_times(column, style, draw.choice([None, 0, 1_730_000_000_000_000]))
            assert len(times) == len(column)
            assert all(iso(time, style.zone) for time in times[times != NO_TIME])


def chicago_log(*stamps):
    Path("app.log").write_text("".join(f"{stamp} LOG: ready\n" for stamp in stamps))
    return "app.log"


def test_cst_needs_a_zone():
    path = chicago_log("2024-03-10 01:59:59 CST", "2024-03-10 03:00:00 CDT")
    refused(1, "--tz America/Chicago", "patterns", path)
    refused(1, "not a name for Europe/Paris", "patterns", path, "--tz", "Europe/Paris")
    found = ok("patterns", path, "--tz", "America/Chicago", "--json").json
    assert min(each["first_seen"] for each in found["patterns"]) == "2024-03-10T07:59:59Z"
    assert found["now"] == "2024-03-10T08:00:00Z"
    with pytest.raises(UsageError, match="tz='Asia"):
        moment("2024-03-10 01:59 IST", "since")


@pytest.mark.parametrize(
    ("name", "zone", "hour"),
    [("CST", "Asia/Shanghai", "04:00"), ("CST", "+08:00", "04:00"), ("IST", "Asia/Kolkata", "06:30"),
     ("IST", "Europe/Dublin", "11:00"), ("AST", "Asia/Riyadh", "09:00"), ("BST", "Asia/Dhaka", "06:00"),
     ("PST", "Asia/Manila", "04:00"), ("BRT", "America/Sao_Paulo", "15:00"), ("CEST", "Asia/Tokyo", "10:00")],
)  # fmt: skip
def test_the_zone_says_what_an_abbreviation_means(name, zone, hour):
    assert read([f"2024-07-01 12:00 {name}"], zone=zone) == [f"2024-07-01T{hour}:00Z"]


@pytest.mark.parametrize(
    ("first", "expected"),
    [("CDT", "2024-12-01T18:00:00Z"), ("CET", None), (None, "2024-12-01T12:00:00Z")],
)
def test_cst_after_the_first_records(first, expected):
    """With no sample, the style is that of a state which was saved with such lines read as UTC."""
    sample = pa.array([f"2024-07-01 12:00:00 {first}"])
    style = settled_style(sample, "time", TimeStyle()) if first else TimeStyle()
    (time,) = as_times(pa.array(["2024-12-01 12:00:00 CST"]), style)
    assert (None if time == NO_TIME else iso(time)) == expected


def test_replay_needs_no_zone():
    path = chicago_log("2024-01-10 01:59:59 CST", "2024-01-10 02:00:00 CST")
    assert ok("replay", path, "--speed", 1000).out == Path(path).read_text()


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [("13|03|2024 10h30", "%d|%m|%Y %Hh%M", "2024-03-13T10:30"), ("45364.5", "excel", "2024-03-13T12:00"),
     ("5000", "ms", "1970-01-01T00:00:05"), ("2024073 01 +0200", "%Y%j %H %z", "2024-03-12T23:00")],
)  # fmt: skip
def test_time_formats(text, form, expected):
    Path("e.csv").write_text(f"x,t\n1,{text}\n2,junk\n")
    assert "--time-format" in ok(*INGEST, "--time", "t", "--time-format", form).err
    assert ok("info", "s.sc", "--json").json["newest"].startswith(expected)
    refused(2, "strptime", "cluster", "e.csv", "--time-format", "%Q")
