"""Questions to a weighted sample: solvers, ranges, the choice of k, error and identity.

The names here are the work model of the alternating k-medoids method.
"""

from .work import equal_size_steps, fastest_k, medoid_steps, simulated_steps

__all__ = ["equal_size_steps", "fastest_k", "medoid_steps", "simulated_steps"]
