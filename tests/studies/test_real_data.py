import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from algorithms import LR, SMOTE
from simulation_infrastructure import InputError, compare, load


def table(seed=0, rows=240):
    X, y = make_classification(rows, 5, weights=[0.85], flip_y=0.05, random_state=seed)
    X[::17, 0] = np.nan
    return pd.DataFrame(X, columns=list("abcde")).assign(outcome=np.where(y, "ill", "well"))


def test_metrics_are_of_the_pooled_predictions_as_scikit_learn_makes_them():
    frame = table()
    X, y = frame.drop(columns="outcome"), (frame["outcome"] == "ill").astype(int)
    model = LogisticRegression(tol=1e-10, max_iter=1000)
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    p = cross_val_predict(pipeline, X, y, cv=folds, method="predict_proba")[:, 1]
    summary = compare(frame, LR, metrics=["recall", "brier"], quiet=True).summary()
    assert summary["mean"].tolist() == pytest.approx(
        [recall_score(y, p > 0.5), np.mean((p - y) ** 2)]
    )


def test_repeats_reshuffle_but_give_no_standard_error():
    results = compare(table(), [LR, SMOTE], replicates=3, metrics=["brier"], quiet=True)
    assert results.rows()["brier"].nunique() == 6
    assert results.summary()["mcse"].isna().all()
    assert "no standard error" in str(results)


def test_smote_keeps_categories_whole_and_numbers_fractional():
    frame = table().assign(
        colour=np.resize(["red", "green", "blue"], 240), visits=np.arange(240) % 2
    )
    seen = []

    class Spy(LR):
        def fit(self, X, y):
            seen.append(X)
            return super().fit(X, y)

    compare(frame, SMOTE(Spy), target="outcome", metrics=["gm"], workers=1, quiet=True)
    assert len(seen) == 10
    for X in seen:
        assert set(map(tuple, X[:, -3:])) == {(1, 0, 0), (0, 1, 0), (0, 0, 1)}
        assert len(np.unique(X[:, 1])) > 240


def test_files_are_stored_ranked_and_replayed_on_any_executor(tmp_path, cli):
    files = [tmp_path / f"site{seed}.csv" for seed in range(3)]
    for seed, file in enumerate(files):
        table(seed).to_csv(file, index=False)
    status, out, err = cli("compare", *files, "--out", tmp_path / "run", "--executor", "processes")
    assert status == 0
    assert "Friedman" in out
    assert "ill" in err
    pd.testing.assert_frame_equal(load(tmp_path / "run").rows(), compare(files, quiet=True).rows())
    replay = cli("replay", tmp_path / "run", "--scenario", "site1", "--replicate", 0)
    assert "gives the stored numbers" in replay.err

    table(9).to_csv(files[0], index=False)
    status, _, err = cli("compare", *files, "--out", tmp_path / "run")
    assert status == 2
    assert "'site0': dataset" in err


def test_a_study_file_gives_the_algorithms(tmp_path, cli):
    table().to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "study.toml").write_text('metrics = ["auc"]\n[[algorithms]]\ntype = "ROS"\n')
    arguments = (tmp_path / "data.csv", "--study", tmp_path / "study.toml", "--format", "csv")
    lines = pd.read_csv(io.StringIO(cli("compare", *arguments).out))
    assert lines[["scenario", "algorithm", "metric"]].to_numpy().tolist() == [
        ["data", "ROS", "auc"]
    ]


def test_fewer_minority_rows_than_folds():
    frame = table().assign(outcome=["ill"] * 4 + ["well"] * 236)
    with pytest.raises(InputError, match=r"4 row.*10 folds.*folds=4"):
        compare(frame, quiet=True)
