import random
import time

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from dgps import GaussianDGP
from simulation_infrastructure.planning.global_random import Guard
from simulation_infrastructure.planning.recipes import make_recipe


class Guessing:
    name = "Guessing"

    def fit(self, X, y):
        np.random.seed(int(y.sum()))
        time.sleep(0.002)  # Lets another thread in between the seeding and the draw.

    def predict(self, X):
        return (np.random.random(len(X)) < random.random()).astype(int)


def make_svm():
    return LinearSVC()


class ByHelper:
    def fit(self, X, y):
        make_svm().fit(X, y)


class ByDefault:
    def __init__(self, solver="liblinear"):
        self.solver = solver


class ByAttribute:
    solver = "liblinear"


@pytest.mark.parametrize(
    "algorithm", [Guessing, LogisticRegression(solver="liblinear", dual=True, tol=0.1)]
)
def test_threads_give_the_rows_of_one_worker(simulate, algorithm):
    options = {"dgp": GaussianDGP(n_train_samples=2000), "replicates": 30, "metrics": "gm,brier"}
    alone, together = (
        simulate(algorithm, workers=workers, executor="threads", **options).rows()
        for workers in (1, 4)
    )
    assert alone.error.isna().all()
    assert_frame_equal(alone, together, check_exact=True)


@pytest.mark.parametrize(
    "kind", [LinearSVC, CalibratedClassifierCV, ByHelper, ByDefault, ByAttribute]
)
def test_a_generator_in_c_is_recognised(kind):
    assert Guard(make_recipe(kind)).is_needed


def test_other_models_run_freely():
    assert Guard(make_recipe(CalibratedClassifierCV(LogisticRegression()))).is_needed is False


def test_the_run_says_so(simulate, capsys):
    simulate(Guessing, executor="threads", quiet=False)
    assert "Guessing ran one call at a time" in capsys.readouterr().err
