"""Workbooks, as people save them."""

import csv
import random
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest
import xlsxwriter

from tests.support import ok, refused, run

HEADER = ["when", "amount", "dose", "zip", "note", "paid"]
FLAGS = "--features", "amount,dose", "--time", "when", "--keep", "zip,note,paid", "-k", 2, "--every", "day", "--examples", 3, "--json"  # fmt: skip


def sales(count=30):
    start = datetime(2024, 3, 1, 22)
    return [
        [
            start + timedelta(minutes=20 * n),
            1000 * (n % 2) + n / 7,
            n * 1e-12,
            f"{n:05}",
            f'a, "b"\n{n}',
            n % 3 == 0,
        ]
        for n in range(count)
    ]


def saved(sheets, hidden=(), corner=(0, 0)):
    with xlsxwriter.Workbook("book.xlsx", {"default_date_format": "d mmm yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(corner[0] + place, corner[1], row)
            if name in hidden:
                sheet.hide()
    return "book.xlsx"


def as_csv(rows):
    with open("t.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [[str(c).lower() if isinstance(c, bool) else c for c in row] for row in rows]
        )
    return "t.csv"


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
def test_a_sheet_gives_what_its_csv_does(corner):
    # A workbook keeps 16 digits.
    rows = [[float(f"{c:.16g}") if isinstance(c, float) else c for c in row] for row in sales()]
    rows[4][1], rows[5][1], rows[6][0] = "1,000.50", "n/a", "2024-03-02 00:00:01"
    titled = [
        ["Sales, by day"],
        ["Printed", datetime(2024, 4, 1)],
        [],
        HEADER,
        *rows[:9],
        [],
        *rows[9:],
    ]
    expected = ok("cluster", as_csv([HEADER, *rows]), *FLAGS).json
    outcome = ok("cluster", saved({"Sales": titled}, corner=corner), *FLAGS)
    assert (outcome.json, expected["events"]) == (expected, 29)
    assert f"sheet 'Sales', header on line {4 + corner[0]}" in outcome.err


def test_days_and_times_of_day_keep_their_form():
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "day", "at"])
        sheet.write(1, 0, 1)
        sheet.write(1, 1, 45364, book.add_format({"num_format": "dd/mm/yyyy"}))
        sheet.write(1, 2, 0.4, book.add_format({"num_format": "hh:mm"}))
    ok("ingest", "book.xlsx", "--state", "s.sc")
    ok("assign", "s.sc", "book.xlsx", "-k", 1, "-o", "out.csv")
    assert "2024-03-13,09:36:00" in Path("out.csv").read_text().replace('"', "")


def test_choosing_a_sheet():
    sheets = {"Read me": [["About"]], "Q1": [HEADER, *sales(20)], "Q2": [HEADER, *sales(9)], "Old": [HEADER, *sales()], "Empty": []}  # fmt: skip
    path = saved(sheets, hidden=["Old"])
    outcome = ok("cluster", path, *FLAGS)
    assert (outcome.json["events"], "--records picks 'Read me' or 'Q2'" in outcome.err) == (
        20,
        True,
    )
    assert [
        ok("cluster", path, *FLAGS, "--records", name).json["events"] for name in ("q2", 4)
    ] == [9, 30]
    refused(2, "It has 'Read me', 'Q1'", "cluster", path, "--records", "Q3")
    refused(1, "no ", "cluster", path, "--records", "Empty")


def test_a_workbook_that_is_saved_again_counts_each_row_once():
    for count in (9, 9, 12):
        path = saved({"Other": [HEADER, *sales(30 + count)], "Log": [HEADER, *sales(count)]})
        ok("ingest", path, "--records", "Log", "--features", "amount", "--state", "s.sc")
        assert ok("info", "s.sc", "--json").json["events"] == count


def test_without_the_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    refused(1, "pip install fastexcel", "cluster", saved({"Unread": [HEADER, *sales(2)]}))


def test_damage_is_an_error():
    whole, draw = Path(saved({"Sales": [HEADER, *sales()]})).read_bytes(), random.Random(0)
    for _ in range(6):
        at = draw.randrange(len(whole))
        Path("book.xlsx").write_bytes(whole[:at] + draw.randbytes(8) + whole[at + 8 :])
        assert run("cluster", "book.xlsx", "-k", 1).code in (0, 1)
    Path("old.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    refused(1, "as a workbook", "cluster", "old.xls")


def test_numbers_beside_text_with_decimal_commas_and_a_stray_space():
    rows = [["x", "y"], [1.234, "1,5"], [2.346, "2,5"], *[[]] * 50, ["", "", "", "", " "]]
    (cluster,) = ok("cluster", saved({"Typed": rows}), "-k", 1, "--json").json["clusters"]
    assert cluster["center"] == pytest.approx([1.79, 2])


def test_a_sheet_with_a_cell_at_its_far_corner_is_refused_before_it_is_loaded():
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2])
        sheet.write("XFD1048576", 1)
    refused(1, "reaches to XFD1048576", "cluster", "far.xlsx")
