"""Files as people save them give the clean file's events; bad ones give a clear error."""

import bz2
import gzip
import io
import json
import lzma
import random
import subprocess
import zipfile
from pathlib import Path

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamcore import Summary
from streamcore.connectors.file.bytes import content
from streamcore.connectors.file.formats import blocks, delimited, lines
from streamcore.connectors.file.formats.dialect import sniff
from streamcore.runtime import Fields, ReadOptions
from tests.support import ok, refused, run, running

POINTS = [[1.5, 2000.25], [-3.0, 4.0], [5.0, 0.5]]
RECORDS = [{"x": x, "y": y} for x, y in POINTS]
CSV = "x,y\n1.5,2000.25\n-3,4\n5,0.5\n"
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(members):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in members.items():
                archive.writestr(name, text)

    return written(write)


AVRO = {
    "type": "record",
    "name": "E",
    "fields": [{"name": name, "type": "double"} for name in "xy"],
}
FORMS = {
    "clean.csv": CSV,
    "no-suffix": CSV,
    "semicolons.csv": "x;y\n1,5;2.000,25\n-3;4\n5;0,5\n",
    "tabs.txt": CSV.replace(",", "\t"),
    "excel.csv": '\ufeffsep=,\r\n"x","y"\r\n"1.5","2,000.25"\r\n"(3)","$4"\r\n5,50%\r\n,\r\n',
    "mac.csv": CSV.replace("\n", "\r"),
    "title.csv": "Sales, by region\n\nExported today\n\n x , y \n1.5, 2000.25\n\n-3 ,4\n  \n5,0.5",
    "padded-title.csv": "Report,,\n,,\nx,y,note\n1.5,2000.25,a\n-3,4,\n5,0.5,c\n",
    "pandas.csv": ",x,y\n0,1.5,2000.25\n1,-3,4\n2,5,0.5\n",
    "r.csv": '"x","y"\n"1",1.5,2000.25\n"2",-3,4\n"3",5,0.5\n',
    "last-comma.csv": CSV.replace("\n", ",\n"),
    "quoted.csv": 'x,note,y\n1.5,"a,\n""b""",2000.25\n-3,5" nail,4\n5,,0.5\n',
    "no-header.csv": CSV[4:],
    "aligned.data": "   1.5  2000.25\n  -3\t4\n   5      0.5 \n",
    "e.csv.gz": gzip.compress(CSV[:9].encode()) + gzip.compress(CSV[9:].encode()),
    "e.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "e.bz2": bz2.compress(CSV.encode()),
    "e.xz": lzma.compress(LINES.encode()),
    "e.zip": zipped({"a.csv": CSV[:16], "__MACOSX/._a.csv": "\0", "b.csv": "y,x\n4,-3\n0.5,5\n"}),
    "e.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "strings.jsonl": '{"x":"1.5","y":2000.25,"z":NaN}\n{"Y":4," x":-3}\n{"x":5,"y":"0.5"}',
    "nested.ndjson": "".join(json.dumps({"at": record}) + "\n" for record in RECORDS),
    "array.json": json.dumps(RECORDS, indent=2),
    "rows.json": json.dumps(POINTS),
    "wrapped.json": json.dumps({"meta": {"tags": [{"a": "]"}]}, "data": RECORDS, "count": 3}),
    "in-a-row.json": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "e.geojson": json.dumps(
        {
            "type": "FeatureCollection",
            "features": [
                {"type": "Feature", "geometry": {"type": "Point", "coordinates": p}} for p in POINTS
            ],
        }
    ),
    "e.parquet": written(
        lambda file: pq.write_table(pa.Table.from_pylist(RECORDS), file, row_group_size=2)
    ),
    "e.npy": written(lambda file: np.save(file, np.array(POINTS))),
    "fortran.npy": written(lambda file: np.save(file, np.asfortranarray(POINTS, ">f4"))),
    "e.avro": written(lambda file: fastavro.writer(file, AVRO, RECORDS)),
}


def save(name, data):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


def sample_of(*arguments):
    Path("s.sc").unlink(missing_ok=True)
    ok("ingest", *arguments, "--state", "s.sc")
    return Summary.load("s.sc")


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("block", [5, content.CHUNK_BYTES])
def test_every_form_gives_the_clean_result(name, block, monkeypatch):
    monkeypatch.setattr(content, "CHUNK_BYTES", block)
    summary = sample_of(save(name, FORMS[name]))
    assert (summary.coreset().points.tolist(), summary.rejected) == (POINTS, {})


@pytest.mark.parametrize(
    "odd",
    ["null", "[1, 2]", '{"x": 1}', '{"x": 1, "y": 2}{"x": 3, "y": 4}', '{"x": 1, "y": NaN}', '{"x": 1, "y": 2'],
)  # fmt: skip
def test_one_odd_line_among_plain_json_numbers_is_rejected_by_its_place(odd):
    path = save("e.jsonl", f"{LINES}{odd}\n{LINES}")
    ok("ingest", path, "--state", "s.sc", "--rejects", "bad.jsonl", "--fill", "none")
    assert Summary.load("s.sc").coreset().points.tolist() == POINTS * 2
    assert json.loads(Path("bad.jsonl").read_text())["place"] == "e.jsonl:4"


@pytest.mark.parametrize("before", ["// exported today\n", "```json\n"])
@pytest.mark.parametrize("document", [RECORDS, POINTS, {"events": RECORDS}])
def test_records_behind_stray_text_are_not_taken_for_one_record(before, document):
    path = save("e.json", before + json.dumps(document))
    refused(1, "e.json:2: there is text before the JSON", "cluster", path)


def test_stray_text_before_objects_in_a_row_is_one_rejected_record():
    objects = "".join(json.dumps(record, indent=1) + "\n" for record in RECORDS)
    summary = sample_of(save("e.json", f"// exported today\n{objects}"))
    assert (summary.coreset().points.tolist(), sum(summary.rejected.values())) == (POINTS, 1)


@pytest.mark.parametrize(
    "odd", [b'"b"', b"7", b"7.5", b"true", b"null", b"[1]", b'"\xff"', b'"\\ud800"', b"1" * 25]
)
@pytest.mark.parametrize("usual", [b'"a"', b"1", b"1.5", b"false"])
def test_arrow_and_the_json_decoder_read_a_kept_field_alike(usual, odd, monkeypatch):
    path = save("e.jsonl", b"".join(b'{"x": 1, "k": %s}\n' % v for v in (usual, odd, usual)))

    def read(state):
        ok("ingest", path, "--state", state, "--features", "x", "--keep", "k")
        ok("export", state, "-o", "out.csv")
        return Path("out.csv").read_text(), Summary.load(state).rejected

    by_arrow = read("a.sc")
    monkeypatch.setattr(lines, "_MOST_MISSES", 0)
    assert by_arrow == read("b.sc")


def test_the_fast_and_the_careful_way_read_quotes_alike(monkeypatch):
    cells = [
        '"a"',
        '""',
        '"a,b"',
        '"a""b"',
        '""""',
        "a",
        'a"b',
        '"a"b',
        '"a',
        '"a\nb"',
        ' "a"',
        '" "',
    ]
    rng, parser = np.random.default_rng(0), delimited.Delimited
    dialect = sniff(b"x,k\n1,a\n", "e.csv", ReadOptions(), ())[0]
    parse, fields = parser(dialect, b"x,k\n", "e.csv", None).parse, Fields(("x", "k"), {"x"})
    rows = [f"{x},{k}" for x in ("1", '"2"', '""') for k in cells]
    blocks = ["\r\n".join(rng.choice(rows, 2)).encode() for _ in range(400)]

    def read():
        parsed = (parse(block, fields, True) for block in blocks)
        return [(each.records.to_pylist(), list(each.failures)) for each in parsed]

    fast = read()
    monkeypatch.setattr(parser, "_parse_clean", lambda *_: None)
    assert fast == read()


def test_a_row_longer_than_a_threads_share():
    long = "z" * 3 * blocks.THREAD_SHARE
    rows = ["1,a"] * 3 + [f"2,{long}", "3,b"]
    path = save("e.csv", "x,note\n" + "\n".join(rows) + "\n")
    assert sample_of(path).coreset().points.ravel().tolist() == [1, 1, 1, 2, 3]


@pytest.mark.parametrize("name", ["clean.csv", "e.csv.gz", "e.parquet"])
def test_standard_input(name):
    with running(
        "cluster", "-", "-k", 1, "--json", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=False
    ) as process:
        out, _ = process.communicate(Path(save(name, FORMS[name])).read_bytes())
    assert json.loads(out)["clusters"][0]["center"] == pytest.approx(np.mean(POINTS, axis=0))


def test_globs_read_in_natural_order():
    for number in (10, 2, 1):
        save(f"part{number}.csv", f"x\n{number}\n")
    assert sample_of("part*.csv", "part2.csv").coreset().points.ravel().tolist() == [1, 2, 10]


def test_bad_records_are_counted_located_and_kept():
    lines = [
        "x,y,note",
        '1,2,"two',
        'lines"',
        "NA,2,a",
        "1,oops,a",
        "1,2",
        "1,2,a,b",
        '3,4,"stray',
        "1e200,2,a",
        "inf,1,a",
        "5,6,a",
    ]
    outcome = ok(
        "cluster",
        save("e.csv", "\n".join(lines)),
        "--features",
        "x,y",
        "--rejects",
        "bad.jsonl",
        "--json",
    )
    assert (outcome.json["events"], outcome.json["rejected"]) == (2, 7)
    kept = [json.loads(line) for line in Path("bad.jsonl").read_text().splitlines()]
    assert [(bad["place"], bad["record"]) for bad in kept] == [
        (f"e.csv:{n}", lines[n - 1]) for n in range(4, 11)
    ]
    assert "e.csv:5: y is not a number: 'oops'" in outcome.err
    refused(
        1, "e.csv:4: x is missing", "cluster", "e.csv", "--features", "x,y", "--on-error", "fail"
    )


@pytest.mark.parametrize(
    ("data", "flags", "code", "words", "cure", "value"),
    [
        ("x;y\n1,234;1\n", [], 1, "--decimal", ["--decimal", ","], 1.234),
        ("x,t\n1,03/04/2024\n", ["--time", "t"], 1, "--date-order", ["--date-order", "dmy"], 1),
        ("x,é\n7,1\n".encode("utf-16"), [], 1, "--encoding", ["--encoding", "utf-16"], 7),
        ("x,é\n7,1\n".encode("cp1252"), [], 1, "--encoding", ["--encoding", "cp1252"], 7),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(data, flags, code, words, cure, value):
    refused(code, words, "cluster", save("e.csv", data), *flags)
    assert sample_of("e.csv", *flags, *cure).coreset().points[0, 0] == value


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("empty.csv", "", "no usable events"),
        ("header.csv", "x,y\n", "no usable events"),
        ("words.csv", "a,b\nc,d\n", "no numeric field"),
        ("cut.csv.gz", gzip.compress(CSV.encode() * 99)[:-9], "cut short"),
        ("cut.parquet", FORMS["e.parquet"][:-9], "as Parquet"),
        ("cut.npy", FORMS["e.npy"][:-9], "cut short"),
        ("objects.npy", written(lambda file: np.save(file, np.array([{}]))), "not numbers"),
        ("book.xlsx", zipped({"[Content_Types].xml": ""}), "save it as CSV"),
        ("deep.jsonl", '{"x":' + "[" * 99_999 + "\n", "nested too deeply"),
        ("wide.csv", "1," * 20_001 + "\n", "the limit is 20,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_unusable_files(name, data, words):
    refused(1, words, "cluster", save(name, data))


def test_limits(monkeypatch):
    refused(
        1,
        "e.csv:3: a record is longer",
        "cluster",
        save("e.csv", "x\n1\n" + "9" * (blocks.LONGEST_RECORD + 9)),
    )
    monkeypatch.setattr(content, "MOST_UNPACKED", 100_000)
    refused(1, "unpacks to", "cluster", save("e.gz", gzip.compress(b"1\n" * 10**6)))
    refused(1, "unpacks to", "cluster", save("e.zip", zipped({"e.csv": "1\n" * 10**6})))


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.slow
def test_damaged_files_never_crash(name):
    rng, clean = random.Random(name), Path(save(name, FORMS[name])).read_bytes()
    for _ in range(12):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 3)] = rng.choice(
                [b"", b'"', b"\n", b"\r", b",", b"\0", b"\xff", b"[", b"}", b"\\"]
            )
        outcome = run("cluster", save(name, bytes(data)), "-k", 1, "--rejects", "bad.jsonl")
        assert outcome.code == 0 or "error: " in outcome.err, data
