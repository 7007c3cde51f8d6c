"""Single fits, beside the libraries' own with their default settings."""

import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import peer
from imblearn import over_sampling
from measuring import Line, in_turns, medians, seconds, speed_up
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from threadpoolctl import threadpool_limits

from algorithms import LR, SMOTE
from algorithms.ridge import candidates, folds_of

_SHAPES = [(rows, features) for rows in (100, 1000, 10_000, 100_000) for features in (2, 20, 200)]
_WIDE_SHAPES = [(180, 5000), (40, 30_000), (1000, 5000), (2000, 2000)]


def _fit_times(rows: int, features: int, correlated: int) -> list[float]:
    X, _, y, _ = peer.gaussian(0, rows, 0, features, block=correlated)
    works = [partial(model.fit, X, y) for model in (LR(), LogisticRegression())]
    in_turns(*works, rounds=1)
    return in_turns(*works, rounds=3 if rows * features > 1e6 else 5)


def one_fit() -> Iterator[Line]:
    """Time one fit on independent and on correlated features, and show the smaller speed-up."""
    for rows, features in _SHAPES:
        with threadpool_limits(1):
            cases = [_fit_times(rows, features, correlated) for correlated in (0, features)]
        ours, theirs = min(cases, key=lambda times: times[1] / times[0])
        yield speed_up(f"One fit, {rows:,} rows by {features}, against the library", ours, theirs)


def _peak_memory(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def wide_fit() -> Iterator[Line]:
    """Measure CPU time on wide, independent features. The peak memory includes the data."""
    for rows, features in _WIDE_SHAPES:
        X = np.random.default_rng(0).standard_normal((rows, features))
        y = (np.arange(rows) % 5 == 0).astype(np.int64)
        works = [partial(model.fit, X, y) for model in (LR(), LogisticRegression())]
        with threadpool_limits(1):
            in_turns(*works, rounds=1)
            times = medians(*(partial(seconds, w, time.process_time) for w in works), rounds=5)
            ours, theirs = ((X.nbytes + _peak_memory(work)) / 1e6 for work in works)
        line = speed_up(f"One fit, {rows:,} rows by {features:,}, against the library", *times)
        yield line._replace(measured=f"{line.measured}; {ours:.0f} MB against {theirs:.0f} MB")


def tuned_ridge() -> Iterator[Line]:
    """Measure the CPU time of tuning a ridge penalty, on the same folds and grid."""
    X, _, y, _ = peer.gaussian(0, 2500, 0, 12, block=0)
    ours = LR(C="cv")
    theirs = LogisticRegressionCV(
        Cs=candidates(len(y)),
        cv=folds_of(y),
        scoring="neg_log_loss",
    )
    works = [partial(model.fit, X, y) for model in (ours, theirs)]
    # Some versions warn of new defaults, and the arguments that silence them are not in all.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=FutureWarning):
        in_turns(*works, rounds=1)
        times = medians(*(partial(seconds, work, time.process_time) for work in works), rounds=5)
    if not np.allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=0, atol=0.01):
        raise SystemExit(f"The library disagrees: its C is {theirs.C_}, and ours is {ours.C_}.")
    yield speed_up("Tuned ridge, 2,500 rows by 12, against the library", *times)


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
            peak = _peak_memory(ours)
            times = in_turns(ours, theirs)
        line = speed_up(f"SMOTE, 20,000 minority rows by {features}, against the library", *times)
        yield line._replace(measured=f"{line.measured}; {peak / 1e6:.0f} MB")
