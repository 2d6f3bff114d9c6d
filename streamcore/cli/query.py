"""`streamcore query`."""

from ..questions.clusters.options import ClusterOptions
from ..runtime.saved import load_saved
from ..store.container import FilePath
from .answers import check_showing, show
from .flags import Showing
from .progress import announce_compiling


def query(path: FilePath, options: ClusterOptions, showing: Showing, threads: int | None) -> None:
    check_showing(showing, options["by"])
    announce_compiling()
    show(load_saved(path, threads=threads), options, showing)
