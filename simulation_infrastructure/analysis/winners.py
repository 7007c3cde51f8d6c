"""Which of a scenario's algorithms leads on a metric, and whether the lead is decided."""

import math
from typing import NamedTuple

from simulation_infrastructure.analysis.paired import difference
from simulation_infrastructure.analysis.summaries import ESTIMATORS, summarise
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord, StudyRecord


class Leader(NamedTuple):
    name: str
    verdict: str
    """One of "wins", "undecided" and "equivalent" (to every algorithm that it does not beat)."""


def winner(record: StudyRecord, scenario: ScenarioRecord, metric: Metric) -> Leader | None:
    """The leader on the metric. None unless at least two algorithms have values."""
    estimator = ESTIMATORS[record.view.statistic]
    losses = [
        (estimator(metric.as_loss(summary.defined)).value, algorithm)
        for algorithm in scenario.algorithms
        if (summary := summarise(scenario, algorithm, metric)).is_available and summary.n
    ]
    if len(losses) < 2:
        return None
    best, *rivals = (algorithm for _, algorithm in sorted(losses, key=lambda pair: pair[0]))
    # The data chose the leader, so every pair counts as a comparison.
    pairs = math.comb(len(losses), 2)
    verdicts = {difference(record, scenario, best, r, metric, pairs).verdict for r in rivals}
    if verdicts == {"better"}:
        return Leader(best.name, "wins")
    return Leader(best.name, "equivalent" if verdicts <= {"better", "equivalent"} else "undecided")
