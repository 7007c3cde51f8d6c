from pathlib import Path

import pytest

from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.studies.names import ALGORITHMS, DGPS

EXAMPLES = Path(__file__).parents[2] / "examples"
DGP = """
import numpy as np
class Mine:
    name, n_train_samples, weights = "mine", 20, (0.5, 0.5)
    def sample(self, *, seed):
        X, y = np.random.default_rng(seed).random((30, 2)), np.arange(30) % 2
        return X[:20], X[20:], y[:20], y[20:]
"""
ALGORITHM = """
import numpy as np
class Mine:
    name = "mine"
    def __init__(self, random_state=None):
        self.random_state = random_state
    def fit(self, X, y):
        self.random = np.random.default_rng(self.random_state)
    def predict(self, X):
        return (self.random.random(len(X)) > 0.5).astype(int)
"""


@pytest.fixture
def check(cli, tmp_path):
    def checked(source):
        (tmp_path / "mine.py").write_text(source)
        return cli("check", f"{tmp_path / 'mine.py'}:Mine")

    return checked


@pytest.mark.parametrize("source", [DGP, ALGORITHM], ids=["dgp", "algorithm"])
def test_a_sound_plug_in_passes(check, source):
    done = check(source)
    assert (done.status, done.out.count("ok  ")) == (0, 5), done.out


@pytest.mark.parametrize(
    ("source", "old", "new", "failed"),
    [
        (DGP, "def sample", "def draw", "has the members"),
        (DGP, "y[20:]", "y[21:]", "shapes and labels"),
        (DGP, "% 2", "% 3", "shapes and labels"),
        (DGP, '"mine", 20', '"mine", 25', "shapes and labels"),
        (DGP, "rng(seed)", "rng()", "the same seed"),
        (DGP, "rng(seed)", "rng(1)", "different seeds"),
        (DGP, "np.random.default_rng(seed)", "(np.random.seed(seed) or np.random)", "no global"),
        (ALGORITHM, "def predict", "def guess", "has the members"),
        (ALGORITHM, "len(X)", "3", "shapes, labels"),
        (ALGORITHM, "astype(int)", "astype(int) + 1", "shapes, labels"),
        (ALGORITHM, "rng(self.random_state)", "rng()", "the same seed"),
        (ALGORITHM, "self.random =", "np.random.seed(0); self.random =", "no global"),
        (ALGORITHM, "self.random =", "X -= 1; self.random =", "leaves its input"),
    ],
    ids=lambda text: text[-12:].strip(),
)
def test_each_fault_is_caught_alone(check, source, old, new, failed):
    done = check(source.replace(old, new))
    assert (done.status, done.out.count("FAIL")) == (1, 1), done.out
    assert f"FAIL  {failed}" in done.out


@pytest.mark.parametrize("name", [*(name for name in DGPS if name != "data"), *ALGORITHMS])
def test_our_own_classes_pass(cli, name):
    done = cli("check", name)
    assert done.status == 0, done.out


@pytest.mark.parametrize("name", ["custom_dgp.py:HeavyTails", "custom_algorithm.py:UnderBagging"])
def test_the_examples_pass(cli, name):
    done = cli("check", EXAMPLES / name)
    assert done.status == 0, done.out


def test_params_are_read_as_in_a_study_file(cli):
    params = 'max_depth = "None", class_weight = { 0 = 1, 1 = 5 }'
    done = cli("check", "sklearn.tree:DecisionTreeClassifier", "--params", params)
    assert done.status == 0, done.out


def test_list_shows_everything_with_its_parameters(cli):
    done = cli("list")
    assert done.status == 0
    for text in ("lecture", *DGPS, *ALGORITHMS, *BUILT_IN, "prevalence=", "cost(fp=1,fn=1)"):
        assert text in done.out
