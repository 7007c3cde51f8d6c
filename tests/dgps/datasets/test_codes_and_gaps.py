"""Codes that look like numbers, markers of missing values, and names that rows share."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from algorithms import LR
from dgps import FromData
from dgps.datasets.columns.encoding import UNSEEN_CODE
from dgps.datasets.labelled import encode_fold
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError, compare

N = 240
Y = np.arange(N) % 5 == 0
X = np.random.default_rng(0).normal(size=N).round(3)


def table(**columns):
    return pd.DataFrame({"x": X, **{k: np.resize(v, N) for k, v in columns.items()}, "y": Y})


def warned(frame, **options):
    return " ".join(read_dataset(frame, **options).warnings)


@pytest.mark.parametrize(
    ("codes", "n_distinct"),
    [
        (["042", "0042", "42"], 3),
        (["3.1", "3.10", "V1"], 3),
        (["1E2", "100", "10E1"], 3),
        (["1", "1.0", "+1", "2", "'2'", "02"], 3),
    ],
)
def test_codes_stay_as_written_in_features_groups_and_the_target(codes, n_distinct):
    frame = table(code=codes)
    assert len(read_dataset(frame, categorical="code").categories[1]) == n_distinct
    assert read_dataset(frame, groups="code").groups.max() + 1 == n_distinct
    positive = read_dataset(frame, target="code", positive=codes[-1]).y
    np.testing.assert_array_equal(positive, frame.code == codes[-1])


def test_new_codes_match_as_written_and_numbers_only_where_that_is_clear():
    def read(new):
        test = pd.DataFrame({"x": 0.5, "code": new, "y": True})
        data = read_dataset(table(code=["042", "0042", "07"]), categorical="code", test=test)
        return data.features[N:, 1].tolist()

    assert read(["07", "0042", "042", "42", "007"]) == [0, 1, 2, UNSEEN_CODE, UNSEEN_CODE]
    assert read([7]) == [0]
    with pytest.raises(InputError, match="number 42, which may be the code '0042' or '042'"):
        read([42])


def test_a_marker_leaves_a_code_that_is_written_differently():
    data = read_dataset(table(code=["0", "00", "0.0"]), categorical="code", missing=0)
    assert data.categories[1] == ("00",)


def test_leading_zeros_are_warned_of():
    assert "categorical='zip'" in warned(table(zip=["02134", "10001"]))
    assert not warned(table(zip=["02134", "10001"]), categorical="zip")
    assert not warned(table(share=["0", "0.5", "-0.25"]))


@pytest.mark.parametrize(
    ("values", "marks"),
    [
        (X, [99999999]),
        (X, [-999.9]),
        (X, [-999, 9999]),
        (X, [2147483647]),
        (np.arange(N) % 7, [98, 99]),
        (np.abs(X) * 50_000, [-999]),
        (np.arange(N) % 61 + 18, [-1]),
    ],
)
def test_a_sentinel_is_warned_of_and_can_be_marked(values, marks):
    values = values.astype(float)
    values[:6] = np.resize(marks, 6)
    message = warned(table(a=values))
    for mark in marks:
        assert f"'{mark}' in column 'a' ({6 // len(marks)} cells)" in message
        assert f"missing='a={mark}'" in message
    marked = read_dataset(table(a=values), missing={"a": marks})
    assert not marked.warnings
    assert np.flatnonzero(np.isnan(marked.features[:, 1])).tolist() == list(range(6))


def test_ordinary_extremes_are_no_sentinels():
    skewed = np.random.default_rng(1).lognormal(0, 2, N).round()
    assert not warned(table(a=skewed, b=np.arange(N) % 70 + 30, c=[-1, 0, 1], d=[0, 999]))


@pytest.mark.parametrize("missing", ["a=7", "A = 7.0", "2=7", {"a": 7}, {2: ["7"]}])
def test_a_marker_for_one_column_holds_in_the_test_table_too(missing):
    frame = table(a=[7, 1, 2], b=[7, 1, 2])
    data = read_dataset(frame, missing=missing, test=frame[["y", "b", "x", "a"]].head(3))
    assert np.isnan(data.features).sum(axis=0).tolist() == [0, N // 3 + 1, 0]


def test_a_marker_may_be_for_the_target_or_hold_an_equals_sign():
    frame = table(a=["k=v", "u", "w"]).assign(y=np.resize(["no", "no", "yes", "u"], N))
    data = read_dataset(frame, missing=["k=v", "y=u"])
    assert (len(data.y), data.categories[1]) == (N * 3 // 4, ("u", "w"))
    assert "names no column" in warned(frame, missing="b=u")
    assert "changes nothing" in warned(frame, missing="x=u")


def test_a_marker_for_one_column_of_an_arff_file(tmp_path):
    path = tmp_path / "t.arff"
    header = "@relation t\n@attribute a real\n@attribute y {n,p}\n@data\n"
    path.write_text(header + "1.5,n\ngone,n\n2,p")
    assert np.isnan(read_dataset(path, missing="a=gone").features[:, 0]).tolist() == [0, 1, 0]


@pytest.fixture
def gaps():
    random = np.random.default_rng(2)
    is_missing = random.random(N) < np.where(Y, 0.7, 0.05)
    return table(income=np.where(is_missing, np.nan, random.normal(size=N)))


def test_telling_gaps_are_warned_of(gaps):
    assert "column 'income'" in warned(gaps)
    assert "impute='indicator'" in warned(gaps)
    assert not warned(gaps, impute="indicator")
    assert not warned(gaps.assign(income=np.roll(gaps.income, 1)).assign(y=X > 1).drop(columns="x"))
    assert "changes nothing" in warned(table(), impute="indicator")
    with pytest.raises(InputError, match="'mean'"):
        read_dataset(gaps, impute="mean")


def test_indicators_are_those_of_scikit_learn(gaps):
    theirs = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    rows = gaps[["x", "income"]].to_numpy()
    data = read_dataset(gaps[:200], test=gaps[200:], impute="indicator")
    train, test, _ = encode_fold(data, np.arange(200), np.arange(200, N))
    np.testing.assert_allclose(train, theirs.fit_transform(rows[:200]), atol=1e-12)
    np.testing.assert_allclose(test, theirs.transform(rows[200:]), atol=1e-12)
    assert FromData(gaps, impute="indicator").sample(0)[0].shape == (N, 3)


def test_indicators_reach_frames_and_saved_models_but_not_a_frozen_model(gaps):
    by_name = make_column_transformer(("passthrough", ["income_missing"]))
    frozen = make_pipeline(SimpleImputer(), LogisticRegression()).fit(gaps[["x", "income"]], Y)
    models = {
        "LR": LR(),
        "frame": make_pipeline(by_name, LogisticRegression()),
        "frozen": FrozenEstimator(frozen),
    }
    results = compare(gaps, models, impute="indicator", metrics="auc", folds=3, quiet=True)
    auc = results.summary().set_index("algorithm")["mean"]
    assert min(auc["LR"], auc["frame"]) > 0.7
    assert auc["frozen"] < 0.7
    new = pd.DataFrame({"x": 0.0, "income": [np.nan, 0.0]})
    for name in ("LR", "frame"):
        for model in (results.model(name), results.model(name).fit(gaps, Y)):
            assert model.predict(new).tolist() == [True, False]


def test_a_study_file_takes_both_options(gaps, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('impute = "indicator"\nmissing = { income = [-999] }\n')
    options = {"folds": 3, "metrics": "auc", "quiet": True}
    marked = compare(gaps.fillna(-999), [LR], study=study, **options).summary()
    assert marked.equals(compare(gaps, [LR], impute="indicator", **options).summary())


def test_a_stored_run_knows_its_imputation(gaps, tmp_path):
    gaps.to_csv(path := tmp_path / "t.csv", index=False)
    assert read_dataset(path, impute="median").arguments.keys() == {"source"}
    options = {"folds": 3, "out": tmp_path / "run", "quiet": True, "missing": {"x": X[0]}}
    first = compare(path, [LR], impute="indicator", **options).summary()
    assert compare(path, [LR], impute="indicator", **options).summary().equals(first)
    with pytest.warns(UserWarning, match="impute"), pytest.raises(InputError):
        compare(path, [LR], **options)


@pytest.mark.parametrize("name", ["scan_{}.png", "/data/site/{}", "C:\\scans\\{}", "batch {}"])
def test_a_name_that_a_few_rows_share_is_warned_of(name):
    source = np.arange(N) // 6
    y = np.random.default_rng(3).random(N) < np.where(source % 4, 0.05, 0.75)
    frame = table(origin=[name.format(i) for i in source]).assign(y=y)
    assert "groups='origin'" in warned(frame)
    assert not warned(frame, groups="origin")
    assert not warned(frame, categorical="origin")


def test_many_ordinary_categories_are_not_warned_of():
    assert not warned(table(town=[f"town {i}" for i in range(41)]))
