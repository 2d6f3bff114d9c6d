"""The flags that commands share, in groups. A group's docstring is its heading in `--help`.

A flag that was not given is None.
"""

from dataclasses import asdict, dataclass, field
from typing import Any


def flag(metavar: str | None, text: str, *names: str, default: Any = None) -> Any:
    """The default of a group's field or of a command's parameter. `...` makes it required."""
    if default not in (None, ..., "", 0) and "[default" not in text and metavar is not None:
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
    """Kafka and plug-ins"""

    kafka_config: str | None = flag("FILE", "Kafka client properties, for TLS and SASL.")
    kafka_client: str | None = flag(
        "NAME", "confluent or python. [default: confluent, if installed]"
    )
    option: list[str] | None = flag("PLUGIN.NAME=VALUE", "For a plug-in. Repeat it.")


@dataclass
class Bounding(Connecting):
    """Kafka and plug-ins"""

    start: str | None = flag("TIME|OFFSET", "Where to begin in a topic or recording.")
    stop: str | None = flag("TIME|OFFSET", "Where to end, exclusive.")
    partitions: str | None = flag("0,2-5", "Read only these partitions.")


@dataclass
class Parsing:
    """Reading files"""

    format: str | None = flag(
        "NAME",
        "csv, jsonl, json, text, parquet, arrow, npy, avro, protobuf or otlp. [default: detected]",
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


@dataclass
class Splitting:
    """Reading logs"""

    layout: str | None = flag(
        "auto|NAME",
        "Find a log's time, level and message: cri, docker, journald, json, klog, syslog, access, "
        "mysql, logfmt, plain or none.",
    )
    pattern: str | None = flag("REGEX", "Named groups that split a log line into fields.")
    multiline: bool | None = switch("Join a stack trace to its log line.")


@dataclass
class Reading(Bounding, Splitting, Parsing):
    """Kafka and plug-ins"""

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
class Sharding:
    """Shards"""

    shard: str | None = flag(
        "I/N", "Read one share of the partitions or files, from 0/N on. --state may be a folder."
    )
    publish: str | None = flag(
        "FOLDER", "Keep a copy of the state there, as in s3://bucket/shards."
    )


@dataclass
class Rejecting:
    """Bad records"""

    on_error: str | None = flag("skip|fail", "What a bad record does. [default: skip]")
    rejects: str | None = flag("FILE", "Keep the bad records here, as JSON Lines.")


@dataclass
class Choosing:
    """Fields and their values"""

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
    """Shaping the summary"""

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
    """Output"""

    json: bool = JSON
    plot: str | None = flag("FILE", "Draw the clusters: .png, .svg or .pdf.")
    changes: bool = switch("Also what changed since the range before this one.", default=False)
    save_model: str | None = flag("FILE", "Write the answer as a model, for assign or Model.load.")
    previous: str | None = flag("FILE", "An earlier model, whose cluster ids carry over.")


@dataclass
class Scoring:
    """Output"""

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
    """Options"""

    output: str = flag(
        "TARGET",
        "A .jsonl file, -, a Kafka topic, a webhook's URL, Alertmanager's URL ending in "
        "/api/v2/alerts, or env:NAME for one in that variable.",
        "-o",
        "--output",
        default=...,
    )
    last: str | None = flag("DURATION", "The same as --every.")
    against: str = flag(
        "BASELINE",
        "usual, for incidents; or previous or 1w, for each change since that period.",
        default="usual",
    )
    dashboard: str | None = flag("URL", "The address of the dashboard, for alerts to link to.")
    lateness: str | None = flag(
        "DURATION", "How long a period stays open for late events. [default: a tenth of it]"
    )
    silence: str | None = flag(
        "DURATION",
        "Report a stream with no event for this long, by the clock. [default: a period, or longer if a lull is usual then]",
    )
    once: bool = switch("Check the periods that have closed, deliver, and end.", default=False)


def given(group: Any) -> dict[str, Any]:
    return {name: value for name, value in asdict(group).items() if value is not None}
