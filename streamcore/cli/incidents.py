"""`streamcore incidents`."""

from functools import partial

from ..questions.incidents.options import IncidentOptions
from ..questions.incidents.replay import read_watch_options
from ..questions.incidents.report import incidents_report
from ..questions.incidents.wording import incidents_lines
from ..runtime.id_file import IdFile
from ..runtime.saved import Saved
from .progress import announce_compiling
from .terminal import print_report


def incidents(path: str, options: IncidentOptions, as_json: bool) -> None:
    read_watch_options(options)
    announce_compiling()
    state = (saved := Saved(path)).load()
    report = incidents_report(state, partial(IdFile(saved.stem).landmarks, state), **options)
    print_report(report, as_json, lambda: incidents_lines(report))
