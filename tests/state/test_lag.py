"""What shards have seen of each other's shares says how far they are complete together."""

import random

import pytest

from streamcore.records.batch import Look
from streamcore.sketch.clock import End, Reading
from streamcore.state.lag import Span, shortfall_of
from streamcore.state.shards import Shard, Standing

SECOND = 1_000_000


class Team:
    """Each share is a list of its events' times. A shard's clock is an hour ahead of the last one's."""

    def __init__(self, among):
        self.shares, self.read, self.clock = [[] for _ in range(among)], [0] * among, 0
        self.standings = [Standing(Shard(number, among), 1, "t", 0) for number in range(among)]

    def send(self, number):
        self.clock += SECOND
        self.shares[number].append(self.clock)

    def run(self, number, most=10**9):
        self.read[number] = min(len(self.shares[number]), self.read[number] + most)
        look = Look(tuple(map(len, self.shares)), self.read[number])
        clock = self.clock + 3600 * SECOND * number
        self.standings[number] = self.standings[number].after("s", look, self.newest(number), clock)

    def newest(self, number):
        return max(self.shares[number][: self.read[number]], default=None)

    def shortfall(self):
        ends = [self.newest(n) and End(self.newest(n), 1, 1) for n in range(len(self.shares))]
        pairs = zip(self.standings, ends, strict=True)
        return shortfall_of([Span(str(s.shard), s, Reading(e, e), None) for s, e in pairs], True)


@pytest.mark.parametrize("seed", range(20))
def test_no_event_is_unread_before_the_time_that_is_called_complete(seed):
    rng, team = random.Random(seed), Team(4)
    for _ in range(300):
        if rng.random() < 0.6:
            team.send(rng.choice([0, 0, 0, 1, 1, 2]))
        else:
            team.run(rng.randrange(4), rng.choice([1, 5, 100]))
        newest = max(team.newest(number) or 0 for number in range(4))
        end = newest if (shortfall := team.shortfall()) is None else shortfall.complete_to or 0
        unread = [
            time for share, n in zip(team.shares, team.read, strict=True) for time in share[n:]
        ]
        assert end < min(unread, default=2**62)
    for number in range(4):
        team.run(number)
    assert (team.shortfall(), len(team.standings[0].courses["s"].sightings) < 9) == (None, True)


def test_a_shard_is_named_once_records_have_waited_a_minute():
    team = Team(2)
    team.send(0)
    for number in (0, 1):
        team.run(number)
    team.send(0)
    team.run(1)
    assert team.shortfall() is None
    team.clock += 61 * SECOND
    team.run(1)
    assert team.shortfall().laggards == (
        "shard 0/2 (0/2) has read only as far as 1970-01-01T00:00:01Z",
    )
    before = team.standings[1]
    team.clock += 600 * SECOND
    team.run(1)
    assert team.standings[1] is before
