"""Scoring a model on inner folds of its training rows, in the same way as on the outer folds."""

import math
from typing import Any

import numpy as np

from algorithms.correction import fit_on_rows
from algorithms.foreign_models import copy_of
from algorithms.inputs import take_rows
from algorithms.objectives import Objective, ObjectiveChoice, amounts_for
from simulation_infrastructure.common.errors import InputError, located
from simulation_infrastructure.metrics.cases import Cases
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import GivesPosteriors, offers
from simulation_infrastructure.routing.facts import InnerFolds, RowFacts, count_classes
from simulation_infrastructure.routing.handover import predict_with
from simulation_infrastructure.routing.seen_classes import SeenClasses, Widened, in_class_order


def tuning_metric(choice: ObjectiveChoice) -> Metric:
    with located("objective"):
        metric, *others = resolve_metrics("gm" if choice is None else choice)
        if others:
            raise InputError(f"this must be one metric, such as 'f1', got {choice!r}.")
        no_trial = "a metric that takes a Trial cannot be computed on inner folds"
        if why := no_trial if metric.needs == TRIAL else metric.why_no_goal:
            raise InputError(
                f"cannot tune for {metric.name}: {why}. Choose another objective, such as gm, f1, "
                "auc or brier."
            )
        metric.require_direction()
    return metric


class InnerScorer:
    """Scores a model on the held-out rows of all inner folds together.

    A row is left out if the training rows of its fold lack its class.
    """

    def __init__(
        self, metric: Metric, X: Floats, y: Ints, facts: RowFacts, folds: InnerFolds
    ) -> None:
        self._metric, self._X, self._y, self._facts = metric, X, y, facts
        self._classes = facts.classes_of(y)
        known = ((train, test[np.isin(y[test], y[train])]) for train, test in folds)
        self._folds = [(train, test) for train, test in known if len(test)]
        self._rows = np.concatenate([np.empty(0, np.int64), *(test for _, test in self._folds)])
        self.has_two_classes = count_classes(y[self._rows]) >= 2
        if metric.cost_columns:
            amounts_for(metric, facts)  # It raises where the rows have no costs.

    def held_out(self, model: object) -> Any:
        """Fit the model on each fold, and return the labels, posteriors or scores to be scored."""
        return np.concatenate([self._output(copy_of(model), *fold) for fold in self._folds])

    def _output(self, model: Any, train: Ints, test: Ints) -> Any:
        n_classes, X_test = len(self._classes), take_rows(self._X, test)
        fitted = fit_on_rows(model, self._X, self._y, self._facts, train, n_classes)
        if not self._metric.needs_posteriors:
            labels = np.asarray(predict_with(model, X_test, self._facts.take(test)), np.int64)
            return fitted.seen.numbers[labels] if isinstance(fitted, Widened) else labels
        if offers(model, GivesPosteriors):
            given = np.asarray(fitted.predict_proba(X_test), np.float64)
            output = in_class_order(fitted, given, n_classes)
        else:
            output = np.ravel(model.decision_function(X_test)).astype(np.float64)
        if output.shape not in ((len(test),), (len(test), n_classes)) or np.isnan(output).any():
            raise ValueError("the probabilities or scores hold NaN, or have the wrong shape")
        return output

    def merit(self, outputs: Any) -> float:
        """Score the result of `held_out`. Higher is better, and an undefined value is the worst."""
        metric, y, facts = self._metric, self._y[self._rows], self._facts.take(self._rows)
        if not metric.needs_posteriors:
            return float(Objective.of(y, metric, facts, self._classes).merits([outputs])[0])
        value = self._of_posteriors(outputs, y, facts.sample_weight)
        return -math.inf if math.isnan(value) else -float(metric.as_loss(np.array(value)))

    def _of_posteriors(self, p: Floats, y: Ints, weights: Floats | None) -> float:
        classes = self._classes.in_study
        own = SeenClasses(np.array(self._classes.study_numbers), len(classes))
        y = own.numbers[y]
        if p.ndim == 2:
            p = p[:, 1] if len(classes) == 2 else own.widened(p)
        if self._metric.function:
            return float(self._metric.call(y, p, weights))
        fold = np.arange(len(self._folds)).repeat([len(test) for _, test in self._folds])
        stacked = None if weights is None else weights[None]
        cases = Cases(y[None], stacked, fold, n_classes=len(classes))
        # These metrics read no labels, so the true ones fill their place.
        predictions = Predictions(cases, cases.y, p[None], np.zeros(1))
        return float(self._metric.on(classes).compute(predictions).item())
