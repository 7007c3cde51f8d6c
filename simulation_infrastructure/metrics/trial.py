"""What a metric with one parameter is given."""

from copy import deepcopy
from functools import cached_property
from typing import Any

from simulation_infrastructure.numerics import Floats, Ints


class Trial:
    """One algorithm, fitted on one dataset, as a metric with one parameter receives it.

    Every attribute is a copy, so the metric may change it or refit the model.

    Args:
        model: The fitted algorithm. A correction has its fitted learner in `base_`.
        dgp: The DGP that drew the data. None under `compare`.
        X_train: The training rows as the algorithm got them, before any resampling.
        y_train: The class of each training row.
        X_test: The test rows.
        y_test: The class of each test row.
        labels: The predicted class of each test row.
        p: The posterior of class 1 for each test row, or with more than two classes a column for
            each class. None where the algorithm gives no posteriors.
        sample_weight: The weight of each test row. None where each row counts once.

    Example:
        >>> import imbsim
        >>> def cut(trial):
        ...     return trial.model.cut_
        >>> results = imbsim.run(
        ...     imbsim.GaussianDGP, imbsim.Threshold, replicates=20, metrics=cut, quiet=True
        ... )
        >>> results.summary()["mean"].round(1).tolist()
        [0.1]
    """

    def __init__(
        self,
        model: object,
        dgp: object,
        X_train: Floats,
        y_train: Ints,
        X_test: Floats,
        y_test: Ints,
        labels: Ints,
        p: Floats | None,
        sample_weight: Floats | None = None,
    ) -> None:
        self._model, self._dgp = model, dgp
        self.X_train, self.y_train = X_train.copy(), y_train.copy()
        self.X_test, self._y_test, self._weights = X_test.copy(), y_test, sample_weight
        self.labels, self.p = labels.copy(), None if p is None else p.copy()

    @cached_property
    def y_test(self) -> Ints:
        """The class of each test row."""
        return self._y_test.copy()

    @cached_property
    def sample_weight(self) -> Floats | None:
        """The weight of each test row. None where each row counts once."""
        return None if self._weights is None else self._weights.copy()

    @property
    def _has_ignored_weights(self) -> bool:
        has_read = vars(self).keys()
        return (
            self._weights is not None and "y_test" in has_read and "sample_weight" not in has_read
        )

    @cached_property
    def model(self) -> Any:
        """The fitted algorithm, copied when it is first read."""
        return deepcopy(self._model)

    @cached_property
    def dgp(self) -> Any:
        """The DGP, copied when it is first read."""
        return deepcopy(self._dgp)
