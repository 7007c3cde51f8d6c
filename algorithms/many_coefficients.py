"""The multinomial fit where classes times features is too large for a Hessian.

It is still Newton's method, but conjugate gradients find each step from products with the Hessian,
which is never built. Memory stays in proportion to the table, the posteriors and the coefficients.
"""

import math

import numpy as np

from algorithms.kernels.newton import CONVERGED, NOT_FINITE, SEPARATED, STALLED
from algorithms.many_features import RowSpace
from simulation_infrastructure.numerics import Floats, Ints

_MAX_STEPS, _MAX_HALVINGS, _MAX_PRODUCTS = 100, 50, 500
# Relative changes in the log-odds: one small enough to stop at, and one that is clearly not 0.
_LAST_MOVE, _CLEAR_MOVE = 1e-6, 1e-3
# A rotation takes time in the cube of the table's shorter side.
_LONGEST_SIDE_TO_ROTATE = 1000


class _Design:
    """The design matrix: centred and scaled features, and then a column of ones.

    Where it is affordable, the features are also rotated to be uncorrelated. Conjugate gradients
    need few products on such columns. `penalty` holds each column's penalty at a ridge of 1.
    """

    def __init__(self, X: Floats, weight: Floats, ridge: float) -> None:
        rotates, shares = min(X.shape) <= _LONGEST_SIDE_TO_ROTATE, weight / weight.sum()
        self._space = RowSpace(X) if rotates and X.shape[1] > len(X) else None
        X = X if self._space is None else self._space.rows
        self._centres = np.where(np.ptp(X, axis=0) > 0, shares @ X, X[0])
        columns = X - self._centres
        spreads = np.sqrt(np.einsum("i,ij,ij->j", shares, columns, columns) + ridge / weight.sum())
        if not np.isfinite(spreads).all():
            raise FloatingPointError
        self._scales = 1 / np.where(spreads > 0, spreads, math.inf)
        columns *= self._scales
        penalty, self._rotation = self._scales**2, None
        if rotates:
            # `basis` makes covariance plus penalty the identity. `turn` makes each part diagonal.
            curvature = (columns.T * shares) @ columns + np.diag(penalty * ridge / weight.sum())
            sizes, basis = np.linalg.eigh(curvature)
            is_spanned = sizes > 1e-13 * sizes[-1]
            basis = basis[:, is_spanned] / np.sqrt(sizes[is_spanned])
            turn = np.linalg.eigh((basis.T * penalty) @ basis)[1]
            self._rotation = basis @ turn
            columns, penalty = columns @ self._rotation, penalty @ self._rotation**2
        self.columns = np.column_stack([columns, np.ones(len(X))])
        self.penalty = np.append(penalty, 0)

    def restored(self, beta: Floats) -> Floats:
        """Convert each class's coefficients for `columns` to slopes and an intercept for X."""
        slopes = beta[:, :-1] if self._rotation is None else beta[:, :-1] @ self._rotation.T
        slopes = slopes * self._scales
        fit = np.column_stack([slopes, beta[:, -1] - slopes @ self._centres])
        return fit if self._space is None else np.array([*map(self._space.restored, fit)])


class _Search:
    """The state of Newton's method. Each array has a row for each class.

    Each column of `beta` sums to 0.
    """

    def __init__(self, design: _Design, y: Ints, weight: Floats) -> None:
        self._columns, self._squares = design.columns, np.square(design.columns)
        self._unit_penalty, self._weight, self._own = design.penalty, weight, (y, np.arange(len(y)))
        intercepts = np.log(np.bincount(y, weight))
        self.beta = np.zeros((len(intercepts), len(design.penalty)))
        self.beta[:, -1] = intercepts - intercepts.mean()

    def minimise(self, ridge: float) -> int:
        """Move `beta` to the minimum and return the status."""
        penalty, weight = ridge * self._unit_penalty, self._weight
        scores = self.beta @ self._columns.T
        objective, p = self._evaluate(self.beta, scores, penalty)
        for _ in range(_MAX_STEPS):
            # A loss below this puts every row far on its own side of every boundary.
            if ridge == 0 and objective < 0.01 * weight[weight > 0].min():
                return SEPARATED
            misses = -p * weight
            misses[self._own] = 0
            misses[self._own] = -misses.sum(axis=0)
            descent = misses @ self._columns - penalty * self.beta
            step, is_solved = self._newton_step(p, penalty, descent, objective)
            change = step @ self._columns.T
            move = np.max(np.abs(change) / (1 + np.abs(scores)))
            if move < _LAST_MOVE:
                self.beta += step
                return CONVERGED if is_solved else STALLED
            if ridge == 0 and np.vdot(step, descent) < 1e-8 * weight.mean() and move > _CLEAR_MOVE:
                return SEPARATED
            for _ in range(_MAX_HALVINGS):
                after, p = self._evaluate(self.beta + step, scores + change, penalty)
                if after <= objective * (1 + 1e-11):
                    break
                step, change = step / 2, change / 2
            else:
                return STALLED
            self.beta, scores, objective = self.beta + step, scores + change, after
        return STALLED

    def _evaluate(self, beta: Floats, scores: Floats, penalty: Floats) -> tuple[float, Floats]:
        """Return the penalised loss and the posteriors."""
        gaps = scores - scores.max(axis=0)
        odds, likeliest = np.exp(gaps), (gaps.argmax(axis=0), self._own[1])
        odds[likeliest] = 0
        others = odds.sum(axis=0)
        odds[likeliest] = 1
        loss = self._weight @ (np.log1p(others) - gaps[self._own])
        return float(loss + np.sum(penalty * beta**2) / 2), odds / (1 + others)

    def _newton_step(
        self, p: Floats, penalty: Floats, descent: Floats, objective: float
    ) -> tuple[Floats, bool]:
        """Find Newton's step by conjugate gradients, and say whether it is accurate enough.

        The required accuracy rises near the minimum.
        """
        weighted = p * self._weight
        diagonal = (weighted * (1 - p)) @ self._squares + penalty
        diagonal = np.where(diagonal > 0, diagonal, math.inf)
        step, direction = np.zeros((2, *descent.shape))
        residual, last, enough = descent.copy(), math.inf, None
        for _ in range(_MAX_PRODUCTS):
            residual -= residual.mean(axis=0)
            scaled = residual / diagonal
            size = float(np.vdot(residual, scaled))
            if enough is None:
                enough = size * min(max(math.sqrt(size / objective), 1e-6), 0.03)
            if size <= enough:
                return step, True
            direction, last = scaled - scaled.mean(axis=0) + size / last * direction, size
            change = direction @ self._columns.T
            change -= np.einsum("ki,ki->i", p, change)
            product = (change * weighted) @ self._columns + penalty * direction
            if not (bend := np.vdot(direction, product)) > 0:
                break
            step += size / bend * direction
            residual -= size / bend * product
        return step, False


def fit_without_hessians(X: Floats, y: Ints, weight: Floats, ridges: Floats) -> tuple[Floats, Ints]:
    """Return the coefficients and status at each of the decreasing `ridges`.

    Each fit starts from the one before.
    """
    fits = np.zeros((len(ridges), y.max() + 1, X.shape[1] + 1))
    statuses = np.full(len(ridges), NOT_FINITE)
    with np.errstate(all="ignore"):
        try:
            design = _Design(X, weight, ridges[0])
        except FloatingPointError:
            return fits, statuses
        search = _Search(design, y, weight)
        for point, ridge in enumerate(ridges):
            statuses[point] = search.minimise(ridge)
            fits[point] = design.restored(search.beta)
    return fits, statuses
