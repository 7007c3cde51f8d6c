"""From what the steps gave on a stack, pooled over any folds, to each algorithm's rows."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.metrics.catalog import COUNTS, TRIAL, Metric
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm, Step
from simulation_infrastructure.planning.seeds import dataset_seed
from simulation_infrastructure.protocols import SplitsTable, offers
from simulation_infrastructure.records.rows import (
    COUNT_COLUMNS,
    DATASET_COLUMNS,
    Kept,
    Rows,
    column_names,
)
from simulation_infrastructure.replicates.fitting import Array, Outcomes
from simulation_infrastructure.replicates.incidents import Incidents


class FittedFold(NamedTuple):
    """What scoring needs of a stack, without its features. A simulation has one fold."""

    replicates: list[int]
    y_test: Ints
    truth: Floats | None
    n_training: int
    train_positives: Ints
    warnings: dict[int, tuple[str, ...]]
    outcomes: list[Outcomes]
    """In the order of the plan's steps."""

    def redrawn(self, replicate: int, rows: Ints) -> "FittedFold":
        """The same fits on those of its test rows, as another replicate."""
        outcomes = [
            replace(
                own, labels=own.labels.take(rows, 1), p=own.p.take(rows, 1) if own.p.size else own.p
            )
            for own in self.outcomes
        ]
        y_test = self.y_test.take(rows, 1)
        return self._replace(replicates=[replicate], y_test=y_test, outcomes=outcomes)


def failed_rows(plan: Plan, errors: dict[int, str]) -> Rows:
    """Those of the replicates that have no data."""
    columns = {name: np.full(len(errors), math.nan) for name in column_names(plan.metrics)}
    return Rows(np.array(sorted(errors), np.int64), columns, errors)


class Scorer:
    def __init__(self, plan: Plan, folds: Sequence[FittedFold], incidents: Incidents) -> None:
        self._plan, self._folds, self._incidents = plan, folds, incidents
        self._replicates = folds[0].replicates
        self._y = _joined([fold.y_test for fold in folds])
        by_step = zip(*(fold.outcomes for fold in folds), strict=True)
        self._outcomes = dict(zip(plan.steps, map(_pooled, by_step), strict=True))
        self._references: dict[Step, Predictions] = {}
        self._predictions = Predictions
        if plan.on_libraries:
            from simulation_infrastructure.metrics.library_predictions import LibraryPredictions

            self._predictions = LibraryPredictions

    def rows(self) -> dict[str, Rows]:
        folds, y = self._folds, self._y
        trained = sum(fold.n_training for fold in folds)
        positives = sum(fold.train_positives for fold in folds)
        facts = np.full(len(y), trained / len(folds)), positives / trained, y.mean(axis=1)
        shared = dict(zip(DATASET_COLUMNS, np.array(facts), strict=True))
        return {a.name: self._rows_of(a, shared) for a in self._plan.algorithms}

    def kept(self) -> Iterator[tuple[str, int, Kept]]:
        """With the algorithm's name and the replicate. Copies, so that the stack can be freed."""
        for index, replicate in enumerate(self._replicates):
            if replicate >= self._plan.keep_predictions:
                return
            row, y = self._positions(replicate), self._y[index] == 1
            for algorithm in self._plan.algorithms:
                step, own = algorithm.step, self._outcomes[algorithm.step]
                if index not in own.errors:
                    has_p = step.gives_posteriors or step.gives_scores
                    p = own.p[index].copy() if has_p else np.full(len(y), math.nan)
                    yield algorithm.name, replicate, Kept(row, y, own.labels[index] == 1, p)

    def _positions(self, replicate: int) -> Ints:
        """Of the test rows: in the user's table, or else in the test set."""
        source, seed = self._plan.source, dataset_seed(self._plan.seed, replicate)
        table = source.build(0, False) if source.folds else None
        if not offers(table, SplitsTable):
            return np.arange(self._y.shape[1])
        return np.concatenate([table._test_rows(seed, fold) for fold in range(source.folds)])

    def _rows_of(self, algorithm: PlannedAlgorithm, shared: dict[str, Floats]) -> Rows:
        outcomes = self._outcomes[algorithm.step]
        self._heard: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for heard in (*(fold.warnings for fold in self._folds), outcomes.warnings):
            for index, texts in heard.items():
                self._heard[index] += texts
        predictions = self._predictions(self._y, outcomes.labels, outcomes.p, outcomes.seconds)
        predictions.truth = self._folds[0].truth
        scores = dict(zip(COUNT_COLUMNS, predictions.counts(), strict=True))
        for metric in self._plan.metrics:
            if metric.needs != COUNTS and metric.column not in scores:
                scores[metric.column] = self._values(metric, algorithm, predictions)
        self._note_unknown_keys(algorithm.step)
        if failed := list(outcomes.errors):
            for column in scores.values():
                column[failed] = math.nan
        return Rows(
            np.array(self._replicates),
            shared | scores,
            {self._replicates[i]: error for i, error in outcomes.errors.items()},
            {self._replicates[i]: texts for i, texts in self._heard.items() if texts},
        )

    def _values(
        self, metric: Metric, algorithm: PlannedAlgorithm, predictions: Predictions
    ) -> Floats:
        step = algorithm.step
        is_ranked = step.gives_scores and algorithm.ranks_by_scores and metric.only_ranks
        if metric.needs_posteriors and not (step.gives_posteriors or is_ranked):
            return np.full(len(self._y), math.nan)
        if metric.needs == TRIAL:
            return np.array([self._of_trials(metric, step, i) for i in range(len(self._y))])
        if metric.function is not None:
            return np.array([self._users(metric, step, i) for i in range(len(self._y))])
        if metric.only_ranks and len(self._folds) > 1 and not self._plan.pools_ranks:
            return self._within_folds(metric, step)
        if metric.family == "iloss":
            return self._iloss(algorithm, predictions)
        return np.array(getattr(predictions, metric.family)(**metric.arguments))

    def _iloss(self, algorithm: PlannedAlgorithm, predictions: Predictions) -> Floats:
        reference = self._outcomes[algorithm.reference]
        values = np.full(len(self._y), math.nan)
        if algorithm.reference.gives_posteriors and algorithm.role != "trivial":
            if algorithm.reference not in self._references:
                self._references[algorithm.reference] = self._predictions(
                    self._y, reference.labels, reference.p, reference.seconds
                )
            values = predictions.iloss(self._references[algorithm.reference])
        for index in reference.errors.keys() - self._outcomes[algorithm.step].errors.keys():
            warnings.warn(f"the iloss reference failed: {reference.errors[index]}", stacklevel=1)
            self._heard[index] += self._incidents.warnings()
            values[index] = math.nan
        return values

    def _users(self, metric: Metric, step: Step, index: int) -> float:
        outcomes, incidents, value = self._outcomes[step], self._incidents, math.nan
        if index in outcomes.errors or metric.function is None:
            return value
        given = outcomes.p if metric.needs_posteriors else outcomes.labels
        work = partial(metric.function, self._y[index].copy(), given[index].copy())
        try:
            replicate = self._replicates[index]
            value = float(incidents.attempt(step, replicate, work, metric=metric.column))
        except (Exception, SystemExit) as error:
            # The algorithm's other numbers stand, so this is only an undefined value.
            cause = incidents.cause(step, error)
            warnings.warn(f"the metric {metric.name} raised {cause}", stacklevel=1)
        self._heard[index] += incidents.warnings()
        return value if math.isfinite(value) else math.nan

    def _measured(self, step: Step) -> list[dict[int, dict[tuple[str, str], float]]]:
        position = self._plan.steps.index(step)
        return [fold.outcomes[position].measured for fold in self._folds]

    def _of_trials(self, metric: Metric, step: Step, index: int) -> float:
        """The mean over the folds where it is defined."""
        key = metric.origin, metric.name
        values = [fold.get(index, {}).get(key, math.nan) for fold in self._measured(step)]
        defined = [value for value in values if not math.isnan(value)]
        if 0 < len(defined) < len(values):
            self._heard[index] += (f"{metric.name} is a mean of only the folds that define it",)
        return sum(defined) / len(defined) if defined else math.nan

    def _note_unknown_keys(self, step: Step) -> None:
        known = {(metric.origin, metric.name) for metric in self._plan.trial_metrics}
        for fold in self._measured(step) if known else ():
            for index, values in fold.items():
                notes = (
                    f"the metric {origin} returned {key!r}, which it did not before the run, so "
                    f"that is left out. Name it in the dict {origin}.better"
                    for origin, key in sorted(values.keys() - known)
                )
                self._heard[index] = tuple(dict.fromkeys([*self._heard[index], *notes]))

    def _within_folds(self, metric: Metric, step: Step) -> Floats:
        """Scores of different fits cannot be compared (Forman and Scholz, 2010).

        AUC is over the pairs within each fold, and average precision a mean over the folds.
        """
        position, (total, weights) = self._plan.steps.index(step), np.zeros((2, len(self._y)))
        for fold in self._folds:
            y, own = fold.y_test, fold.outcomes[position]
            values = getattr(self._predictions(y, own.labels, own.p, own.seconds), metric.family)()
            pairs = y.sum(axis=1) * (1 - y).sum(axis=1)
            weight = ~np.isnan(values) * (pairs if metric.family == "auc" else 1)
            total += weight * np.nan_to_num(values)
            weights += weight
        return np.asarray(total / np.where(weights > 0, weights, math.nan))


def _joined(parts: Sequence[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _pooled(folds: Sequence[Outcomes]) -> Outcomes:
    if len(folds) == 1:
        return folds[0]
    seconds = np.mean([fold.seconds for fold in folds], axis=0)
    pooled = Outcomes(_joined([f.labels for f in folds]), _joined([f.p for f in folds]), seconds)
    for number, fold in enumerate(folds):
        for index, error in fold.errors.items():
            pooled.errors.setdefault(index, f"{error} (fold {number})")
        for index, texts in fold.warnings.items():
            pooled.warnings[index] = tuple(dict.fromkeys(pooled.warnings.get(index, ()) + texts))
    return pooled
