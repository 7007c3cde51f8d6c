"""What the DGPs share in drawing a stack, which is many datasets along a first axis."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from dgps.pcg64 import Streams
from dgps.seeds import Seed, check_seed
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Split


class _DrawsFromAnySeed(Protocol):
    def _sample_stack(self, seeds: Sequence[Seed]) -> Split: ...


def sample_one(dgp: _DrawsFromAnySeed, seed: Seed) -> Split:
    check_seed(seed)
    X_train, X_test, y_train, y_test = dgp._sample_stack([seed])
    return X_train[0], X_test[0], y_train[0], y_test[0]


def softmax_in_place(scores: Floats) -> Floats:
    """Turn log-odds, indexed by class and then by row, into probabilities."""
    scores -= scores.max(axis=0)
    with np.errstate(under="ignore"):
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
    return scores


def choices(chances: Floats, uniforms: Floats) -> Ints:
    """Turn each uniform draw into a choice among 0, 1, 2 and so on.

    `chances[k]` is the chance of k: one number, or an array with a number for each draw.
    """
    chosen, total = np.zeros(uniforms.shape, np.int64), np.zeros(chances.shape[1:])
    for chance in chances[:-1]:
        total += chance
        chosen += total <= uniforms
    return chosen


def with_noise(X: Floats, streams: Streams, n_noise_features: int) -> Floats:
    """Append standard normal columns. Call this last, so that the other draws stay the same."""
    if not n_noise_features:
        return X
    datasets, rows, _ = X.shape
    noise = streams.draw(normals=rows * n_noise_features)[1]
    return np.concatenate([X, noise.reshape(datasets, rows, -1)], axis=2)


def split_at(n_train: int, X: Floats, y: Ints) -> Split:
    """Split each dataset into training and test rows. A stack of one dataset is not copied."""
    packed = np.ascontiguousarray
    train, test = np.s_[:, :n_train], np.s_[:, n_train:]
    return packed(X[train]), packed(X[test]), packed(y[train]), packed(y[test])
