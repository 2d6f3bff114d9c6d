"""A silent client is told its place again, for as long as there is patience."""

from types import SimpleNamespace
from unittest import mock

import pytest

from streamcore.connectors.kafka import assignment
from streamcore.connectors.kafka.clients.base import Polled
from streamcore.toolkit import UnavailableError

SILENCE = Polled(None, {}, {})


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(assignment, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def consumer():
    return mock.Mock(address=SimpleNamespace(topic="events"))


def test_each_stall_takes_its_own_wait_and_the_last_is_an_outage(clock, consumer):
    reading = assignment.Assignment(consumer, {0: 7, 1: 9}, patience=(5, 30))
    reading.pause_only({0})
    stalled_at = []
    for second in range(37):
        clock.now = second
        stalled_at += [second] * reading.renew_if_stalled(SILENCE, [1])
    assert (stalled_at, consumer.assign.call_count, reading.paused) == ([6], 2, set())
    clock.now = 37
    with pytest.raises(UnavailableError, match="events partition 1 does not answer"):
        reading.renew_if_stalled(SILENCE, [1])


def test_silence_is_no_stall_while_nothing_is_awaited(clock, consumer):
    reading = assignment.Assignment(consumer, {0: 7}, patience=(5, 30))
    clock.now = 100
    assert not reading.renew_if_stalled(SILENCE, [])
    clock.now = 104
    assert not reading.renew_if_stalled(SILENCE, [0])
