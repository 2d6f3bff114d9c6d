"""Log lines grouped by us and by the peers, and how right each grouping is."""

import logging
from collections import Counter
from functools import partial

import logfold
import numpy as np
from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

from benchmarks.support import summarise

logging.disable()


def drain(lines, threshold=0.4, masked=False):
    config = TemplateMinerConfig()
    config.drain_sim_th = threshold
    config.masking_instructions = (
        [MaskingInstruction(r"[^\s=:,()]*\d[^\s=:,()]*", "N")] if masked else []
    )
    miner = TemplateMiner(config=config)
    return [miner.add_log_message(line)["cluster_id"] for line in lines]


def masked_drain(lines, threshold):
    return drain(lines, threshold, masked=True)


def ours(lines):
    return summarise(lines, metric="tokens").patterns().predict(lines)


def folded(lines, threshold):
    (miner := logfold.Miner(format="plain", sim_th=threshold)).add_many(lines)
    return [match and match.id for match in miner.match_many(lines)]


def scores(truth, groups):
    """GA, the share of lines whose group is exactly their template's; and FGA, its F1 by template."""
    pairs = Counter(zip(truth, groups, strict=True))
    true, found = Counter(truth), Counter(groups)
    right = [count for (t, g), count in pairs.items() if count == true[t] == found[g]]
    return sum(right) / len(truth), 2 * len(right) / (len(true) + len(found))


def score_table(group, systems):
    return np.array([scores(truth, group(lines)) for truth, lines in systems])


def at_best(peer, systems):
    """The mean GA and FGA, at the one threshold that is best for the mean GA."""
    return max(
        tuple(score_table(partial(peer, threshold=threshold), systems).mean(axis=0))
        for threshold in (0.4, 0.5, 0.7, 0.8, 0.9)
    )
