"""Wins, ties and losses against a baseline over several datasets, with Wilcoxon's test."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulation_infrastructure.analysis.margins import margin_of
from simulation_infrastructure.analysis.paired import gaps_between
from simulation_infrastructure.analysis.summaries import median_of, summarise
from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.study import StudyRecord


@dataclass(frozen=True)
class Wins:
    """One algorithm against its baseline on one metric. The counts are of datasets."""

    metric: Metric
    algorithm: str
    baseline: str
    wins: int
    ties: int
    losses: int
    median_difference: float
    p: float
    p_holm: float
    left_out: int
    """The number of datasets on which either value is undefined."""


def wins(record: StudyRecord) -> list[Wins]:
    """Wins against the view's baseline, on each metric for which "better" is defined."""
    if record.view.baseline is None:
        raise InputError(
            "wins are counted against a baseline, and these results have none. Give an "
            f"algorithm's name, or {option('baseline', 'uncorrected')}."
        )
    judged = (metric for metric in record.metrics if metric.better is not None)
    return [found for metric in judged for found in _on_metric(record, metric)]


def _on_metric(record: StudyRecord, metric: Metric) -> Iterator[Wins]:
    view = record.view
    gaps, gains = defaultdict(list), defaultdict(list)
    sign = 1 if metric.better == "higher" else -1
    for scenario in record.scenarios:
        margin = margin_of(view, metric, scenario)
        for algorithm, baseline in scenario.pairs(view.baseline, metric):
            ours, theirs = (
                np.array(summarise(scenario, a, metric).estimate(view.statistic).value)
                for a in (algorithm, baseline)
            )
            gap = float(gaps_between(ours, theirs, metric))
            gaps[algorithm.name, baseline.name].append(gap)
            # The allowance keeps rounding from deciding a difference that equals the margin.
            is_tie = abs(gap) <= margin * (1 + 1e-9)
            gains[algorithm.name, baseline.name].append(0.0 if is_tie else sign * gap)
    tested = {pair: _defined(values) for pair, values in gains.items()}
    p_values = np.array([_wilcoxon(values) for values in tested.values()])
    for (pair, values), p, p_holm in zip(tested.items(), p_values, holm(p_values), strict=True):
        yield Wins(
            metric,
            *pair,
            wins=int(np.sum(values > 0)),
            ties=int(np.sum(values == 0)),
            losses=int(np.sum(values < 0)),
            median_difference=median_of(_defined(gaps[pair])).value,
            p=float(p),
            p_holm=float(p_holm),
            left_out=len(gaps[pair]) - len(values),
        )


def _defined(values: list[float]) -> Floats:
    return np.array([value for value in values if not math.isnan(value)])


def _wilcoxon(gains: Floats) -> float:
    from scipy.stats import wilcoxon

    if not len(gains):
        return math.nan
    return float(wilcoxon(gains).pvalue) if gains.any() else 1.0


def holm(p_values: Floats) -> Floats:
    """Holm's step-down correction. A NaN does not count as a test, and stays NaN."""
    count = int(np.sum(~np.isnan(p_values)))
    rising = np.argsort(p_values)[:count]
    corrected = np.full(len(p_values), math.nan)
    corrected[rising] = np.maximum.accumulate(p_values[rising] * np.arange(count, 0, -1))
    corrected[corrected > 1] = 1
    return corrected
