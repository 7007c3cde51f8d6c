import warnings

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from algorithms import LR, RMT, SMOTE, TIR, ClassWeights, TPlugIn
from algorithms.kernels import newton
from dgps import SKImbalancedTwoClassesDGP
from simulation_infrastructure import iloss


def rows_of(results, name):
    return results.rows().query("algorithm == @name").reset_index(drop=True)


@pytest.mark.parametrize(
    ("method", "fault", "cause"),
    [
        ("predict", lambda n: 1 / 0, "ZeroDivisionError: division by zero"),
        ("predict", lambda n: np.zeros(n + 1), "shape (11,)"),
        ("predict", lambda n: np.zeros((n, 1)), "shape (10, 1)"),
        ("predict", lambda n: None, "shape ()"),
        ("predict", lambda n: np.full(n, -1), "holds -1"),
        ("predict", lambda n: np.full(n, "yes"), "holds 'yes'"),
        ("predict", lambda n: np.full(n, 0.3), "holds fractions"),
        ("predict", lambda n: np.full(n, np.nan), "holds NaN"),
        ("predict_proba", lambda n: np.full((n, 2), np.nan), "holds NaN"),
        ("predict_proba", lambda n: np.ones((n, 2)), "sum to 1"),
        ("predict_proba", lambda n: np.ones(n), "shape (10,)"),
    ],
)
def test_an_algorithm_fails_alone_for_that_replicate(simulate, plain_dgp, method, fault, cause):
    drawn = []

    class Counted(plain_dgp):
        def sample(self, seed):
            drawn.append(seed)
            return super().sample(seed)

    class Faulty(LR):
        name = "Faulty"

        def fit(self, X, y):
            if X[0, 0] == 3:
                setattr(self, method, lambda X: fault(len(X)))
            return super().fit(X, y)

    results = simulate([Faulty, LR], {"trial": Counted})
    failed = results.rows().dropna(subset="error")
    assert failed[["algorithm", "replicate"]].to_numpy().tolist() == [["Faulty", 3]]
    assert cause in failed.error.item()
    assert failed[["accuracy", "iloss"]].isna().all(axis=None)
    assert "Faulty failed on 1 of 6 replicates, first on replicate 3 of trial" in repr(results)
    assert sorted(drawn) == list(range(6))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda a, b, c, d: 1 / 0, "ZeroDivisionError"),
        (lambda a, b, c, d: (a, c, b, d), "y_train has shape"),
        (lambda a, b, c, d: (a * np.nan, b, c, d), "X_train holds NaN"),
        (lambda a, b, c, d: (a, b, c, d + 1), "y_test holds 2"),
        (lambda a, b, c, d: (a, b), "must return"),
    ],
)
def test_a_bad_dataset_fails_only_its_replicate(simulate, plain_dgp, spoil, cause):
    class Faulty(plain_dgp):
        def sample(self, seed):
            return spoil(*super().sample(seed)) if seed == 2 else super().sample(seed)

    failed = simulate([LR, TIR], Faulty).rows().dropna(subset="error")
    assert failed.replicate.tolist() == [2, 2]
    assert failed.error.str.match(f"the DGP: .*{cause}").all()


def test_warnings_are_counted_against_their_algorithm(simulate, plain_dgp, plain_algorithm):
    class Noisy(plain_algorithm):
        def fit(self, X, y):
            if X[0, 0] % 2:
                warnings.warn("odd", stacklevel=1)
            super().fit(X, y)

    results = simulate({"a": plain_algorithm, "b": Noisy, "c": LR}, plain_dgp, replicates=200)
    warned = results.rows().dropna(subset="warnings")
    assert set(warned.algorithm) == {"b"}
    assert warned.replicate.tolist() == list(range(1, 200, 2))
    assert "Warning from b in 100 of 200 replicates: odd" in repr(results)


def test_editing_the_data_in_place_affects_nobody_else(simulate):
    class Vandal(LR):
        name = "Vandal"

        def fit(self, X, y):
            super().fit(X, y)
            X[:], y[:] = 0, 0

        def predict_proba(self, X):
            posteriors = super().predict_proba(X)
            X[:] = 0
            return posteriors

    spoiled = simulate([Vandal, TIR(Vandal()), SMOTE(Vandal()), LR, TIR])
    clean = simulate([LR, TIR])
    assert rows_of(spoiled, "Vandal").error.isna().all()
    for name in ("LR", "TIR"):
        assert_frame_equal(rows_of(spoiled, name), rows_of(clean, name), check_exact=True)
    assert rows_of(spoiled, "Vandal+TIR").gm.equals(rows_of(clean, "TIR").gm)


@pytest.mark.parametrize("engine", ["compiled", "sklearn"])
def test_too_few_minority_rows_never_end_the_study(simulate, engine):
    dgp = SKImbalancedTwoClassesDGP(50, 50, (0.99, 0.01))
    results = simulate(None, dgp, replicates=30, engine=engine)
    rows = results.rows()
    assert len(rows) == 30 * 6
    assert 0 < rows.error.notna().sum() < len(rows)
    assert rows.error.notna().equals(rows.train_prevalence == 0)
    assert "Undefined, and left out" in repr(results)


@pytest.mark.parametrize("algorithms", [[LR, TIR, TPlugIn, RMT], [TIR(LR()), RMT]])
def test_rules_and_the_reference_share_one_fit(simulate, monkeypatch, algorithms):
    fits, fit = [], newton.fit_logistic
    monkeypatch.setattr(newton, "fit_logistic", lambda *given: fits.append(1) or fit(*given))
    assert simulate(algorithms).rows().iloss.notna().all()
    assert len(fits) == 6


def test_a_subclass_of_a_rule_is_obeyed(simulate):
    class OwnFit(TIR):
        def fit(self, X, y):
            return super().fit(X, 1 - y)

    class OwnPredict(TIR):
        def predict(self, X):
            return 1 - super().predict(X)

    results = simulate([TIR, OwnFit, OwnPredict])
    assert rows_of(results, "OwnPredict").tp.equals(rows_of(results, "TIR").fn.rename("tp"))
    assert rows_of(results, "OwnFit").accuracy.max() < rows_of(results, "TIR").accuracy.min()


@pytest.mark.parametrize("correction", [ClassWeights, TIR, TPlugIn, RMT])
def test_iloss_is_against_the_same_learner_uncorrected(simulate, small_dgp, correction):
    X, X_test, y, y_test = small_dgp.sample(0)
    models = correction(LR(0.1)), LR(0.1)
    expected = iloss(y_test, *(model.fit(X, y).predict_proba(X_test) for model in models))
    results = simulate({"first": LR, "ours": correction(LR(0.1))}, replicates=1)
    assert rows_of(results, "ours").iloss.item() == pytest.approx(expected)


def test_iloss_of_a_plug_in_is_against_the_first_algorithm(simulate, small_dgp, plain_algorithm):
    class Unsure(plain_algorithm):
        def predict_proba(self, X):
            return np.full((len(X), 2), 0.5)

    X, X_test, y, y_test = small_dgp.sample(0)
    first = ClassWeights().fit(X, y).predict_proba(X_test)
    results = simulate([ClassWeights, Unsure], replicates=1)
    expected = iloss(y_test, np.ones_like(first), first)
    assert rows_of(results, "Plain").iloss.item() == pytest.approx(expected)


def test_without_predict_proba_metrics_are_not_available(simulate, plain_algorithm):
    results = simulate([LR, plain_algorithm], metrics="gm,iloss,auc")
    line = next(line for line in repr(results).splitlines() if line.startswith("| Plain"))
    assert [cell.strip() == "n/a" for cell in line.split("|")[2:-1]] == [False, True, True]
    assert "iloss and auc of Plain (no predict_proba)" in repr(results)
    assert results.summary()[["failed", "undefined"]].eq(0).all(axis=None)


def test_a_dgp_may_reuse_its_arrays(simulate, plain_dgp):
    buffers = plain_dgp().sample(0)

    class Reusing(plain_dgp):
        def sample(self, seed):
            for buffer, part in zip(buffers, super().sample(seed), strict=True):
                buffer[:] = part
            return buffers

    fresh, reused = (simulate(LR, d, replicates=30, workers=1).rows() for d in (plain_dgp, Reusing))
    assert reused.tp.equals(fresh.tp)
