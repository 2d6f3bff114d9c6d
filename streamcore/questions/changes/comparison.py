"""The one comparison of a range with its baseline, which every door calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Unpack

from ...kernels.progress import one_by_one
from ...records.names import match_field
from ...sketch.keys import Values
from ...state.state import State
from ..clusters.identity import IdSource
from ..clusters.options import FitOptions
from ..clusters.question import Question, make_question
from ..counts.by_key import narrowed, scopes_by_key
from ..range.keys import spelt_key
from ..range.scope import Scope
from ..range.window import EmptyRangeError
from ..reading import options_among, read_options
from ..wording import key_text
from .against_usual import Usual, against_usual
from .baseline import Baseline, baseline_of, extent_of
from .causes.search import causes_of
from .change import Change, Findings, Key, untold
from .of_clusters import cluster_changes
from .of_counts import key_changes, total_change
from .of_patterns import pattern_changes
from .options import ChangeOptions
from .rates import GROUP_ALARMS
from .wording import TOO_THIN


@dataclass
class Comparison:
    state: State
    question: Question
    baseline: Baseline
    #: Those of clusters or patterns, then of keys, and then of the total.
    changes: list[Change] = field(default_factory=list)
    #: With its verdict, if it has one, whether or not that is among the changes.
    total: Change | None = None
    #: What was found of the clusters of each key; or, under the empty key, of all groups.
    findings: list[tuple[Key, Findings]] = field(default_factory=list)
    #: Against the usual, `baseline` is the nearest of its calm periods.
    usual: Usual | None = None

    @cached_property
    def causes(self) -> list[dict[str, Any]]:
        baselines = [self.baseline] if self.usual is None else self.usual.baselines
        return causes_of(self.state, self.question.scope, baselines)

    def report(self, with_causes: bool = True) -> dict[str, Any]:
        """As JSON."""
        named = [
            found._replace(notices=[f"{key_text(key)}: {each}" for each in found.notices])
            if key
            else found
            for key, found in self.findings
        ]
        baseline, is_of_files = self.baseline, self.baseline.name is not None
        earlier = extent_of(baseline.state, baseline.scope, is_of_files)
        earlier |= {"source": baseline.name} if is_of_files else {}
        earlier = earlier if self.usual is None else self.usual.extent
        return self._verdict(self.changes, named) | {
            **({"causes": self.causes} if with_causes else {}),
            "total": self.total,
            "range": extent_of(self.state, self.question.scope, is_of_files),
            "baseline": earlier if baseline.is_reached else None,
        }

    def reports_for(self, keys: Iterable[Key]) -> Iterator[dict[str, Any]]:
        """For each of these values of `by`, only what concerns it."""
        changes: defaultdict[Values, list[Change]] = defaultdict(list)
        for change in self.changes:
            changes[spelt_key(change["key"])].append(change)
        findings = {spelt_key(key): found for key, found in self.findings}
        for name in map(spelt_key, keys):
            own = [findings[each] for each in ((), name) if each in findings]
            yield self._verdict(changes[name], own)

    def _verdict(self, changes: list[Change], findings: list[Findings]) -> dict[str, Any]:
        notices = (notice for found in findings for notice in found.notices)
        return {
            "changes": list(changes),
            "comparable": self.baseline.is_reached and all(each.comparable for each in findings),
            "warnings": [*self.baseline.notices, *notices],
        }


def comparison_for(
    state: State, ids: IdSource | None = None, **options: Unpack[ChangeOptions]
) -> Comparison:
    asked = read_options(ChangeOptions, options)
    question = make_question(state, **options_among(FitOptions, options))
    return compare(state, question, asked["by"], ids, asked["against"])


def compare(
    state: State,
    question: Question,
    by: Sequence[str] | None,
    ids: IdSource | None,
    against: Any = "previous",
) -> Comparison:
    """A log's groups are its patterns, and any other stream's are its clusters.

    `by` keeps the groups of each key apart. The keys' own counts are compared in any case.
    """
    if against == "usual":
        return _with_the_usual(state, question, by, ids)
    scope, baseline = question.scope, baseline_of(state, question.scope, against)
    if not baseline.is_reached:
        return Comparison(state, question, baseline)
    if not baseline.share:
        raise EmptyRangeError(about_no_baseline(state, against))

    keys = [name for name in state.schema.by if name in baseline.state.schema.by]
    if state.has_patterns:
        findings = [(Key(), pattern_changes(state, scope, baseline, by))]
    else:
        findings = list(_of_clusters(state, question, baseline, by, ids))
    if by is not None:  # A log's patterns may also be by its level, which is no key.
        keys = list(dict.fromkeys(filter(None, (match_field(name, keys) for name in by))))

    groups = [change for _, found in findings for change in found.changes]
    of_keys = key_changes(state, scope, baseline, keys, only_unusual=by is None) if keys else []
    total = total_change(state, scope, baseline)
    changes = groups + untold(of_keys, groups)
    if total["change"] and untold([total], groups) and untold([total], of_keys):
        changes.append(total)
    return Comparison(state, question, baseline, changes, total, findings)


def _with_the_usual(
    state: State, question: Question, by: Sequence[str] | None, ids: IdSource | None
) -> Comparison:
    """Or with the range before, where there is no usual."""
    found = against_usual(state, question, by, ids)
    if isinstance(found, Usual):
        nearest = found.baselines[0]._replace(notices=found.notices)
        findings = [(Key(), Findings([], False, [TOO_THIN]))] * found.is_thin
        return Comparison(state, question, nearest, found.changes, found.total, findings, found)
    comparison = compare(state, question, by, ids)
    comparison.baseline.notices.extend(found)
    return comparison


def about_no_baseline(state: State, against: Any = "previous") -> str:
    which = "before that range" if against == "previous" else f"in the baseline, {against},"
    whole = extent_of(state, Scope())
    held = (
        f": the summary runs from {whole['since']} to {whole['until']}" if "since" in whole else ""
    )
    return f"there is nothing {which} to compare with{held}"


def _of_clusters(
    state: State,
    question: Question,
    baseline: Baseline,
    by: Sequence[str] | None,
    ids: IdSource | None,
) -> Iterator[tuple[Key, Findings]]:
    if by is None:
        yield {}, cluster_changes(state, question, baseline, ids, {}, GROUP_ALARMS)
        return
    earlier, later = (
        {spelt_key(key): (key, own) for key, own in scopes_by_key(each, scope, by)}
        for each, scope in ((baseline.state, baseline.scope), (state, question.scope))
    )
    names = list(dict.fromkeys((*later, *earlier)))
    for name in one_by_one(names):
        key = (later.get(name) or earlier[name])[0]
        then = earlier[name][1] if name in earlier else narrowed(baseline.state, baseline.scope, ())
        now = later[name][1] if name in later else narrowed(state, question.scope, ())
        own = question._replace(scope=now), baseline._replace(scope=then)
        yield key, cluster_changes(state, *own, ids, key, GROUP_ALARMS / len(names))
