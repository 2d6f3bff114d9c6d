"""`streamcore assign`."""

import re
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import pyarrow.compute as pc

from ..clustering import Clustering
from ..errors import DataError, StateError, StreamcoreError, UsageError
from ..model import Model, parts_of
from ..questions.anomalies.assigner import Assigner
from ..questions.clusters.identity import Identity
from ..questions.clusters.options import FitOptions
from ..questions.clusters.question import make_question
from ..questions.options import declared
from ..records.quantities import microseconds
from ..records.schema import field_names
from ..runtime.held_rows import HeldRows
from ..runtime.lookout import Lookout
from ..runtime.plugins import open_sink, scheme_of
from ..runtime.ranking import oddest_first
from ..runtime.reread import Rereading
from ..runtime.saved import Saved
from ..runtime.scoring import Scoring, committer
from ..spelling import flag
from ..state.shape import make_shape
from ..state.state import State
from ..store.files import is_state_file
from ..summary import identity_of
from . import flags
from .answers import answer_for
from .job import Job, access_of_sources, rejecting, require_distinct
from .progress import announce_compiling, progress_bar, stop_on_signal
from .terminal import say, warn


class Fitter:
    """The assigner of a state file or a model, and then of its newer versions."""

    def __init__(self, path: str, job: Job, asking: FitOptions, scoring: flags.Scoring) -> None:
        self._path, self._threads, self._asking = path, job.threads, asking
        self._saved = Saved(path, threads=job.threads)
        self._wants_scores = scoring.anomaly
        self._every = None if scoring.refit is None else microseconds(scoring.refit, "refit") / 1e6
        self.is_model = not is_state_file(path) and _looks_like_json(path)
        for name, option in declared(FitOptions).items():
            if self.is_model and asking.get(name, option.default) != option.default:
                raise UsageError(
                    f"{path} is a model, which is already fitted: leave out {flag(name)}"
                )
        #: Where a named run keeps its last answer, so that the next one has the same ids.
        self._kept = Path(f"{self._saved.stem}.{scoring.resume}.json") if scoring.resume else None
        self._identity: Identity | None = None
        self.state, self.assigner = self._fit()

    def refit_if_due(self) -> None:
        if self._every is None or time.monotonic() - self._fitted_at < self._every:
            return
        try:
            if self._saved.version() == self._version:
                return
            _, assigner = self._fit()
            if _inputs(assigner) != _inputs(self.assigner):
                raise DataError("it is now for other features")
        except StreamcoreError as error:
            warn(f"cannot take up the newer {self._path}, so the last fit stays: {error}")
        else:
            self.assigner = assigner

    def _fit(self) -> tuple[State, Assigner]:
        self._version, self._fitted_at = self._saved.version(), time.monotonic()
        if self.is_model:
            assigner, _, reading = parts_of(Model.load(self._path))
            state = State.new(
                make_shape(metric=assigner.space.name), assigner.schema, self._threads
            )
            space = assigner.space.tuned(units=assigner.space.units, threads=state.settings.threads)
            if not self._wants_scores:
                assigner = replace(assigner, oddness=None, profile=None)
            return replace(state, reading=reading), replace(assigner, space=space)
        state = self._saved.load()
        if self._identity is None and self._kept is not None and self._kept.exists():
            self._identity = identity_of(Model.load(self._kept), state)
        answer = answer_for(state, make_question(state, **self._asking), self._identity)
        self._identity = answer.identity
        if self._kept is not None:
            try:
                Clustering(answer).model().save(self._kept)
            except StateError as error:
                warn(f"{error}. Cluster ids may change at a restart")
        return state, answer.scorer if self._wants_scores else answer.assigner


def assign(path: str, job: Job, asking: FitOptions, options: flags.Scoring, output: str) -> None:
    require_distinct(output, path, *job.locations)
    share, name = _share(options), options.resume
    if name is not None and not re.fullmatch(r"[A-Za-z0-9_][\w.-]{0,99}", name, re.ASCII):
        raise UsageError(f"--resume takes a name of letters, digits, . _ and -, not {name!r}")
    announce_compiling()
    fitter = Fitter(path, job, asking, options)
    state = job.rereading(fitter.state)
    sources = job.sources(state, path, output)
    writing = msgspec.structs.replace(
        job.read_options(state), resume=name, access=access_of_sources(sources)
    )
    with (
        stop_on_signal() if job.follow or name else nullcontext() as stop,
        rejecting(state, sources, path, output, append=bool(name)) as rejects,
        open_sink(output, writing) as sink,
    ):
        reading = Rereading(state, sources, rejects, job.follow, stop, notify=warn)
        reading.needs_filtered = options.keep_unplaced
        reading.width, reading.owner = (
            len(fitter.assigner.features),
            path if fitter.is_model else None,
        )
        rows = HeldRows(sink)
        saved = rows.resume(sources) if name else {}
        commit = committer(reading, rows) if name else lambda: None
        if name:
            reading.begin = rows.begin
            reading.start_from(saved)
            commit()
        keep = None if options.keep is None else field_names(options.keep)
        forwards = {scheme_of(place) for place in (output, *job.locations)} == {"kafka"}
        lookout = Lookout(warn, job.follow)
        scoring = Scoring(reading, fitter.assigner, keep, options.keep_unplaced, forwards, lookout)
        tables, is_live, written = scoring.tables(), bool(job.follow or name), 0
        with progress_bar(sources, lambda: reading.count) as update:

            def between_batches() -> None:
                update()
                commit()
                fitter.refit_if_due()
                scoring.assigner = fitter.assigner

            reading.watch = between_batches
            for table in oddest_first(tables, share) if share and not is_live else tables:
                if share and is_live and (oddness := scoring.assigner.oddness):
                    table = table.filter(
                        pc.greater_equal(table["anomaly_score"], oddness.threshold(share))
                    )
                rows.write(scoring.finished(table))
                written += table.num_rows
        if name:
            rows.finish(reading.positions)
        if not (reading.count or job.follow or saved):
            raise DataError(f"no usable events in {', '.join(job.locations[:3])}")
    say(
        f"labelled {reading.count:,} events"
        + (f", and wrote the oddest {written:,}" if share else "")
    )


def _share(options: flags.Scoring) -> float | None:
    if (text := options.top) is None:
        return None
    if options.keep_unplaced or not options.anomaly:
        other = "--keep-unplaced" if options.keep_unplaced else "--no-anomaly"
        raise UsageError(f"give --top or {other}, not both")
    with suppress(ValueError):
        if 0 < (share := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
            return share
    raise UsageError(f"--top must be a share such as 0.1% or 0.001, not {text!r}")


def _looks_like_json(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return path.endswith(".json") or file.read(100).lstrip(b"\xef\xbb\xbf \r\n\t")[:1] == b"{"
    return False


def _inputs(assigner: Assigner) -> tuple[object, ...]:
    return assigner.features, assigner.schema.features, assigner.space.name
