"""The work model of the alternating k-medoids method, under its public name."""

from .solvers.work import equal_size_steps, fastest_k, medoid_steps, simulated_steps

__all__ = ["equal_size_steps", "fastest_k", "medoid_steps", "simulated_steps"]
