"""The logistic fit for large data, where a Hessian costs as much as many gradients.

A rough fit to some of the rows gives a starting point and a Hessian, which BLAS computes. That
Hessian preconditions L-BFGS on all rows, and bounds the error that is left. If the bound stays too
large, the caller uses Newton's method, which can also say what went wrong.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import logistic_terms

Solve = Callable[[Floats], Floats]
History = deque[tuple[Floats, Floats, float]]  # Steps, changes of gradient, and their products.
Data = tuple[Floats, Ints, Floats]  # X, y and the rows' weights.

# Sizes in standardised coefficients. The last step is taken, so the error is a fraction of it.
_ROUGH_STEP, _LAST_STEP, _ERROR_BOUND = 8e-3, 1e-7, 1e-6
_ROUGH_STEPS, _STEPS, _ROUNDS, _HALVINGS = 10, 16, 8, 20
_STEPS_REMEMBERED = 16
_SAMPLE_ROWS_PER_FEATURE, _LONGEST_STRIDE = 75, 9
# A Hessian from further away than this says little about the curvature here.
_FARTHEST_HESSIAN = 0.5
_ROWS_AT_A_TIME, _ROWS_IN_CACHE = 1024, 32


class Search:
    """A search for the optimum, in centred and scaled coordinates, with the intercept last."""

    def __init__(
        self,
        loss: Callable[..., float],
        data: Data,
        centres: Floats,
        scales: Floats,
        ridge: float,
        start: Floats,
    ) -> None:
        """`loss` is a kernel with the arguments of `_loss_and_gradient`."""
        self._loss, self._data, self._centres, self._scales = loss, data, centres, scales
        self._penalty = ridge * np.append(np.square(scales[:-1]), 0.0)
        self._curvature = np.empty(len(data[0]))
        self.point = start
        self.objective, self.gradient = self._evaluate(start)

    def _evaluate(self, point: Floats) -> tuple[float, Floats]:
        gradient, shrinkage = np.empty(len(point)), self._penalty * point
        coefficients = point * self._scales
        loss = self._loss(*self._data, self._centres, coefficients, gradient, self._curvature)
        return loss + float(shrinkage @ point) / 2, gradient * self._scales + shrinkage

    def travel(self, solve: Solve, steps: int, is_done: Callable[[Floats], bool]) -> Floats | None:
        """Take L-BFGS steps until `is_done(step)`, and return that step, which is not yet taken."""
        history: History = deque(maxlen=_STEPS_REMEMBERED)
        for _ in range(steps):
            step = -_two_loops(self.gradient, history, solve)
            if is_done(step):
                return step
            for _ in range(_HALVINGS):
                objective, gradient = self._evaluate(self.point + step)
                if objective <= self.objective * (1 + 1e-11):
                    break
                step /= 2
            else:
                raise FloatingPointError
            change = gradient - self.gradient
            if (bend := float(step @ change)) > 0:
                history.append((step, change, bend))
            self.point, self.objective, self.gradient = self.point + step, objective, gradient
        return None

    def newton(self, factor: int) -> Solve | None:
        """Return a function that multiplies a vector by the inverse of `factor` * Hessian.

        The result is None if the Hessian is singular or nearly so.
        """
        X, roots, size = self._data[0], np.sqrt(self._curvature), len(self.point)
        hessian, buffer = np.zeros((size, size)), np.empty((min(len(X), _ROWS_AT_A_TIME), size))
        for first in range(0, len(X), _ROWS_AT_A_TIME):
            rows = slice(first, first + _ROWS_AT_A_TIME)
            design = buffer[: len(roots[rows])]
            _fill_design(X[rows], self._centres, self._scales, roots[rows], design)
            hessian += design.T @ design
        hessian.flat[:: size + 1] += self._penalty
        lower, failed = lapack.dpotrf(hessian.T, lower=True, clean=False)
        if failed or not np.all(np.square(lower.diagonal()) > 1e-10 * hessian.diagonal()):
            return None
        return lambda vector: lapack.dpotrs(lower, vector / factor, lower=True)[0]


def is_shorter(limit: float, step: Floats) -> bool:
    return bool(np.abs(step).max() < limit)


def _two_loops(gradient: Floats, history: History, solve: Solve) -> Floats:
    """Multiply the gradient by L-BFGS's inverse Hessian, with the two-loop recursion."""
    direction, shares = gradient.copy(), []
    for step, change, bend in reversed(history):
        shares.append(step @ direction / bend)
        direction -= shares[-1] * change
    direction = solve(direction)
    if history:
        _, change, bend = history[-1]
        direction *= bend / (change @ solve(change))
    for (step, change, bend), share in zip(history, reversed(shares), strict=True):
        direction += (share - change @ direction / bend) * step
    return direction


def fit_large(X: Floats, y: Ints, weight: Floats, ridge: float, coefficients: Floats) -> bool:
    """Fill `coefficients`, with the intercept last. Return False if the optimum is in doubt."""
    with np.errstate(all="ignore"):
        share = float(weight @ y / weight.sum())
        curvature = float(weight.sum()) * share * (1 - share)
        sample = X[:: len(X) // 256 + 1]
        centres, spreads = sample.mean(axis=0), np.sqrt(sample.var(axis=0) + ridge / curvature)
        scales = np.append(1 / np.where(np.ptp(sample, axis=0) > 0, spreads, 1.0), 1.0)
        start = np.append(np.zeros(X.shape[1]), np.log(share) - np.log1p(-share))
        stride = min(max(len(X) // (_SAMPLE_ROWS_PER_FEATURE * X.shape[1]), 1), _LONGEST_STRIDE)
        data, rows = (X, y, weight), slice(None, None, stride)
        some = (X[rows].copy(), y[rows].copy(), weight[rows].copy()) if stride > 1 else data
        search = partial(Search, _loss_and_gradient)
        try:
            rough = search(some, centres, scales, ridge / stride, start)
            is_close = partial(is_shorter, _ROUGH_STEP)
            rough.travel(partial(np.multiply, stride / curvature), _ROUGH_STEPS, is_close)
            whole = search(data, centres, scales, ridge, rough.point) if stride > 1 else rough
            optimum = _refine(whole, rough.newton(stride), stride)
        except FloatingPointError:
            return False
    if optimum is None:
        return False
    coefficients[:] = optimum * scales
    coefficients[-1] -= coefficients[:-1] @ centres
    return True


def _refine(search: Search, solve: Solve | None, stride: int) -> Floats | None:
    for _ in range(_ROUNDS):
        if solve is None:
            solve, stride = search.newton(1), 1
        if solve is None:
            return None
        origin = search.point
        step = search.travel(solve, _STEPS, partial(is_shorter, _LAST_STEP))
        # The Hessian of some rows is at most that of all rows, so its Newton step bounds the error.
        bound = stride * np.abs(solve(search.gradient)).max()
        is_near = np.abs(search.point - origin).max() < _FARTHEST_HESSIAN
        if step is not None and bound < _ERROR_BOUND and is_near:
            return search.point + step
        solve = None
    return None


@kernel
def _loss_and_gradient(
    X: Floats,
    y: Ints,
    weight: Floats,
    centres: Floats,
    coefficients: Floats,
    gradient: Floats,
    curvature: Floats,
) -> float:
    """Return the log loss, and fill `gradient` (intercept last) and each row's `curvature`.

    The loss is NaN if X is not finite. A few rows are handled at a time, so that each is still in
    the processor's cache when the gradient needs it.
    """
    rows, features = X.shape
    pulls, slopes = np.empty(_ROWS_IN_CACHE), np.zeros(features)
    total, total_pull, broken = 0.0, 0.0, 0
    for first in range(0, rows, _ROWS_IN_CACHE):
        count = min(_ROWS_IN_CACHE, rows - first)
        labels, weights, bends = y[first:], weight[first:], curvature[first:]
        for i in range(count):
            row, log_odds = X[first + i], 0.0
            for j in range(features):
                log_odds += (row[j] - centres[j]) * coefficients[j]
            pulls[i] = log_odds + coefficients[features]
        for i in range(count):
            broken += not abs(pulls[i]) < math.inf
            sign = 2.0 * labels[i] - 1.0
            loss, miss, bend = logistic_terms(sign * pulls[i])
            total += weights[i] * loss
            pulls[i] = -sign * weights[i] * miss
            total_pull += pulls[i]
            bends[i] = weights[i] * bend
        for i in range(count):
            row, pull = X[first + i], pulls[i]
            for j in range(features):
                slopes[j] += pull * (row[j] - centres[j])
    for j in range(features):
        gradient[j] = slopes[j]
    gradient[features] = total_pull
    return math.nan if broken else total


@kernel
def _fill_design(X: Floats, centres: Floats, scales: Floats, roots: Floats, design: Floats) -> None:
    """Fill `design` so that design.T @ design is the Hessian.

    Each row holds the standardised features and a 1, multiplied by its entry of `roots`.
    """
    features = X.shape[1]
    for i in range(len(X)):
        row, filled, root = X[i], design[i], roots[i]
        for j in range(features):
            filled[j] = (row[j] - centres[j]) * scales[j] * root
        filled[features] = root
