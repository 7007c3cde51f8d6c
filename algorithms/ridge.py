"""Choosing LR's penalty by cross-validation."""

import math
import warnings

import numpy as np

from algorithms import multinomial
from algorithms.kernels.ridge_path import held_out_losses
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.routing.facts import NO_FACTS, InnerFolds, RowFacts

_FOLDS = 10
MANY_FEATURES = 256
"""From this many features, a fit uses gradients and avoids Hessians."""
# The penalties to try, as 1 / (rows * C). A tie goes to the first, which is the strongest.
_LAMBDAS = np.append(64 * 0.5 ** np.arange(24), 0)


def candidates(total_weight: float) -> Floats:
    """Return the values of C to try, in increasing order. The last is infinity."""
    return np.append(1 / (total_weight * _LAMBDAS[:-1]), math.inf)


def folds_of(y: Ints, facts: RowFacts = NO_FACTS) -> InnerFolds:
    """Return the inner folds on which C is tuned.

    The shuffle is fixed, so a fit depends only on its rows, and corrections can share the fit.
    """
    return facts.inner_folds(y, _FOLDS, np.random.Generator(np.random.PCG64(0)))


def tuned_c(X: Floats, y: Ints, weight: Floats, facts: RowFacts, compiled: bool) -> float:
    """Return the C that has the lowest weighted log loss out of fold."""
    counted = np.flatnonzero(weight > 0)
    X, y, weight = X[counted], np.unique(y[counted], return_inverse=True)[1], weight[counted]
    # With more than two classes, a class with a single row still leaves the others to tune on.
    if np.count_nonzero(np.bincount(y) >= 2) < 2:
        warnings.warn(
            "the training set has only one minority row, so C was not tuned, and LR used C=1",
            stacklevel=4,
        )
        return 1.0
    if not (folds := folds_of(y, facts.take(counted))):
        warnings.warn(
            "the training set has too few groups or periods for inner folds, so C was not tuned, "
            "and LR used C=1",
            stacklevel=4,
        )
        return 1.0
    grid = candidates(float(weight.sum()))
    losses = (compiled_losses if compiled else _library_losses)(X, y, weight, folds, grid)
    return float(grid[losses.argmin()])


def compiled_losses(X: Floats, y: Ints, weight: Floats, folds: InnerFolds, grid: Floats) -> Floats:
    if y.max() > 1:
        return multinomial.path_losses(X, y, weight, folds, 1 / grid)
    if X.shape[1] >= MANY_FEATURES:
        from algorithms.many_features import path_losses

        return path_losses(X, y, weight, folds, 1 / grid)
    is_train, is_test = np.zeros((2, len(folds), len(y)), np.bool_)
    for fold, (train, test) in enumerate(folds):
        is_train[fold, train] = is_test[fold, test] = True
    return held_out_losses(X, y, weight, is_train, is_test, 1 / grid)


def _library_losses(X: Floats, y: Ints, weight: Floats, folds: InnerFolds, grid: Floats) -> Floats:
    from sklearn.linear_model import LogisticRegression

    losses = np.zeros(len(grid))
    for kept, held_out in folds:
        # At the usual tolerance, a warm start would not move between weak penalties.
        model = LogisticRegression(max_iter=1000, tol=1e-7, warm_start=True)
        for point, C in enumerate(grid):
            model.set_params(C=C).fit(X[kept], y[kept], weight[kept])
            own = np.take_along_axis(model.predict_proba(X[held_out]), y[held_out, None], axis=1)
            losses[point] -= weight[held_out] @ np.log(np.maximum(own[:, 0], np.finfo(float).tiny))
        if np.array_equal(model.predict(X[kept]), y[kept]):
            losses[-1] = math.inf  # Separable rows have no optimum without a penalty.
    return losses
