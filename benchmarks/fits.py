"""Single fits, beside the libraries' own with their default settings."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
import peer
from imblearn import over_sampling
from measuring import Line, in_turns, speed_up
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from algorithms import LR, SMOTE

_SHAPES = [(rows, features) for rows in (100, 1000, 10_000, 100_000) for features in (2, 20, 200)]


def _fit_times(rows: int, features: int, correlated: int) -> list[float]:
    X, _, y, _ = peer.gaussian(0, rows, 0, features, block=correlated)
    works = [partial(model.fit, X, y) for model in (LR(), LogisticRegression())]
    in_turns(*works, rounds=1)
    return in_turns(*works, rounds=3 if rows * features > 1e6 else 5)


def one_fit() -> Iterator[Line]:
    """Of independent and of correlated features, the case less favourable to us is shown."""
    for rows, features in _SHAPES:
        with threadpool_limits(1):
            cases = [_fit_times(rows, features, correlated) for correlated in (0, features)]
        ours, theirs = min(cases, key=lambda times: times[1] / times[0])
        yield speed_up(f"One fit, {rows:,} rows by {features}, against the library", ours, theirs)


class _NoFit:
    """A base that learns nothing, so that only the resampling is timed."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.rows = len(y)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.zeros(len(X), int)


def large_smote() -> Iterator[Line]:
    for features in (2, 20):
        X = np.random.default_rng(0).standard_normal((80_000, features))
        y = (np.arange(len(X)) % 4 == 0).astype(np.int64)
        ours = partial(SMOTE(_NoFit(), random_state=0).fit, X, y)
        theirs = partial(over_sampling.SMOTE(random_state=0).fit_resample, X, y)
        with threadpool_limits(1):
            tracemalloc.start()
            ours()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            times = in_turns(ours, theirs)
        line = speed_up(f"SMOTE, 20,000 minority rows by {features}, against the library", *times)
        yield line._replace(measured=f"{line.measured}; {peak / 1e6:.0f} MB")
