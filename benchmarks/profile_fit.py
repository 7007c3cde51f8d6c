"""Where one fit's time goes, and what accuracy it buys: profile_fit.py ROWS FEATURES"""

import cProfile
import pstats
import sys
from functools import partial

import numpy as np
import peer
from measuring import duration, in_turns
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from algorithms import LR


def main(rows: int, features: int) -> None:
    X, _, y, _ = peer.gaussian(0, rows, 0, features, block=features)
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-13).fit(X, y).coef_
    models = {
        "imbsim": LR(),
        "scikit-learn": LogisticRegression(),
        "scikit-learn, tol=1e-9": LogisticRegression(tol=1e-9, max_iter=1000),
        "scikit-learn, newton-cholesky": LogisticRegression(solver="newton-cholesky", tol=1e-7),
    }
    times = in_turns(*(partial(model.fit, X, y) for model in models.values()), rounds=7)
    for (name, model), time in zip(models.items(), times, strict=True):
        print(
            f"{name:30}{duration(time):>9}, largest error {np.abs(model.coef_ - exact).max():.0e}"
        )
    with cProfile.Profile() as profile:
        for _ in range(10):
            LR().fit(X, y)
    pstats.Stats(profile).strip_dirs().sort_stats("tottime").print_stats(4)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*map(int, sys.argv[1:]))
