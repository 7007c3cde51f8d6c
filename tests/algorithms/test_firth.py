import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from algorithms import RUS, SMOTE, TIR, ClassWeights, Firth, Threshold
from dgps import LogisticDGP
from simulation_infrastructure import run

pytestmark = pytest.mark.filterwarnings("error")


def coefficients(model):
    return np.append(model.coef_, model.intercept_)


@pytest.mark.parametrize("cells", [(20, 3, 7, 9), (12, 0, 4, 5), (500, 0, 0, 1)])
def test_a_two_by_two_table_gains_a_half_in_each_cell(cells):
    X, y = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    a, b, c, d = np.add(cells, 0.5)
    expected = [math.log(a * d / (b * c)), math.log(b / a)]
    repeated = Firth().fit(X.repeat(cells, axis=0), y.repeat(cells))
    assert_allclose(coefficients(repeated), expected, atol=1e-6)
    assert_allclose(coefficients(Firth().fit(X, y, cells)), expected, atol=1e-6)


@pytest.mark.parametrize(("sizes", "gap"), [((40, 8), 0), ((30, 10), 5), ((1500, 60), 0)])
def test_it_finds_scipys_maximum_of_the_penalised_likelihood(draw, sizes, gap):
    X, y = draw(sizes, 3)
    X += gap * y[:, None]
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    design = np.column_stack([X, np.ones(len(y))])

    def loss(beta):
        z = design @ beta
        information = design.T * (weight * expit(z) * expit(-z)) @ design
        return -weight @ log_expit((2 * y - 1) * z) - np.linalg.slogdet(information)[1] / 2

    best = minimize(loss, np.zeros(4), jac="3-point", options={"gtol": 1e-8})
    assert_allclose(coefficients(Firth().fit(X, y, weight)), best.x, atol=1e-5)


def test_rescaled_constant_and_spanned_columns_change_no_posterior(draw):
    X, y = draw((60, 12), 3)
    dummies = np.eye(3)[np.arange(len(y)) % 3]
    plain = np.column_stack([X, dummies[:, 1:]])
    awkward = np.column_stack([X * [1e6, 1, 1e-6], X.sum(axis=1), np.ones(len(y)), dummies])
    expected = Firth().fit(plain, y).predict_proba(plain)
    assert_allclose(Firth().fit(awkward, y).predict_proba(awkward), expected, atol=1e-6)


def test_bad_input_is_refused(draw):
    with pytest.raises(ValueError, match="two classes"):
        Firth().fit(*draw((9, 9, 9)))
    X, y = draw()
    X[5, 0] = math.inf
    with pytest.raises(ValueError, match="infinite"):
        Firth().fit(X, y)


@pytest.mark.parametrize("model", [Firth(), ClassWeights(Firth), SMOTE(Firth, random_state=3)])
def test_a_stack_gives_the_bits_of_single_fits(draw, model):
    X, y = map(np.array, zip(*(draw((50, 12), 3, seed) for seed in range(3)), strict=True))
    assert model._fits_stacks()
    p = model._fit_stack(X, y, [3] * 3).predict(X)[1]
    assert p.tolist() == [
        model.fit(a, b).predict_proba(a)[:, 1].tolist() for a, b in zip(X, y, strict=True)
    ]


def test_it_is_the_reference_of_its_corrections():
    models = [Firth, RUS(Firth), TIR(Firth), Threshold(Firth)]
    results = run(LogisticDGP(), models, replicates=3, metrics=["iloss"], workers=1, quiet=True)
    iloss = results.summary().set_index("algorithm")["mean"]
    assert iloss["Firth"] == iloss["Firth+Threshold"] == 0 < iloss["Firth+RUS"]
