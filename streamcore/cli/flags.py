"""The flags that commands share, in groups. A flag that was not given is None."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field, asdict, dataclass, field, fields, is_dataclass
from inspect import Parameter
from typing import Any

from typer import Option

from ..questions.options import EventOptions, QuestionOptions, declared


def flag(metavar: str | None, text: str, *names: str, default: Any = None) -> Any:
    """The default of a group's field or of a command's parameter. `...` makes it required."""
    if default not in (None, ...) and "[default" not in text and metavar is not None:
        text = f"{text} [default: {default}]"
    return field(default=default, metadata={"names": names, "metavar": metavar, "help": text})


def switch(text: str, *names: str, default: bool | None = None) -> Any:
    return flag(None, text, *names, default=default)


JSON = switch("Print JSON.", default=False)
FOLLOW = switch("Keep reading as new records come.", default=False)
THREADS = flag("N", "Threads to work on. [default: the cores, up to 8]")
CHECKPOINT_EVERY = flag("DURATION", "How often to save.", default="10s")


@dataclass
class Connecting:
    kafka_config: str | None = flag("FILE", "Kafka client properties, for TLS and SASL.")
    kafka_client: str | None = flag(
        "NAME", "confluent or python. [default: confluent, if installed]"
    )
    option: list[str] | None = flag("PLUGIN.NAME=VALUE", "For a plug-in. Repeat it.")


@dataclass
class Bounding(Connecting):
    start: str | None = flag("TIME|OFFSET", "Where to begin in a topic or recording.")
    stop: str | None = flag("TIME|OFFSET", "Where to end, exclusive.")
    partitions: str | None = flag("0,2-5", "Read only these partitions.")


@dataclass
class Reading(Bounding):
    format: str | None = flag(
        "NAME", "csv, jsonl, json, text, parquet, arrow, npy, avro or protobuf. [default: detected]"
    )
    encoding: str | None = flag("NAME", "The text's encoding. [default: utf-8]")
    delimiter: str | None = flag("CHAR", "One character, tab or space. [default: detected]")
    decimal: str | None = flag(".|,", "The decimal mark. [default: detected]")
    header: bool | None = switch(
        "Whether a row names the columns. [default: detected]", "--header/--no-header"
    )
    backslash: bool | None = switch(
        "Whether a backslash escapes a quote. [default: detected]", "--backslash/--no-backslash"
    )
    row_names: bool | None = switch(
        "Whether a header that is one short lacks the first column. [default: detected]",
        "--row-names/--no-row-names",
    )
    records: str | None = flag(
        "PATH", "A JSON document's array of records: hits.hits, or . for none. A workbook's sheet."
    )
    layout: str | None = flag(
        "auto|NAME",
        "Find a log's time, level and message: cri, docker, journald, json, klog, syslog, access, "
        "plain or none.",
    )
    pattern: str | None = flag("REGEX", "Named groups that split a log line into fields.")
    multiline: bool | None = switch("Join a stack trace to its log line.")
    schema_registry: str | None = flag("URL", "For Avro and Protobuf messages.")
    descriptor: str | None = flag(
        "FILE", "For Protobuf with no registry: a .proto or a descriptor set."
    )
    message: str | None = flag("NAME", "The Protobuf message type to read.")
    commit_group: str | None = flag("NAME", "Mirror the saved offsets to this Kafka group.")
    accept_gap: bool | None = switch(
        "Go on, though the source has lost or changed what comes next."
    )


@dataclass
class Rejecting:
    on_error: str | None = flag("skip|fail", "What a bad record does. [default: skip]")
    rejects: str | None = flag("FILE", "Keep the bad records here, as JSON Lines.")


@dataclass
class Choosing:
    features: str | None = flag(
        "LIST", "Such as 'a,b.c,log(d),onehot(e),f/g,hour(t)'. [default: chosen from the records]"
    )
    text: str | None = flag("FIELD", "Cluster this field as text.")
    time: str | None = flag("FIELD", "Each event's time.")
    date_order: str | None = flag("dmy|mdy|ymd", "How to read dates such as 03/04/2024.")
    time_format: str | None = flag(
        "PATTERN",
        "For times that are not recognised: '%d|%m|%Y %H:%M', s, ms, us, ns, days, excel or year.",
    )
    tz: str | None = flag(
        "ZONE", "For times with no zone, and for days and months: Europe/Paris. [default: UTC]"
    )
    weight: str | None = flag("FIELD", "Each event's weight.")
    keep: str | None = flag("LIST", "Fields to carry along, and show.")
    by: str | None = flag(
        "LIST", "Keys: fields whose values each get exact counts and their own sample."
    )
    where: str | None = flag("EXPR", "Take only these records: 'status >= 500'.")
    fill: str | None = flag(
        "VALUE", "For gaps: a value, mean, median, nearest or none; or 'a=0,b=mean'."
    )
    label: str | None = flag("FIELD", "Keep this text, and name each cluster by its words.")
    project: int | None = flag("N", "Store wide or sparse features in this many coordinates.")


@dataclass
class Shaping:
    max_k: int | None = flag("N", "The largest k to build for. [default: 32]")
    size: int | None = flag("N", "Events in a bucket. [default: 200 x max-k, or fewer if wide]")
    memory: str | None = flag("BYTES", "A cap on the summary. [default: 256MB]")
    retain: str | None = flag("DURATION", "Forget events older than this.")
    resolution: str | None = flag("DURATION", "The width of the timeline's slices. [default: 1h]")
    history: str | None = flag("DIR", "Keep the closed slices here, or under s3://, as Parquet.")
    metric: str | None = flag(
        "NAME", "euclidean, manhattan, cosine, haversine, levenshtein or tokens."
    )
    scale: str | None = flag(
        "auto|standard|none",
        "Divide each feature by its standard deviation. [default: auto, unless --features]",
    )
    seed: int | None = flag("N", "[default: 0]")


@dataclass
class Showing:
    json: bool = JSON
    plot: str | None = flag("FILE", "Draw the clusters: .png, .svg or .pdf.")
    examples: int | None = flag("N", "Show this many real events of each cluster.")
    sort: str = flag("weight|rare|new", "The order of the clusters.", default="weight")
    every: str | None = flag("DURATION", "Also each cluster's weight by period: 1h, day, month.")
    changes: bool = switch("Also what changed since the range before this one.", default=False)
    oddest: int = flag("N", "Also the oddest stored events, with the reasons.", default=0)
    save_model: str | None = flag("FILE", "Write the answer as a model, for assign or Model.load.")
    previous: str | None = flag("FILE", "An earlier model, whose cluster ids carry over.")


@dataclass
class Scoring:
    keep: str | None = flag("LIST", "Write only these fields beside the features. [default: all]")
    anomaly: bool = switch(
        "Add anomaly_score and anomaly_reason.", "--anomaly/--no-anomaly", default=True
    )
    top: str | None = flag("SHARE", "Write only the oddest, oddest first: 0.1%.")
    keep_unplaced: bool = switch(
        "Write a bad or filtered record too, with a null cluster.", default=False
    )
    resume: str | None = flag("NAME", "Go on from where the last run of this name got to.")
    refit: str | None = flag("DURATION", "Take up a newer FILE this often, with ids kept.")


@dataclass
class Watching:
    last: str = flag("DURATION", "The length of each range.", default=...)
    output: str = flag(
        "TARGET",
        "A .jsonl file, -, a Kafka topic, a webhook's URL, Alertmanager's URL ending in "
        "/api/v2/alerts, or env:NAME for one in that variable.",
        "-o",
        "--output",
        default=...,
    )
    on: str | None = flag(
        "LIST", "Of appeared, vanished, grew, shrank, moved, silent. [default: all]"
    )
    by: str | None = flag("LIST", "Compare each value of these keys apart.")
    where: str | None = flag("EXPR", "Only the events that match.")
    k: str = flag("N|auto", "The number of clusters.", default="auto")
    lateness: str | None = flag(
        "DURATION", "How long a range stays open for late events. [default: a tenth of --last]"
    )
    silence: str | None = flag(
        "DURATION", "Report a stream with no event for this long, by the clock. [default: --last]"
    )
    once: bool = switch("Check the ranges that have closed, deliver, and end.", default=False)


@dataclass
class Picking:
    new: str | None = flag("DURATION", "Only the patterns first seen this long before now: 10m.")
    every: str | None = flag("DURATION", "Also each pattern's count by period: 1h, day, month.")
    sort: str | None = flag("weight|rare|new", "The order. [default: weight; new with --new]")
    limit: int | None = flag("N", "Show so many; 0 for all. [default: a screenful; all in JSON]")
    json: bool = JSON


def given(group: Any) -> dict[str, Any]:
    return {name: value for name, value in asdict(group).items() if value is not None}


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each `flag` as an option, and each member of a group as a flag of its own."""
    groups: dict[str, tuple[type, list[str]]] = {}
    shown = []
    parameters = inspect.signature(command).parameters
    # Where a command reads records, `--where` filters those, and is no part of its question.
    has_input = any(parameter.annotation is Choosing for parameter in parameters.values())
    for name, parameter in parameters.items():
        if members := _members(parameter.annotation, {"where", "tz"} if has_input else set()):
            groups[name] = parameter.annotation, [member.name for member in members]
            shown += members
        elif isinstance(parameter.default, Field):
            shown.append(_option(name, parameter.annotation, parameter.default))
        else:
            shown.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, (group, members) in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members})
        command(**values)

    run.__dict__["__signature__"] = inspect.Signature(shown)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run


def _members(group: Any, taken: set[str]) -> list[Parameter]:
    if group not in (QuestionOptions, EventOptions):
        return [_option(f.name, f.type, f) for f in fields(group)] if is_dataclass(group) else []
    return [
        _option(name, int if form == "N" else str, flag(form, meaning, default=default))
        for name, (form, meaning, default) in declared(group).items()
        if name not in taken
    ]


def _option(name: str, kind: Any, declaration: "Field[Any]") -> Parameter:
    about = dict(declaration.metadata)
    names = about.pop("names") or [f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"]
    option = Option(declaration.default, *names, **about, show_default=False)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=kind)
