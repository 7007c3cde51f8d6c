"""The peer for scikit-learn's learners: a careful joblib loop.

It skips validation, calls `predict_proba` once, takes its metrics from NumPy, and imports only what
it uses. As a program, it takes a learner, "alone" or "SMOTE", and a number of replicates.
"""

import sys
from importlib import import_module

import numpy as np
from joblib import Parallel, delayed, parallel_config
from scipy.special import ndtri
from sklearn import config_context

WORKERS = 2
METRICS = ["gm", "auc", "brier"]
_LEARNERS = {
    "forest": ("sklearn.ensemble", "RandomForestClassifier"),
    "boosting": ("sklearn.ensemble", "HistGradientBoostingClassifier"),
    "neighbours": ("sklearn.neighbors", "KNeighborsClassifier"),
}


def learner_class(learner: str) -> type:
    module, name = _LEARNERS[learner]
    return getattr(import_module(module), name)


def replicate(seed: int, learner: str, correction: str) -> list[float]:
    """Return GM, AUC and the Brier score on one dataset of the default Gaussian DGP."""
    random = np.random.default_rng(seed)
    y = (random.random(800) < 0.1).astype(int)
    X = random.standard_normal((800, 2)) + ndtri(0.85) * y[:, None]
    X, X_test, y, y_test = X[:600], X[600:], y[:600], y[600:]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if correction == "SMOTE":
            from imblearn.over_sampling import SMOTE

            X, y = SMOTE(random_state=seed).fit_resample(X, y)
        options = {} if learner == "neighbours" else {"random_state": seed}
        p = learner_class(learner)(**options).fit(X, y).predict_proba(X_test)[:, 1]
    positives, negatives = p[y_test == 1], p[y_test == 0]
    gm = np.sqrt(np.mean(positives > 0.5) * np.mean(negatives <= 0.5))
    auc = (1 + np.sign(positives[:, None] - negatives).mean()) / 2
    return [gm, auc, np.mean((p - y_test) ** 2)]


if __name__ == "__main__":
    import library_loop  # The workers import functions by their module's name.

    *study, count = sys.argv[1:]
    calls = (delayed(library_loop.replicate)(seed, *study) for seed in range(int(count)))
    with parallel_config("loky", inner_max_num_threads=1):
        print(np.mean(Parallel(WORKERS)(calls), axis=0))
