"""`check`, `replay` and `solve` on three classes."""

import re

import numpy as np
import pytest

from algorithms import LR
from dgps import ClustersDGP, MultinomialDGP
from simulation_infrastructure import solve
from simulation_infrastructure.common.errors import InputError

DGP = """
import numpy as np
class Mine:
    name, n_train_samples, weights = "mine", 60, (0.5, 0.3, 0.2)
    def sample(self, seed):
        random = np.random.default_rng(seed)
        X, y = random.random((90, 2)), random.choice(3, 90, p=(0.5, 0.3, 0.2))
        return X[:60], X[60:], y[:60], y[60:]
    def true_posterior(self, X):
        return np.tile((0.5, 0.3, 0.2), (len(X), 1))
"""
STUDY = """
metrics = ["gm", "proba_error", "auc", "recall(label=2)", "calibration_slope(label=1)"]
[[dgps]]
name = "three"
type = "{}"
[[algorithms]]
type = "sklearn.naive_bayes:GaussianNB"
"""


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("", "", None),
        ("60, (0.5, 0.3, 0.2)", "60, (0.5, 0.5)", "give the DGP's weights a share for each"),
        ("y[:60],", "y[:60] + 1,", "holds 3, but labels must be 0 to 2"),
        ("(len(X), 1))", "(len(X), 1))[:, 1]", "30 rows and 3 classes"),
        ("tile((0.5,", "tile((0.6,", "summing to 1 in each row"),
    ],
)
def test_check_holds_a_dgp_to_its_number_of_weights(cli, tmp_path, old, new, fault):
    (tmp_path / "mine.py").write_text(DGP.replace(old, new))
    done = cli("check", f"{tmp_path / 'mine.py'}:Mine")
    assert done.status == bool(fault), done.out
    assert fault in done.out if fault else done.out.count("ok  ") == 5


@pytest.mark.parametrize("kind", ["multinomial", "mine.py:Mine"])
def test_a_replay_gives_the_stored_numbers_and_saves_the_dataset(cli, tmp_path, kind):
    (tmp_path / "mine.py").write_text(DGP)
    (study := tmp_path / "study.toml").write_text(STUDY.format(kind))
    out, saved = tmp_path / "out", tmp_path / "saved.npz"
    assert cli("run", study, "--replicates", "3", "--out", out).status == 0
    done = cli("replay", out, "--scenario", "three", "--replicate", "2", "--save", saved)
    assert "gives the stored numbers" in done.err
    with np.load(saved) as arrays:
        assert set(arrays["y_train"]) == {0, 1, 2}


def test_solve_finds_the_label_noise_that_gives_the_true_posterior_an_accuracy():
    """With equal shares, a label that is drawn afresh is predicted right a third of the time."""
    options = {"n_test_samples": 2000, "weights": [1 / 3] * 3}
    clean = ClustersDGP(100_000, **options)
    X = clean.sample(0)[0]
    accuracy = clean.true_posterior(X).max(axis=1).mean()
    target = {"accuracy": 0.7 * accuracy + 0.3 / 3}
    found = solve(
        ClustersDGP(**options),
        "Bayes",
        {"label_noise": (0, 0.9)},
        target,
        replicates=300,
        quiet=True,
    )
    assert found.value == pytest.approx(0.3, abs=0.02)


def test_solve_aims_at_one_class_and_counts_the_rarest():
    vary, dgp = {"n_train_samples": (100, 2000)}, MultinomialDGP(n_test_samples=1000)
    options = {"statistic": "median", "precision": 500, "replicates": 300, "quiet": True}
    with pytest.warns(UserWarning, match="The cap of|A small test set"):
        found = solve(dgp, LR(np.inf), vary, {"calibration_slope(label=2)": 0.93}, **options)
    assert re.search("about 7[6-8] rows of the rarest class", " ".join(found.notes))
    with pytest.raises(InputError, match="label"):
        solve(dgp, "LR", vary, {"calibration_slope": 0.9})
