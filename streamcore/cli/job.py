"""From flags to a state and its sources: a new state, or a saved one that the flags must agree with."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import msgspec

from ..access import OPEN, Access, open_within
from ..errors import DataError, UsageError
from ..intake.rejects import Rejects
from ..records.schema import Schema, make_schema
from ..runtime import ReadOptions, Source
from ..runtime.plugins import open_sources, require_owners
from ..spelling import flag
from ..state.shape import OPEN_METRIC, Shape, make_shape, spelt_resolution
from ..state.shards import SHARD_OPTIONS, Shard
from ..state.state import State
from ..store.folders import lasting_name
from ..store.history import with_history
from ..store.statefile import load_to_resume
from .flags import Choosing, Reading, Rejecting, Shaping, Sharding, given
from .terminal import say

# These say how to reach the records or where to end, not what the records mean.
_MAY_CHANGE = {"stop", "kafka_config", "kafka_client", "commit_group", "schema_registry", "on_error", "rejects",
               "encoding", "decimal", "accept_gap", "option", "descriptor"}  # fmt: skip
_ALIKE_IN_SHARDS = "format", "delimiter", "header", "backslash", "row_names", "records", "layout", "pattern", "multiline", "message"  # fmt: skip
_CHOICES = {"on_error": ("skip", "fail"), "decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd"),
            "kafka_client": ("confluent", "python")}  # fmt: skip


@dataclass
class Job:
    locations: list[str]
    reading: Reading
    rejecting: Rejecting
    choosing: Choosing = field(default_factory=Choosing)
    shaping: Shaping = field(default_factory=Shaping)
    threads: int | None = None
    follow: bool = False
    sharding: Sharding = field(default_factory=Sharding)

    def __post_init__(self) -> None:
        check_choices(given(self.reading) | given(self.rejecting) | given(self.choosing))
        if self.reading.pattern and self.reading.layout not in (None, "none"):
            raise UsageError("give --pattern or --layout, not both")
        if self.sharding.shard is not None:
            self.sharding.shard = str(Shard.parse(self.sharding.shard))
            if self.reading.partitions:
                raise UsageError("give --shard or --partitions, not both")

    def for_logs(self) -> "Job":
        """Set to find the layout of a log, and to take its messages as text."""
        layout = self.reading.layout or (None if self.reading.pattern else "auto")
        return replace(
            self,
            reading=replace(self.reading, layout=layout),
            shaping=replace(self.shaping, metric=self.shaping.metric or "tokens"),
            choosing=replace(self.choosing, by=self.choosing.by or None),
        )

    def for_centres(self, k: int) -> "Job":
        """Set to build a summary that is large enough for so many."""
        most = 32 if self.shaping.max_k is None else self.shaping.max_k
        return replace(self, shaping=replace(self.shaping, max_k=k)) if k > most else self

    @property
    def can_be_reread(self) -> bool:
        """A pipe cannot."""
        return all(
            "://" in location
            or any(os.path.isfile(path) or os.path.isdir(path) for path in paths_of(location))
            for location in self.locations
        )

    def new_state(self, finds_time: bool = False) -> State:
        metric = "tokens" if self.choosing.text else OPEN_METRIC
        options = make_shape(**{"metric": metric, **self._shape_flags()})
        schema = make_schema(**given(self.choosing), decimal=cast(Any, self.reading.decimal))
        schema = msgspec.structs.replace(schema, finds_time=finds_time)
        state = with_history(State.new(options, schema, self.threads), self.shaping.history)
        # A trace in a container's log cannot be joined until its lines are unwrapped.
        unwraps = self.reading.multiline and not self.reading.pattern
        return self._with_reading(state, {"layout": "container"} if unwraps else {})

    def state_at(self, path: str) -> State:
        """The saved state, if there is one."""
        if not os.path.exists(path):
            return self.new_state()
        return self._resuming(load_to_resume(path, threads=self.threads), path)

    def state_like(self, own: State, other: State, path: str) -> State:
        """For the shard `own`: an empty state with the schema and the options of the one at `path`."""
        for name in _ALIKE_IN_SHARDS:
            if own.reading.get(name) != (theirs := other.reading.get(name)):
                how = f"without {flag(name)}" if theirs is None else f"with {flag(name)} {theirs}"
                raise UsageError(f"{path} reads its share {how}: give every shard the same")
        blank = replace(
            other.emptied(), settings=replace(other.settings, threads=own.settings.threads)
        )
        return self._resuming(replace(blank.with_archive(None), reading={}), path)

    def _resuming(self, state: State, path: str) -> State:
        state = state.without_expired_drafts()
        if not (state.count or state.schema.bound):
            return self._before_any_record(state)
        schema = make_schema(**given(self.choosing))
        if state.schema.time is None and state.stream is not None and state.stream.timed:
            # Its times came as an argument in Python, so their field is yet to be named.
            state = replace(state, schema=msgspec.structs.replace(state.schema, time=schema.time))
        if state.schema.bound:
            _require_same(
                path, given(self.choosing), _spelt(schema, state.schema), _spelt(state.schema)
            )
        else:  # Built from plain arrays, so the fields are yet to be named.
            keys = {"by": self.choosing.by} if self.choosing.by else {}
            _require_same(path, keys, _spelt(schema), _spelt(state.schema))
            named = {name: getattr(schema, name) for name in given(self.choosing)}
            state = replace(state, schema=msgspec.structs.replace(state.schema, **named))
        fixed = {name: v for name, v in given(self.reading).items() if name not in _MAY_CHANGE}
        if state.reading.get("sources"):
            _require_same(path, fixed, fixed, state.reading)
        state = with_history(state, self.shaping.history)
        return self._with_reading(self._reshaped(state, path), state.reading)

    def rereading(self, state: State) -> State:
        """The state, set to read this job's sources from their start."""
        same = set(map(_lasting, self.locations)) <= set(state.reading.get("sources", ()))
        general = (
            "pattern",
            "layout",
            "multiline",
            "kafka_config",
            "schema_registry",
            "option",
            "descriptor",
            "message",
        )
        of_one_run = {"rejects", "commit_group", *SHARD_OPTIONS}
        carried = set(state.reading if same else general) - of_one_run
        saved = {name: value for name, value in state.reading.items() if name in carried}
        return replace(self._with_reading(state, saved), positions={})

    def sources(self, state: State, *outputs: str) -> list[Source]:
        """`outputs` are the state file and any others that the command writes."""
        history = state.settings.archive and state.settings.archive.folder
        written = state.reading.get("rejects"), state.reading.get("publish"), history
        own = tuple(filter(None, (*outputs, *written)))
        options = msgspec.structs.replace(self.read_options(state), outputs=own)
        return open_sources(self.locations or state.reading["sources"], options)

    def read_options(self, state: State) -> ReadOptions:
        for_this_run = {"follow": self.follow, "accept_gap": bool(self.reading.accept_gap)}
        return msgspec.convert({**state.reading, **for_this_run}, ReadOptions)

    def _shape_flags(self) -> dict[str, Any]:
        return given(replace(self.shaping, history=None))

    def _reshaped(self, state: State, path: str) -> State:
        flags, asked = self._shape_flags(), make_shape(**self._shape_flags())
        has_slices = state.stream is not None and state.stream.timeline is not None
        may_change = {"retain", "memory"} if has_slices else {"retain", "memory", "resolution"}
        fixed = {
            name: value
            for name, value in flags.items()
            if name not in may_change and value != "auto"
        }
        _require_same(path, fixed, _spelt_shape(asked), _spelt_shape(state.shape))
        changes = {name: getattr(asked, name) for name in may_change & flags.keys()}
        return state.reshaped(msgspec.structs.replace(state.shape, **changes))

    def _before_any_record(self, saved: State) -> State:
        """Any flag may still change. The sources start where they were to, unless told otherwise."""
        state = self.new_state() if given(self.choosing) or given(self.shaping) else saved
        state = self._with_reading(state, saved.reading)
        starts = "start", "start_tz", "partitions"
        is_moved = any(state.reading.get(name) != saved.reading.get(name) for name in starts)
        if is_moved:
            return replace(state, positions={}, standing=None)
        return replace(
            state, positions=saved.positions, lineage=saved.lineage, standing=saved.standing
        )

    def _with_reading(self, state: State, saved: Mapping[str, Any]) -> State:
        reading = {name: v for name, v in saved.items() if not (self.follow and name == "stop")}
        flags = given(replace(self.reading, accept_gap=None)) | given(self.rejecting)
        paths = {"kafka_config", "rejects", "descriptor"} & flags.keys()
        reading |= flags | {name: os.path.abspath(flags[name]) for name in paths}
        reading |= given(self.sharding)
        if self.sharding.publish:
            reading["publish"] = lasting_name(self.sharding.publish)
        for bound in ("start", "stop"):
            # A new zone would count as a new start, and "latest" would then pass over events.
            if flags.get(bound) not in (None, "latest"):
                reading[f"{bound}_tz"] = self.choosing.tz or state.schema.tz
        reading["sources"] = [_lasting(location) for location in self.locations] or saved.get(
            "sources", []
        )
        return replace(state, reading=reading)


def paths_of(location: str) -> list[str]:
    return [location] if os.path.exists(location) else glob.glob(location, recursive=True)


def check_choices(flags: Mapping[str, Any]) -> None:
    if "option" in flags:
        require_owners(flags["option"])
    for name, choices in _CHOICES.items():
        if flags.get(name, choices[0]) not in choices:
            raise UsageError(
                f"{flag(name)} must be {' or '.join(map(repr, choices))}, not {flags[name]!r}"
            )


def require_distinct(output: str | None, *inputs: str) -> None:
    """Refuse to write over what is being read."""
    for path in inputs:
        if output not in (None, "-") and os.path.realpath(str(output)) == os.path.realpath(path):
            raise UsageError(f"{path} is an input too: write to another file")


def access_of_sources(sources: Sequence[Source]) -> Access:
    return OPEN.union(*(source.access for source in sources))


@contextmanager
def rejecting(
    state: State, sources: Sequence[Source], *others: str, append: bool = False
) -> Iterator[Rejects]:
    """Handles bad records as the state's options say, and reports them at the end."""
    path = state.reading.get("rejects")
    require_distinct(path, *state.reading["sources"], *others)
    opener = partial(open_within, access_of_sources(sources))
    with open(path or os.devnull, "ab" if append else "wb", opener=opener) as file:
        rejects = Rejects(fail=state.reading.get("on_error") == "fail", file=file if path else None)
        try:
            yield rejects
        finally:
            if lines := rejects.report():
                say(*lines)


def require_events(state: State) -> None:
    if not state.count:
        rejected, filtered = sum(state.tally.rejected.values()), state.tally.filtered
        fates = {"rejected": rejected, "filtered out by --where": filtered}
        why = [f"{count:,} {fate}" for fate, count in fates.items() if count]
        names = ", ".join(state.reading["sources"][:3])
        raise DataError(
            f"no usable events in {names}: {' and '.join(why) or 'there are no records'}"
        )


def _lasting(location: str) -> str:
    """The location as a later run, in another folder, would need it."""
    is_path = location != "-" and "://" not in location
    return os.path.abspath(location) if is_path else location


def _spelt(schema: Schema, saved: Schema | None = None) -> dict[str, Any]:
    """A feature such as `pixel*` stands for those of the `saved` schema."""
    features = [
        each
        for feature in schema.features
        for each in (saved.features if saved and feature.prefix is not None else [feature])
        if each is feature
        or (each.field.startswith(feature.prefix or "") and each.kind == feature.kind)
    ]
    lists = {"features": ",".join(map(str, features)), "keep": ",".join(schema.keep)}
    order = schema.time_style.order
    fill = ",".join(value if name == "*" else f"{name}={value}" for name, value in schema.fill)
    return (
        msgspec.structs.asdict(schema)
        | lists
        | {"by": ",".join(schema.by), "date_order": order, "fill": fill or "none"}
    )


def _spelt_shape(shape: Shape) -> dict[str, Any]:
    spelt = {"resolution": spelt_resolution(shape), "scale": shape.scale or "none"}
    return msgspec.structs.asdict(shape) | spelt


def _require_same(
    path: str, flags: Mapping[str, Any], asked: Mapping[str, Any], saved: Mapping[str, Any]
) -> None:
    for name, value in flags.items():
        if asked[name] != (was := saved.get(name)):
            built = (
                f"without {flag(name)}"
                if was in (None, "", (), "none")
                else f"with {flag(name)} {was}"
            )
            raise UsageError(
                f"{flag(name)} {value} conflicts with {path}, which was built {built}. Leave the flag "
                "out, or use a new state file"
            )
