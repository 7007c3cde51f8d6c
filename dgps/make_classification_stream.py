"""The datasets of scikit-learn's make_classification and stratified split, without scikit-learn.

Importing and calling the library costs more than all the fits of a small study. These functions
consume the same random stream in the same order, and the tests hold them to equal output.
"""

import threading
from collections.abc import Sequence

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints

# With more, scikit-learn picks the hypercube's corners by another method.
MOST_INFORMATIVE = 7


class _PerThread(threading.local):
    stream: np.random.RandomState | None = None


_per_thread = _PerThread()


def _stream(seed: int) -> np.random.RandomState:
    """RandomState(seed). Reseeding one is ten times cheaper than making one."""
    if _per_thread.stream is None:
        _per_thread.stream = np.random.RandomState()
    _per_thread.stream.seed(seed)
    return _per_thread.stream


def make_classification(
    seed: int,
    rows: int,
    weights: Sequence[float],
    features: int,
    informative: int,
    clusters_per_class: int,
    class_sep: float,
    flip_y: float,
) -> tuple[Floats, Ints]:
    """The library's, with no redundant or repeated features, shift or scale."""
    random = _stream(seed)
    clusters = 2 * clusters_per_class
    sizes = [int(rows * weight / clusters_per_class) for weight in weights] * clusters_per_class
    for spare in range(rows - sum(sizes)):
        sizes[spare % clusters] += 1

    is_every_corner = clusters == 2**informative
    corners = np.arange(clusters) if is_every_corner else random.permutation(2**informative)
    bits = corners[:clusters, None] >> np.arange(informative - 1, -1, -1) & 1
    centres = np.where(bits, class_sep, -class_sep)

    X = random.standard_normal((rows, informative))
    distortions = 2 * random.random_sample((clusters, informative, informative)) - 1
    first = 0
    for size, distortion in zip(sizes, distortions, strict=True):
        X[first : first + size] = X[first : first + size].dot(distortion)
        first += size
    X += centres.repeat(sizes, axis=0)
    if features > informative:
        X = np.hstack([X, random.standard_normal((rows, features - informative))])

    y = (np.arange(clusters, dtype=np.int64) & 1).repeat(sizes)
    (relabelled,) = (random.random_sample(rows) < flip_y).nonzero()
    y[relabelled] = random.randint(2, size=len(relabelled))

    order = random.permutation(rows)
    return X.take(order, axis=0).take(random.permutation(features), axis=1), y.take(order)


def split_by_class(seed: int, y: Ints, n_train: int) -> tuple[Ints, Ints]:
    """The training and test rows of a stratified train_test_split.

    Unlike the library, it accepts a class with one row or none.
    """
    random = _stream(seed)
    members = [(y == label).nonzero()[0] for label in (0, 1)]
    quotas = _apportion(random, [len(rows) for rows in members], n_train)
    # The library apportions the test rows too. That changes nothing, but can use random numbers.
    left = [len(rows) - quota for rows, quota in zip(members, quotas, strict=True)]
    _apportion(random, left, len(y) - n_train)
    for rows in members:
        random.shuffle(rows)
    train = np.concatenate([members[0][: quotas[0]], members[1][: quotas[1]]])
    test = np.concatenate([members[0][quotas[0] :], members[1][quotas[1] :]])
    random.shuffle(train)
    random.shuffle(test)
    return train, test


def _apportion(random: np.random.RandomState, counts: list[int], seats: int) -> list[int]:
    """Share `seats` between two classes by largest remainder, with a tie drawn by lot."""
    shares = [count / sum(counts) * seats for count in counts]
    quotas = [int(share) for share in shares]
    remainders = [share % 1 for share in shares]
    if sum(quotas) < seats:
        is_tie = remainders[0] == remainders[1]
        ranking = random.permutation(2) if is_tie else np.argsort(remainders)[::-1]
        for label in ranking[: seats - sum(quotas)]:
            quotas[label] += 1
    return quotas
