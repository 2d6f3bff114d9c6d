"""Plots, with matplotlib. Each function draws on `ax`, or on a new figure, and returns the axes."""

from ..extras import require

require("matplotlib")
from .answers import clusters, cost_curve, weights_over_time  # noqa: E402
from .theory import medoid_work, sensitivity_map  # noqa: E402
from .trees import tree  # noqa: E402

__all__ = ["clusters", "cost_curve", "medoid_work", "sensitivity_map", "tree", "weights_over_time"]
