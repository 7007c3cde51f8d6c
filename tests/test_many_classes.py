"""A study of three classes, from a user's own DGP to a stored run."""

import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.naive_bayes import GaussianNB

from algorithms import TIR, ClassWeights
from simulation_infrastructure import load, run
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics import iloss

CENTRES = np.array([[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]])


class Blobs:
    name, n_train_samples = "blobs", 90

    def __init__(self, weights=(0.6, 0.1, 0.3), untrained=None):
        self.weights, self.untrained = weights, untrained

    def sample(self, seed):
        random = np.random.default_rng(seed)
        y = random.choice(3, 290, p=self.weights)
        y[:90][y[:90] == self.untrained] = 0
        X = CENTRES[y] + random.normal(size=(290, 2))
        return X[:90], X[90:], y[:90], y[90:]

    def true_posterior(self, X):
        distances = np.square(X[:, None] - CENTRES).sum(axis=2)
        return special.softmax(np.log(self.weights) - distances / 2, axis=1)


class Backwards(GaussianNB):
    """Its columns are in another order, which only `classes_` tells."""

    def fit(self, X, y):
        self._inner = GaussianNB().fit(X, y)
        self.classes_ = self._inner.classes_[::-1]
        return self

    def predict(self, X):
        return self._inner.predict(X)

    def predict_proba(self, X):
        return self._inner.predict_proba(X)[:, ::-1]


def by_library(y_true, y_proba):
    return log_loss(y_true, y_proba, labels=range(3))


def records(results):
    return {a.name: a for a in results._record.scenarios[0].algorithms}


def test_columns_are_matched_through_classes():
    metrics = ["log_loss", "proba_error", "gm", by_library]
    rows = run(Blobs, [GaussianNB(), Backwards()], replicates=3, metrics=metrics, quiet=True).rows()
    plain, backwards = (rows[rows.algorithm == name] for name in ("GaussianNB", "Backwards"))
    for name in ("log_loss", "proba_error", "gm"):
        assert backwards[name].tolist() == plain[name].tolist()
    assert rows.log_loss.to_numpy() == pytest.approx(rows.by_library)


def test_iloss_is_that_of_the_plain_function():
    algorithms = [GaussianNB(), TIR(GaussianNB())]
    results = run(Blobs, algorithms, replicates=1, keep_predictions=1, quiet=True)
    plain, ruled = (record.kept[0] for record in records(results).values())
    assert results.rows().iloss[1] == pytest.approx(iloss(plain.y, ruled.p, plain.p))


def test_a_class_that_training_lacks_gets_a_posterior_of_0_and_a_warning():
    learner = LogisticRegression()
    algorithms = [learner, ClassWeights(learner), TIR(learner), TIR(ClassWeights(learner))]
    results = run(Blobs(untrained=1), algorithms, replicates=2, keep_predictions=1, quiet=True)
    for record in records(results).values():
        kept = record.kept[0]
        assert not record.rows.errors
        assert "no rows of class 1" in record.rows.warnings[0][0]
        assert not kept.p[:, 1].any()
        assert set(kept.label) == {0, 2}
        assert np.mean(kept.label[kept.y == 2] == 2) > 0.6


def test_a_stored_run_resumes_gains_a_metric_and_opens_whole(tmp_path):
    options = {"algorithms": [GaussianNB()], "keep_predictions": 1, "quiet": True}
    run(Blobs, replicates=2, metrics="gm", out=tmp_path, **options)
    metrics = "gm,auc,recall(label=1)"
    run(Blobs, replicates=4, metrics=metrics, out=tmp_path, **options)
    fresh, stored = run(Blobs, replicates=4, metrics=metrics, **options), load(tmp_path)
    assert stored.rows().equals(fresh.rows())
    (ours,), (expected,) = records(stored).values(), records(fresh).values()
    assert np.array_equal(ours.kept[0].p, expected.kept[0].p)
    assert np.array_equal(ours.rows.cells[0], confusion_matrix(ours.kept[0].y, ours.kept[0].label))
    assert load(tmp_path, metrics="f1(label=2)").summary()["mean"].between(0.5, 1).all()
    with pytest.raises(InputError, match="npv is defined for two classes"):
        load(tmp_path, metrics="npv")


def test_a_metric_of_two_classes_is_refused_before_any_work():
    with pytest.raises(InputError, match="net_benefit is defined for two classes"):
        run(Blobs, [GaussianNB()], metrics="net_benefit")


def test_a_label_works_for_two_classes_too(simulate):
    rows = simulate("LR", metrics="specificity,recall(label=0),auc,auc(label=0)").rows()
    assert rows["recall(label=0)"].equals(rows.specificity.rename("recall(label=0)"))
    assert rows["auc(label=0)"].to_numpy() == pytest.approx(rows.auc)
