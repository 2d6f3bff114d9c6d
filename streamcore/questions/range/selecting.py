"""The stored events that answer for a range and a condition, and their decay."""

from dataclasses import replace

import numpy as np

from ..._types import Mask
from ...errors import DataError, UsageError
from ...sketch.grid import keys_of
from ...sketch.keys import MOST_KEYS, OTHERS, Keys
from ...sketch.snapshot import Coded, Snapshot
from ...sketch.stored import StoredEvents
from ...spelling import option, setting
from ...state.notices import about_lag, about_lost
from .coverage import Coverage, Sampled
from .noise import Noise
from .slices import Pool, pool_for
from .where import Where
from .window import (
    EmptyRangeError,
    Selection,
    Window,
    covered,
    now_of,
    reaches_expired,
    spelt,
    time_bounds,
)

# By then a weight is below 1e-30 of the newest, and is left out.
_HALF_LIVES = 100
# With every weight below this share of what it was, nothing is left to cluster.
_FAINTEST = 1e-100


def select(
    stream: Snapshot, window: Window, where: Where | None = None, own: Coded | None = None
) -> Selection:
    """The events to fit centres to. The whole stream's come from the tree.

    `own` is the part of the stream that has the keys of `where`, if that is at hand.
    """
    selection = _select_decayed(stream, window, where, is_thorough=False, own=own)
    if not len(selection.events):
        raise _emptiness(stream, selection, where)
    return selection


def select_finest(stream: Snapshot, window: Window, where: Where | None = None) -> Selection:
    """Every stored event that can tell the range's periods apart. There may be none."""
    return _select_decayed(stream, window, where, is_thorough=True)


def select_to_count(stream: Snapshot, window: Window, where: Where | None) -> Selection:
    """As `select_finest`, but an event that has decayed to nothing is still there to be counted."""
    return _decayed(stream, window, _select(stream, window, where, is_thorough=True))


def select_by_period(stream: Snapshot, window: Window, where: Where | None) -> Selection:
    """As `select_finest`, but a long range is not read from a history, which has no bound."""
    return _select(stream, window, where, is_thorough=True, reads_all=False)


def _select_decayed(
    stream: Snapshot,
    window: Window,
    where: Where | None,
    is_thorough: bool,
    own: Coded | None = None,
) -> Selection:
    selection = _select(stream, window, where, is_thorough, own)
    if window.half_life is None or not len(selection.events):
        return selection
    newest = int(selection.events.clock.max())
    if (faded := newest - _HALF_LIVES * window.half_life) > selection.coverage.extent[0]:
        selection = _select(stream, window._replace(since=faded), where, is_thorough, own)
    return _decayed(stream, window, selection)


def _decayed(stream: Snapshot, window: Window, selection: Selection) -> Selection:
    if window.half_life is None or not len(events := selection.events):
        return selection
    newest = int(events.clock.max())
    factor = 2.0 ** ((newest - now_of(stream, window)) / window.half_life)
    if factor < _FAINTEST:
        raise EmptyRangeError(
            f"the range is empty: every event has decayed to nothing by then{_stored(stream)}"
        )
    decay = np.exp2(np.maximum((events.clock - newest) / window.half_life, -_HALF_LIVES))
    events = events.scaled(decay)
    coverage = selection.coverage._replace(is_decayed=True)
    noise = None if selection.noise is None else selection.noise._replace(decay=decay)
    return replace(
        selection, events=events, whole=False, coverage=coverage, noise=noise, factor=factor
    )


def _select(
    stream: Snapshot,
    window: Window,
    where: Where | None,
    is_thorough: bool,
    own: Coded | None = None,
    reads_all: bool = True,
) -> Selection:
    bounds, sequences = time_bounds(stream, window), _sequences(stream, window)
    keys = stream.coded.timeline.keys if stream.settings.by else Keys()
    wanted, by_keys = (np.ones(len(keys), bool), True) if where is None else where.of_keys(keys)
    losses = [bucket.loss for bucket in stream.tree if bucket.loss is not None]
    reached = [
        (loss.first_clock, loss.last_clock)
        for loss in losses
        if loss.first_clock <= bounds[1]
        and loss.last_clock >= bounds[0]
        and loss.last_sequence >= sequences[0]
    ]
    extent = stream_extent(stream)
    has_all = bounds[0] <= extent[0] and bounds[1] >= extent[1] and sequences == (0, stream.count)
    # Expiry cuts through the tree's buckets, and only through one slice of the timeline.
    whole = has_all and where is None and not (stream.timeline and _has_forgotten(stream))
    by_tree = (whole and not is_thorough) or window.last_events is not None or not reached
    if stream.is_sliced and not by_tree:
        reads_all &= is_thorough or not by_keys
        pool = pool_for(stream, own or stream.coded, bounds, wanted, not by_keys, reads_all)
    else:
        pool = _from_tree(stream, bounds, sequences, wanted, reached, has_all)
    passes = np.ones(len(pool.events), bool)
    if where is not None and not by_keys:
        passes = where.of_events(pool.events)
    chosen, coverage, exact = pool.in_range & passes, pool.coverage, pool.exact
    # A gap in a sampled stretch is known to be empty by its totals.
    exact = exact or not (chosen.any() or coverage.uncounted or coverage.counted.counts.sum())
    coverage = coverage._replace(
        sampled=coverage.sampled._replace(are_pure=coverage.sampled.are_pure & by_keys),
        places=coverage.places[chosen],
        keys=coverage.keys[chosen],
        extent=(max(extent[0], bounds[0]), min(extent[1], bounds[1])),
        is_filtered=not by_keys,
        is_complete=exact or (coverage.is_complete and by_keys),
    )
    missing = _cut_to(stream, coverage), pool.are_parted, pool.is_parted_by_key
    notices = [*pool.notices, *_about_forgetting(stream, window, bounds)]
    notices += about_lag(stream, bounds[1])
    if where is not None and keys.is_full and wanted[OTHERS]:
        notices.append(f"the keys after the first {MOST_KEYS:,} share one sample and one count")
    return Selection(
        pool.events.where(chosen),
        exact,
        whole and (by_tree or not stream.is_sliced),
        (bounds[0] if stream.timed else sequences[0], bounds[1]),
        coverage,
        None if exact else Noise.of(pool.events, pool.in_range, passes, *missing),
        notices=tuple(notices),
        covered=covered(stream, bounds) if stream.timed else None,
    )


def _sequences(stream: Snapshot, window: Window) -> tuple[int, int]:
    """The first place in the stream that the range admits, and the one after its last."""
    if window.last_events is not None and stream.merged:
        raise UsageError(
            f"a merged summary has no order of arrival, so {option('last_events')} cannot be used"
        )
    end = stream.count - (window.but_events or 0)
    return 0 if window.last_events is None else max(0, end - window.last_events), end


def _from_tree(
    stream: Snapshot,
    bounds: tuple[int, int],
    sequences: tuple[int, int],
    wanted: Mask,
    reached: list[tuple[int, int]],
    has_all: bool,
) -> Pool:
    """`reached` are the spans that lost events, of the buckets that the range touches."""

    def within(part: StoredEvents) -> Mask:
        timely = (part.clock >= bounds[0]) & (part.clock <= bounds[1])
        return timely & (part.sequence >= sequences[0]) & (part.sequence < sequences[1])

    buckets = [bucket.events for bucket in stream.tree if len(bucket.events)]
    parts = [*buckets, *stream.raw]
    keys = [np.zeros(len(part), np.int64) for part in parts]
    if stream.settings.by:
        keys = [keys_of(block.codes) for block in (*stream.coded.buckets, *stream.coded.raw)]
    masks = [within(part) & wanted[own] for part, own in zip(parts, keys, strict=True)]
    # A sampled row's neighbours outside the range tell how far its weight may err.
    taken = [mask | (mask.any() and place < len(buckets)) for place, mask in enumerate(masks)]
    events = StoredEvents.concat(
        [p.where(m) for p, m in zip(parts, taken, strict=True)], stream.settings.threads
    )
    own = np.concatenate([each[mask] for each, mask in zip(keys, taken, strict=True)])
    spans = np.array(reached, np.int64).reshape(-1, 2)
    is_whole = has_all and bool(wanted.all()) and not _has_forgotten(stream)
    is_pure = is_whole and bool(events.are_pure.all())
    coverage = Coverage.unknown(events, not reached, is_whole)._replace(
        sampled=Sampled(spans[:, 0], spans[:, 1], np.full(len(spans), is_pure)),
        keys=own,
        uncounted=(int(spans.min()), int(spans.max())) if reached else None,
    )
    return Pool(events, within(events) & wanted[own], coverage, not reached, [])


def _cut_to(stream: Snapshot, coverage: Coverage) -> int | None:
    """The end of the sampled spans that expiry has cut through."""
    if stream.horizon is None:
        return None
    lasts = coverage.sampled.lasts[coverage.sampled.firsts <= stream.horizon]
    return int(lasts.max()) if len(lasts) else None


def _about_forgetting(stream: Snapshot, window: Window, bounds: tuple[int, int]) -> list[str]:
    notices, horizon = [], stream.horizon
    if horizon is not None and reaches_expired(stream, window):
        notices.append(f"the events up to {spelt(horizon)} have expired, and are left out")
    if stream.lacks_to is not None and bounds[0] <= stream.lacks_to:
        notices += about_lost(stream) or [
            f"a summary that was merged in had forgotten its events up to {spelt(stream.lacks_to)}, "
            "so until then these figures are of the others' events alone"
        ]
    return notices


def _has_forgotten(stream: Snapshot) -> bool:
    """Whether expiry has cut through a bucket, whose cells then no longer have their totals."""
    losses, horizon = (bucket.loss for bucket in stream.tree), stream.horizon
    return horizon is not None and any(loss and loss.first_clock <= horizon for loss in losses)


def stream_extent(stream: Snapshot) -> tuple[int, int]:
    """The first and last clock of the events that count, stored or not."""
    ends = [end for bucket in stream.tree if bucket.loss for end in bucket.loss[:2]]
    ends += [end for part in stream.parts for end in part.span]
    first, last = min(ends, default=0), max(ends, default=0)
    return first if stream.horizon is None else max(first, stream.horizon + 1), last


def _emptiness(stream: Snapshot, selection: Selection, where: Where | None) -> DataError:
    coverage, counted = selection.coverage, selection.coverage.counted
    known, most = counted.counts[counted.are_known].sum(), counted.counts.sum()
    if selection.exact and selection.notices:
        return EmptyRangeError(f"the range is empty: {selection.notices[0]}{_stored(stream)}")
    if selection.exact:
        what = "no events" if where is None else "no matching events"
        return EmptyRangeError(f"the range is empty: it holds {what}{_stored(stream)}")
    if coverage.is_filtered:
        return DataError(
            "the range is too thin: no stored event matches, but others were sampled away, and a "
            f"few of those may have. Widen the range, or make the field a key with {setting('by')}"
        )
    if coverage.uncounted is not None:
        return EmptyRangeError(
            "the range is empty in the summary, which was sampled there and has no count for it: "
            f"any events that it had were sampled away{_stored(stream)}"
        )
    had = f"{most:,.0f}" if known == most else f"{known:,.0f} to {most:,.0f}"
    return DataError(
        f"the range had {had} events, which were all sampled away. Widen it, or build with a "
        f"narrower {setting('resolution')} or with {setting('history')}"
    )


def _stored(stream: Snapshot) -> str:
    if not stream.timed:
        return ""
    times = np.concatenate([part.clock for part in stream.parts])
    return f". The stored events run from {spelt(times.min())} to {spelt(times.max())}"
