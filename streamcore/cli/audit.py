"""`streamcore audit`."""

from ..errors import DataError
from ..questions.clusters.options import FitOptions
from ..questions.clusters.question import make_question
from ..questions.wording import number
from ..runtime.reread import Rereading, true_cost
from ..runtime.saved import load_saved
from .answers import answer_for
from .job import Job, rejecting
from .progress import announce_compiling, progress_bar
from .terminal import print_facts, print_json, warn


def audit(path: str, job: Job, asking: FitOptions, as_json: bool) -> None:
    state = job.rereading(load_saved(path, threads=job.threads))
    sources = job.sources(state, path)
    announce_compiling()
    question = make_question(state, **asking)
    fit = answer_for(state, question).fit
    with rejecting(state, sources, path) as rejects:
        reading = Rereading(state, sources, rejects)
        with progress_bar(sources, lambda: reading.count) as reading.watch:
            cost, weight = true_cost(reading, fit, question)
    if not weight:
        raise DataError(f"no usable events of that range in {', '.join(job.locations[:3])}")
    if reading.count != state.count:
        warn(
            f"the source has {reading.count:,} events and the summary took {state.count:,}, so the costs will differ"
        )
    low, high = fit.cost_interval
    least, most = sorted((cost, fit.cost))
    distortion = 1.0 if least == most else most / least if least else None
    held = low * (1 - 1e-9) <= cost <= high * (1 + 1e-9)
    if as_json:
        print_json(
            {
                "method": fit.method,
                "k": len(fit.centres),
                "events": reading.count,
                "summary_events": state.count,
                "weight": float(fit.weights.sum()),
                "true_weight": weight,
                "cost": fit.cost,
                "cost_interval": [low, high],
                "true_cost": cost,
                "distortion": distortion,
                "within_interval": held,
            }
        )
        return
    print_facts(
        {
            "events": f"{reading.count:,}",
            "estimated cost": f"{number(fit.cost)} (90% interval {number(low)} to {number(high)})",
            "true cost": f"{number(cost)} ({'within' if held else 'outside'} the interval)",
            "distortion": "unbounded" if distortion is None else f"{distortion:.4f}",
        }
    )
