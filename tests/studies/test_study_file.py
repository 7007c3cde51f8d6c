import io

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from pandas.testing import assert_frame_equal
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from algorithms import LR
from dgps import GaussianDGP
from simulation_infrastructure import InputError, grid, run

GAUSSIAN = 'replicates = 2\n[[dgps]]\ntype = "gaussian"\n'
ENTRY = GAUSSIAN + "[[algorithms]]\n"
FULL = """
replicates = 2000
seed = 7
metrics = ["recall", "gm", "iloss"]

[[dgps]]
type = "gaussian"                      # or "make_classification", or "my_file.py:MyDGP"
params = { n_train_samples = 600, n_test_samples = 200, n_features = 2, auc = 0.85 }
grid = { prevalence = [0.5, 0.1] }     # a scenario for each combination

[[algorithms]]
type = "LR"

[[algorithms]]
name = "Forest"
type = "sklearn.ensemble:RandomForestClassifier"
params = { n_estimators = 50 }

[[algorithms]]
name = "Forest+ADASYN"
base = "Forest"
type = "imblearn.over_sampling:ADASYN" # a sampler or a rule wraps its base, LR by default

[[algorithms]]
name = "Forest+TIR"
base = "Forest"
type = "TIR"

[[algorithms]]
type = "my_file.py:MyAlgorithm"        # relative to the study file
"""
PLUG_INS = """
class MyAlgorithm:
    name = "Mine"
    def fit(self, X, y):
        pass
    def predict(self, X):
        return (X[:, 0] > 0).astype(int)

class Spy:
    def fit_resample(self, X, y):
        X.dump(__file__ + ".seen")
        return X, y

def misses(y_true, y_pred):
    return (y_true != y_pred).sum()

def squared(y_true, y_proba):
    return ((y_true - y_proba) ** 2).mean()
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "my_file.py").write_text(PLUG_INS)

    def write(text, encoding="utf-8"):
        (tmp_path / "study.toml").write_bytes(text.encode(encoding))
        return tmp_path / "study.toml"

    return write


def rows(path, **options):
    return run(path, quiet=True, **options).rows()


def test_a_study_with_every_kind_of_entry(cli, study):
    done = cli("run", study(FULL), "--replicates", 3, "--format", "csv")
    assert done.status == 0, done.err
    table = pd.read_csv(io.StringIO(done.out)).query("metric == 'gm'")
    assert list(table.algorithm) == ["LR", "Forest", "Forest+ADASYN", "Forest+TIR", "Mine"] * 2
    assert list(table.prevalence) == [0.5] * 5 + [0.1] * 5
    assert (table.n == 3).all()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("replicate = 3", ["'replicate'", "mean 'replicates'"]),
        ('metrics = ["recal"]\n' + GAUSSIAN, ["metrics", "mean 'recall'"]),
        ('engine = "sklean"\n' + GAUSSIAN, ["engine", "mean 'sklearn'"]),
        ('[[dgps]]\ntype = "gausian"', ["[[dgps]] entry 1", "mean 'gaussian'"]),
        (GAUSSIAN + "params = { prevalance = 0.1 }", ["params", "mean 'prevalence'"]),
        (GAUSSIAN + "grid = { prevalence = [0.1, 7] }", ["prevalence", "got 7"]),
        (GAUSSIAN + "grid = { auc = 0.7 }", ["grid", "auc must be a list"]),
        (GAUSSIAN + "grid = { auc = [0.7, 0.7] }", ["repeats a value"]),
        (GAUSSIAN + "seed = 1", ["'seed'", "put it at the top"]),
        (ENTRY + 'type = "SMOT"', ["[[algorithms]] entry 1", "mean 'SMOTE'"]),
        (ENTRY + 'type = "my_file.py:MyAlgoritm"', ["mean 'MyAlgorithm'"]),
        (ENTRY + 'type = "myfile.py:MyAlgorithm"', ["mean 'my_file.py'"]),
        (ENTRY + 'type = "TIR"\nbase = "SMOT"', ["base", "mean 'SMOTE'"]),
        (ENTRY + 'type = "TIR"\nname = "A"\nbase = "A"', ["its own base"]),
        (ENTRY + 'type = "LR"\nbase = "SMOTE"', ["takes no base"]),
        (ENTRY + 'type = "sklearn.linear_model:Ridge"', ["regressor"]),
        ("seed = 1\nname = study", ["not valid TOML", "line 2"]),
        ('["line 99"]\n["line 99"]\n', ["not valid TOML", "line 2"]),
        (ENTRY + 'type = "LR."', ["Did you mean 'LR'"]),
        ("", ["no [[dgps]]"]),
        ('[dgps]\ntype = "gaussian"', ["[[dgps]] with double brackets"]),
        (GAUSSIAN + "timeout = 5", ["'timeout'", "put it at the top"]),
        (GAUSSIAN + "name = 3", ["entry 1: name must be some text in quotes, got 3"]),
        (GAUSSIAN + "params = 3", ["entry 1: params must be a table", "got 3"]),
        ("timeout = inf\n" + GAUSSIAN, ["timeout must be a number of seconds", "got inf"]),
        ("replicates = true", ["replicates must be a whole number", "got True"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_mistake_is_located(cli, study, text, parts):
    done = cli("run", study(text))
    assert (done.status, done.out) == (2, "")
    for part in ("study.toml", *parts):
        assert part in done.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows(study, encoding):
    text = GAUSSIAN + 'name = "Étude"\n'
    assert_frame_equal(rows(study(text)), rows(study(text.replace("\n", "\r\n"), encoding)))


def test_a_huge_grid_is_refused_before_it_is_expanded(study):
    values = list(range(1, 1001))
    keys = ("n_train_samples", "n_test_samples", "n_features")
    with pytest.raises(InputError, match=r"1,000,000,000 combinations.*limit is 10,000"):
        rows(study(GAUSSIAN + "".join(f"grid.{key} = {values}\n" for key in keys)))


def test_grid_values_are_columns_and_python_gives_the_same(study):
    text = GAUSSIAN + 'grid.auc = [0.7, 0.9]\n[[algorithms]]\ntype = "LR"\ngrid.C = [0.1, inf]'
    found = rows(study(text))
    levels = {(auc, C) for auc in (0.7, 0.9) for C in (0.1, np.inf)}
    assert set(zip(found.param_auc, found.C, strict=True)) == levels
    algorithms = grid(LR, C=[0.1, np.inf])
    expected = rows(grid(GaussianDGP, auc=[0.7, 0.9]), algorithms=algorithms, replicates=2)
    assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    "entry",
    [
        'type = "sklearn.naive_bayes:GaussianNB"',
        'type = "sklearn.linear_model:RidgeClassifier"',
        'type = "imblearn.under_sampling:TomekLinks"',
        'type = "imblearn.combine:SMOTEENN"\nbase = "sklearn.tree:DecisionTreeClassifier"',
        'type = "imblearn.ensemble:BalancedBaggingClassifier"',
        'type = "Resampling+RMT"\nbase = "sklearn.naive_bayes:GaussianNB"',
    ],
)
def test_library_models_need_no_wrapper_and_are_seeded(study, entry):
    found = rows(study(ENTRY + entry))
    assert found.gm.notna().all(), found.error
    assert_frame_equal(found, rows(study(ENTRY + entry)))


def test_a_pipeline_from_a_file_and_from_python(study):
    text = """type = "imblearn.pipeline:Pipeline"
        params.steps = [
            ["scale", { type = "sklearn.preprocessing:StandardScaler" }],
            ["smote", { type = "imblearn.over_sampling:SMOTE", params = { random_state = 1 } }],
            ["knn", { type = "sklearn.neighbors:KNeighborsClassifier" }],
        ]"""
    steps = [StandardScaler(), SMOTE(random_state=1), KNeighborsClassifier()]
    pipeline = Pipeline(list(zip(("scale", "smote", "knn"), steps, strict=True)))
    found = rows(study(ENTRY + text))
    assert_frame_equal(found, rows(GaussianDGP, algorithms=pipeline, replicates=2))
    X_train, X_test, y_train, y_test = GaussianDGP().sample(0)
    assert found.accuracy[0] == pytest.approx(pipeline.fit(X_train, y_train).score(X_test, y_test))


def test_a_sampler_sees_the_training_rows_only(study, tmp_path):
    rows(study(ENTRY + 'type = "my_file.py:Spy"'), replicates=1)
    seen = np.load(tmp_path / "my_file.py.seen", allow_pickle=True)
    np.testing.assert_array_equal(seen, GaussianDGP().sample(0)[0])


def test_own_metrics_and_fit_seconds(study):
    metrics = 'metrics = ["my_file.py:misses", "my_file.py:squared", "brier", "fit_seconds"]\n'
    found = rows(study(metrics + GAUSSIAN))
    assert (found.misses == found.fp + found.fn).all()
    np.testing.assert_allclose(found.squared, found.brier)
    assert (found.fit_seconds > 0).all()
    assert "fit_seconds" not in rows(study(GAUSSIAN))
