"""A figure's measurements, and the verdict on them."""

from dataclasses import dataclass, field

from benchmarks.quick.figures import Figure
from benchmarks.targets import meets

PASSED, PAST_FLOOR, REGRESSED, NOT_MEASURED = "passed", "past floor", "regressed", "not measured"


@dataclass
class Result:
    figure: Figure
    #: One measurement for each process, in the unit of the figure's kind.
    ours: list[float] = field(default_factory=list)
    peer: list[float] = field(default_factory=list)
    other_commit: list[float] = field(default_factory=list)
    error: str | None = None

    @property
    def over_peer(self):
        return self._ratio_to(self.peer)

    @property
    def over_other_commit(self):
        return self._ratio_to(self.other_commit)

    @property
    def verdict(self):
        kind = self.figure.kind
        if self.error is not None or self.over_peer is None:
            return NOT_MEASURED
        # Looked at first, since it says more: the fault came after the other commit.
        if self.other_commit and not meets(
            self.over_other_commit, kind.direction, kind.tolerated()
        ):
            return REGRESSED
        return PASSED if meets(self.over_peer, kind.direction, self.figure.floor) else PAST_FLOOR

    def _ratio_to(self, theirs):
        """Best against best, since other work on the machine can only slow a run."""
        kind = self.figure.kind
        return kind.ratio(kind.best(self.ours), kind.best(theirs)) if self.ours and theirs else None


def all_passed(results):
    return all(result.verdict == PASSED for result in results)
