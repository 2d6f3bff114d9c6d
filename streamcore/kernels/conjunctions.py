"""Sums over the events that have a few field values, for many such segments in one pass."""

import numpy as np

from .._types import Floats, Integers
from .compile import kernel


@kernel
def add_up_children(
    numbers: Integers,
    owners: Integers,
    rows: Integers,
    terms: Floats,
    parents: Integers,
    sums: Floats,
) -> None:
    """For each parent and each value, count the `rows` that have both, and sum their `terms`.

    `numbers` has a column for each field, with each event's value; `owners` has each value's field.
    A parent is a row of values. `sums` is (parents, values, 1 + terms), and begins as zeros.
    """
    members = np.empty(len(rows), np.uint32)
    for parent in range(len(parents)):
        count, own = len(rows), sums[parent]
        for place in range(count):
            members[place] = place
        for value in parents[parent]:
            column, before, count = numbers[:, owners[value]], count, 0
            for at in range(before):
                member = members[at]
                members[np.uint64(count)] = member
                count += column[np.uint64(rows[member])] == value
        for member in members[:count]:
            row = np.uint64(rows[member])
            for field in range(numbers.shape[1]):
                cell = np.uint32(numbers[row, field])
                own[cell, 0] += 1.0
                for term in range(len(terms)):
                    own[cell, 1 + term] += terms[term, member]
