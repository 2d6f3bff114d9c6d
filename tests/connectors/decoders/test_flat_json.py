"""The fast way through flat JSON objects, beside the decoder that takes anything."""

import json
import random

import pyarrow as pa
import pytest

from streamcore.connectors.decoders.flat_json import flat_table
from streamcore.connectors.decoders.json import JsonDecoder
from streamcore.records.splicing import spliced
from streamcore.runtime import Fields

NAMES = "x", "n", "s", "ok"
GOOD = b'{"x":1.5,"n":2,"s":"a","ok":true}'


def values(count, rng):
    texts = "2024-01-01", "12", 'é"}\n', "", None
    records = (
        {"x": rng.choice([rng.gauss(0, 1e9), 3, None]), "n": rng.randrange(-(2**62), 2**62),
         "s": rng.choice(texts), "ok": rng.random() < 0.5}
        for _ in range(count)
    )  # fmt: skip
    return [
        json.dumps(record, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1])).encode()
        + rng.choice([b"", b"\n", b" \r\n"])
        for record in records
    ]


def test_it_gives_what_the_decoder_does():
    every = values(500, random.Random(0))
    assert flat_table(every, NAMES).equals(JsonDecoder().decode(every, Fields(NAMES)).records)


@pytest.mark.parametrize("place", [0, 1, 101])
@pytest.mark.parametrize(
    "odd",
    [
        None, b"", b"{}", b"null", b"[1]", GOOD[:-1], GOOD * 2, GOOD + b"null" + GOOD,
        GOOD + b"\0}", b"\xef\xbb\xbf" + GOOD, b"\0\0\0\0\1" + GOOD,
        GOOD.replace(b"1.5", b"NaN"), GOOD.replace(b"1.5", b"1e999"), GOOD.replace(b"1.5", b'"1.5"'),
        GOOD.replace(b"1.5", b"true"), GOOD.replace(b"1.5", b'{"a":1}'), GOOD.replace(b'"a"', b"7"),
        GOOD.replace(b'"a"', b'"\xff"'), GOOD.replace(b'"a"', b'"\\ud800"'),
        GOOD.replace(b'"n":2,', b""), GOOD.replace(b'"n"', b'"N"'), GOOD.replace(b"2", b'2,"n":3'),
        GOOD.replace(b"2", b'2,"more":3'), GOOD.replace(b"2", b"9" * 30),
    ],
)  # fmt: skip
def test_one_odd_value_leaves_them_all_to_the_decoder(odd, place):
    every = [GOOD] * 101
    every.insert(place, odd)
    assert flat_table(every, NAMES) is None


def test_a_damaged_value_is_never_read_differently():
    rng, taken = random.Random(0), 0
    for _ in range(2000):
        odd = bytearray(GOOD)
        at = rng.randrange(len(odd))
        odd[at : at + rng.randrange(2)] = rng.choices(b'{}[]",:\\ \n\f.-+e019', k=rng.randrange(3))
        every = [GOOD, bytes(odd), *[GOOD] * 40]
        if (table := flat_table(every, NAMES)) is not None:
            taken += 1
            assert table.to_pylist() == list(map(json.loads, every))
    assert taken > 100


def test_spliced_fields_follow_an_objects_own():
    every = values(3, random.Random(1))
    added = pa.table({"id": [1, None, 1], 'a"b': [1.0, None, 1e-300], "why": ["a, b", None, '"']})
    found = spliced(pa.array(every, pa.large_binary()), added).to_pylist()
    expected = [json.loads(own) | row for own, row in zip(every, added.to_pylist(), strict=True)]
    assert repr(list(map(json.loads, found))) == repr(expected)
    assert not len(spliced(pa.array([], pa.large_binary()), added[:0]))
