"""`streamcore patterns`."""

import shutil
from dataclasses import replace

from ..questions.patterns.options import PatternOptions
from ..questions.patterns.report import PatternQuestion, no_patterns
from ..questions.patterns.wording import patterns_lines
from ..store.state_folder import is_saved
from .job import Job, require_events
from .reading import load_in_place_of_sources, question_flags, read_on_its_own_clock
from .terminal import print_report

# The lines of a screen that the heading, the foot and the prompt take.
_MARGIN = 7
_NEED_A_SAMPLE = "last", "since", "until", "now", "last_events", "every", "search", "examples"
_NO_MATCH = "no line matches --where. Text is compared as it is written, capitals included"


def patterns(job: Job, options: PatternOptions, as_json: bool) -> None:
    room = None
    if options["limit"] is None and not as_json:
        room = options["limit"] = max(5, shutil.get_terminal_size().lines - _MARGIN)
    if any(map(is_saved, job.locations)):
        state = load_in_place_of_sources(job)
        options.update(question_flags(job))
    else:
        job = job.for_logs()
        samples = job.shaping.retain is not None or any(map(options.get, _NEED_A_SAMPLE))
        state = replace(job.new_state(finds_time=True), samples=samples)
        PatternQuestion(state, options)
        state = read_on_its_own_clock(job, state)
        if not state.count and (filtered := state.tally.filtered):
            nothing = no_patterns(state) | {"warnings": [_NO_MATCH]}
            print_report(nothing, as_json, lambda: [f"0 patterns; {filtered:,} lines filtered"])
            return
        require_events(state)
    report = (question := PatternQuestion(state, options)).report()
    print_report(report, as_json, lambda: patterns_lines(question, report, options["new"], room))
