"""The commands and their arguments. Each loads its own code, so that `--help` starts at once."""

import os
import sys
from typing import Annotated

import typer

from .. import __version__
from ..errors import StreamcoreError, UsageError
from .flags import (
    Asking,
    Bounding,
    CheckpointEvery,
    Choosing,
    Connecting,
    Follow,
    Json,
    Reading,
    Rejecting,
    Shaping,
    Showing,
    Threads,
    flag,
    with_groups,
)
from .terminal import say

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
)

_SOURCE = "A path, a glob, - or kafka://host:port/topic."
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_SOURCE)]
MoreSources = Annotated[
    list[str] | None, typer.Argument(metavar="[SOURCE]...", help=_SOURCE, show_default=False)
]
StateFile = Annotated[str, typer.Argument(metavar="FILE", help="A state file.")]
StateFlag = Annotated[str, flag("FILE", "The state file to build or resume.")]


def _output(text: str) -> object:
    return flag("OUT", text, "-o", "--output")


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


@app.command()
@with_groups
def cluster(
    sources: Sources,
    asking: Asking,
    choosing: Choosing,
    showing: Showing,
    shaping: Shaping,
    reading: Reading,
    rejecting: Rejecting,
    threads: Threads = None,
) -> None:
    """Read to the end, and print the clusters."""
    from .cluster import cluster

    cluster(sources, reading, rejecting, choosing, shaping, asking, showing, threads)


@app.command()
@with_groups
def ingest(
    *,
    sources: MoreSources = None,
    state: StateFlag,
    follow: Follow = False,
    checkpoint_every: CheckpointEvery = "10s",
    choosing: Choosing,
    shaping: Shaping,
    reading: Reading,
    rejecting: Rejecting,
    threads: Threads = None,
) -> None:
    """Build a saved summary, or resume one. Resuming needs no flag but --state."""
    from .ingest import ingest
    from .job import Job

    ingest(
        Job(sources or [], reading, rejecting, choosing, shaping, threads, follow),
        state,
        checkpoint_every,
    )


@app.command()
@with_groups
def query(file: StateFile, asking: Asking, showing: Showing, threads: Threads = None) -> None:
    """Print the clusters of a saved summary."""
    from .saved import query

    query(file, asking, showing, threads)


@app.command()
@with_groups
def serve(
    *,
    sources: MoreSources = None,
    state: StateFlag,
    host: Annotated[
        str, flag("HOST", "The address to listen on. [default: 127.0.0.1]")
    ] = "127.0.0.1",
    port: Annotated[int, flag("N", "0 picks a free one. [default: 8000]")] = 8000,
    token_file: Annotated[
        str | None, flag("FILE", "Holds the token that callers need; or set STREAMCORE_TOKEN.")
    ] = None,
    no_auth: Annotated[
        bool, flag(None, "Listen beyond loopback with no token.", "--no-auth")
    ] = False,
    read_only: Annotated[
        bool, flag(None, "Never write the state file; show each new version of it.", "--read-only")
    ] = False,
    follow: Annotated[
        bool,
        flag(
            None, "Whether to keep reading the sources. [default: follow]", "--follow/--no-follow"
        ),
    ] = True,
    checkpoint_every: CheckpointEvery = "10s",
    choosing: Choosing,
    shaping: Shaping,
    reading: Reading,
    rejecting: Rejecting,
    threads: Threads = None,
) -> None:
    """Ingest, and answer over HTTP and on a dashboard."""
    from .job import Job
    from .serve import Listening, serve

    job = Job(sources or [], reading, rejecting, choosing, shaping, threads, follow)
    serve(job, state, checkpoint_every, Listening(host, port, token_file, no_auth), read_only)


@app.command()
def info(file: StateFile, json: Json = False) -> None:
    """Describe a state file."""
    from .info import info

    info(file, json)


@app.command()
def merge(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="State files of different events.")
    ],
    output: Annotated[str, _output("The state file to write.")],
) -> None:
    """Combine saved summaries into one."""
    from .saved import merge

    merge(files, output)


@app.command()
def export(
    file: StateFile, output: Annotated[str, _output("A .csv, .parquet or .jsonl file, or -.")]
) -> None:
    """Write the coreset: real events with their weights."""
    from .saved import export

    export(file, output)


@app.command()
@with_groups
def assign(
    *,
    file: StateFile,
    sources: Sources,
    output: Annotated[str, _output("A .csv, .parquet or .jsonl file, - or a Kafka topic.")],
    keep: Annotated[
        str | None, flag("LIST", "Write only these fields beside the features. [default: all]")
    ] = None,
    follow: Follow = False,
    asking: Asking,
    reading: Reading,
    rejecting: Rejecting,
    threads: Threads = None,
) -> None:
    """Label events with their cluster, distance and outlier score."""
    from .assign import assign
    from .job import Job

    assign(
        file, Job(sources, reading, rejecting, threads=threads, follow=follow), asking, keep, output
    )


@app.command()
@with_groups
def audit(
    file: StateFile,
    sources: Sources,
    asking: Asking,
    reading: Reading,
    rejecting: Rejecting,
    json: Json = False,
    threads: Threads = None,
) -> None:
    """Reread the source, and compare the true cost with the summary's estimate."""
    from .audit import audit
    from .job import Job

    audit(file, Job(sources, reading, rejecting, threads=threads), asking, json)


@app.command()
@with_groups
def record(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="kafka://host:port/topic")],
    output: Annotated[str, _output("The recording to write; .gz and .zst are compressed.")],
    bounding: Bounding,
    follow: Follow = False,
) -> None:
    """Capture a topic's messages, with their keys, times and offsets."""
    from .replay import record

    record(source, output, bounding, follow)


@app.command()
@with_groups
def replay(
    *,
    log: Annotated[str, typer.Argument(metavar="LOG", help="A recording, or any file of records.")],
    to: Annotated[str, flag("TARGET", "kafka://host:port/topic, or - for standard output.")] = "-",
    speed: Annotated[
        float | None, flag("X", "This many times the log's own pace. [default: full speed]")
    ] = None,
    time: Annotated[
        str | None, flag("FIELD", "The field that sets the pace, unless it is a recording.")
    ] = None,
    connecting: Connecting,
) -> None:
    """Play a log into Kafka or standard output."""
    from .replay import replay

    replay(log, to, speed, time, connecting)


@app.command()
def plan(
    events: Annotated[float, flag("N", "The events to expect. [default: 1e8]")] = 1e8,
    dimensions: Annotated[
        int, flag("D", "The number of features. [default: 16]", "-d", "--dimensions")
    ] = 16,
    max_k: Annotated[
        int, flag("N", "The largest k to build for. [default: 32]", "-k", "--max-k")
    ] = 32,
    size: Annotated[int | None, flag("N", "Events in a bucket.")] = None,
    memory: Annotated[str | None, flag("BYTES", "A cap on the summary.")] = None,
    float32: Annotated[bool, flag(None, "The features are float32.", "--float32")] = False,
    skew: Annotated[float, flag("S", "Skewed cluster sizes fall as rank^-S. [default: 1]")] = 1.0,
    plot: Annotated[str | None, flag("FILE", "Draw the medoid work.")] = None,
    json: Json = False,
) -> None:
    """Work out the summary's size, its memory and the medoid work for a planned job."""
    from .plan import make_plan, show_plan

    show_plan(make_plan(events, dimensions, max_k, size, memory, float32, skew), json, plot)


class _Unwanted:
    """Arrow loads pandas, and Numba scipy's BLAS, just to see if they are there: most of a second."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas" or (name == "scipy.linalg" and "--changes" not in sys.argv):
            raise ModuleNotFoundError(name, name=name)


def main() -> None:
    if "serve" not in sys.argv[1:2]:
        sys.meta_path.insert(0, _Unwanted())
    # Kernels run on our own threads. Starting BLAS's would only slow the imports.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    run_commands()


def run_commands() -> None:
    """An expected error becomes one line and an exit code."""
    try:
        app(prog_name="streamcore")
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
