"""A user's function as a metric."""

import inspect
import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.built_in import CORE
from simulation_infrastructure.metrics.metric import FIT, POSTERIORS, TRIAL, Metric

RESERVED = (
    *("scenario", "replicate", "algorithm", "n_training", "first_class_weight"),
    *("train_prevalence", "test_prevalence", "tp", "fp", "fn", "tn", "error", "warnings"),
    *("precision_1", "recall_1", "f1_1", "machine-failure", "confusion-matrix"),
)
"""Columns of the stored rows and of the data frames, which a user's metric cannot be named."""


class UserMetric(Metric):
    """A metric that a user wrote. The scorer calls `function` and catches its errors.

    In a run that was loaded from its folder, `function` is None.
    """

    def __init__(
        self,
        name: str,
        needs: str,
        better: str | float | None,
        meaning: str = "",
        function: Callable[..., float] | None = None,
    ) -> None:
        super().__init__(name)
        self.needs, self.better, self.meaning, self.function = needs, better, meaning, function

    def scale(self) -> float:
        return 0.0


def from_function(function: Callable[..., float]) -> Metric:
    name = getattr(function, "__name__", "<lambda>")
    if name == "<lambda>":
        raise InputError(f"the metric {function!r} has no name. Define it with def.")
    if name in CORE or name in RESERVED:
        raise InputError(
            f"the name {name!r} is taken by a built-in metric or a column of the results. Rename "
            "your function. To use a built-in metric, give its name as text."
        )
    needs, better = _needs(function), getattr(function, "better", None)
    if needs == TRIAL and isinstance(better, Mapping):
        better = None
    meaning = (inspect.getdoc(function) or "").partition("\n")[0]
    return UserMetric(name, needs, _direction(f"{name}.better", better), meaning, function)


def _needs(function: Callable[..., float]) -> str:
    """Decide from a function's parameters whether it gets labels, posteriors or a Trial.

    The function gets posteriors if its second parameter has a name such as y_proba or y_score.
    """
    with suppress(TypeError, ValueError, IndexError):
        signature = inspect.signature(function)
        try:
            weights = {"sample_weight": None} if "sample_weight" in signature.parameters else {}
            signature.bind(None, None, **weights)
        except TypeError:
            signature.bind(None)
            return TRIAL
        second = list(signature.parameters)[1]
        is_posterior = re.search("^p$|^p_|^phat|prob|score|risk|posterior", second, re.IGNORECASE)
        return POSTERIORS if is_posterior else FIT
    raise InputError(
        f"the metric {function.__name__} must take (y_true, y_pred) or (y_true, y_proba), "
        "or one Trial. Change the function's parameters."
    )


def _direction(title: str, better: object) -> str | float | None:
    if isinstance(better, numbers.Real) and math.isfinite(better):
        return float(better)
    if better is None or (isinstance(better, str) and better in ("higher", "lower")):
        return better
    raise InputError(f"{title} must be 'higher', 'lower' or a number, got {better!r}.")


def metrics_of_keys(metric: Metric, returned: Sequence[str]) -> list[Metric]:
    """Make a metric for each key that a function of a Trial returned, or names in `better`."""
    origin, better = metric.origin, getattr(metric.function, "better", None)
    by_key = {str(key): way for key, way in better.items()} if isinstance(better, Mapping) else {}
    usual = None if isinstance(better, Mapping) else better
    metrics: list[Metric] = []
    for key in dict.fromkeys([*returned, *by_key]) or [origin]:
        if key in CORE or key in RESERVED or not key.strip():
            raise InputError(
                f"the metric {origin} has the key {key!r}, which is blank or is taken by a "
                "built-in metric or a column of the results. Rename the key."
            )
        way = _direction(f"{origin}.better[{key!r}]", by_key.get(key, usual))
        metrics.append(UserMetric(key, TRIAL, way, metric.meaning, metric.function))
    return metrics
