"""`streamcore quantiles`."""

from ..questions.quantiles.options import QuantileOptions
from ..questions.quantiles.report import quantiles_report
from ..questions.quantiles.wording import quantiles_lines
from ..runtime.saved import load_saved
from ..store.container import FilePath
from .terminal import print_report


def quantiles(path: FilePath, field: str, options: QuantileOptions, as_json: bool) -> None:
    report = quantiles_report(load_saved(path), field, **options)
    print_report(report, as_json, lambda: quantiles_lines(report))
