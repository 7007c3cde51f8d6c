"""A user's table with every class kept, its cost matrix, and its saved model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from dgps import FromData
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import compare, run
from simulation_infrastructure.cli.command_api import replay
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.routing.row_folds import grouped_folds

# Letter case sorts these one way for imbsim's class numbers, and another for NumPy.
LABELS = ["default", "Late", "paid"]
COSTS = pd.DataFrame([[0, 4, 20], [1, 0, 5], [2, 1, 0]], LABELS, LABELS)
QUICK = {"quiet": True, "workers": 1, "intervals": "none"}


def loans(sizes=(20, 40, 120), labels=LABELS):
    random = np.random.default_rng(0)
    y = random.permutation(np.repeat(range(len(sizes)), sizes))
    X = random.normal(size=(len(y), 2)) + np.column_stack([y, y == 1])
    return pd.DataFrame(X, columns=["a", "b"]).assign(status=np.array(labels)[y])


def many(frame, algorithms=GaussianNB, **options):
    return compare(frame, algorithms, multiclass=True, **{"metrics": "am"} | QUICK | options)


def test_numbers_are_sorted_as_numbers():
    frame = loans(labels=["10", "9", "-1"])
    table = read_dataset(frame, multiclass=True)
    assert table.schema.target.names == ("-1", "9", "10")
    assert table.y.tolist() == frame.status.map({"-1": 0, "9": 1, "10": 2}).tolist()


def test_two_classes_are_read_as_without_it(tmp_path):
    loans((30, 90), ["true", "false"]).to_csv(path := tmp_path / "loans.csv", index=False)
    plain, kept = read_dataset(path), read_dataset(path, multiclass=True)
    assert (repr(plain), plain._specification()) == (repr(kept), kept._specification())
    found = compare(path, GaussianNB, metrics="recall,recall(label=true)", **QUICK).summary()
    assert found["mean"].nunique() == 1


@pytest.mark.filterwarnings("ignore:.*With fewer than 10 rows")
def test_refusals_and_the_hint():
    assert "multiclass=True" in repr(read_dataset(loans()))
    with pytest.raises(InputError, match="Give one of the two"):
        read_dataset(loans(), multiclass=True, positive="paid")
    with pytest.raises(InputError, match=r"has 60 classes.*at most 50"):
        read_dataset(loans([5] * 60, range(60)), multiclass=True)
    with pytest.raises(InputError, match="looks continuous"):
        read_dataset(loans(), multiclass=True, target="a")
    with pytest.raises(InputError, match="second largest class has 4 rows"):
        many(loans((3, 4, 50)))
    with pytest.raises(InputError, match="has the label 'lost'"):
        many(loans(), test=loans(labels=["lost", "Late", "paid"]))


@pytest.mark.filterwarnings("ignore:The least populated", "ignore:.*(few rows|No split)")
@pytest.mark.parametrize("rare", [1, 2, 3, 20])
def test_scores_are_scikit_learns_however_small_a_class(rare):
    frame = loans((rare, 40, 120))
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    learner = make_pipeline(StandardScaler(), LogisticRegression())
    labels = cross_val_predict(learner, frame[["a", "b"]], frame.status, cv=folds)
    found = many(frame, LogisticRegression).summary()["mean"].item()
    assert found == pytest.approx(recall_score(frame.status, labels, average="macro"))


@pytest.mark.filterwarnings("ignore:.*With fewer than 10 rows")
def test_it_says_what_the_splits_cannot_show():
    with pytest.warns(match="No split both trains and tests on class 'default'"):
        many(loans((1, 40, 120)))
    with pytest.warns(match="No test row is of class 'default'"):
        many(loans(), test=loans((0, 9, 9)).assign(a=0.5))


def test_a_leak_of_one_class_is_named():
    frame = loans()
    assert not read_dataset(frame, multiclass=True).warnings
    frame.insert(0, "fee", (frame.status == "Late") * 25.0)
    (warning,) = read_dataset(frame, multiclass=True).warnings
    assert "'fee': that column alone tells 'Late' from the other classes in 180 of" in warning


def test_grouped_folds_spread_every_class():
    y = np.repeat([0, 1, 2, 3], [100, 10, 40, 20])
    groups = np.arange(len(y)) // 2
    for fold in grouped_folds(y, groups, 5, 0):
        assert np.bincount(y[fold.test]).tolist() == [20, 2, 8, 4]
        assert not np.isin(groups[fold.test], groups[fold.rows(len(y))[0]]).any()


def test_from_data_draws_from_its_true_posterior():
    dgp = FromData(loans(), multiclass=True, n_train_samples=40_000, costs=COSTS)
    X, _, y, _ = dgp.sample(0)
    errors = np.eye(3)[y] - dgp.true_posterior(X)
    assert np.abs(errors.mean(axis=0)).max() < 0.01
    assert np.abs(X.T @ errors / len(y)).max() < 0.01
    assert dgp.weights == pytest.approx([20 / 180, 40 / 180, 120 / 180], abs=1e-6)
    dgp = FromData(loans(), multiclass=True, costs=COSTS * 0 + 3 - 3 * np.eye(3))
    found = run(dgp, GaussianNB, replicates=2, metrics="cost,accuracy", quiet=True, workers=1)
    cost, accuracy = found.summary()["mean"]
    assert cost == pytest.approx(3 * (1 - accuracy))


def test_costs_are_read_in_any_order_and_form(tmp_path):
    mixed = COSTS.iloc[[2, 0, 1], [1, 2, 0]]
    mixed.to_csv(csv := tmp_path / "costs.csv", sep=";")
    mixed.to_parquet(parquet := tmp_path / "costs.parquet")
    for costs in (mixed, csv, parquet, pd.read_csv(csv, sep=";"), mixed.rename(index=str.upper)):
        found = read_dataset(loans(), multiclass=True, costs=costs).cost_matrix
        assert np.array_equal(found, COSTS)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (COSTS.rename(index={"paid": "payd"}), "row 3 of the costs is headed 'payd'"),
        (COSTS.rename(columns={"paid": "late"}), "column 3 .* and column 2 is for that class"),
        (COSTS.drop(columns="Late"), "no column for class 'Late'"),
        (COSTS.drop(index="paid"), "no row for class 'paid'"),
        (COSTS.replace(20, np.nan), "row 'default' and column 'paid' is empty"),
        (COSTS.replace(5, "high"), "row 'Late' and column 'paid' holds 'high'"),
        (COSTS * 0, "every decision costs the same"),
    ],
)
def test_a_wrong_cost_matrix_is_named(costs, message, tmp_path):
    costs.to_csv(path := tmp_path / "costs.csv")
    for given in (costs, path):
        with pytest.raises(InputError, match=message):
            read_dataset(loans(), multiclass=True, costs=given)


def test_a_matrix_of_two_classes_follows_the_labels():
    frame, costs = loans((30, 90), [0, 1]), pd.DataFrame([[0, 9], [1, 0]])
    found = compare(frame, GaussianNB, costs=costs, metrics="cost(fn=9)", **QUICK).summary()
    assert found["metric"].tolist()[1:] == ["cost"]
    assert found["mean"].nunique() == 1
    results = compare(frame, "Threshold", costs=costs, goal="cost", metrics="cost", **QUICK)
    assert results.model("Threshold").cut_ == pytest.approx(0.1)
    with pytest.raises(InputError, match="has costs of its own"):
        compare(frame, costs=costs, goal="cost(fn=9)", **QUICK)


def test_a_stored_run_keeps_its_matrix(tmp_path):
    loans().to_csv(data := tmp_path / "loans.csv", index=False)
    COSTS.to_csv(tmp_path / "costs.csv")
    (study := tmp_path / "study.toml").write_text('multiclass = true\ncosts = "costs.csv"')
    out = tmp_path / "run"
    first = compare(data, GaussianNB, study=study, metrics="cost", out=out, **QUICK)
    (tmp_path / "costs.csv").unlink()
    again = replay(str(out), "loans", 0, None)
    assert again.summary()["mean"].tolist() == first.summary()["mean"].tolist()
    many(data, metrics="cost", costs=COSTS[::-1], out=out)
    for other in (COSTS * 2, None):
        with pytest.raises(InputError, match="cost matrix have changed"):
            many(data, metrics="cost", costs=other, out=out)


@pytest.mark.parametrize("learner", [KNeighborsClassifier(4), LinearSVC()])
def test_the_model_and_its_export_answer_in_the_labels(learner):
    frame = loans()
    X, numbers = frame[["a", "b"]], frame.status.map(LABELS.index)
    model = pickle.loads(pickle.dumps(many(frame, {"own": learner}).model("own")))
    expected = make_pipeline(StandardScaler(), learner).fit(X, numbers)
    for found in (model, model.to_sklearn()):
        assert found.classes_.tolist() == sorted(LABELS)
        assert found.predict(X).tolist() == np.take(LABELS, expected.predict(X)).tolist()
        if hasattr(learner, "predict_proba"):
            assert found.predict_proba(X) == pytest.approx(expected.predict_proba(X)[:, [1, 0, 2]])
    assert model.score(X, frame.status) == expected.score(X, numbers)
    with pytest.raises(InputError, match="a cut decides between two classes"):
        model.set_params(cut=0.3).predict(X)


def test_the_final_fit_decides_by_the_matrix_and_a_sampled_one_is_exported():
    frame = loans()
    results = many(frame, ["SMOTE"], costs=COSTS, goal="cost")
    model = results.model("Threshold")
    for fitted in (model, clone(model).fit(frame, frame.status)):
        expected_costs = fitted.predict_proba(frame) @ COSTS.loc[fitted.classes_]
        assert fitted.predict(frame).tolist() == expected_costs.idxmin(axis=1).tolist()
    with pytest.raises(InputError, match="Take a plain learner or a sampler"):
        model.to_sklearn()
    model = results.model("SMOTE")
    assert model.to_sklearn().predict_proba(frame) == pytest.approx(model.predict_proba(frame))


def test_the_model_is_refitted_on_numbered_or_fewer_classes():
    frame = loans()
    model, X, y = many(frame).model("GaussianNB"), frame[["a", "b"]], frame.status
    found, expected = (
        cross_val_predict(each, X, y, method="predict_proba") for each in (model, GaussianNB())
    )
    assert found == pytest.approx(expected, abs=1e-6)
    kept = y != "Late"
    assert model.fit(X[kept], y[kept]).classes_.tolist() == ["default", "paid"]
    assert model.score(X, y) == np.mean(model.predict(X) == y)
