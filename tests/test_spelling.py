"""An error names an option as the interface that is in use spells it."""

import pytest

from streamcore import StreamcoreError, Summary
from tests.serving import served
from tests.support import START, blobs, run, summary_of

CASES = [
    ({"half_life": "soon"}, "half_life must be a positive", "--half-life must be a positive"),
    ({"since": "then"}, "since must be a time", "--since must be a time"),
    ({"where": "c0 >"}, "cannot read where='c0 >'", "cannot read --where 'c0 >'"),
    ({"tz": "Mars"}, "tz must be a zone", "--tz must be a zone"),
    ({"since": START + 9, "until": START}, "since must be earlier than until", "--since must be earlier than --until"),
]  # fmt: skip


def test_each_door_spells_a_questions_options():
    (summary := summary_of(blobs(50), times=START)).save("s.sc")
    with served() as client:
        for options, plain, as_flags in CASES:
            with pytest.raises(StreamcoreError, match=plain):
                summary.kmeans(**options)
            detail = client.get("/v1/clusters", params=options).json()["detail"]
            assert (plain in detail, "--" in detail) == (True, False), detail
            flags = (each for n, v in options.items() for each in (f"--{n.replace('_', '-')}", v))
            assert as_flags in run("query", "s.sc", *flags).err


def test_what_builds_a_summary_is_a_flag_of_the_server():
    (summary := summary_of(blobs(50))).save("s.sc")
    with pytest.raises(StreamcoreError, match=r"^last needs .* Give times= when reading, or"):
        summary.kmeans(last="1h")
    with served() as client:
        detail = client.get("/v1/clusters?last=1h").json()["detail"]
    assert (detail[:10], "Give --time when reading" in detail) == ("last needs", True)


def test_a_users_own_text_is_never_taken_for_a_flag():
    with pytest.raises(StreamcoreError, match="'use --scale standard'"):
        Summary(features="x").add([{"x": "use --scale standard"}])
