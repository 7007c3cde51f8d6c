"""A user's metrics. The stored manifests hold a hash of this code."""

import numpy as np


def missed(y_true, y_pred):
    """A count, so that a bootstrap's repeated rows must arrive repeated."""
    return float(np.sum(y_true > y_pred))


missed.better = "lower"


def separation(y_true, y_proba):
    return np.median(y_proba[y_true == 1]) - np.median(y_proba[y_true == 0])


separation.better = "higher"


def estimates(trial):
    return {
        "first_slope": trial.model.coef_[0, 0],
        "train_mean": trial.X_train[:, 0].mean() + trial.y_train.mean(),
        "test_mean": trial.X_test[:, 0].mean() + trial.y_test.mean(),
        "output_mean": trial.labels.mean() + trial.p.mean(),
        "dgp_share": np.nan if trial.dgp is None else trial.dgp.weights[1],
    }


estimates.better = {"first_slope": "higher"}
