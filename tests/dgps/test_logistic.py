import math

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from dgps import LogisticDGP

ROWS = 400_000


@pytest.mark.parametrize(
    ("prevalence", "auc", "correlation"),
    [(0.5, 0.7, 0.0), (0.02, 0.85, 0.3), (0.1, 0.999, -0.2), (0.2, 0.5, 0.0)],
)
def test_has_the_auc_and_prevalence_asked_for(prevalence, auc, correlation):
    dgp = LogisticDGP(ROWS, 1, 4, prevalence, auc, correlation, 3)
    X, _, y, _ = dgp.sample(0)
    assert y.mean() == pytest.approx(prevalence, abs=4 * math.sqrt(prevalence / ROWS))
    # The variance of an AUC is at most auc * (1 - auc) over the size of the smaller class.
    bound = 4 * math.sqrt(auc * (1 - auc) / y.sum())
    assert roc_auc_score(y, X.sum(axis=1)) == pytest.approx(auc, abs=bound)


def test_a_large_fit_recovers_the_true_posterior():
    dgp = LogisticDGP(ROWS, 100, 3)
    X, X_test, y, _ = dgp.sample(0)
    fitted = LogisticRegression(C=math.inf, tol=1e-8).fit(X, y).predict_proba(X_test)[:, 1]
    assert fitted == pytest.approx(dgp.true_posterior(X_test), abs=0.01)
