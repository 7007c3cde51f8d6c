"""The logistic fit for more than two classes, by the method that suits the data's shape."""

import math
from collections.abc import Iterable

import numpy as np

from algorithms.kernels.multinomial_newton import fit_multinomial
from algorithms.kernels.newton import CONVERGED, NOT_FINITE, STALLED
from simulation_infrastructure.numerics import Floats, Ints

# Limits on the number of coefficients, since the Hessian has a row and a column for each.
_MOST_FOR_A_QUICK_HESSIAN, _MOST_FOR_A_HESSIAN = 200, 1500


def has_quick_hessian(features: int, classes: int) -> bool:
    return (classes - 1) * (features + 1) <= _MOST_FOR_A_QUICK_HESSIAN


def fit_one(X: Floats, y: Ints, weight: Floats, ridge: float) -> tuple[Floats, Ints]:
    """Fit one dataset, and return its coefficients and status as for a stack of one.

    A class without weight gets an intercept of minus infinity, and so a posterior of 0.
    """
    has_weight = np.bincount(y, weight) > 0
    if has_weight.all():
        return _fit_path(X, y, weight, np.array([ridge]))
    rows, numbers = has_weight[y], has_weight.cumsum() - 1
    coefficients = np.zeros((1, len(has_weight), X.shape[1] + 1))
    coefficients[..., -1] = -math.inf
    coefficients[:, has_weight], statuses = fit_one(X[rows], numbers[y[rows]], weight[rows], ridge)
    return coefficients, statuses


def path_losses(
    X: Floats, y: Ints, weight: Floats, folds: Iterable[tuple[Ints, Ints]], ridges: Floats
) -> Floats:
    """Return the weighted out-of-fold log loss at each of the decreasing `ridges`.

    The loss is infinite where a fold has no optimum. Each fold must train on every class.
    """
    losses = np.zeros(len(ridges))
    for train, test in folds:
        fits, statuses = _fit_path(X[train], y[train], weight[train], ridges)
        losses[statuses != CONVERGED] = math.inf
        held_out, own = X[test], y[test, None]
        for point in np.flatnonzero(statuses == CONVERGED):
            scores = held_out @ fits[point, :, :-1].T + fits[point, :, -1]
            scores -= np.take_along_axis(scores, own, axis=1)
            losses[point] += weight[test] @ np.logaddexp.reduce(scores, axis=1)
    return losses


def _fit_path(X: Floats, y: Ints, weight: Floats, ridges: Floats) -> tuple[Floats, Ints]:
    """Return the coefficients and status at each of the decreasing `ridges`.

    Every class must have some weight.
    """
    features, classes = X.shape[1], int(y.max()) + 1
    if not has_quick_hessian(features, classes):
        from algorithms.many_coefficients import fit_without_hessians

        if not np.isfinite(X).all():
            return np.zeros((len(ridges), classes, features + 1)), np.full(len(ridges), NOT_FINITE)
        fits, statuses = fit_without_hessians(X, y, weight, ridges)
        if STALLED not in statuses or (classes - 1) * (features + 1) > _MOST_FOR_A_HESSIAN:
            return fits, statuses
    fits, statuses = fit_multinomial(X, y, weight[None], np.array([[0, len(X)]]), ridges, classes)
    return fits[0], statuses[0]
