import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from algorithms import LR, SMOTE
from simulation_infrastructure import InputError, compare, load, run
from simulation_infrastructure.reporting.published import published_rows

# Column means of gm, imb, auc and iloss from an independent implementation, with other folds.
AS_DESCRIBED = {
    "LR": [0.6608, 0.4662, 0.8732, 0.0],
    "TIR": [0.8188, 0.0555, 0.873, 0.1506],
    "TPlugIn": [0.8197, 0.0616, 0.8697, 0.5761],
    "RMT": [0.8194, 0.0558, 0.8731, 0.1505],
    "Resampling": [0.8214, 0.0971, 0.8739, 0.113],
    "Resampling+TIR": [0.8206, 0.0569, 0.8737, 0.1241],
    "Resampling+TPlugIn": [0.8206, 0.0569, 0.8705, 0.2696],
    "Resampling+RMT": [0.8207, 0.0551, 0.8737, 0.1248],
}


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
    summary = compare(frame, LR, metrics=["recall", "auc"], quiet=True).summary()
    assert summary["mean"].tolist() == pytest.approx(
        [recall_score(y, p > 0.5), roc_auc_score(y, p)]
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
    with pytest.raises(InputError, match=r"4 row.*10 folds.*--folds 4"):
        compare(frame, quiet=True)


def test_the_published_tables_are_reproduced(paper_data):
    ours = run("paper-published", data=paper_data, quiet=True).summary()
    ours = ours.set_index(["scenario", "algorithm", "metric"])["mean"]
    gaps = {}
    for number in (4, 5):
        cells = pd.DataFrame(published_rows(f"paper_table{number}")).melt(["dataset", "algorithm"])
        cells = cells.set_index(["dataset", "algorithm", "variable"])["value"]
        theirs = pd.to_numeric(cells).rename_axis(ours.index.names)
        gaps[number] = (ours - theirs).abs().dropna()
    assert (len(gaps[4]), len(gaps[5])) == (23 * 15, 23 * 16)
    assert (gaps[4] <= 0.03).mean() >= 0.82
    assert gaps[4].median() <= 0.01
    assert (gaps[5] <= 0.05).mean() >= 0.80


def test_the_method_as_described_matches_an_independent_implementation(paper_data):
    results = run("paper", data=paper_data, quiet=True)
    means = results.summary().groupby(["algorithm", "metric"])["mean"].mean()
    for algorithm, expected in AS_DESCRIBED.items():
        for metric, value in zip(["gm", "imb", "auc", "iloss"], expected, strict=True):
            tolerance = 0.05 if "TPlugIn" in algorithm and metric == "iloss" else 0.02
            assert means[algorithm, metric] == pytest.approx(value, abs=tolerance)
    assert "Average ranks, Table 5" in str(results)
