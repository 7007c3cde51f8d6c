"""The logistic fit for hundreds of features or more, where even one Hessian costs too much.

L-BFGS needs only gradients, and the penalty bounds the error that is left: the slopes are at most
|gradient| / ridge from the optimum. If that bound stays too large, the caller uses Newton's method.
`RowSpace` then reduces a wide table, so that no matrix of features by features is needed.
"""

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from scipy import linalg

from algorithms.kernels.newton import CONVERGED, NOT_FINITE, SEPARATED, STALLED
from algorithms.kernels.wide_gradient import loss_and_gradient
from algorithms.quasi_newton import Search, is_shorter
from simulation_infrastructure.numerics import Floats, Ints

_ERROR_BOUND = 1e-6
# In tuning, the error allowed in the slopes, as a share of their length.
_TUNING_ERROR = 1e-3
_LEAST_STEPS = 150
# The sample that shows how the columns vary has at most 64 rows, and at most a quarter of all.
_MOST_SAMPLED, _LEAST_STRIDE = 64, 4
# A column or a direction with this multiple of the typical variance is scaled down.
_LARGE_VARIANCE = 3


class GradientFit:
    """Fits of one dataset by L-BFGS, for any penalty. A row that is held out has weight 0.

    L-BFGS is slow where a few columns or directions vary far more than the others, so those are
    scaled down. The others share one scale, since wide data converges fastest that way.

    Attributes:
        flat: The coefficients of the best fit without slopes.
    """

    def __init__(self, X: Floats, y: Ints, weight: Floats) -> None:
        self._data, shares = (X, y, weight), weight / weight.sum()
        prevalence = float(shares @ y)
        self._curvature = float(weight.sum()) * prevalence * (1 - prevalence)
        self.flat = np.append(np.zeros(X.shape[1]), np.log(prevalence) - np.log1p(-prevalence))
        # A loss below this puts every row far on its own side of the boundary.
        self._separating_loss = 0.01 * float(weight[weight > 0].min())

        self._centres = shares @ X
        sample = X[:: max(len(X) // _MOST_SAMPLED + 1, _LEAST_STRIDE)] - self._centres
        variances = np.einsum("ij,ij->j", sample, sample) / len(sample)
        self._magnitude = math.sqrt(np.mean(variances + self._centres**2))
        typical = np.median(variances[variances > 0]) if (variances > 0).any() else 1.0
        self._scales = np.append(np.maximum(variances, _LARGE_VARIANCE * typical) ** -0.5, 1)
        sample *= self._scales[:-1]
        self._factors = self._strong_factors(sample, shares)
        total = float(variances @ self._scales[:-1] ** 2)
        self._other_variance = max(total - np.sum(self._factors**2), 0.01 * total) / min(X.shape)

    def _strong_factors(self, sample: Floats, shares: Floats) -> Floats:
        """Find the directions in which the scaled features vary most.

        The result F has orthogonal rows, and F'F is the covariance along those directions. The
        sample suggests the directions, and Nystrom's approximation measures them on all rows.
        """
        X, scales, products = self._data[0], self._scales[:-1], sample @ sample.T
        if not (np.isfinite(products).all() and math.isfinite(self._magnitude)):
            raise FloatingPointError
        sizes, mixtures = np.linalg.eigh(products)
        is_strong = sizes > max(_LARGE_VARIANCE * np.median(sizes), 1e-9 * sizes[-1])
        if not is_strong.any():
            return np.empty((0, X.shape[1]))
        directions, roots = mixtures[:, is_strong].T @ sample * scales, np.sqrt(shares)[:, None]
        scores = np.linalg.qr(roots * (X @ directions.T - directions @ self._centres))[0] * roots
        factors = (scores.T @ X - np.outer(scores.sum(axis=0), self._centres)) * scales
        return np.asarray(np.linalg.eigh(factors @ factors.T)[1].T @ factors)

    def fit(self, ridge: float, start: Floats, share: float = 0) -> tuple[Floats, int]:
        """Return the coefficients, with the intercept last, and the status.

        STALLED means that the fit could not be shown to be optimal. A `share` above 0 allows an
        error of that share of the length of the slopes.
        """
        factors, scales = self._factors, self._scales
        variance = self._other_variance + ridge / self._curvature * scales[:-1].max() ** 2
        strengths = variance + np.sum(factors**2, axis=1)
        # Large values in X magnify an error in the slopes.
        error = _ERROR_BOUND / max(self._magnitude, 1)

        def solve(gradient: Floats) -> Floats:
            step = gradient / self._curvature
            step[:-1] -= (factors @ step[:-1] / strengths).dot(factors)
            step[:-1] /= variance
            return step

        def is_settled() -> bool:
            if ridge == 0:
                return search.objective < self._separating_loss
            allowed = error + share * np.linalg.norm((search.point * scales)[:-1])
            return bool(np.linalg.norm(search.gradient / scales) < allowed * ridge)

        def is_done(step: Floats) -> bool:
            return is_settled() or is_shorter(0.01 * error if ridge == 0 else 1e-15, step)

        point = np.append(start[:-1], start[-1] + start[:-1] @ self._centres) / scales
        search = Search(loss_and_gradient, self._data, self._centres, scales, ridge, point)
        with suppress(FloatingPointError):
            # Newton's method costs about as much as this many steps.
            search.travel(solve, _LEAST_STEPS + min(self._data[0].shape) // 2, is_done)
        coefficients = search.point * scales
        coefficients[-1] -= coefficients[:-1] @ self._centres
        return coefficients, (CONVERGED if ridge else SEPARATED) if is_settled() else STALLED


def fit_by_gradients(X: Floats, y: Ints, weight: Floats, ridge: float) -> tuple[Floats, int]:
    """Fit one dataset at one penalty. The result is as in `GradientFit.fit`."""
    with np.errstate(all="ignore"):
        try:
            fits = GradientFit(X, y, weight)
        except FloatingPointError:
            return np.zeros(X.shape[1] + 1), NOT_FINITE
        return fits.fit(ridge, fits.flat)


def path_losses(
    X: Floats, y: Ints, weight: Floats, folds: Iterable[tuple[Ints, Ints]], ridges: Floats
) -> Floats:
    """Return the weighted out-of-fold log loss at each of the decreasing `ridges`.

    The loss is infinite where a fold has no optimum, or where X is not finite.
    """
    losses = np.zeros(len(ridges))
    with np.errstate(all="ignore"):
        if not np.isfinite(X.sum()):
            return losses + math.inf
        rows = RowSpace(X).rows if X.shape[1] > 2 * len(X) else X
        for train, test in folds:
            kept, held_out, signs = np.zeros(len(y)), rows[test], 2 * y[test] - 1
            kept[train] = weight[train]
            try:
                fits = GradientFit(rows, y, kept)
            except FloatingPointError:
                return losses + math.inf
            start = last = fits.flat
            for point, ridge in enumerate(ridges):
                found, status = fits.fit(ridge, start, _TUNING_ERROR)
                # Extrapolate from the last two fits to get the next start.
                start, last = (2 * found - last if point else found), found
                margins = signs * (held_out @ found[:-1] + found[-1])
                loss = weight[test] @ np.logaddexp(0, -margins)
                losses[point] += math.inf if status == SEPARATED else loss
    return losses


class RowSpace:
    """The rows of a wide X, in coordinates of the space that they span.

    The best slopes lie in that space, and a rotation leaves the penalty as it is. So a fit to
    `rows`, which has no more columns than rows, gives the fit to X.
    """

    def __init__(self, X: Floats) -> None:
        self._centres = X.mean(axis=0)
        self._basis, triangle = linalg.qr(
            (X - self._centres).T, overwrite_a=True, mode="economic", check_finite=False
        )
        # Without a penalty, a fit would use directions that hold only rounding errors.
        sizes = np.abs(triangle).max(axis=1)
        triangle[sizes < 1e-14 * sizes.max()] = 0
        self.rows: Floats = np.ascontiguousarray(triangle.T)

    def restored(self, coefficients: Floats) -> Floats:
        """Convert the coefficients for `rows` to slopes and an intercept for X."""
        slopes = self._basis @ coefficients[:-1]
        return np.append(slopes, coefficients[-1] - slopes @ self._centres)
