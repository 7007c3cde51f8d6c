"""The fits outside a run's blocks: the trial fit, the pilot and the final fit."""

import time

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from simulation_infrastructure import InputError, Trial, compare
from simulation_infrastructure.cli import main

Y = np.arange(40) % 4 == 0
TABLE = pd.DataFrame({"a": np.random.default_rng(0).normal(size=40) + 2 * Y, "y": Y})
QUICK = {"goal": "auc", "metrics": "auc", "folds": 2, "workers": 1, "quiet": True}
PLUG_IN = """
import sys, time
import numpy as np

class Model:
    name = "Model"

    def fit(self, X, y):
        if len(y) == 40:
            {}

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)

    def predict_proba(self, X):
        return 1 / (1 + np.exp(np.outer(X[:, 0], [1, -1])))
"""


@pytest.mark.parametrize(
    ("fault", "options", "cause"),
    [
        ("raise ValueError('too many rows')", [], "ValueError: too many rows"),
        ("sys.exit(3)", [], "SystemExit: 3"),
        ("time.sleep(600)", ["--timeout", "1"], "timeout of 1 s. Raise --timeout"),
    ],
)
def test_the_tables_come_before_a_final_fit_that_fails(
    tmp_path, monkeypatch, capsys, fault, options, cause
):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    (tmp_path / "own.py").write_text(PLUG_IN.format(fault))
    (tmp_path / "s.toml").write_text('[[algorithms]]\ntype = "own.py:Model"\n')
    command = "compare t.csv --study s.toml --goal auc --folds 2 --workers 1 --save-model m --quiet"
    assert main([*command.split(), *options]) == 2
    out, err = capsys.readouterr()
    assert "use Model with no correction" in out
    assert "the final fit of Model on all rows failed" in err
    assert cause in err
    assert "Traceback" not in err
    assert not (tmp_path / "m").exists()


def test_the_error_holds_the_results(tmp_path):
    class Fails(LogisticRegression):
        def fit(self, X, y):
            if len(y) == 40:
                raise MemoryError
            return super().fit(X, y)

    with pytest.raises(InputError, match="MemoryError") as caught:
        compare(TABLE, [Fails()], save_model=tmp_path / "m", **QUICK)
    assert caught.value.results.recommended == "Fails"


def test_a_model_fitted_under_a_timeout_is_the_same(tmp_path):
    results = compare(TABLE, "LR", save_model=tmp_path / "m", timeout=60, **QUICK)
    saved, fitted = joblib.load(tmp_path / "m"), results.model()
    np.testing.assert_allclose(saved.predict_proba(TABLE), fitted.predict_proba(TABLE))


def test_a_trial_fit_that_hangs_is_stopped(simulate, plain_algorithm):
    class Hides(plain_algorithm):
        @property
        def predict_proba(self):
            raise AttributeError

        def fit(self, X, y):
            time.sleep(600 * (len(y) == 90))  # The trial's made-up rows.
            super().fit(X, y)

    assert simulate(Hides, replicates=1, workers=1, timeout=1).rows().error.isna().all()


def test_a_pilot_that_hangs_is_stopped(simulate, plain_algorithm):
    class Hangs(plain_algorithm):
        def fit(self, X, y):
            time.sleep(600)

    def sizes(trial: Trial):
        return {"rows": len(trial.y_train)}

    both = {"hangs": Hangs, "plain": plain_algorithm}
    rows = simulate(both, replicates=1, workers=1, timeout=1, metrics=[sizes]).rows()
    assert "timeout" in rows.error[0]
    assert rows["rows"][1] == 80
