"""One step on one dataset: build, fit, predict and check."""

from time import perf_counter
from typing import Any

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.plan import Step
from simulation_infrastructure.protocols import use_libraries
from simulation_infrastructure.replicates.outputs import (
    Dataset,
    checked_labels,
    positive_column,
    posteriors_from,
)


class Outcome:
    """What a step gave. With an `error`, only that and the `warnings` are set."""

    __slots__ = ("counts", "error", "labels", "p", "seconds", "shared", "warnings")

    labels: Ints
    counts: tuple[int, ...]
    p: Floats
    seconds: float
    shared: "SharedFit"

    def __init__(self, error: str | None = None) -> None:
        self.error = error
        self.warnings: tuple[str, ...] = ()


class SharedFit:
    """A fitted base as the rules see it. It answers for the dataset's own arrays from memory."""

    __slots__ = ("_data", "_model", "_test", "_train", "_train_seconds", "seconds_saved")

    def __init__(self, model: Any, data: Dataset, test: Floats, X_train: Floats) -> None:
        self._model, self._data, self._test = model, data, test
        started = perf_counter()
        self._train = posteriors_from(model, X_train)
        self._train_seconds = perf_counter() - started
        self.seconds_saved = 0.0

    def predict_proba(self, X: Floats) -> Floats:
        if X is self._data.X_test:
            return self._test
        if X is self._data.X_train:
            self.seconds_saved = self._train_seconds
            return self._train
        return posteriors_from(self._model, X.copy())


def _unchanged(array: Any) -> Any:
    return array


def fit_step(
    step: Step,
    data: Dataset,
    key: int,
    base: Outcome | None,
    is_base: bool,
    wants_posteriors: bool,
    on_libraries: bool,
) -> Outcome:
    own = np.array if step.may_edit_input else _unchanged
    model = step.builder.build(key, data.supplies)
    if on_libraries:
        use_libraries(model)
    outcome = Outcome()
    X, y = own(data.X_train), own(data.y_train)
    started = perf_counter()
    if base is None:
        model.fit(X, y)
        outcome.seconds = perf_counter() - started
    else:
        base.shared.seconds_saved = 0.0
        model.fit_on_base(base.shared, X, y)
        outcome.seconds = perf_counter() - started + base.seconds + base.shared.seconds_saved

    labels, outcome.counts = checked_labels(model.predict(own(data.X_test)), data.y_test)
    outcome.labels = own(labels)
    if is_base or (wants_posteriors and step.gives_posteriors):
        posteriors = own(posteriors_from(model, own(data.X_test)))
        outcome.p = positive_column(posteriors)
        if is_base:
            outcome.shared = SharedFit(model, data, posteriors, own(data.X_train))
    else:
        outcome.p = np.empty(0)
    return outcome
