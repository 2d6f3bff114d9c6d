"""`streamcore serve`."""

import os
import socket
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import SourceError, UsageError
from ..extras import require
from ..intake.rejects import Rejects
from ..records.quantities import microseconds, whole_number
from ..runtime.saved import Saved
from .job import Job, rejecting, require_distinct
from .progress import announce_compiling, stop_on_signal
from .terminal import say, warn


class Listening(NamedTuple):
    host: str
    port: int
    token_file: str | None
    no_auth: bool


def serve(
    job: Job, path: str, checkpoint_every: str, listening: Listening, read_only: bool
) -> None:
    uvicorn = require(
        "uvicorn", "fastapi", "prometheus_client", "opentelemetry.proto", "google.rpc"
    )
    from ..service.app import create_app
    from ..service.guard import is_loopback
    from ..service.served import ServedSummary

    token, loopback = _token(listening.token_file), is_loopback(listening.host)
    if not (loopback or token or listening.no_auth):
        raise UsageError(
            f"--host {listening.host} is open to other machines: give --token-file or set "
            "STREAMCORE_TOKEN, or opt out with --no-auth"
        )
    if read_only and job.locations:
        raise UsageError("--read-only takes no SOURCE")
    is_folder = Saved(path).is_folder
    if is_folder and job.locations:
        raise UsageError(
            f"{path} is a folder of states, which a server only reads. Fill it with ingest --shard"
        )
    load = job.new_state if is_folder else partial(job.state_at, path)
    require_distinct(path, *job.locations)
    interval = microseconds(checkpoint_every, "checkpoint_every") / 1e6
    announce_compiling()
    with (
        stop_on_signal() as stop,
        _listen(listening.host, listening.port) as listener,
        closing(ServedSummary(path, load, warn, say, interval, read_only)) as served,
    ):
        if job.locations:
            served.become_writer()
            if served.state.standing is not None:
                raise UsageError(
                    f"{path} is a shard: go on with it by ingest, and serve its folder"
                )
        sources = job.sources(served.state, path) if job.locations else []
        reporting = rejecting(served.state, sources, path, append=True)
        with reporting if sources else nullcontext(Rejects()) as rejects, closing(served):
            served.start(sources, rejects, job.follow)
            config = uvicorn.Config(
                create_app(served, token, loopback),
                log_level="error",
                server_header=False,
                timeout_graceful_shutdown=5,
            )
            host = f"[{listening.host}]" if ":" in listening.host else listening.host
            say(f"serving {path} at http://{host}:{listener.getsockname()[1]}/")
            if not stop.is_set():
                uvicorn.Server(config).run([listener])


def _token(path: str | None) -> str | None:
    if path is None:
        return os.environ.get("STREAMCORE_TOKEN", "").strip() or None
    if not (token := Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()):
        raise UsageError(f"--token-file {path} is empty")
    return token


def _listen(host: str, port: int) -> socket.socket:
    address = host, whole_number(port, "port", 0, 65535)
    try:
        listener = socket.create_server(
            address, family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise SourceError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
