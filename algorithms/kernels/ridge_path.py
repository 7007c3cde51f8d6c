"""The out-of-fold log loss of logistic regression along a path of penalties."""

import math

import numpy as np

from algorithms.kernels.newton import CONVERGED, minimise, multiply, objective, signed_design
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel


@kernel
def held_out_losses(
    X: Floats, y: Ints, weight: Floats, is_train: Bools, is_test: Bools, ridges: Floats
) -> Floats:
    """Return the weighted out-of-fold log loss at each of the decreasing `ridges`.

    The loss is infinite where a fold has no optimum. `is_train` and `is_test` are indexed by fold
    and row. The folds share one design, in which only the training rows have weight. Each fit
    starts from its fold's fit at the previous ridge, plus the change that the previous fold has
    just made.
    """
    rows, features = X.shape
    size, count = features + 1, len(is_train)
    centres, scales = np.empty(features), np.empty(features)
    design, weights = signed_design(X, y, weight, ridges[0], centres, scales)
    chunks, length = weights.shape
    kept, held_out = np.zeros((count, chunks, length)), np.zeros((count, chunks, length))
    mean_weight = 0.0
    for row in range(rows):
        mean_weight += weight[row] / rows
        for fold in range(count):
            kept[fold, row // length, row % length] = weight[row] * is_train[fold, row]
            held_out[fold, row // length, row % length] = weight[row] * is_test[fold, row]
    losses, betas, drift = np.zeros(len(ridges)), np.zeros((count, size)), np.zeros(size)
    beta, penalty, no_penalty = np.empty(size), np.zeros(size), np.zeros(size)
    margins = np.empty((chunks, length))
    for point in range(len(ridges)):
        ridge = ridges[point]
        for j in range(features):
            penalty[j] = ridge * scales[j] * scales[j]
        for fold in range(count):
            for j in range(size):
                beta[j] = betas[fold, j] + (drift[j] if fold else 0.0)
            if minimise(design, kept[fold], beta, penalty, ridge, mean_weight, 0.0) != CONVERGED:
                losses[point] = math.inf
                break
            for j in range(size):
                drift[j], betas[fold, j] = beta[j] - betas[fold, j], beta[j]
            multiply(design, beta, margins)
            losses[point] += objective(held_out[fold], margins, beta, no_penalty)
    return losses
