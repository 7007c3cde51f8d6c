"""One replicate: draw a dataset, run every step on it, and score every entry."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from simulation_infrastructure.metrics.catalog import COUNTS, TRUTH, Metric
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm, Step
from simulation_infrastructure.planning.seeds import algorithm_seed, dataset_seed, fit_key
from simulation_infrastructure.protocols import use_libraries
from simulation_infrastructure.records import COUNT_COLUMNS, DATASET_COLUMNS
from simulation_infrastructure.replicates.fitting import Outcome, fit_step
from simulation_infrastructure.replicates.outputs import Dataset, checked_dataset, checked_truth
from simulation_infrastructure.replicates.warning_log import drain, one_line

Row = tuple[tuple[float, ...], str | None, tuple[str, ...]]
"""An entry's numbers, its error and its warnings."""

OnError = Callable[[Step | None, BaseException], None]
"""Gets no step for a failure of the DGP."""

_SAMPLE_ROWS = 300


class Replicator:
    """Belongs to one thread. `on_error` sees each exception before it becomes a result."""

    def __init__(
        self,
        plan: Plan,
        warning_log: list[Any],
        on_error: OnError | None = None,
    ) -> None:
        self._plan, self._log, self._on_error = plan, warning_log, on_error
        self._steps = plan.steps()
        self._measures_iloss = plan.measures_iloss
        self._maker = "the folds" if plan.source.folds else "the DGP"
        self._bases = {step.base for step in self._steps}
        self._measured = [metric for metric in plan.metrics if metric.needs != COUNTS]
        self._wants_posteriors = any(metric.needs_posteriors for metric in self._measured)
        self._wants_truth = plan.source.knows_truth and any(
            metric.needs == TRUTH for metric in self._measured
        )
        self._on_libraries = plan.engine == "sklearn"
        self._predictions = Predictions
        if self._on_libraries:
            from simulation_infrastructure.metrics.library_predictions import LibraryPredictions

            self._predictions = LibraryPredictions
        self._no_scores = (math.nan,) * (len(COUNT_COLUMNS) + len(self._measured))
        self.sample: list[list[float]] = []

    def datasets(self, replicate: int) -> Iterator[Dataset]:
        """The one dataset of a simulation, or each fold of a cross-validation."""
        source = self._plan.source
        seed = dataset_seed(self._plan.seed, replicate)
        key = fit_key(self._plan.seed, replicate, 0)
        if source.folds:
            for *split, supplies in source.builder.build(key, {})._folds(seed):
                yield checked_dataset(split, supplies)
        elif source.guard.is_needed is False:
            yield self._draw(key, seed)
        else:
            yield source.guard.call(seed, partial(self._draw, key, seed))

    def run(self, replicate: int) -> list[Row]:
        """A row for each entry. A failure is a result: nothing is redrawn."""
        folds: list[dict[Step, Outcome]] = []
        tests: list[Ints] = []
        trained = positives = 0
        truth = None
        shared_warnings: tuple[str, ...] = ()
        try:
            for data in self.datasets(replicate):
                if self._wants_truth:
                    given = data.supplies["true_posterior"](data.X_test.copy())
                    truth = checked_truth(given, len(data.y_test))
                if self._log:
                    shared_warnings += tuple(f"{self._maker}: {text}" for text in drain(self._log))
                if replicate == 0 and not folds and not self._plan.source.folds:
                    self.sample = _sample_of(data)
                folds.append(self._fit_all(data, fit_key(self._plan.seed, replicate, len(folds))))
                tests.append(data.y_test)
                trained += len(data.y_train)
                positives += data.train_positives
        except (Exception, SystemExit) as error:
            drain(self._log)
            nothing = (math.nan,) * len(DATASET_COLUMNS) + self._no_scores
            return [(nothing, f"{self._maker}: {self._cause(None, error)}", ())] * len(
                self._plan.algorithms
            )

        if len(folds) == 1:
            y, outcomes, test_positives = data.y_test, folds[0], data.test_positives
        else:
            y = np.concatenate(tests)
            outcomes = {step: _pooled([fold[step] for fold in folds]) for step in self._steps}
            test_positives = int(y.sum())
        facts = (trained / len(folds), positives / trained, test_positives / len(y))
        rows = []
        for entry in self._plan.algorithms:
            outcome = outcomes[entry.step]
            has_failed = outcome.error is not None
            scores = self._no_scores if has_failed else self._score(entry, outcomes, y, truth)
            heard = shared_warnings + outcome.warnings
            if self._log:
                heard += drain(self._log)
            rows.append((facts + scores, outcome.error, heard))
        return rows

    def _draw(self, key: int, seed: int) -> Dataset:
        source = self._plan.source
        dgp = source.builder.build(key, {})
        if self._on_libraries:
            use_libraries(dgp)
        drawn = dgp.sample(seed=seed) if source.names_its_seed else dgp.sample(seed)
        supplies = {"true_posterior": dgp.true_posterior} if source.knows_truth else {}
        return checked_dataset(drawn, supplies)

    def _fit_all(self, data: Dataset, key: int) -> dict[Step, Outcome]:
        outcomes: dict[Step, Outcome] = {}
        for step in self._steps:
            base = None if step.base is None else outcomes[step.base]
            if base is not None and base.error is not None:
                outcomes[step] = base
                continue
            is_base = step in self._bases
            arguments = (step, data, key, base, is_base, self._wants_posteriors, self._on_libraries)
            try:
                if step.guard.is_needed is False:
                    outcome = fit_step(*arguments)
                else:
                    seed = algorithm_seed(key, step.builder.stream)
                    outcome = step.guard.call(seed, partial(fit_step, *arguments))
            except (Exception, SystemExit) as error:
                outcome = Outcome(self._cause(step, error))
            if self._log or (base is not None and base.warnings):
                inherited = base.warnings if base else ()
                outcome.warnings = tuple(dict.fromkeys(inherited + drain(self._log)))
            outcomes[step] = outcome
        return outcomes

    def _score(
        self, entry: PlannedAlgorithm, outcomes: dict[Step, Outcome], y: Ints, truth: Floats | None
    ) -> tuple[float, ...]:
        outcome = outcomes[entry.step]
        predictions = self._predictions(y, outcome.labels, outcome.p, outcome.seconds)
        predictions.truth = truth
        reference = outcomes.get(entry.reference)
        if reference is not None and reference.error is not None:
            if self._measures_iloss and entry.step.gives_posteriors:
                warnings.warn(f"the iloss reference failed: {reference.error}", stacklevel=1)
        elif reference is not None and len(reference.p):
            predictions.reference = reference.labels, reference.p
        scores: list[float] = [*outcome.counts]
        for metric in self._measured:
            if metric.needs_posteriors and not entry.step.gives_posteriors:
                scores.append(math.nan)
            elif metric.function is None:
                scores.append(getattr(predictions, metric.family)(**metric.arguments))
            else:
                try:
                    scores.append(_user_metric(metric, predictions))
                except (Exception, SystemExit) as error:
                    # The algorithm's other numbers stand, so this is only an undefined value.
                    cause = self._cause(entry.step, error)
                    warnings.warn(f"the metric {metric.name} raised {cause}", stacklevel=1)
                    scores.append(math.nan)
        return tuple(scores)

    def _cause(self, step: Step | None, error: BaseException) -> str:
        if self._on_error is not None:
            self._on_error(step, error)
        return one_line(f"{type(error).__name__}: {error}")


def _user_metric(metric: Metric, predictions: Predictions) -> float:
    assert metric.function is not None
    given = predictions.p if metric.needs_posteriors else predictions.labels
    value = float(metric.function(predictions.y.copy(), given.copy()))
    return value if math.isfinite(value) else math.nan


def _pooled(folds: list[Outcome]) -> Outcome:
    errors = [f"{fold.error} (fold {i})" for i, fold in enumerate(folds) if fold.error is not None]
    pooled = Outcome(errors[0] if errors else None)
    pooled.warnings = tuple(dict.fromkeys(text for fold in folds for text in fold.warnings))
    if not errors:
        pooled.labels = np.concatenate([fold.labels for fold in folds])
        pooled.p = np.concatenate([fold.p for fold in folds])
        pooled.counts = tuple(map(sum, zip(*(fold.counts for fold in folds), strict=True)))
        pooled.seconds = sum(fold.seconds for fold in folds) / len(folds)
    return pooled


def _sample_of(data: Dataset) -> list[list[float]]:
    rows = np.linspace(0, len(data.y_train), min(len(data.y_train), _SAMPLE_ROWS), False, dtype=int)
    table = np.column_stack([data.X_train[rows, :2], data.y_train[rows]])
    return [[float(f"{value:.4g}") for value in row] for row in table.tolist()]
