"""`streamcore counts`."""

from ..questions.counts.options import CountOptions
from ..questions.counts.report import counts_report
from ..questions.counts.wording import counts_lines
from ..runtime.saved import load_saved
from ..store.container import FilePath
from .terminal import print_report


def counts(path: FilePath, options: CountOptions, as_json: bool) -> None:
    report = counts_report(load_saved(path), **options)
    print_report(report, as_json, lambda: counts_lines(report))
