import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from algorithms import LR, ROS, RUS, SMOTE, TIR, ClassWeights, Recalibrate, Threshold
from algorithms.ridge import candidates, compiled_losses, folds_of
from dgps import LogisticDGP
from simulation_infrastructure import run
from simulation_infrastructure.common.errors import InputError


def library(C):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_path_and_the_choice_are_scikit_learns(draw, is_weighted):
    X, y = draw((350, 60), 9)
    weight = np.random.default_rng(0).uniform(0.2, 3, len(y)) if is_weighted else np.ones(len(y))
    grid, folds = candidates(weight.sum()), folds_of(y)
    p = np.empty((len(grid), len(y)))
    for point, C in enumerate(grid):
        for kept, held_out in folds:
            fitted = library(C).fit(X[kept], y[kept], weight[kept])
            p[point, held_out] = fitted.predict_proba(X[held_out])[:, 1]
    expected = [log_loss(y, row, sample_weight=weight, normalize=False) for row in p]
    assert_allclose(compiled_losses(X, y, weight, folds, grid), expected, rtol=1e-7)
    model = LR("cv").fit(X, y, weight)
    assert grid[np.argmin(expected)] == model.C_
    assert_allclose(model.coef_, library(model.C_).fit(X, y, weight).coef_, atol=1e-7)


def test_the_grid_runs_from_64_to_0_and_the_folds_are_stratified():
    assert_allclose(1 / (500 * candidates(500)[[0, -1]]), [64, 0])
    y = np.repeat([0, 1], [170, 30])
    assert_array_equal([y[held_out].sum() for _, held_out in folds_of(y)], np.full(10, 3))


@pytest.mark.parametrize("gap", [0, 30])
def test_the_engines_agree_and_separable_rows_keep_a_penalty(draw, gap):
    X, y = draw((100, 25), 4)
    X += gap * y[:, None]
    twin = LR("cv")
    twin._use_libraries()
    assert twin.fit(X, y).C_ == LR("cv").fit(X, y).C_ < math.inf


@pytest.mark.parametrize("counts", [(2, 2), (40, 2), (3, 40), (12, 12, 4)])
def test_a_few_rows_of_a_class_are_enough(draw, counts):
    X, y = draw(counts, 3)
    model = LR("cv").fit(X, y)
    assert_array_equal(model.coef_, LR(model.C_).fit(X, y).coef_)


def test_one_minority_row_warns(draw):
    with pytest.warns(UserWarning, match="C was not tuned"):
        assert LR("cv").fit(*draw((30, 1), 2)).C_ == 1


def test_rows_without_weight_do_not_count(draw):
    X, y = draw((150, 50), 6)
    kept = np.arange(len(y)) % 3 > 0
    assert LR("cv").fit(X, y, kept).C_ == LR("cv").fit(X[kept], y[kept]).C_


def test_bad_input_is_refused(draw):
    with pytest.raises(InputError, match="'cv' to tune it, got 'CV'"):
        LR("CV")
    X, y = draw((30, 10), 2)
    X[3, 1] = math.nan
    with pytest.raises(ValueError, match="NaN"):
        LR("cv").fit(X, y)


def test_every_correction_takes_it_and_shares_its_fit():
    kinds = [ClassWeights, SMOTE, RUS, ROS, TIR, Recalibrate, Threshold]
    models = [LR("cv"), *(kind(LR("cv")) for kind in kinds)]
    dgp = LogisticDGP(n_train_samples=200, prevalence=0.3)
    results = run(dgp, models, replicates=3, metrics=["brier"], workers=1, quiet=True)
    brier = results.summary().set_index("algorithm")["mean"]
    assert brier["Threshold"] == brier["LR"] < brier["RUS"]
    assert brier.notna().sum() == len(models)
