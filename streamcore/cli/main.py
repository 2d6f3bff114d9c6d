"""The commands and their arguments. Each loads its own code, so that `--help` starts at once."""

import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from .. import __version__
from ..errors import StreamcoreError, UsageError
from ..questions.changes.options import ChangeOptions
from ..questions.clusters.options import ClusterOptions, FitOptions
from ..questions.counts.options import CountOptions
from ..questions.incidents.options import IncidentOptions, WatchOptions
from ..questions.patterns.options import PatternOptions
from ..questions.picks.options import PickOptions
from ..questions.quantiles.options import QuantileOptions
from ..questions.range.options import EventOptions
from ..spelling import as_flags
from ..store.container import ReadAhead
from . import flags
from .commands import Command, Group, narrowed_to, with_flags
from .flags import CHECKPOINT_EVERY, FOLLOW, JSON, THREADS, flag, switch
from .start_up import tune_process
from .terminal import printing_warnings, say

app = typer.Typer(
    cls=Group,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
)

_SOURCE = "A path, a glob, -, s3://bucket/path or kafka://host:port/topic."
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_SOURCE)]
MoreSources = Annotated[
    list[str] | None, typer.Argument(metavar="[SOURCE]...", help=_SOURCE, show_default=False)
]
SourcesOrFile = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...|FILE", help=f"{_SOURCE} Or a state file, or a folder of them."
    ),
]
StateFile = Annotated[
    str, typer.Argument(metavar="FILE", help="A state file, or a folder of them.")
]
STATE = flag("FILE", "The state file to build or resume.", default=...)


def command(function: Callable[..., None]) -> None:
    app.command(cls=Command)(with_flags(function))


def _output(text: str) -> Any:
    return flag("OUT", text, "-o", "--output", default=...)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"streamcore {__version__}")
        raise typer.Exit


@app.callback()
def streamcore(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Read a stream once, then cluster it for any k and any time range."""


@command
def cluster(
    sources: Sources,
    options: ClusterOptions,
    showing: flags.Showing,
    choosing: flags.Choosing,
    shaping: flags.Shaping,
    reading: flags.Reading,
    rejecting: flags.Rejecting,
    threads: int | None = THREADS,
) -> None:
    """Read to the end, and print the clusters."""
    from .cluster import cluster
    from .job import Job

    cluster(Job(sources, reading, rejecting, choosing, shaping, threads), options, showing)


@command
def patterns(
    sources: SourcesOrFile,
    options: PatternOptions,
    choosing: flags.Choosing,
    reading: flags.Reading,
    rejecting: flags.Rejecting,
    memory: str | None = flag("BYTES", "A cap on the summary. [default: 256MB]"),
    json: bool = JSON,
    threads: int | None = THREADS,
) -> None:
    """Print every pattern of a log, with exact counts, or only the new ones."""
    from .job import Job
    from .patterns import patterns

    job = Job(sources, reading, rejecting, choosing, flags.Shaping(memory=memory), threads)
    patterns(job, options, json)


@command
def changes(
    sources: SourcesOrFile,
    options: ChangeOptions,
    choosing: flags.Choosing,
    shaping: flags.Shaping,
    reading: flags.Reading,
    rejecting: flags.Rejecting,
    json: bool = JSON,
    threads: int | None = THREADS,
) -> None:
    """Print how a range differs from the one before, from another, or from another file."""
    from .changes import changes
    from .job import Job

    changes(Job(sources, reading, rejecting, choosing, shaping, threads), options, json)


@command
def ingest(
    *,
    sources: MoreSources = None,
    state: str = STATE,
    follow: bool = FOLLOW,
    checkpoint_every: str = CHECKPOINT_EVERY,
    sharding: flags.Sharding,
    choosing: flags.Choosing,
    shaping: flags.Shaping,
    reading: flags.Reading,
    rejecting: flags.Rejecting,
    threads: int | None = THREADS,
) -> None:
    """Build a saved summary, or resume one. Resuming needs no flag but --state."""
    from .ingest import ingest
    from .job import Job

    job = Job(sources or [], reading, rejecting, choosing, shaping, threads, follow, sharding)
    ingest(job, state, checkpoint_every)


@command
def query(
    file: StateFile,
    options: ClusterOptions,
    showing: flags.Showing,
    threads: int | None = THREADS,
) -> None:
    """Print the clusters of a saved summary."""
    ahead = ReadAhead(file)
    from .query import query

    query(ahead, options, showing, threads)


@command
def counts(file: StateFile, options: CountOptions, json: bool = JSON) -> None:
    """Print how many events a saved summary took, by key and period."""
    ahead = ReadAhead(file)
    from .counts import counts

    counts(ahead, options, json)


@command
def quantiles(
    file: StateFile,
    field: Annotated[str, typer.Argument(metavar="FIELD", help="A feature, or a kept number.")],
    options: QuantileOptions,
    json: bool = JSON,
) -> None:
    """Print the median and the tail of a stored number, by key and period."""
    ahead = ReadAhead(file)
    from .quantiles import quantiles

    quantiles(ahead, field, options, json)


@command
def serve(
    *,
    sources: MoreSources = None,
    state: str = STATE,
    host: str = flag("HOST", "The address to listen on.", default="127.0.0.1"),
    port: int = flag("N", "0 picks a free one.", default=8000),
    token_file: str | None = flag(
        "FILE", "Holds the token that callers need; or set STREAMCORE_TOKEN."
    ),
    no_auth: bool = switch("Listen beyond loopback with no token.", default=False),
    read_only: bool = switch(
        "Never write the state file; show each new version of it.", default=False
    ),
    follow: bool = switch(
        "Whether to keep reading the sources. [default: follow]",
        "--follow/--no-follow",
        default=True,
    ),
    checkpoint_every: str = CHECKPOINT_EVERY,
    choosing: flags.Choosing,
    shaping: flags.Shaping,
    reading: flags.Reading,
    rejecting: flags.Rejecting,
    threads: int | None = THREADS,
) -> None:
    """Ingest, and answer over HTTP and on a dashboard."""
    from .job import Job
    from .serve import Listening, serve

    job = Job(sources or [], reading, rejecting, choosing, shaping, threads, follow)
    serve(job, state, checkpoint_every, Listening(host, port, token_file, no_auth), read_only)


@command
def info(file: StateFile, json: bool = JSON) -> None:
    """Describe a state file, or a folder of them."""
    from .info import info

    info(file, json)


@command
def merge(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="State files of different events, or folders of them."
        ),
    ],
    output: str = _output("The state file to write."),
) -> None:
    """Combine saved summaries into one."""
    from .saved import merge

    merge(files, output)


@command
def export(
    file: StateFile,
    scope: EventOptions,
    output: str = _output("A .csv, .parquet or .jsonl file, or -."),
    all: bool = switch(
        "Every stored event of the range, not only a coreset's worth.", default=False
    ),
    size: int | None = flag("N", "At most this many events. [default: the summary's size]"),
) -> None:
    """Write the coreset: real events with their weights."""
    from .saved import export

    export(file, output, all, size, scope)


@command
def pick(
    *,
    sources: SourcesOrFile,
    output: str = _output("A .csv, .parquet or .jsonl file, or -."),
    options: PickOptions,
    choosing: flags.Choosing,
    shaping: flags.Shaping,
    reading: flags.Reading,
    rejecting: flags.Rejecting,
    threads: int | None = THREADS,
) -> None:
    """Write some real records that cover the data, small topics included."""
    from .job import Job
    from .pick import pick

    pick(Job(sources, reading, rejecting, choosing, shaping, threads), options, output)


@command
def assign(
    *,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A state file, or a model.")],
    sources: Sources,
    output: str = _output("A .csv, .parquet or .jsonl file, - or a Kafka topic."),
    scoring: flags.Scoring,
    follow: bool = FOLLOW,
    asking: FitOptions,
    reading: flags.Reading,
    rejecting: flags.Rejecting,
    threads: int | None = THREADS,
) -> None:
    """Label events with their cluster, and score how odd they are."""
    from .assign import assign
    from .job import Job

    zone = flags.Choosing(tz=asking.get("tz"))
    job = Job(sources, reading, rejecting, zone, threads=threads, follow=follow)
    assign(file, job, asking, scoring, output)


@command
def incidents(file: StateFile, options: IncidentOptions, json: bool = JSON) -> None:
    """Replay a saved summary, and print the incidents that a watch would have sent."""
    from .incidents import incidents

    incidents(file, options, json)


@command
def watch(
    file: StateFile, options: WatchOptions, watching: flags.Watching, connecting: flags.Connecting
) -> None:
    """Follow a saved summary, and send an alert as each incident opens, spreads and closes."""
    from .watch import watch

    watch(file, options, watching, connecting)


@command
def audit(
    file: StateFile,
    sources: Sources,
    asking: FitOptions,
    reading: flags.Reading,
    rejecting: flags.Rejecting,
    json: bool = JSON,
    threads: int | None = THREADS,
) -> None:
    """Reread the source, and compare the true cost with the summary's estimate."""
    from .audit import audit
    from .job import Job

    zone = flags.Choosing(tz=asking.get("tz"))
    audit(file, Job(sources, reading, rejecting, zone, threads=threads), asking, json)


@command
def record(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="kafka://host:port/topic")],
    bounding: flags.Bounding,
    output: str = _output("The recording to write; .gz and .zst are compressed."),
    follow: bool = FOLLOW,
) -> None:
    """Capture a topic's messages, with their keys, times and offsets."""
    from .replay import record

    record(source, output, bounding, follow)


@command
def replay(
    *,
    log: Annotated[str, typer.Argument(metavar="LOG", help="A recording, or any file of records.")],
    to: str = flag("TARGET", "kafka://host:port/topic, or - for standard output.", default="-"),
    speed: float | None = flag("X", "This many times the log's own pace. [default: full speed]"),
    time: str | None = flag("FIELD", "The field that sets the pace, unless it is a recording."),
    connecting: flags.Connecting,
) -> None:
    """Play a log into Kafka or standard output."""
    from .replay import replay

    replay(log, to, speed, time, connecting)


@command
def plan(
    events: float = flag("N", "The events to expect. [default: 1e8]", default=1e8),
    dimensions: int = flag("D", "The number of features.", "-d", "--dimensions", default=16),
    max_k: int = flag("N", "The largest k to build for.", "-k", "--max-k", default=32),
    size: int | None = flag("N", "Events in a bucket."),
    memory: str | None = flag("BYTES", "A cap on the summary."),
    float32: bool = switch("The features are float32.", default=False),
    skew: float = flag("S", "Skewed cluster sizes fall as rank^-S. [default: 1]", default=1.0),
    plot: str | None = flag("FILE", "Draw the medoid work."),
    json: bool = JSON,
) -> None:
    """Work out the summary's size, its memory and the medoid work for a planned job."""
    from .plan import make_plan, show_plan

    show_plan(make_plan(events, dimensions, max_k, size, memory, float32, skew), json, plot)


def main() -> None:
    tune_process(_command_name())
    run_commands()


def _command_name() -> str:
    return sys.argv[1] if len(sys.argv) > 1 else ""


def run_commands() -> None:
    """An expected error becomes one line and an exit code."""
    try:
        with as_flags(), printing_warnings():
            narrowed_to(app, _command_name())(prog_name="streamcore")
    except StreamcoreError as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        say(f"error: {error.filename or 'input or output'}: {error.strerror or error}")
        sys.exit(1)
    except MemoryError:
        say("error: out of memory. Lower --size, --max-k or --memory")
        sys.exit(1)
