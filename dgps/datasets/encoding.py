"""Imputing, scaling and one-hot encoding, all learnt from a fold's training rows alone."""

import numpy as np

from dgps.datasets.dataset import Dataset
from simulation_infrastructure.numerics import Floats, Ints


def encode_fold(
    dataset: Dataset, train: Ints, test: Ints
) -> tuple[Floats, Floats, tuple[tuple[int, int], ...]]:
    """X_train, X_test, and the (start, stop) columns of each one-hot group."""
    rows = dataset.features[np.concatenate([train, test])]
    is_category = np.array(dataset.is_category)
    parts = [_standardised(rows[:, ~is_category], len(train))]
    groups, start = [], parts[0].shape[1]
    for codes in np.nan_to_num(rows[:, is_category].T, nan=-1):
        # Missing is a category of its own. One that training never saw gets no column.
        parts.append(codes[:, None] == np.unique(codes[: len(train)]))
        groups.append((start, start := start + parts[-1].shape[1]))
    X = np.hstack(parts, dtype=np.float64)
    return X[: len(train)], X[len(train) :], tuple(groups)


def _standardised(numbers: Floats, n_train: int) -> Floats:
    """With a missing value as the training median."""
    for j in np.flatnonzero(np.isnan(numbers).any(axis=0)):
        missing = np.isnan(numbers[:, j])
        known = numbers[:n_train, j][~missing[:n_train]]
        numbers[missing, j] = np.median(known) if len(known) else 0.0
    training = numbers[:n_train]
    varies = training.min(axis=0) < training.max(axis=0)
    # Brought near 1 first, so that squares neither overflow nor vanish.
    numbers /= np.where(varies, np.abs(training).max(axis=0), np.inf)
    numbers -= training.mean(axis=0)
    numbers /= np.where(varies, training.std(axis=0), 1.0)
    return numbers
