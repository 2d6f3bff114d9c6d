"""Numbers as people write them."""

import random
import re

import pyarrow as pa
import pytest

from streamcore.records import numbers
from streamcore.records.field_types import FieldType, typed
from streamcore.records.numbers import is_number, plain_numbers


def spelling_of(value, mark, rng):
    groups = rng.choice(["", " ", "'", "\u202f", "." if mark == "," else ","])
    text = f"{abs(value):,.2f}".translate({ord(","): groups, ord("."): mark})
    text = rng.choice(["{}", "${}", "{} €", "£ {}", "{} USD", "R$ {}", "₹{}"]).format(text)
    text = rng.choice(
        ["-{}", "({})", "{}-", "\u2212{}"] if value < 0 else ["{}", "+{}", " {} "]
    ).format(text)
    return (
        text if rng.random() < 0.9 else text.translate({c: c + 0xFEE0 for c in range(0x21, 0x7F)})
    )


@pytest.mark.parametrize("mark", ".,")
def test_every_spelling_of_a_number_gives_it_back(mark):
    rng = random.Random(0)
    values = [round(rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 9), 2) for _ in range(3000)]
    texts = [spelling_of(value, mark, rng) for value in values]
    assert typed(pa.array(texts), FieldType("number", mark), "x", True).to_pylist() == values
    assert all(map(is_number, texts))


@pytest.mark.parametrize(
    "text",
    ["5²", "555 1234", "1.2.3", "--5", "(5", "-5-", "1,23,4", "$", "3-4", "0x1F", "10.0.0.1"],
)
def test_what_is_no_number_is_left_as_it_is(text):
    assert typed(pa.array([text, "1"]), FieldType("number"), "x", True).to_pylist() == [text, "1"]


def test_junk_is_a_number_to_both_readers_or_to_neither():
    rng = random.Random(1)
    letters = [*"0123456789" * 2, *"..,,-+() '%$€e\"=", "１", "\u00a0", "²", "inf", "usd", "\0"]
    texts = ["".join(rng.choices(letters, k=rng.randint(1, 8))) for _ in range(20_000)]
    read = plain_numbers(pa.array(texts), None, None).cast(pa.float64()).to_pylist()
    assert [
        text
        for text, value in zip(texts, read, strict=True)
        if is_number(text) != (value is not None)
    ] == []


def test_plain_cells_are_judged_as_any_others_are(monkeypatch):
    rng = random.Random(0)
    cells = ["".join(rng.choices("-..,0012345", k=rng.randint(1, 7))) for _ in range(3000)]

    def judged():
        return [(is_number(cell), numbers.decimal_marks([[cell]], ".")) for cell in cells]

    quickly = judged()
    monkeypatch.setattr(numbers, "_PLAIN", re.compile("(?!)"))
    assert quickly == judged()
