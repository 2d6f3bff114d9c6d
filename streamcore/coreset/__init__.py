"""Weighted samples that stand for a stream, and the tree that keeps them bounded.

The names here are the textbook construction, the reference that `Summary` is measured against.
"""

from .textbook import (
    approximation_factor,
    best_seeding,
    d2_seeding,
    importance_sample,
    kmeans_cost,
    sensitivities,
    sufficient_size,
    textbook_coreset,
)

__all__ = [
    "approximation_factor",
    "best_seeding",
    "d2_seeding",
    "importance_sample",
    "kmeans_cost",
    "sensitivities",
    "sufficient_size",
    "textbook_coreset",
]
