"""Models that the release saved still load and predict, and the same calls still make them."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from tests.released.second.support import (
    CLOSE,
    HERE,
    INPUTS,
    MODELS,
    assert_table,
    expected,
    fitted_models,
    frame_of,
    outputs,
    save_model,
)

FEATURES = ["filed", "amount", "score", "items", "channel", "urgent"]
FRESH = """
import json, sys
import joblib

models = [joblib.load(path) for path in sys.argv[2:]]
import pandas

rows = pandas.read_csv(sys.argv[1])
print(json.dumps([model.predict_proba(rows)[:, 1].tolist() for model in models]))
"""

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def saved(name):
    path = HERE / "models" / name
    return joblib.load(path) if path.suffix == ".joblib" else pickle.loads(path.read_bytes())


def wanted(name):
    return expected(f"model-{Path(name).stem}")


def assert_predicts(model, name, rows=None):
    rows = frame_of(MODELS[name], new=True) if rows is None else rows
    assert_table(outputs(model, rows), wanted(name), ["row"])


@pytest.mark.parametrize("name", MODELS)
def test_loads_and_predicts(name):
    model = saved(name)
    assert type(model).__name__ == "TableClassifier"
    assert (list(model.classes_), model.positive_class_) == (["no", "yes"], "yes")
    assert (list(model.feature_names_in_), model.n_features_in_) == (FEATURES, len(FEATURES))
    assert hasattr(model.estimator_, "predict")
    assert_predicts(model, name)
    assert_predicts(pickle.loads(pickle.dumps(model)), name)


@pytest.mark.parametrize("name", MODELS)
def test_takes_typed_columns_in_any_order_and_arrays(name):
    rows = pd.read_csv(INPUTS / "new_claims.csv", parse_dates=["filed"])
    assert_predicts(saved(name), name, rows[rows.columns[::-1]].astype({"channel": "category"}))
    assert_predicts(saved(name), name, rows[FEATURES].to_numpy())


@pytest.mark.parametrize("name", MODELS)
def test_refits(name):
    table = frame_of(MODELS[name])
    assert_predicts(clone(saved(name)).fit(table.drop(columns="fraud"), table["fraud"]), name)


def test_takes_another_cut():
    table, rows = frame_of("claims"), frame_of("claims", new=True)
    model = saved("cut.joblib").set_params(cut=0.4).fit(table[FEATURES], table["fraud"])
    assert model.cut_ == 0.4
    assert list(model.predict(rows) == "yes") == list(wanted("cut.joblib")["yes"] > 0.4)


def test_loads_in_a_process_that_has_imported_nothing():
    names = [name for name, table in MODELS.items() if table == "claims"]
    files = [INPUTS / "new_claims.csv", *(HERE / "models" / name for name in names)]
    command = [sys.executable, "-c", FRESH, *files]
    done = subprocess.run(command, cwd=HERE.parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    posteriors = [wanted(name)["yes"] for name in names]
    np.testing.assert_allclose(json.loads(done.stdout), posteriors, **CLOSE)


@pytest.mark.parametrize("name", ["cut.joblib", "commas.joblib"])
def test_save_model_writes_the_same_model(work, name):
    save_model(MODELS[name], name)
    assert_predicts(joblib.load(name), name)


def test_results_make_the_same_models():
    for name, model in fitted_models().items():
        assert_predicts(model, name)
