"""One algorithm's metrics within groups of the test rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simulation_infrastructure.analysis.decisions import (
    cut_of_goal,
    decided,
    goal_of,
    value_of_function,
)
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.metrics.cases import Cases
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.records.rows import Kept
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, StudyRecord


class SubgroupScorer:
    """Scores the first repeat's predictions. `cases` are its test rows, with their folds."""

    def __init__(
        self,
        record: StudyRecord,
        scenario: ScenarioRecord,
        algorithm: AlgorithmRecord,
        cases: Cases,
    ) -> None:
        self._goal, self._scenario, self._algorithm = goal_of(record), scenario, algorithm
        self._cases = cases
        if 0 not in algorithm.kept:
            raise InputError(
                f"{algorithm.name} failed on the first repeat, which subgroups are scored on. See "
                "the notes under the table of results, or name another algorithm."
            )
        if (kept := decided(self._goal, scenario, algorithm, algorithm.kept[0])) is None:
            raise InputError(
                f"no cut of {algorithm.name} meets {record.goal}, so it makes no decisions to "
                "divide into subgroups. Lower the floor, or name another algorithm."
            )
        self._kept = kept

    def sizes(self, groups: Sequence[Ints]) -> dict[str, list[float]]:
        """Count each subgroup's rows and positives, and find the weighted share flagged."""
        sizes: dict[str, list[float]] = {"rows": [len(rows) for rows in groups]}
        if self._cases.n_classes > 2:
            return sizes
        parts = [self._kept.take(rows) for rows in groups]
        return sizes | {
            "positives": [int(part.y.sum()) for part in parts],
            "flagged": [float(np.average(part.label, weights=part.weight)) for part in parts],
        }

    def values(self, metric: Metric, groups: Sequence[Ints]) -> list[float]:
        """Score each subgroup. A value is NaN if the kept predictions do not define it."""
        kept, reference = self._kept, self._reference() if metric.needs_reference else None
        undefined = [math.nan] * len(groups)
        if metric.needs == TRIAL or not self._scenario.offers(self._algorithm, metric):
            return undefined
        if metric.constraint:
            # One cut serves all rows, so a subgroup does not get a capacity or floor of its own.
            if (cut := self._cut_of(metric)) is None:
                return undefined
            kept, metric = kept._replace(label=kept.p > cut), BUILT_IN[metric.family]
        return [self._value(metric, kept, reference, rows) for rows in groups]

    def _cut_of(self, metric: Metric) -> float | None:
        if metric == self._goal:
            return cut_of_goal(metric, self._scenario, self._algorithm)
        return metric.constraint.cut(self._kept.cuts) if metric.constraint else None

    def _reference(self) -> Kept | None:
        """Return the predictions of ILoss's reference, or None if the results do not list it."""
        rows = (a for a in self._scenario.algorithms if a.name == self._algorithm.reference)
        return next((algorithm.kept.get(0) for algorithm in rows), None)

    def _value(self, metric: Metric, kept: Kept, reference: Kept | None, rows: Ints) -> float:
        cases = self._cases.select(rows)
        own = _predictions(cases, kept.take(rows))
        if metric.function is not None:
            given = own.p if metric.needs_posteriors else own.labels
            weights = None if cases.weights is None else cases.weights[0]
            return value_of_function(metric, cases.y[0], given[0], weights)
        if reference is not None:
            own = replace(own, reference=_predictions(cases, reference.take(rows)))
        return float(metric.on(self._scenario.design.classes).compute(own).item())


def _predictions(cases: Cases, kept: Kept) -> Predictions:
    no_time = np.full(1, math.nan)
    return Predictions(cases, kept.label[None].astype(np.int64), kept.p[None], no_time)
