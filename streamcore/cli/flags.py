"""The flags that commands share, in groups. A flag that was not given is None."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from typing import Annotated, Any

from typer import Option


def flag(metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, show_default=False)


Json = Annotated[bool, flag(None, "Print JSON.", "--json")]
Follow = Annotated[bool, flag(None, "Keep reading as new records come.", "--follow")]
Threads = Annotated[int | None, flag("N", "Threads to work on. [default: the cores, up to 8]")]
CheckpointEvery = Annotated[str, flag("DURATION", "How often to save. [default: 10s]")]


@dataclass
class Connecting:
    kafka_config: Annotated[
        str | None, flag("FILE", "Kafka client properties, for TLS and SASL.")
    ] = None
    kafka_client: Annotated[
        str | None, flag("NAME", "confluent or python. [default: confluent, if installed]")
    ] = None


@dataclass
class Bounding(Connecting):
    start: Annotated[str | None, flag("TIME|OFFSET", "Where to begin in a topic or recording.")] = (
        None
    )
    stop: Annotated[str | None, flag("TIME|OFFSET", "Where to end, exclusive.")] = None
    partitions: Annotated[str | None, flag("0,2-5", "Read only these partitions.")] = None


@dataclass
class Reading(Bounding):
    format: Annotated[
        str | None,
        flag("NAME", "csv, jsonl, json, text, parquet, npy or avro. [default: detected]"),
    ] = None
    encoding: Annotated[str | None, flag("NAME", "The text's encoding. [default: utf-8]")] = None
    delimiter: Annotated[
        str | None, flag("CHAR", "One character, tab or space. [default: detected]")
    ] = None
    decimal: Annotated[str | None, flag(".|,", "The decimal mark. [default: detected]")] = None
    header: Annotated[
        bool | None,
        flag(None, "Whether a row names the columns. [default: detected]", "--header/--no-header"),
    ] = None
    pattern: Annotated[
        str | None, flag("REGEX", "Named groups that split a log line into fields.")
    ] = None
    multiline: Annotated[
        bool | None, flag(None, "Join a stack trace to its log line.", "--multiline")
    ] = None
    schema_registry: Annotated[str | None, flag("URL", "For Avro messages.")] = None
    commit_group: Annotated[
        str | None, flag("NAME", "Mirror the saved offsets to this Kafka group.")
    ] = None
    accept_gap: Annotated[
        bool | None,
        flag(None, "If the saved offsets are gone, go on from the earliest.", "--accept-gap"),
    ] = None


@dataclass
class Rejecting:
    on_error: Annotated[
        str | None, flag("skip|fail", "What a bad record does. [default: skip]")
    ] = None
    rejects: Annotated[str | None, flag("FILE", "Keep the bad records here, as JSON Lines.")] = None


@dataclass
class Choosing:
    features: Annotated[
        str | None, flag("LIST", "Such as 'a,b.c,log(d),onehot(e)'. [default: the numeric fields]")
    ] = None
    text: Annotated[str | None, flag("FIELD", "Cluster this field as text.")] = None
    time: Annotated[str | None, flag("FIELD", "Each event's time.")] = None
    date_order: Annotated[
        str | None, flag("dmy|mdy|ymd", "How to read dates such as 03/04/2024.")
    ] = None
    weight: Annotated[str | None, flag("FIELD", "Each event's weight.")] = None
    keep: Annotated[str | None, flag("LIST", "Fields to carry along, and show.")] = None
    where: Annotated[str | None, flag("EXPR", "Take only these records: 'status >= 500'.")] = None
    fill: Annotated[str | None, flag("VALUE", "A value for gaps, or 'a=0,b=1'.")] = None


@dataclass
class Shaping:
    max_k: Annotated[int | None, flag("N", "The largest k to build for. [default: 32]")] = None
    size: Annotated[
        int | None, flag("N", "Events in a bucket. [default: 200 x max-k, at least 4096]")
    ] = None
    memory: Annotated[str | None, flag("BYTES", "A cap on the summary. [default: 256MB]")] = None
    retain: Annotated[str | None, flag("DURATION", "Forget events older than this.")] = None
    metric: Annotated[
        str | None, flag("NAME", "euclidean, manhattan, cosine, haversine, levenshtein or tokens.")
    ] = None
    scale: Annotated[
        str | None, flag("standard", "Divide each feature by its standard deviation.")
    ] = None
    seed: Annotated[int | None, flag("N", "[default: 0]")] = None


@dataclass
class Asking:
    k: Annotated[str, flag("N|auto|fastest", "The number of clusters. [default: auto]", "-k")] = (
        "auto"
    )
    method: Annotated[
        str | None, flag("kmeans|kmedoids", "[default: kmeans, where the metric has a mean]")
    ] = None
    solver: Annotated[str, flag("pam|alternate", "For medoids. [default: pam]")] = "pam"
    last: Annotated[str | None, flag("DURATION", "Only this long before the newest event.")] = None
    last_events: Annotated[int | None, flag("N", "Only the events read last.")] = None
    since: Annotated[str | None, flag("TIME", "Only events at or after this time.")] = None
    until: Annotated[str | None, flag("TIME", "Only events before this time.")] = None
    half_life: Annotated[str | None, flag("DURATION", "Weigh older events less.")] = None
    now: Annotated[str | None, flag("TIME", "What --last and --half-life count from.")] = None


@dataclass
class Showing:
    json: Json = False
    plot: Annotated[str | None, flag("FILE", "Draw the clusters: .png, .svg or .pdf.")] = None
    examples: Annotated[int | None, flag("N", "Show this many real events of each cluster.")] = None
    sort: Annotated[
        str, flag("weight|rare|new", "The order of the clusters. [default: weight]")
    ] = "weight"
    every: Annotated[
        str | None, flag("DURATION", "Also each cluster's weight by period: 1h, day, month.")
    ] = None
    changes: Annotated[
        bool, flag(None, "Also what changed since the range before this one.", "--changes")
    ] = False


def given(group: Any) -> dict[str, Any]:
    return {name: value for name, value in asdict(group).items() if value is not None}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of a dataclass parameter as a flag of its own."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {
            name: group(**{field: values.pop(field) for field in members[name]})
            for name, group in groups.items()
        }
        command(**values, **built)

    spread = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name in parameters
        for parameter in (members[name].values() if name in groups else [parameters[name]])
    ]
    run.__dict__["__signature__"] = inspect.Signature(spread)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return run
