"""One incident, as it opens, spreads and closes."""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any

import msgspec
from msgspec.structs import replace

from ...records.times import iso
from ..changes.change import Change
from ..range.keys import spelt_key

MOST_CHANGES, _MOST_CAUSES = 20, 5
#: A fault that began late in its first period may show its cause only in the next ones.
_SEARCHES = 3
#: It has spread once it has this many times the keys that were last told, or twice the changes.
_MORE_KEYS = 1.5
#: It is also told again when it reaches the total, or gets this many times as strong.
_STRONGER = 3

Cause = dict[str, Any]


class Incident(msgspec.Struct, frozen=True):
    """Times are in microseconds. A watch's record holds this, so none of its names may change."""

    id: str
    since: int
    #: The end of its latest period with a departure.
    departed_to: int
    #: The strongest change that opened it; or, if one key alone took part, the strongest of that key.
    lead: Change
    #: The strongest of each subject, and the strongest of those first.
    changes: list[Change] = []
    causes: list[Cause] = []
    #: How often causes were looked for, and how often it was told.
    searches: int = 0
    tellings: int = 0
    #: How many keys and changes it had, and how strong it was, when it was last told.
    told_keys: int = 0
    told_changes: int = 0
    told_strength: float = 0.0
    #: Whether one of its departures ended by becoming the usual.
    has_endured: bool = False

    @classmethod
    def opening(cls, question: str, since: int, changes: list[Change]) -> "Incident":
        """The same question of the same stream gives the same id, whoever asks."""
        digest = hashlib.sha256(ascii((question, since)).encode()).hexdigest()
        keyed = [each for each in changes if each["key"]]
        is_of_one_key = len({spelt_key(each["key"]) for each in keyed}) == 1
        return cls(digest[:12], since, since, (keyed if is_of_one_key else changes)[0])

    def including(
        self, changes: list[Change], end: int, has_endured: bool, causes: Callable[[], list[Cause]]
    ) -> "Incident":
        """With one more period's departures. It is to be told again if `tellings` has grown."""
        strongest: dict[Hashable, Change] = {}
        for each in sorted([*self.changes, *changes], key=lambda each: -each["strength"]):
            strongest.setdefault(_subject(each), each)
        kept = list(strongest.values())[:MOST_CHANGES]
        grown = replace(
            self, departed_to=end, changes=kept, has_endured=self.has_endured or has_endured
        )
        keys = len({spelt_key(each["key"]) for each in kept} - {()})
        count = len({_subject(each) for each in kept if each["kind"] != "cluster"}) or 1
        has_more_keys = keys > self.told_keys and keys >= _MORE_KEYS * self.told_keys
        known, strength = set(map(_subject, self.changes)), kept[0]["strength"]
        is_worse = strength > _STRONGER * self.told_strength or any(
            each["kind"] == "total" and _subject(each) not in known for each in kept
        )
        if has_spread := has_more_keys or count >= 2 * self.told_changes or is_worse:
            told = {"told_keys": keys, "told_changes": count, "told_strength": strength}
            grown = replace(grown, tellings=self.tellings + 1, **told)
        if has_spread or (not self.causes and self.searches < _SEARCHES):
            found = {cause["where"] for cause in self.causes}
            ranked = [*self.causes, *(cause for cause in causes() if cause["where"] not in found)]
            grown = replace(grown, causes=ranked[:_MOST_CAUSES], searches=self.searches + 1)
        return grown

    def report(self, is_open: bool, zone: str | None) -> dict[str, Any]:
        """As JSON."""
        return {
            "id": self.id,
            "since": iso(self.since, zone),
            "until": None if is_open else iso(self.departed_to, zone),
            "recovered": None if is_open else not self.has_endured,
            "summary": self._summary,
            "changes": self.changes,
            "causes": self.causes,
        }

    @property
    def _summary(self) -> str:
        more = len(self.changes) - 1
        count = f"{'at least ' * (len(self.changes) == MOST_CHANGES)}{more} more"
        rest = f" (and {count} {'change' if more == 1 else 'changes'})" if more else ""
        cause = f". Cause: {self.causes[0]['summary']}" if self.causes else ""
        return f"{self.changes[0]['summary']}{rest}{cause}"


def _subject(change: Change) -> Hashable:
    about = (change.get(name) for name in ("kind", "id", "feature", "statistic"))
    return (
        *about,
        change["after"] > change["before"],
        tuple(change["key"]),
        spelt_key(change["key"]),
    )
