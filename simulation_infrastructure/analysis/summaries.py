"""Means, medians and standard deviations with their Monte Carlo standard errors (MCSE)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord

Z_95 = 1.959963984540054


class Estimate(NamedTuple):
    value: float
    mcse: float


@dataclass(frozen=True)
class Summary:
    defined: Floats
    undefined: int
    is_available: bool
    has_mcse: bool
    """False under cross-validation: repeats reuse the same rows, so their spread is no MCSE."""

    @property
    def n(self) -> int:
        return len(self.defined)

    @property
    def mean(self) -> Estimate:
        return self.estimate("mean")

    @property
    def median(self) -> Estimate:
        return self.estimate("median")

    def estimate(self, statistic: str) -> Estimate:
        estimate = ESTIMATORS[statistic](self.defined)
        return estimate if self.has_mcse else Estimate(estimate.value, math.nan)


def mean_of(values: Floats) -> Estimate:
    count = len(values)
    if count < 2:
        return Estimate(float(values[0]) if count else math.nan, math.nan)
    mean = float(values.sum()) / count
    if values.min() == values.max():  # Rounding in the mean must not pass for spread.
        return Estimate(mean, 0.0)
    return Estimate(mean, math.sqrt(float(np.square(values - mean).sum()) / (count - 1) / count))


def median_of(values: Floats) -> Estimate:
    """Return the median with McKean and Schrader's MCSE, which assumes no distribution.

    That MCSE is the width of the order statistics' 95% interval, divided by 2 * 1.96.
    """
    count = len(values)
    if count < 2:
        return mean_of(values)
    ordered = np.sort(values)
    median = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    below = max(round((count + 1) / 2 - Z_95 * math.sqrt(count / 4)), 1)
    return Estimate(median, float(ordered[count - below] - ordered[below - 1]) / (2 * Z_95))


def sd_of(values: Floats) -> Estimate:
    """Return the standard deviation and its MCSE.

    The MCSE comes from the fourth moment by the delta method, so it assumes no normality.
    """
    count = len(values)
    if count < 2:
        return Estimate(math.nan, math.nan)
    sd = 0.0 if values.min() == values.max() else float(values.std(ddof=1))
    if count < 4:  # Fewer values have the same kurtosis, whatever they are.
        return Estimate(sd, math.nan)
    kurtosis = float(np.mean(((values - values.mean()) / sd) ** 4)) if sd else 1.0
    return Estimate(sd, sd / 2 * math.sqrt((kurtosis - (count - 3) / (count - 1)) / count))


ESTIMATORS = {"mean": mean_of, "median": median_of, "sd": sd_of}


def statistic_name(statistic: str) -> str:
    return "standard deviation" if statistic == "sd" else statistic


def summarise(scenario: ScenarioRecord, algorithm: AlgorithmRecord, metric: Metric) -> Summary:
    values = algorithm.rows.values(metric)
    defined = values[~np.isnan(values)]
    is_available = scenario.offers(algorithm, metric)
    undefined = len(values) - len(defined) - len(algorithm.rows.errors) if is_available else 0
    return Summary(defined, undefined, is_available, scenario.design.is_simulation)
