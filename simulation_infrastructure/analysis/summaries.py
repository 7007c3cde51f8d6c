"""Means and medians with their Monte Carlo standard errors (MCSE)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.arrays import Floats
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records import AlgorithmRecord, ScenarioRecord

Z_95 = 1.959963984540054


class Estimate(NamedTuple):
    value: float
    mcse: float


@dataclass(frozen=True)
class Summary:
    mean: Estimate
    median: Estimate
    n: int
    """The replicates on which the metric is defined."""
    undefined: int
    is_available: bool

    def estimate(self, statistic: str) -> Estimate:
        return self.median if statistic == "median" else self.mean


def mean_of(values: Floats) -> Estimate:
    count = len(values)
    if count < 2:
        return Estimate(float(values[0]) if count else math.nan, math.nan)
    mean = float(values.sum()) / count
    return Estimate(mean, math.sqrt(float(np.square(values - mean).sum()) / (count - 1) / count))


def median_of(values: Floats) -> Estimate:
    """The MCSE is the width of the order statistics' 95% interval over 2 * 1.96.

    That is McKean and Schrader's estimate, which assumes no distribution.
    """
    count = len(values)
    if count < 2:
        return mean_of(values)
    ordered = np.sort(values)
    median = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    below = max(round((count + 1) / 2 - Z_95 * math.sqrt(count / 4)), 1)
    return Estimate(median, float(ordered[count - below] - ordered[below - 1]) / (2 * Z_95))


def summarise(scenario: ScenarioRecord, algorithm: AlgorithmRecord, metric: Metric) -> Summary:
    values = algorithm.rows.values(metric)
    defined = values[~np.isnan(values)]
    mean, median = mean_of(defined), median_of(defined)
    if scenario.folds:
        # Repeats reuse the same rows, so their spread says nothing of the sampling error.
        mean, median = Estimate(mean.value, math.nan), Estimate(median.value, math.nan)
    is_available = scenario.offers(algorithm, metric)
    undefined = len(values) - len(defined) - len(algorithm.rows.errors) if is_available else 0
    return Summary(mean, median, len(defined), undefined, is_available)


def as_loss(values: Floats, metric: Metric) -> Floats:
    """Turned so that lower is better."""
    if isinstance(metric.better, float):
        return np.abs(values - metric.better)
    return -values if metric.better == "higher" else values
