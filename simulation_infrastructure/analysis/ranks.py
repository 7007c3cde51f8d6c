"""Algorithms over several datasets, after Demšar (2006): ranks, Friedman's test and Nemenyi's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, compress

import numpy as np

from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.study import ScenarioRecord

FRIEDMAN_LEVEL, NEMENYI_LEVEL = 0.05, 0.10


@dataclass(frozen=True)
class Ranking:
    average_ranks: dict[str, float]
    """Each algorithm's mean rank over the datasets. Rank 1 is the best."""
    datasets: int
    p_value: float
    critical_difference: float

    @property
    def rejects(self) -> bool:
        return self.p_value < FRIEDMAN_LEVEL

    def differing_pairs(self) -> list[tuple[str, str]]:
        """The pairs that differ, with the better first.

        No pair differs unless Friedman's test rejects.
        """
        ranks = self.average_ranks
        return [
            (better, worse)
            for better, worse in combinations(sorted(ranks, key=ranks.__getitem__), 2)
            if self.rejects and ranks[worse] - ranks[better] >= self.critical_difference
        ]


def rank(names: Sequence[str], losses: Floats) -> Ranking:
    """Rank the algorithms on each dataset, and test the ranks. Ties share their ranks.

    `losses` has a row for each dataset and a column for each name.
    """
    from scipy import stats

    datasets, count = losses.shape
    # Rounded, so that equal values reached by different arithmetic still tie.
    centred = stats.rankdata(losses.round(12), axis=1) - (count + 1) / 2
    # Dividing by the observed spread of the ranks is the correction for ties.
    spread = np.square(centred).sum()
    statistic = (count - 1) * np.square(centred.sum(axis=0)).sum() / spread if spread else 0.0
    quantile = stats.studentized_range.ppf(1 - NEMENYI_LEVEL, count, np.inf) / math.sqrt(2)
    return Ranking(
        dict(zip(names, (centred.mean(axis=0) + (count + 1) / 2).tolist(), strict=True)),
        datasets,
        float(stats.chi2.sf(statistic, count - 1)),
        float(quantile * math.sqrt(count * (count + 1) / (6 * datasets))),
    )


def values_by_dataset(
    scenarios: Sequence[ScenarioRecord], names: Sequence[str], metric: Metric
) -> Floats:
    """Return the metric's means by scenario and algorithm, with NaN where there is no value."""
    means = [{a.name: summarise(s, a, metric).mean.value for a in s.algorithms} for s in scenarios]
    return np.array([[row.get(name, math.nan) for name in names] for row in means])


def rank_by(
    scenarios: Sequence[ScenarioRecord], names: Sequence[str], metric: Metric
) -> Ranking | None:
    """Rank the algorithms that have the metric, on the datasets where all have a value."""
    if metric.better is None:
        return None
    values = values_by_dataset(scenarios, names, metric)
    has_any = ~np.isnan(values).all(axis=0)
    values = values[:, has_any]
    values = values[~np.isnan(values).any(axis=1)]
    if min(values.shape) < 2:
        return None
    return rank(list(compress(names, has_any)), metric.as_loss(values))
