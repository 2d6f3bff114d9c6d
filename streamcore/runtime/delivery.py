"""Getting a watch's alerts to its target. None is given up, whatever the target answers."""

import time
from collections.abc import Callable

from ..errors import SourceError
from ..records.times import iso
from ..store.watch_record import Alert, Firing, Memory
from .targets import Alertmanager, BusyError, RefusedError, Target

# In seconds. Each try of the refused alerts sends them all, so those tries get rarer.
_LONGEST_AFTER_FAILURE, _LONGEST_AFTER_REFUSAL = 60, 600
_REPEAT_EVERY = 30
#: So that Alertmanager's own wait for a group does not outlast an alert.
SHORTEST_ALERT = 300


class _Pause:
    """It doubles each time, from one second."""

    def __init__(self, longest: float) -> None:
        self._longest, self._seconds, self._until = longest, 0.5, 0.0

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._until

    def begin(self) -> None:
        self._seconds = min(2 * self._seconds, self._longest)
        self._until = time.monotonic() + self._seconds

    def reset(self) -> None:
        self._seconds = 0.5


class Delivery:
    def __init__(
        self,
        target: Target,
        memory: Memory,
        save: Callable[[], None],
        notify: Callable[[str], None],
    ) -> None:
        self._target, self._memory, self._save, self._notify = target, memory, save, notify
        self._after_failure = _Pause(_LONGEST_AFTER_FAILURE)
        self._after_refusal = _Pause(_LONGEST_AFTER_REFUSAL)
        #: Set by the watch, while it has yet to learn whether an incident is already over.
        self.is_catching_up = False
        self._refused_ids: set[str] = set()
        self._repeated_at, self._owes_repeat = time.monotonic(), bool(memory.firing)
        if time.time() < memory.not_before:
            notify(f"the target asked for no alerts before {_clock_text(memory.not_before)}")

    @property
    def is_complete(self) -> bool:
        return not (self._memory.waiting or self._owes_repeat)

    def attempt(self, is_stopped: Callable[[], bool]) -> None:
        """Send what is due, unless the target is being left alone."""
        memory = self._memory
        self._note_endings()
        if time.time() < memory.not_before or not self._after_failure.is_over:
            return
        try:
            self._send_waiting(is_stopped)
            self._repeat_firing()
        except SourceError as error:
            self._after_failure.begin()
            cause = str(error)
            if isinstance(error, BusyError):
                memory.not_before = time.time() + error.seconds
                self._save()
                cause += f", and asked for no alerts before {_clock_text(memory.not_before)}"
            count = len(memory.waiting) + self._owes_repeat * len(memory.firing)
            self._notify(f"{cause}. Alerts that wait to be tried again: {count:,}")

    def _send_waiting(self, is_stopped: Callable[[], bool]) -> None:
        """In order, except that an alert which is refused holds up only those of its incident."""
        waiting, refusals = self._memory.waiting, []
        passed_over = set() if self._after_refusal.is_over else self._refused_ids
        held_up = set()
        for alert in list(waiting):
            if is_stopped():
                break
            subject = alert["id" if "status" in alert else "alert_id"]
            if alert["alert_id"] in passed_over or subject in held_up:
                held_up.add(subject)
                continue
            try:
                self._send(alert)
            except RefusedError as error:
                self._refused_ids.add(alert["alert_id"])
                refusals.append(error)
                held_up.add(subject)
                continue
            self._after_failure.reset()
            self._refused_ids.discard(alert["alert_id"])
            waiting.remove(alert)
            self._save()
        if refusals:
            if self._after_refusal.is_over:
                self._after_refusal.begin()
            self._notify(f"{refusals[0]}. Alerts that wait to be tried again: {len(waiting):,}")
        elif not self._refused_ids:
            self._after_refusal.reset()

    def _send(self, alert: Alert) -> None:
        if not isinstance(self._target, Alertmanager):
            self._target.send(alert)
            return
        memory, now = self._memory, time.time()
        others = [each for each in memory.firing if not _are_of_one_incident(each.alert, alert)]
        starts = min((each.starts for each in memory.firing if each not in others), default=now)
        ends: float | None = now + self._target.lasting
        if alert.get("status") == "closed":
            # One that a catch-up found over must outlast Alertmanager's wait, or nobody hears of it.
            ends = max(now, starts + SHORTEST_ALERT * alert["was_over"])
        elif "status" in alert or memory.is_present_silence(alert):
            ends = None
        self._target.send(self._leased([firing := Firing(alert, starts, ends)]))
        self._owes_repeat |= self._may_be_over(firing)
        memory.firing = others + [firing] * (ends is None or ends > now)

    def _may_be_over(self, firing: Firing) -> bool:
        if firing.ends is not None or "status" not in firing.alert:
            return False
        later = (each for each in self._memory.waiting if each is not firing.alert)
        return self.is_catching_up or any(
            _are_of_one_incident(each, firing.alert) for each in later
        )

    def _leased(self, firing: list[Firing]) -> list[Firing]:
        """Alertmanager lets an end be put off or come at once, but never be brought forward."""
        soon = time.time() + SHORTEST_ALERT
        return [Firing(f.alert, f.starts, soon) if self._may_be_over(f) else f for f in firing]

    def _note_endings(self) -> None:
        now = time.time()
        for firing in self._memory.firing:
            is_silence = firing.ends is None and firing.alert["change"] == "silent"
            if is_silence and not self._memory.is_present_silence(firing.alert):
                firing.ends, self._owes_repeat = max(now, firing.starts), True
        if self._memory.firing and time.monotonic() - self._repeated_at >= _REPEAT_EVERY:
            self._owes_repeat = True

    def _repeat_firing(self) -> None:
        """Alertmanager forgets its alerts when it restarts. One is kept until its end is told."""
        if not (self._owes_repeat and isinstance(self._target, Alertmanager)):
            return
        memory, now = self._memory, time.time()
        self._target.send(self._leased(memory.firing))
        self._after_failure.reset()
        self._repeated_at, self._owes_repeat = (
            time.monotonic(),
            any(map(self._may_be_over, memory.firing)),
        )
        lasting = [each for each in memory.firing if each.ends is None or each.ends > now]
        if len(lasting) < len(memory.firing):
            memory.firing = lasting
            self._save()


def _are_of_one_incident(one: Alert, other: Alert) -> bool:
    return "status" in one and "status" in other and one["id"] == other["id"]


def _clock_text(seconds: float) -> str:
    return iso(round(seconds) * 1_000_000)
