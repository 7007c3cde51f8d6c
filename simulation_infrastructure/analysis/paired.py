"""Each algorithm against a baseline, dataset by dataset, with a verdict."""

import math
from dataclasses import dataclass, replace

import numpy as np

from simulation_infrastructure.analysis.summaries import Estimate, as_loss, mean_of, median_of
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records import Rows, ScenarioRecord, StudyRecord

LEVEL = 0.95
"""The chance that all of one scenario's intervals cover the truth."""

FEWEST_PAIRS = 10
"""With fewer, the spread of the differences says too little to decide anything."""


@dataclass(frozen=True)
class Difference:
    """The algorithm minus the baseline. For a metric with an ideal value: in distance to it."""

    algorithm: str
    metric: Metric
    estimate: Estimate
    low: float
    high: float
    n: int
    """The replicates on which both are defined."""
    margin: float

    @property
    def verdict(self) -> str:
        """Better, worse, equivalent or undecided. Higher or lower if the good way is not known."""
        if -self.margin <= self.low and self.high <= self.margin:
            return "equivalent"
        if not (self.low > 0 or self.high < 0):
            return "undecided"
        if self.metric.better is None:
            return "higher" if self.low > 0 else "lower"
        return "better" if (self.low > 0) == (self.metric.better == "higher") else "worse"


def with_baseline(record: StudyRecord) -> StudyRecord:
    """The first algorithm, unless one was chosen. Cross-validation has ranks, and needs none."""
    simulated = next((scenario for scenario in record.scenarios if not scenario.folds), None)
    if record.view.baseline is not None or simulated is None:
        return record
    return replace(record, view=replace(record.view, baseline=simulated.algorithms[0].name))


def differences(record: StudyRecord, scenario: ScenarioRecord) -> list[Difference]:
    """Against the view's baseline, with Bonferroni's adjustment for all those in the scenario."""
    view = record.view
    baseline = next((a for a in scenario.algorithms if a.name == view.baseline), None)
    if baseline is None:
        return []
    pairs = [
        (algorithm, metric)
        for metric in record.metrics
        for algorithm in scenario.algorithms
        if algorithm is not baseline
        if scenario.offers(algorithm, metric) and scenario.offers(baseline, metric)
    ]
    found = []
    for algorithm, metric in pairs:
        gaps = _paired_gaps(algorithm.rows, baseline.rows, metric)
        estimate = median_of(gaps) if view.statistic == "median" else mean_of(gaps)
        low = high = math.nan
        if scenario.folds:
            estimate = Estimate(estimate.value, math.nan)
        elif len(gaps) >= FEWEST_PAIRS:
            interval = _median_interval if view.statistic == "median" else _mean_interval
            low, high = interval(gaps, (1 - LEVEL) / len(pairs) / 2)
        margin = view.margins.get(metric.name, metric.margin)
        found.append(Difference(algorithm.name, metric, estimate, low, high, len(gaps), margin))
    return found


def _paired_gaps(rows: Rows, baseline: Rows, metric: Metric) -> Floats:
    ours, theirs = rows.values(metric), baseline.values(metric)
    if not np.array_equal(rows.replicates, baseline.replicates):
        ours = ours[np.isin(rows.replicates, baseline.replicates)]
        theirs = theirs[np.isin(baseline.replicates, rows.replicates)]
    if isinstance(metric.better, float):
        ours, theirs = as_loss(ours, metric), as_loss(theirs, metric)
    gaps = ours - theirs
    return gaps[~np.isnan(gaps)]


def _mean_interval(gaps: Floats, tail: float) -> tuple[float, float]:
    """Student's t."""
    from scipy.special import stdtrit

    mean, mcse = mean_of(gaps)
    reach = -float(stdtrit(len(gaps) - 1, tail)) * mcse
    return mean - reach, mean + reach


def _median_interval(gaps: Floats, tail: float) -> tuple[float, float]:
    """The order statistics that the sign test does not reject."""
    from scipy.stats import binom

    below = int(binom.ppf(tail, len(gaps), 0.5))
    if below < 1:
        return math.nan, math.nan
    ordered = np.sort(gaps)
    return float(ordered[below - 1]), float(ordered[-below])
