"""Scoring a stack: the predictions of all folds are pooled, and become each algorithm's rows."""

import copy
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from simulation_infrastructure.metrics.cases import Cases, joined
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm, Step
from simulation_infrastructure.planning.seeds import dataset_seed
from simulation_infrastructure.protocols import RedrawsTestRows, SplitsTable
from simulation_infrastructure.records.rows import (
    DATASET_COLUMNS,
    Kept,
    Rows,
    column_names,
    count_columns,
    kept_classes,
)
from simulation_infrastructure.replicates.fitting import Outcomes
from simulation_infrastructure.replicates.incidents import Incidents
from simulation_infrastructure.routing.facts import RowFacts


class FittedFold(NamedTuple):
    """What scoring needs of a stack, without its features. A simulation has one fold."""

    replicates: list[int]
    cases: Cases
    n_training: int
    train_positives: Floats
    """The total weight of the rare class's training rows. The weights have a mean of 1."""
    warnings: dict[int, tuple[str, ...]]
    outcomes: list[Outcomes]
    """What each step predicted, in the order of the plan's steps."""


def failed_rows(plan: Plan, errors: dict[int, str]) -> Rows:
    """Return the rows of the replicates whose data could not be drawn."""
    columns = {name: np.full(len(errors), math.nan) for name in column_names(plan.metrics)}
    size = plan.n_classes
    cells = np.full((len(errors), size, size), math.nan) if size > 2 else None
    return Rows(
        np.array(sorted(errors), np.int64),
        columns,
        errors,
        cells=cells,
        classes=plan.design.classes,
    )


def cases_of(
    y: Ints, n_classes: int, facts: Sequence[RowFacts], truth: Floats | None = None
) -> Cases:
    """Make a stack's `Cases` from the classes of its rows, and each dataset's weights and costs."""
    first, y = facts[0], np.ascontiguousarray(y)
    weights = None if first.sample_weight is None else np.array([f.sample_weight for f in facts])
    amounts = {
        name: np.array([(own.amounts or {})[name] for own in facts]) for name in first.amounts or ()
    }
    return Cases(y, weights, truth=truth, amounts=amounts, n_classes=n_classes)


def tested_cases(plan: Plan, replicate: int) -> Cases:
    """Return the test rows of a table's folds, in the order of that replicate's predictions."""
    table, seed = cast(Any, plan.source.build(0, False)), dataset_seed(plan.seed, replicate)
    folds = [
        cases_of(
            table._test_labels(seed, fold)[None], plan.n_classes, [table._facts(seed, fold)[1]]
        )
        for fold in range(plan.design.n_folds)
    ]
    return Cases.pooled(folds, plan.design.ranking)


class Scorer:
    """Pools the test rows of all folds into `Cases`, and measures each algorithm on them."""

    def __init__(self, plan: Plan, folds: Sequence[FittedFold], incidents: Incidents) -> None:
        self._plan, self._folds, self._incidents = plan, folds, incidents
        self._replicates = folds[0].replicates
        self._cases = Cases.pooled([fold.cases for fold in folds], plan.design.ranking)
        by_step = zip(*(fold.outcomes for fold in folds), strict=True)
        self._outcomes = dict(zip(plan.steps, map(_pooled, by_step), strict=True))

    def resample(self, replicate: int) -> "Scorer":
        """Return a copy of this scorer that weights each row by how often a bootstrap drew it."""
        source = cast(RedrawsTestRows, self._plan.source.build(0, False))
        times = source._times_drawn(dataset_seed(self._plan.seed, replicate))
        resample = copy.copy(self)
        resample._replicates = [replicate]
        own = 1.0 if self._cases.weights is None else self._cases.weights
        resample._cases = replace(self._cases, weights=times[None].astype(np.float64) * own)
        return resample

    def rows(self) -> dict[str, Rows]:
        cases, folds = self._cases, self._folds
        if cases.fold is not None and cases.weights is not None:
            folds = [folds[k] for k in np.unique(cases.fold[cases.weights[0] > 0])]
        trained = sum(fold.n_training for fold in folds)
        positives = sum(fold.train_positives for fold in folds)
        prevalence = cases.mean(cases.y == self._plan.design.classes.rare)
        facts = np.full(len(cases), trained / len(folds)), positives / trained, prevalence
        shared = dict(zip(DATASET_COLUMNS, np.array(facts), strict=True))
        self._references: dict[Step, Predictions] = {}
        return {a.name: self._rows_of(a, shared) for a in self._plan.algorithms}

    def kept(self) -> Iterator[tuple[str, int, Kept]]:
        """Yield each algorithm's name, a replicate, and the predictions to keep.

        The predictions are copies, so that the stack's memory can be freed.
        """
        for index, replicate in enumerate(self._replicates):
            if replicate >= self._plan.keep_predictions:
                return
            cases = self._cases
            row, y = self._positions(replicate), kept_classes(cases.y[index], cases.n_classes)
            weight = None if cases.weights is None else cases.weights[index].copy()
            amounts = {name: values[index].copy() for name, values in cases.amounts.items()}
            for algorithm in self._plan.algorithms:
                step, own = algorithm.step, self._outcomes[algorithm.step]
                if index not in own.errors:
                    has_p = step.gives_posteriors or step.gives_scores
                    p = (
                        own.p[index].copy()
                        if has_p
                        else np.full(self._plan.shape_of_p(len(y)), math.nan)
                    )
                    labels = kept_classes(own.labels[index], cases.n_classes)
                    yield algorithm.name, replicate, Kept(row, y, labels, p, weight, amounts)

    def _positions(self, replicate: int) -> Ints:
        """Return the test rows' positions in the user's table, or in a simulation's test set."""
        plan, seed = self._plan, dataset_seed(self._plan.seed, replicate)
        if plan.design.is_simulation:
            rows = np.arange(self._cases.y.shape[1])
            return rows % (len(rows) // plan.n_classes) if plan.design.points else rows
        table = cast(SplitsTable, plan.source.build(0, False))
        return np.concatenate([table._test_rows(seed, k) for k in range(plan.design.n_folds)])

    def _predictions(self, step: Step) -> Predictions:
        kind, own = Predictions, self._outcomes[step]
        if self._plan.on_libraries:
            from simulation_infrastructure.metrics.library_predictions import LibraryPredictions

            kind = LibraryPredictions
        return kind(self._cases, own.labels, own.p, own.seconds)

    def _rows_of(self, algorithm: PlannedAlgorithm, shared: dict[str, Floats]) -> Rows:
        outcomes = self._outcomes[algorithm.step]
        self._heard: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for heard in (*(fold.warnings for fold in self._folds), outcomes.warnings):
            for index, texts in heard.items():
                self._heard[index] += texts
        predictions = self._predictions(algorithm.step)
        scores = count_columns(predictions.confusion)
        cells = None
        if self._plan.n_classes > 2:
            cells = np.moveaxis(predictions.confusion.cells, -1, 0)
        for metric in self._plan.measures:
            if metric.column not in scores:
                scores[metric.column] = self._values(metric, algorithm, predictions)
        self._note_unknown_keys(algorithm.step)
        if failed := list(outcomes.errors):
            for column in [*scores.values(), *([] if cells is None else [cells])]:
                column[failed] = math.nan
        return Rows(
            np.array(self._replicates),
            shared | scores,
            {self._replicates[i]: error for i, error in outcomes.errors.items()},
            {self._replicates[i]: texts for i, texts in self._heard.items() if texts},
            cells=cells,
            chosen={
                self._replicates[i]: text
                for i, text in outcomes.chosen.items()
                if self._plan.design.refits and i not in outcomes.errors
            },
            classes=self._plan.design.classes,
        )

    def _values(
        self, metric: Metric, algorithm: PlannedAlgorithm, predictions: Predictions
    ) -> Floats:
        step, sets = algorithm.step, range(len(self._cases))
        is_ranked = step.gives_scores and algorithm.ranks_by_scores and metric.only_ranks
        if metric.needs_posteriors and not (step.gives_posteriors or is_ranked):
            return np.full(len(sets), math.nan)
        if metric.needs == TRIAL and not self._plan.design.refits:
            return np.full(len(sets), math.nan)
        if metric.needs == TRIAL:
            return np.array([self._of_trials(metric, step, index) for index in sets])
        if metric.function is not None:
            return np.array([self._of_function(metric, step, index) for index in sets])
        if metric.needs_reference:
            return self._against_reference(metric, algorithm, predictions)
        if metric.is_clipped and algorithm.role != "trivial":
            self._note_clipping(metric, predictions)
        return np.array(metric.compute(predictions))

    def _note_clipping(self, metric: Metric, predictions: Predictions) -> None:
        note = (
            f"a test row got a probability of 0 for its own class, so {metric.family} depends on "
            "how far the 0 is moved before its log is taken. Judge such a model by brier"
        )
        for index in predictions.sets_with_certain_errors:
            if note not in self._heard[index]:
                # In front, because the last warning is taken as the cause of a failure.
                self._heard[index] = (note, *self._heard[index])

    def _against_reference(
        self, metric: Metric, algorithm: PlannedAlgorithm, predictions: Predictions
    ) -> Floats:
        step = algorithm.reference
        if step.gives_posteriors and algorithm.role != "trivial":
            if step not in self._references:
                self._references[step] = self._predictions(step)
            predictions.reference = self._references[step]
        values, errors = metric.compute(predictions), self._outcomes[step].errors
        for index in errors.keys() - self._outcomes[algorithm.step].errors.keys():
            warnings.warn(f"the {metric.name} reference failed: {errors[index]}", stacklevel=1)
            self._heard[index] += self._incidents.warnings()
            values[index] = math.nan
        return values

    def _of_function(self, metric: Metric, step: Step, index: int) -> float:
        outcomes, incidents, value = self._outcomes[step], self._incidents, math.nan
        if index in outcomes.errors or metric.function is None:
            return value
        cases, given = self._cases, outcomes.p if metric.needs_posteriors else outcomes.labels
        weights = None if cases.weights is None else cases.weights[index]
        work = partial(metric.call, cases.y[index], given[index], weights)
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
        """Return the mean of a Trial's metric over the folds in which the metric is defined."""
        key = metric.origin, metric.name
        values = [fold.get(index, {}).get(key, math.nan) for fold in self._measured(step)]
        defined = [value for value in values if not math.isnan(value)]
        if 0 < len(defined) < len(values):
            self._heard[index] += (
                f"{metric.name} is undefined in some folds, so its value is the mean of the others",
            )
        return sum(defined) / len(defined) if defined else math.nan

    def _note_unknown_keys(self, step: Step) -> None:
        known = {(metric.origin, metric.name) for metric in self._plan.trial_metrics}
        for fold in self._measured(step) if known else ():
            for index, values in fold.items():
                notes = (
                    f"the metric {origin} returned the key {key!r}, which is left out because "
                    "imbsim did not see this key when it tried the metric before the run. To keep "
                    f"the key, add it to the dict {origin}.better"
                    for origin, key in sorted(values.keys() - known)
                )
                self._heard[index] = tuple(dict.fromkeys([*self._heard[index], *notes]))


def _pooled(folds: Sequence[Outcomes]) -> Outcomes:
    if len(folds) == 1:
        return folds[0]
    seconds = np.mean([fold.seconds for fold in folds], axis=0)
    pooled = Outcomes(joined([f.labels for f in folds]), joined([f.p for f in folds]), seconds)
    for number, fold in enumerate(folds):
        for index, error in fold.errors.items():
            pooled.errors.setdefault(index, f"{error} (fold {number})")
        for index, texts in fold.warnings.items():
            pooled.warnings[index] = tuple(dict.fromkeys(pooled.warnings.get(index, ()) + texts))
        for index, text in fold.chosen.items():
            pooled.chosen[index] = f"{pooled.chosen.get(index, '')}\n{text}".lstrip()
    return pooled
