"""Each algorithm against a baseline, dataset by dataset, with a verdict."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from simulation_infrastructure.analysis.intervals import interval
from simulation_infrastructure.analysis.margins import margin_of, scale_of
from simulation_infrastructure.analysis.resampled import Spread, spread_of
from simulation_infrastructure.analysis.summaries import Estimate, mean_of, median_of
from simulation_infrastructure.common.designs import Resamples
from simulation_infrastructure.common.errors import option
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.rows import Rows
from simulation_infrastructure.records.study import (
    AlgorithmRecord,
    ScenarioRecord,
    StudyRecord,
)

LEVEL = 0.95
"""The chance that all of one scenario's intervals cover the truth together.

On real data, it is the chance for each interval alone.
"""


@dataclass(frozen=True)
class Difference:
    """The algorithm's value minus the baseline's.

    For a metric with an ideal value, the two distances from that value are compared.
    """

    algorithm: str
    baseline: str
    metric: Metric
    estimate: Estimate
    low: float
    high: float
    n: int
    """The number of replicates on which both values are defined."""
    margin: float
    ties: int
    """The number of pairs whose two values are equal."""
    left_out: int
    """The number of shared replicates on which either fit failed or either value is undefined."""
    caveat: str = ""
    """On real data, the reason why this particular interval is missing or doubtful."""

    @property
    def is_mostly_tied(self) -> bool:
        return 2 * self.ties >= self.n > 0

    @property
    def verdict(self) -> str:
        return verdict_of(self.metric, self.low, self.high, self.margin)


def verdict_of(metric: Metric, low: float, high: float, margin: float) -> str:
    """Judge an interval as better, worse, equivalent or undecided.

    If the metric does not say which way is better, higher and lower replace better and worse.
    """
    if -margin <= low and high <= margin:
        return "equivalent"
    if not (low > 0 or high < 0):
        return "undecided"
    if metric.better is None:
        return "higher" if low > 0 else "lower"
    return "better" if (low > 0) == (metric.better == "higher") else "worse"


def with_baseline(record: StudyRecord) -> StudyRecord:
    """Make the first algorithm the baseline, if none was chosen and verdicts are possible."""
    first = next((scenario for scenario in record.scenarios if scenario.has_intervals), None)
    if record.view.baseline is not None or first is None or record.view.statistic == "sd":
        return record
    return replace(record, view=replace(record.view, baseline=first.algorithms[0].name))


def differences(record: StudyRecord, scenario: ScenarioRecord) -> list[Difference]:
    """Compare each algorithm with the baseline. A simulation gets Bonferroni's adjustment."""
    pairs = [
        (algorithm, baseline, metric)
        for metric in record.metrics
        for algorithm, baseline in scenario.pairs(record.view.baseline, metric)
    ]
    return [difference(record, scenario, *pair, len(pairs)) for pair in pairs]


def difference(
    record: StudyRecord,
    scenario: ScenarioRecord,
    algorithm: AlgorithmRecord,
    baseline: AlgorithmRecord,
    metric: Metric,
    comparisons: int = 1,
) -> Difference:
    """The difference between any two algorithms.

    On real data, the standard error is NaN if there is no interval.
    """
    view = record.view
    shared = paired_gaps(algorithm.rows, baseline.rows, metric)
    gaps = shared[~np.isnan(shared)]
    estimate = median_of(gaps) if view.statistic == "median" else mean_of(gaps)
    caveat = ""
    if not scenario.design.is_simulation:
        names = algorithm.name, baseline.name
        error, reach, caveat = _resampled(scenario, names, metric) if len(gaps) else Spread()
        estimate = Estimate(estimate.value, error)
        low, high = estimate.value - reach, estimate.value + reach
    else:
        tail = (1 - LEVEL) / comparisons / scenario.looks / 2
        low, high = interval(gaps, view.statistic, tail, scale_of(metric, scenario))
    low, high = np.clip([low, high], -metric.largest_difference, metric.largest_difference).tolist()
    margin = margin_of(view, metric, scenario)
    ties, left_out = int(np.sum(gaps == 0)), len(shared) - len(gaps)
    return Difference(
        algorithm=algorithm.name,
        baseline=baseline.name,
        metric=metric,
        estimate=estimate,
        low=low,
        high=high,
        n=len(gaps),
        margin=margin,
        ties=ties,
        left_out=left_out,
        caveat=caveat,
    )


def _resampled(scenario: ScenarioRecord, names: tuple[str, str], metric: Metric) -> Spread:
    resamples = scenario.resamples
    if resamples is None:
        return Spread()
    if metric.why_no_interval:
        return Spread(caveat=f"No interval, because {metric.why_no_interval}")
    design = cast(Resamples, resamples.design)
    if metric.needs == TRIAL and not design.refits:
        return Spread(
            caveat="No interval, because the bootstrap redraws only predictions, and a metric of a "
            "Trial needs new fits"
        )
    done = {a.name: a.rows.first(design.count) for a in resamples.algorithms}
    if any(len(done.get(name, ())) < design.count for name in names):
        again = f"run compare again with {option('baseline')} to finish them"
        return Spread(caveat=f"No interval, because the resamples are not finished ({again})")
    gaps = paired_gaps(done[names[0]], done[names[1]], metric)
    return spread_of(gaps, design, scale_of(metric, scenario))


def paired_gaps(rows: Rows, baseline: Rows, metric: Metric) -> Floats:
    ours, theirs = rows.values(metric), baseline.values(metric)
    if not np.array_equal(rows.replicates, baseline.replicates):
        ours = ours[np.isin(rows.replicates, baseline.replicates)]
        theirs = theirs[np.isin(baseline.replicates, rows.replicates)]
    return gaps_between(ours, theirs, metric)


def gaps_between(ours: Floats, theirs: Floats, metric: Metric) -> Floats:
    """The first values minus the second, or their distances from the metric's ideal value."""
    if isinstance(metric.better, float):
        ours, theirs = metric.as_loss(ours), metric.as_loss(theirs)
    gaps = ours - theirs
    # Equal values that were reached by different arithmetic still tie.
    return np.where(np.abs(gaps) < 1e-12 * np.abs(theirs), 0.0, gaps)
