"""`streamcore plan`."""

from typing import Any

from ..errors import UsageError
from ..questions.tables import Table
from ..records.features import MOST_COORDINATES
from ..records.quantities import whole_number
from ..records.schema import Schema
from ..sketch.leaf import Leaf
from ..sketch.rounds import FIRST_ROUNDS, NEWEST_ROUNDS
from ..sketch.settings import Budget
from ..sketch.stored import ROW_OVERHEAD
from ..sketch.tree import MOST_AT_A_LEVEL, SIEVED_SIZES, most_buckets
from ..solvers.work import equal_size_steps, fastest_k, simulated_steps
from ..state.shape import make_shape
from ..state.state import State
from .terminal import print_facts, print_json, print_lines


def make_plan(
    events: float,
    dimensions: int,
    max_k: int,
    size: int | None,
    memory: str | None,
    float32: bool,
    skew: float,
) -> dict[str, Any]:
    if not 1 <= events <= 2**62:
        raise UsageError(f"--events must be a positive number, not {events:g}")
    count, width = int(events), whole_number(dimensions, "dimensions", 1, MOST_COORDINATES)
    settings = State.new(
        make_shape(max_k=max_k, size=size, memory=memory).sized_for(width), Schema()
    ).settings
    budget = settings.budget(width * (4 if float32 else 8) + ROW_OVERHEAD)
    leaves, span = _leaves(count, settings.size, budget)
    buckets = most_buckets(max(0, leaves - 1)) + (leaves > 0)  # The last leaf is seen as one too.
    sieved = min(leaves, MOST_AT_A_LEVEL + 1)
    rows = (NEWEST_ROUNDS + 1) * budget.round_rows + settings.size * (
        buckets + sieved * (SIEVED_SIZES - 1)
    )
    rows = min(count, max(rows, FIRST_ROUNDS * budget.round_rows))
    n = min(count, settings.size)
    best = fastest_k(n)
    powers = (2**power for power in range(min(n, 16 * best).bit_length()))
    ks = sorted({best, min(max_k, n), *powers})
    return {
        "events": count,
        "dimensions": width,
        "size": settings.size,
        "leaf_events": span,
        "most_buckets": buckets,
        "coreset_bytes": n * budget.row_bytes,
        "most_bytes": min(budget.memory, rows * budget.row_bytes),
        "memory_cap": budget.memory,
        "solver_events": n,
        "fastest_k": best,
        "skew": skew,
        "medoid_work": [
            {
                "k": k,
                "equal": round(equal_size_steps(n, k)),
                "skewed": round(simulated_steps(n, k, skew=skew)),
            }
            for k in ks
        ],
    }


def _leaves(count: int, size: int, budget: Budget) -> tuple[int, int]:
    """How many leaves a stream of so many events begins, and how many events the last stands for."""
    sifted = (count // budget.round_rows - NEWEST_ROUNDS) * budget.round_rows
    sifted = sifted if count >= FIRST_ROUNDS * budget.round_rows else 0
    leaves, before, span = 0, 0, 0
    while True:
        earlier, span = span, Leaf.following(before, size, budget).span
        span = -(-span // budget.round_rows) * budget.round_rows
        if before + span >= sifted or (leaves > 2 and span == earlier):
            return leaves + -(-(sifted - before) // span), span
        leaves, before = leaves + 1, before + span


def show_plan(plan: dict[str, Any], as_json: bool, plot: str | None) -> None:
    if plot is not None:
        from ..plot.files import save_work

        save_work(plan["solver_events"], plan["skew"], plot)
    if as_json:
        print_json(plan)
        return
    print_facts(
        {
            "stream": f"{plan['events']:,} events of {plan['dimensions']:,} features",
            "size": f"{plan['size']:,} events a bucket; the coreset takes {plan['coreset_bytes'] / 1e6:,.1f} MB",
            "tree": f"leaves of {plan['leaf_events']:,} events; up to {plan['most_buckets']} buckets",
            "memory": f"up to {plan['most_bytes'] / 1e6:,.1f} MB, under a cap of {plan['memory_cap'] / 1e6:,.0f} MB",
        }
    )
    print(
        f"\nDistances in one iteration of the alternating medoid method, on {plan['solver_events']:,} events:\n"
    )
    work = plan["medoid_work"]
    least = {sizes: min(work, key=lambda row: row[sizes]) for sizes in ("equal", "skewed")}
    rows = [[f"{row['k']:,}"] for row in work]
    for sizes, best in least.items():
        for cells, row in zip(rows, work, strict=True):
            cells += [f"{row[sizes]:,}", "<- minimum" if row is best else ""]
    print_lines(Table(["k", "equal sizes", "", "skewed sizes", ""], rows).lines())
