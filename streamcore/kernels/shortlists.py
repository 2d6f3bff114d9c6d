"""The exact nearest of many centres, with most ruled out by bounds.

A point's *outline* is its first few coordinates and the length of the rest. Outlines lie no farther
apart than their points, so their gap is a lower bound. The centres lie in tiles of near ones, and a
tile whose ball is out of reach is passed over. Every test allows for float32's errors, and is written
so that an overflow rules nothing out.
"""

from typing import Any

import numpy as np

from .._types import Array, Floats, Integers
from .compile import inlined, kernel
from .groups import LANES
from .lanes import are_all_above, fill, if_less, load, store
from .moves import AHEAD, fetch_row, gap_between
from .panels import ROWS, six_from, six_products, store_six

BLOCK = 8 * ROWS
# Below this, squares in float32 lose their digits.
_TINY = 1e-25
# What is known of each row of a block: how far its nearest centre can be, its square at the least, and
# the product past which a centre is too far.
_REACH, _SQUARE, _LIMIT = range(3)
# A centre that is measured alone takes so many times as long as one in a tile, as if so much wider.
_ALONE, _CALL = 9, 48


@kernel
def find_nearest_of_many(
    rows: Array,
    placed: Array,
    outlines: Array,
    fuller: Array,
    squares: Floats,
    centres: Floats,
    placed_centres: Array,
    errors: Floats,
    numbers: Integers,
    terms: Array,
    fuller_centres: Array,
    balls: Array,
    radii: Array,
    units: Floats,
    error: float,
    labels: Integers,
    gaps: Floats,
) -> int:
    """Each row's nearest centre (the first, in a tie), and the squared distance in float64.

    An outline ends in 1. Its product with a centre's `terms`, or with those of a tile's mean in `balls`,
    is their gap less the row's square. `numbers` has the centre in each lane. Between `placed` rows and
    centres, a gap may err by the centre's `errors` plus `error` times the row's square.
    What the outlines leave in doubt is tried on `fuller` ones, if those have any columns.
    `labels` come in as guesses, or as -1. Returns about how many multiply-adds in tiles the work was worth.
    """
    to_balls = np.empty((BLOCK, len(balls) * LANES), np.float32)
    known, wanting = np.empty((3, BLOCK), np.float32), np.empty(BLOCK + 1, np.int64)
    # For each row: the tiles that it could not rule out, their products, and the least in each lane.
    opened = (
        np.empty((BLOCK, len(terms) + 1), np.int32),
        np.empty(BLOCK, np.int64),
        np.empty((BLOCK, len(numbers) + LANES), np.float32),
        np.empty((BLOCK, LANES), np.float32),
    )
    whole = placed_centres, errors, np.ones(placed.shape[1], np.float32)
    # A row's rivals are the centres that may be its nearest. Each has the least that its gap can be.
    rivals, floors = np.empty(len(numbers) + 1, np.int64), np.empty(len(numbers) + 1)
    ceilings, slacks, work = np.empty(len(rows)), error * squares + _TINY, 0
    for start in range(0, len(rows), BLOCK):
        block = outlines[start : start + BLOCK]
        _measure_balls(block, balls, to_balls)
        for row in range(start, start + len(block)):
            slot = row - start
            if labels[row] < 0:
                labels[row] = numbers[_best_of_nearest_tile(block, slot, terms, to_balls, opened)]
            ceilings[row] = _gap_bounds(placed, row, whole, labels[row], slacks[row])[1]
            _begin(known, opened, slot, ceilings[row], squares[row], slacks[row])
        tiles = _open_tiles(block, terms, radii, to_balls, known, wanting, opened)
        work += tiles * LANES * outlines.shape[1]
        for row in range(start, start + len(block)):
            slot, slack, ceiling = row - start, slacks[row], ceilings[row]
            likeliest = numbers[_lowest_lane(opened, slot)]
            if likeliest != labels[row]:
                ceiling = min(ceiling, _gap_bounds(placed, row, whole, likeliest, slack)[1])
            listed = _list_rivals(opened, slot, squares[row] - slack, ceiling, rivals, floors)
            count = 0
            for place in range(listed):
                fetch_row(fuller_centres, rivals, min(place + AHEAD, listed - 1))
                lane, centre = rivals[place], numbers[rivals[place]]
                if floors[place] > ceiling:
                    continue
                low = gap_between(fuller, row, fuller_centres, lane, whole[2])
                work += _ALONE * (fuller.shape[1] + _CALL)
                if not low - errors[centre] - slack > ceiling:
                    floors[count], highest = _gap_bounds(placed, row, whole, centre, slack)
                    ceiling = highest if highest < ceiling else ceiling
                    rivals[count], count = centre, count + 1
            work += _ALONE * count * placed.shape[1]
            _settle(rows, row, units, centres, rivals, floors, count, ceiling, labels, gaps)
    return work


@inlined
def _gap_bounds(
    placed: Array, row: int, whole: Any, centre: int, slack: float
) -> tuple[float, float]:
    centres, errors, ones = whole
    gap = gap_between(placed, row, centres, centre, ones)
    return gap - errors[centre] - slack, gap + errors[centre] + slack


@inlined
def _measure_balls(block: Array, balls: Array, to_balls: Array) -> None:
    for tile in range(len(balls)):
        for first in range(0, len(block), ROWS):
            chosen = six_from(first, len(block))
            store_six(to_balls, chosen, tile * LANES, six_products(balls, tile, block, chosen))


@inlined
def _best_of_nearest_tile(
    block: Array, slot: int, terms: Array, to_balls: Array, opened: Any
) -> int:
    tile, spare = _least_place(to_balls[slot, : len(terms)]), opened[2]
    store(spare, 0, six_products(terms, tile, block, six_from(slot, slot + 1))[0])
    return tile * LANES + _least_place(spare[0, :LANES])


@inlined
def _begin(
    known: Array, opened: Any, slot: int, ceiling: float, square: float, slack: float
) -> None:
    known[_REACH, slot], known[_SQUARE, slot] = np.sqrt(ceiling + slack), square - slack
    known[_LIMIT, slot], opened[1][slot] = ceiling + slack - square, 0
    store(opened[3], slot * LANES, fill(known, np.inf))


@inlined
def _open_tiles(
    block: Array,
    terms: Array,
    radii: Array,
    to_balls: Array,
    known: Array,
    wanting: Integers,
    opened: Any,
) -> int:
    """Measure each row against the tiles within its reach, and return how many those were."""
    measured = 0
    for tile in range(len(terms)):
        count = np.uint64(0)
        for slot in range(len(block)):
            reach, wanting[count] = radii[tile] + known[_REACH, slot], slot
            count += np.uint64(not to_balls[slot, tile] + known[_SQUARE, slot] > reach * reach)
        wanted = int(np.int64(count))
        for first in range(0, wanted, ROWS):
            a, b, c, d, e, f = six_from(first, wanted)
            chosen = wanting[a], wanting[b], wanting[c], wanting[d], wanting[e], wanting[f]
            found = six_products(terms, tile, block, chosen)
            _note(opened, known, tile, chosen[0], found[0], True)
            _note(opened, known, tile, chosen[1], found[1], b > a)
            _note(opened, known, tile, chosen[2], found[2], c > b)
            _note(opened, known, tile, chosen[3], found[3], d > c)
            _note(opened, known, tile, chosen[4], found[4], e > d)
            _note(opened, known, tile, chosen[5], found[5], f > e)
        measured += wanted
    return measured


@inlined
def _note(opened: Any, known: Array, tile: int, slot: int, products: Any, is_new: bool) -> None:
    """The products are always written, and count only if needed, since a branch would be mispredicted."""
    tiles, counts, lows, least = opened
    row = np.uint64(slot)
    tiles[row, np.uint64(counts[row])] = tile
    store(lows, slot * lows.shape[1] + counts[row] * LANES, products)
    counts[row] += is_new & (not are_all_above(products, known[_LIMIT, row]))
    earlier = load(least, slot * LANES)
    store(least, slot * LANES, if_less(products, earlier, products, earlier))


@inlined
def _lowest_lane(opened: Any, slot: int) -> int:
    tiles, counts, lows, least = opened
    lane = _least_place(least[slot])
    return int(
        tiles[slot, _least_place(lows[slot, lane : counts[slot] * LANES : LANES])] * LANES + lane
    )


@inlined
def _list_rivals(
    opened: Any, slot: int, square: float, ceiling: float, rivals: Integers, floors: Floats
) -> int:
    """The lanes that the outlines leave in doubt. Returns how many."""
    (tiles, counts, lows, _), count, limit = opened, np.uint64(0), np.float32(ceiling - square)
    for place in range(counts[slot]):
        if not are_all_above(load(lows, slot * lows.shape[1] + place * LANES), limit):
            first, own = tiles[slot, place] * LANES, lows[slot, place * LANES :]
            for lane in range(LANES):
                low = own[np.uint64(lane)]
                rivals[count], floors[count] = first + lane, low + square
                count += np.uint64(not low > limit)
    return int(np.int64(count))


@inlined
def _settle(
    rows: Array,
    row: int,
    units: Floats,
    centres: Floats,
    rivals: Integers,
    floors: Floats,
    count: int,
    ceiling: float,
    labels: Integers,
    gaps: Floats,
) -> None:
    gaps[row] = np.inf
    for place in range(count):
        if not floors[place] > ceiling:
            centre, gap = rivals[place], 0.0
            point, other = rows[row], centres[centre]
            for axis in range(len(units)):
                gap += (point[axis] * units[axis] - other[axis]) ** 2
            if gap < gaps[row] or (gap == gaps[row] and centre < labels[row]):
                labels[row], gaps[row] = centre, gap


@inlined
def _least_place(values: Array) -> int:
    best, least = 0, np.float32(np.inf)
    for place in range(len(values)):
        if values[place] < least:
            best, least = place, values[place]
    return best
