"""What a user must be told of a state, whatever was asked of it."""

from collections.abc import Callable

from ..records.names import comma_list
from ..records.times import iso
from ..sketch.edge import MOST_ASTRAY
from ..sketch.keys import MOST_KEYS
from ..sketch.snapshot import Snapshot
from ..spelling import setting
from .state import State


def about_strays(state: State) -> list[str]:
    if (stream := state.stream) is None or not (strays := stream.time.strays):
        return []
    count = f"{strays:,}" if strays < MOST_ASTRAY else f"{MOST_ASTRAY:,} or more"
    return [
        f"{count} {'event is' if strays == 1 else 'events are'} stamped in the future, up to "
        f"{iso(stream.clock.latest or 0)}. Recent ranges and retention count from "
        f"{iso(state.now or 0)}"
    ]


def about_lag(stream: Snapshot | None, last: int | None = None) -> list[str]:
    """For a range that was asked for up to this `last` time, or with no end."""
    if stream is None or (shortfall := stream.shortfall) is None or not shortfall.laggards:
        return []
    who, known = "; ".join(shortfall.laggards), shortfall.complete_to
    if known is None:
        return [f"{who}. So no range is known to be complete, and none is compared"]
    if last is not None and last < known:
        return []
    return [
        f"{who}. Ranges and periods end at {iso(stream.time.now or known)}, since later ones are not complete"
    ]


def about_lost(stream: Snapshot | None) -> list[str]:
    if stream is None or not stream.lost:
        return []
    if stream.horizon is not None and stream.horizon >= (stream.lacks_to or 0):
        return []
    until = f" up to {iso(stream.lacks_to or 0)}" if stream.timed else ""
    return [
        f"the folder lacks events{until} that earlier shards had read: {comma_list(list(stream.lost), 5)} "
        f"{'is' if len(stream.lost) == 1 else 'are'} gone, or older than when N changed"
    ]


def about_keys(state: State) -> list[str]:
    if (stream := state.stream) is None:
        return []
    keys = [stream.keys] if state.schema.by else []
    keys += [state.patterns.settled.keys] if state.patterns else []
    return [
        f"there are over {MOST_KEYS:,} values of {','.join(each.fields)}. The events of the later "
        "ones are all counted, but together, under one key"
        for each in keys
        if each.is_full
    ][:1]


def about_overlooked(state: State) -> dict[str, str]:
    """By field. One that hardly ever varies would have been left out anyway."""
    usual = dict(state.schema.idle)
    return {
        name: f"{name} was left out as {'empty' if usual.get(name) is None else 'constant'} in the first "
        f"records, but {count:,} later {'one has' if count == 1 else 'ones have'} "
        f"{'a' if usual.get(name) is None else 'another'} number there. To use it, name it in {setting('features')}"
        for name, count in state.tally.overlooked.items()
        if count >= min(state.count / 100, 1000)
    }


def about_filling(state: State) -> dict[str, str]:
    """By field, where so much was filled that the answer may be the filling's."""
    filled, count = dict(state.tally.filled), state.count
    if (blank := filled.pop("*", 0)) >= max(2, count / 100):
        notice = (
            f"{blank:,} of {count:,} events had no feature at all, and were given those of the "
            f"commonest kind. {setting('fill', 'none')} leaves out every record with a gap"
        )
        return {"*": notice}
    return {
        name: f"{name} was missing from {gaps:,} of {count:,} events, and was filled in"
        for name, gaps in filled.items()
        if gaps > max(20, count / 2)
    }


def about_fields(state: State) -> dict[str, str]:
    return about_overlooked(state) | about_filling(state)


class Announcer:
    """Call it with each new state. It gives each of these notices once, for as long as that holds."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify, self._given = notify, set[object]()

    def __call__(self, state: State) -> None:
        whole = state.whole
        holding = {about.__name__: about(whole) for about in (about_strays, about_keys)}
        holding["lag"] = about_lag(whole.stream)
        holding["lost"] = about_lost(whole.stream)
        holding |= {f"the field {name}": [notice] for name, notice in about_fields(whole).items()}
        for about, notices in holding.items():
            if notices and about not in self._given:
                self._notify(notices[0])
        self._given = {about for about, notices in holding.items() if notices}
