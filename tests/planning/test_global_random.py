import random
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from imblearn.over_sampling import SVMSMOTE
from imblearn.pipeline import make_pipeline
from pandas.testing import assert_frame_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC

from algorithms import RUS
from dgps import GaussianDGP
from simulation_infrastructure.planning.global_random import Guard, Watch
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.workflows.checking import check_contract


class Guessing:
    name = "Guessing"

    def fit(self, X, y):
        np.random.seed(int(y.sum()))
        time.sleep(0.002)  # Lets another thread in between the seeding and the draw.

    def predict(self, X):
        return (np.random.random(len(X)) < random.random()).astype(int)


def make_svm(seed):
    return LinearSVC(dual=True, tol=0.5, random_state=seed)


class ByHelper:
    name = "ByHelper"
    seed = 0

    def fit(self, X, y):
        self.model = make_svm(self.seed).fit(X, y) if y.sum() % 3 == 0 else None

    def predict(self, X):
        return (X[:, 0] > 1 if self.model is None else self.model.predict(X)).astype(int)


class Unseeded(ByHelper):
    seed = None


class Sometimes(Guessing):
    def fit(self, X, y):
        self.draws = y.sum() % 5 == 0
        time.sleep(0.002)

    def predict(self, X):
        return super().predict(X) if self.draws else np.zeros(len(X), int)


class SVC:
    name = "SVC"

    def fit(self, X, y):
        self.solver = "liblinear"

    def predict(self, X):
        return (X[:, 0] > 1).astype(int)


@pytest.mark.parametrize(
    "algorithms",
    [
        [Guessing],
        [LogisticRegression(solver="liblinear", dual=True, tol=0.1)],
        [ByHelper],
        [Unseeded],
        [SVC, Sometimes],
    ],
)
def test_threads_give_the_rows_of_one_worker(simulate, algorithms):
    options = {"dgp": GaussianDGP(n_train_samples=2000), "replicates": 30, "metrics": "gm,brier"}
    alone, together = (
        simulate(algorithms, workers=workers, executor="threads", **options) for workers in (1, 4)
    )
    assert alone.rows().error.isna().all()
    assert_frame_equal(alone.rows(), together.rows(), check_exact=True)
    assert "reproducible" not in str(together)


class Subclass(LinearSVC):
    pass


needs_monitoring = pytest.mark.skipif(sys.version_info < (3, 12), reason="no sys.monitoring")


@needs_monitoring
@pytest.mark.parametrize(
    ("model", "takes_turns"),
    [
        (Subclass(random_state=0), True),
        (RUS(make_svm(0), random_state=0), True),
        (CalibratedClassifierCV(cv=2), True),
        (BaggingClassifier(make_svm(0), 2, random_state=0), True),
        (GridSearchCV(LogisticRegression(random_state=0), {"solver": ["liblinear"]}, cv=2), True),
        (make_pipeline(SVMSMOTE(random_state=0), LogisticRegression()), True),
        (LogisticRegression(), False),
        (BaggingClassifier(n_estimators=2, random_state=0), False),
        (SVC(), False),
    ],
)
def test_only_a_call_that_fits_an_svm_waits_for_another(model, takes_turns):
    X, _, y, _ = GaussianDGP(n_train_samples=200, prevalence=0.3).sample(0)
    Guard(None).call(0, lambda: None)  # Starts the monitoring.
    guard, has_fitted = Guard(None), threading.Event()
    other = threading.Thread(
        target=guard.call, args=(0, lambda: (model.fit(X, y), has_fitted.set()))
    )

    def hold_the_turn():
        make_svm(0).fit(X, y)
        other.start()
        while not (guard.fits_an_svm or has_fitted.wait(0.001)):
            assert other.is_alive() or has_fitted.is_set()
        return has_fitted.wait(0.05)

    assert Guard(None).call(0, hold_the_turn) != takes_turns
    other.join()
    assert has_fitted.is_set()
    assert guard.takes_turns == takes_turns


@needs_monitoring
def test_an_svm_on_a_thread_of_the_models_own_counts_as_a_stray_draw():
    X, _, y, _ = GaussianDGP(prevalence=0.3).sample(0)
    thread, watch = threading.Thread(target=make_svm(0).fit, args=(X, y)), Watch()
    Guard(None).call(0, lambda: (thread.start(), thread.join()))
    assert watch.saw_a_draw()


def test_an_svm_that_is_imported_during_the_run_takes_turns():
    program = """
import sys
from dgps import GaussianDGP
from simulation_infrastructure import run

class Late:
    name = "Late"
    def fit(self, X, y):
        from sklearn.svm import LinearSVC
        self.model = LinearSVC(dual=True, tol=0.5, random_state=0).fit(X, y)
    def predict(self, X):
        return self.model.predict(X)

dgp = GaussianDGP(n_train_samples=3000)
run(dgp, "LR", replicates=2, quiet=True)
assert "sklearn" not in sys.modules
first, second = (
    run(dgp, Late, replicates=30, workers=n, executor="threads", quiet=True).rows() for n in (4, 1)
)
assert first.error.isna().all() and first.equals(second)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        (SVC, None),
        (ByHelper, "liblinear"),
        (CalibratedClassifierCV, "liblinear"),
        (Unseeded, "np.random"),
    ],
)
def test_check_judges_by_what_the_code_does(kind, fault):
    found = dict(check_contract(make_recipe(kind)))["no global random state"]
    assert fault in found if fault else found is None


def test_a_draw_outside_the_models_gets_a_note(simulate):
    def noisy(y_true, y_pred):
        return np.random.random()

    with pytest.warns(UserWarning, match="drew from a global random generator"):
        results = simulate(SVC, metrics=[noisy], replicates=40, executor="threads")
    assert "reproducible" in str(results)


def test_the_run_says_so(simulate, capsys):
    simulate(Guessing, executor="threads", quiet=False)
    assert "Guessing ran one call at a time" in capsys.readouterr().err
