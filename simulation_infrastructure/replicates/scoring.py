"""From a replicate's outcomes, pooled over its folds, to a row for each algorithm."""

import math
import warnings
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from simulation_infrastructure.metrics.catalog import COUNTS, Metric
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm, Step
from simulation_infrastructure.records import COUNT_COLUMNS, DATASET_COLUMNS
from simulation_infrastructure.replicates.drawing import Replicate
from simulation_infrastructure.replicates.incidents import Incidents
from simulation_infrastructure.replicates.outputs import Outcome

Row = tuple[tuple[float, ...], str | None, tuple[str, ...]]
"""An algorithm's numbers, its error and its warnings."""


class Scorer:
    def __init__(self, plan: Plan, incidents: Incidents) -> None:
        self._plan, self._incidents = plan, incidents
        self._measured = [metric for metric in plan.metrics if metric.needs != COUNTS]
        self._no_scores = (math.nan,) * (len(COUNT_COLUMNS) + len(self._measured))
        self._predictions = Predictions
        if plan.on_libraries:
            from simulation_infrastructure.metrics.library_predictions import LibraryPredictions

            self._predictions = LibraryPredictions

    def score(self, replicate: Replicate) -> list[Row]:
        plan, folds = self._plan, replicate.folds
        if replicate.error is not None:
            nothing = (math.nan,) * len(DATASET_COLUMNS) + self._no_scores
            return [(nothing, replicate.error, ())] * len(plan.algorithms)
        y, truth, trained, positives, outcomes = folds[0]
        if len(folds) > 1:
            y = np.concatenate([fold.y_test for fold in folds])
            trained = sum(fold.n_training for fold in folds)
            positives = sum(fold.train_positives for fold in folds)
            outcomes = {s: _pooled([fold.outcomes[s] for fold in folds]) for s in plan.steps}
        self._number = replicate.number
        self._folds = [] if plan.pools_ranks or len(folds) == 1 else folds
        facts = (trained / len(folds), positives / trained, np.count_nonzero(y) / len(y))
        rows = []
        for algorithm in plan.algorithms:
            outcome = outcomes[algorithm.step]
            has_failed = outcome.error is not None
            scores = self._no_scores if has_failed else self._scores(algorithm, outcomes, y, truth)
            heard = replicate.warnings + outcome.warnings
            if self._incidents.log:
                heard += self._incidents.warnings()
            rows.append((facts + scores, outcome.error, heard))
        return rows

    def _scores(
        self,
        algorithm: PlannedAlgorithm,
        outcomes: Mapping[Step, Outcome],
        y: Ints,
        truth: Floats | None,
    ) -> tuple[float, ...]:
        step, outcome = algorithm.step, outcomes[algorithm.step]
        predictions = self._predictions(y, outcome.labels, outcome.p, outcome.seconds)
        predictions.truth = truth
        reference = outcomes.get(algorithm.reference)
        if reference is not None and reference.error is not None:
            if self._plan.measures_iloss and step.gives_posteriors:
                warnings.warn(f"the iloss reference failed: {reference.error}", stacklevel=1)
        elif reference is not None and algorithm.reference.gives_posteriors:
            predictions.reference = reference.labels, reference.p
        return (*outcome.counts, *[self._value(m, algorithm, predictions) for m in self._measured])

    def _value(
        self, metric: Metric, algorithm: PlannedAlgorithm, predictions: Predictions
    ) -> float:
        step = algorithm.step
        is_ranked = step.gives_scores and algorithm.ranks_by_scores and metric.only_ranks
        if metric.needs_posteriors and not (step.gives_posteriors or is_ranked):
            return math.nan
        if metric.only_ranks and self._folds:
            return self._within_folds(metric, step)
        if metric.function is None:
            return float(getattr(predictions, metric.family)(**metric.arguments))
        given = predictions.p if metric.needs_posteriors else predictions.labels
        work = partial(metric.function, predictions.y.copy(), given.copy())
        try:
            value = float(self._incidents.attempt(step, self._number, work, metric=metric.column))
        except (Exception, SystemExit) as error:
            # The algorithm's other numbers stand, so this is only an undefined value.
            cause = self._incidents.cause(step, error)
            warnings.warn(f"the metric {metric.name} raised {cause}", stacklevel=1)
            return math.nan
        return value if math.isfinite(value) else math.nan

    def _within_folds(self, metric: Metric, step: Step) -> float:
        """Scores of different fits cannot be compared (Forman and Scholz, 2010).

        AUC is over the pairs within each fold, and average precision a mean over the folds.
        """
        total = weights = 0.0
        for fold in self._folds:
            y, outcome = fold.y_test, fold.outcomes[step]
            value = getattr(self._predictions(y, outcome.labels, outcome.p), metric.family)()
            if not math.isnan(value):
                weight = int(y.sum()) * int((1 - y).sum()) if metric.family == "auc" else 1
                total, weights = total + weight * value, weights + weight
        return total / weights if weights else math.nan


def _pooled(folds: Sequence[Outcome]) -> Outcome:
    errors = [f"{fold.error} (fold {i})" for i, fold in enumerate(folds) if fold.error is not None]
    pooled = Outcome(errors[0] if errors else None)
    pooled.warnings = tuple(dict.fromkeys(text for fold in folds for text in fold.warnings))
    if not errors:
        pooled.labels = np.concatenate([fold.labels for fold in folds])
        pooled.p = np.concatenate([fold.p for fold in folds])
        pooled.counts = tuple(map(sum, zip(*(fold.counts for fold in folds), strict=True)))
        pooled.seconds = sum(fold.seconds for fold in folds) / len(folds)
    return pooled
