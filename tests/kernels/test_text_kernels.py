"""Each quick way of reading a log's lines agrees with the plain one."""

import numpy as np
import pyarrow as pa
import pytest

from streamcore.kernels.tokens import split_tokens
from streamcore.records.log_lines import Pairs, Stamps
from streamcore.records.times import TimeStyle, as_times
from streamcore.spaces.tokens import plain_bytes
from tests.log_support import logs, words
from tests.support import HOUR, START, content


def test_tokens_by_masks_are_those_by_the_rules(rng):
    parts = [
        *"abfgzGAZ019  ..::/\\@-_=,([é中",
        "Jan",
        "ms",
        "deadbeef",
        "http://",
        "x" * 30,
        "word ",
    ]
    lines = ["".join(rng.choice(parts, rng.integers(60))) for _ in range(5000)]
    text, starts = plain_bytes(np.array(lines, object))

    def split(most):
        table = np.zeros((len(text), 3), np.int32)
        ends, signatures = np.empty((2, len(lines)), np.int64)
        split_tokens(text, starts, most, table, ends, signatures)
        return table[: ends[-1]].tolist(), ends.tolist(), signatures.tolist()

    # With less room than a window, every token goes by the rules.
    assert split(256) == split(63)


def test_a_stamp_does_not_depend_on_the_line_before(rng):
    stamps = ["2024-03-13 10:00:00", "2024-03-13 10:00:00.12", "Mar 13 10:00:00", "1710324000", "9710324000",
              "[10:00:00]", "2024-03-13T10:00:00+02", "2024-03-13T10:00:00+52", "no stamp"]  # fmt: skip
    rests = ["", " INFO a", " INFORM a", " UTC WARN", " UTX WARN", " 2024 a", " 3024 a", " Info  a", " Info a",
             " pm a", " am1", " +02 a", " +52 a", "1 a", " [warn] a", " a level=x"]  # fmt: skip
    firsts = np.repeat(rng.choice(stamps, 500), 8)
    lines = [first + rng.choice(rests) + rng.choice(["", " " + "z" * 70]) for first in firsts]

    def read(some):
        found = Stamps.of(pa.array(some))
        return list(
            zip(found.times.to_pylist(), found.levels.to_pylist(), found.are_stamped, strict=True)
        )

    alone = {line: read([line])[0] for line in set(lines)}
    assert read(lines) == [alone[line] for line in lines]


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize(("end", "odd"), [("", None), ("Z", None), ("Z", "2024-10-27T00:00:61Z"), ("", "2024-02-30T00:00:00")])  # fmt: skip
def test_times_by_the_minute_are_those_of_each(zone, end, odd, rng):
    moments = np.datetime64("2024-10-26T23:00") + np.sort(rng.integers(5 * HOUR * 1000, size=25_000)).astype("m8[ms]")  # fmt: skip
    texts = [
        text.rstrip("0").rstrip(".").ljust(19, "0") + end for text in np.datetime_as_string(moments)
    ]
    texts[7] = odd or texts[7]
    column, style = pa.array(texts), TimeStyle(zone=zone)
    first = as_times(column[:12_500], style)
    expected = np.append(first, as_times(column[12_500:], style, int(first[-1])))
    assert (as_times(column, style) == expected).all()


def test_pairs():
    lines = ['a=1 msg="x \\"y\\" b=2" c=', "said b=3\nd=4", 'b="never closed']
    pairs = Pairs.of(pa.array(lines))
    assert (pairs.names, pairs.are_logfmt.tolist()) == (
        ["a", "msg", "c", "b"],
        [True, False, False],
    )
    assert pairs.column("msg").to_pylist() == ['x "y" b=2', None, None]
    assert pairs.column("b").to_pylist() == [None, "3", "never closed"]


def test_a_sifted_log_keeps_each_kinds_totals_whatever_the_batches(rng):
    kinds = np.array([f"{a} {b} took 5" for a, b in zip(words(40), words(40, 1), strict=True)])
    lines = kinds[(40 * rng.random(30_000) ** 4).astype(int)]
    times, weights = START + np.arange(len(lines)), rng.choice([1.0, 1.5, 400.0], len(lines))
    whole, parts = (logs([], size=64) for _ in range(2))
    whole.add(lines.tolist(), weights, times)
    for start in range(0, len(lines), 777):
        parts.add(*(each[start : start + 777] for each in (lines.astype(object), weights, times)))
    assert content(whole) == content(parts)
    stored = whole._state.stream.parts
    assert sum(map(len, stored)) < len(lines) / 8
    for kind in kinds:
        held = [
            sum(getattr(p, n)[p.points == kind].sum() for p in stored)
            for n in ("counts", "weights")
        ]
        assert held == pytest.approx([(lines == kind).sum(), weights[lines == kind].sum()])
