"""Weights, cost columns and a gap in time, from the table to the model, against scikit-learn."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from algorithms import LR, ROS, Threshold, Tuned
from dgps import FromData
from dgps.datasets.reading import read_dataset
from dgps.datasets.splits.folds import OwnSplitter, folds_of
from simulation_infrastructure import compare, load
from simulation_infrastructure.cli import command_api
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.routing.handover import fit_with

QUICK = {"target": "y", "folds": 3, "quiet": True, "workers": 1}
FEATURES = ["a", "b", "amount"]


@pytest.fixture
def frame():
    """The positives are most of the rows, and rare by weight."""
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 400))
    y = (random.random(400) < 1 / (1 + np.exp(-0.4 - 1.5 * a))).astype(int)
    amount, w = random.lognormal(4, 1, 400).round(2), np.where(y, 1, random.integers(5, 30, 400))
    return pd.DataFrame({"a": a, "b": b, "amount": amount, "w": w, "y": y})


def by_hand(train, test):
    scaler = StandardScaler().fit(train[FEATURES])
    model = LogisticRegression(tol=1e-10, solver="newton-cholesky")
    model.fit(scaler.transform(train[FEATURES]), train.y, train.w / train.w.mean())
    return model.predict_proba(scaler.transform(test[FEATURES]))[:, 1]


def out_of_fold(frame):
    p = np.empty(len(frame))
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(frame, frame.y):
        p[test] = by_hand(frame.iloc[train], frame.iloc[test])
    return p


def means(results):
    return results.summary()["mean"].to_numpy()


def test_the_share_of_class_1_is_said_to_be_by_weight(frame):
    share = np.average(frame.y, weights=frame.w)
    text = compare(frame, "LR", sample_weight="w", **QUICK).to_markdown()
    assert f"{share:.1%} of their weight in the positive class" in text


def test_only_a_quoted_cost_is_the_number_of_a_column(frame):
    def cost(name):
        return means(compare(frame, "LR", metrics=f"cost(fn={name})", drop="w", **QUICK))

    assert cost("'3'") == cost("amount") != cost("3")
    message = r"In quotes, an argument of cost\(\.\.\.\) takes a name in the header, or a num"
    with pytest.raises(InputError, match=message):
        cost("amont")


def test_weighted_scores_are_those_of_scikit_learn(frame):
    def own(y_true, y_pred, sample_weight=None):
        return metrics.accuracy_score(y_true, y_pred, sample_weight=sample_weight)

    results = compare(frame, "LR", sample_weight="w", metrics=["brier", "f1", own], **QUICK)
    p, weights = out_of_fold(frame), {"sample_weight": frame.w}
    expected = [
        metrics.brier_score_loss(frame.y, p, **weights),
        metrics.f1_score(frame.y, p > 0.5, **weights),
        own(frame.y, p > 0.5, **weights),
    ]
    np.testing.assert_allclose(means(results), expected, rtol=1e-6)
    assert "scored with the rows' weights" in results.to_markdown()


def test_a_users_metric_must_take_the_weights(frame):
    def errors(y_true, y_pred):
        return np.mean(y_true != y_pred)

    with pytest.raises(InputError, match="sample_weight"):
        compare(frame, "LR", sample_weight="w", metrics=[errors], **QUICK)


def test_a_trial_has_the_weights_of_its_test_rows(frame):
    def total(trial):
        return trial.sample_weight.sum()

    results = compare(
        frame[:300],
        "LR",
        test=frame[300:],
        sample_weight="w",
        metrics=[total],
        target="y",
        quiet=True,
    )
    assert means(results) == [frame.w[300:].sum()]


@pytest.mark.parametrize("goal", ["cost(fn=20)", "cost(fn=0.6*amount, fp=4)"])
def test_the_unit_of_the_weights_changes_nothing(frame, goal):
    first, second = (
        compare(frame.assign(w=frame.w * unit), sample_weight="w", goal=goal, **QUICK)
        for unit in (1, 1000)
    )
    assert not np.isnan(means(first)[0])
    assert "failed" not in first.to_markdown()
    np.testing.assert_allclose(means(first), means(second), rtol=1e-6, atol=1e-9)
    assert first.recommended == second.recommended


def test_rows_of_weight_0_are_left_out_with_their_class(frame):
    frame.loc[[0, 5], ["w", "y"]] = 0, 2
    table = read_dataset(frame, target="y", sample_weight="w")
    assert table.positions[:5].tolist() == [1, 2, 3, 4, 6]
    assert table.y.tolist() == frame.y.drop([0, 5]).tolist()
    assert table.columns == tuple(FEATURES)
    assert table.warnings == ("Left out 2 rows of weight 0.",)


@pytest.mark.parametrize("value", [np.nan, -1, np.inf, "many"])
@pytest.mark.parametrize("column", ["w", "amount"])
@pytest.mark.parametrize("is_in_test", [False, True])
def test_a_bad_weight_or_cost_is_refused_with_its_row(frame, column, value, is_in_test):
    bad = frame.astype({column: object})
    bad.loc[6, column] = value
    data, test = (frame, bad) if is_in_test else (bad, None)
    with pytest.raises(InputError, match=f"'{column}'.* data row 7"):
        read_dataset(data, test=test, sample_weight="w", drop="amount").with_costs(["amount"])


def test_a_cost_that_tells_the_class_is_refused(frame):
    stray, recovered = frame.index % 15 == 0, frame.index % 3 == 0
    for is_lost in (frame.y, frame.y | stray, frame.y & recovered, 1 + 1e6 * frame.y):
        data = frame.assign(loss=frame.amount * is_lost)
        with pytest.raises(InputError, match="gives the label away"):
            compare(data, goal="cost(fn=loss)", drop=["loss", "w"], **QUICK)
    for name, message in {"y": "is the target", "amont": "amount"}.items():
        with pytest.raises(InputError, match=message):
            compare(frame, goal=f"cost(fn={name})", drop="w", **QUICK)


def test_each_row_is_cut_by_its_own_costs(frame):
    cost = "cost(fn=0.6*amount, fp=4)"
    results = compare(frame, Threshold(objective=cost), sample_weight="w", metrics=cost, **QUICK)
    p, missed = out_of_fold(frame), 0.6 * frame.amount
    is_wrong = (p * missed > (1 - p) * 4) != frame.y
    expected = np.average(is_wrong * np.where(frame.y, missed, 4), weights=frame.w)
    np.testing.assert_allclose(means(results), [expected])

    model, p = pickle.loads(pickle.dumps(results.model("Threshold"))), by_hand(frame, frame)
    refitted = clone(model).fit(frame, frame.y, sample_weight=7 * frame.w)
    for fitted in (model, refitted):
        assert fitted.cut_ is None
        assert fitted.predict(frame[FEATURES]).tolist() == (p * missed > (1 - p) * 4).tolist()


def test_the_advice_names_no_single_cut_for_costs_that_differ_by_row(frame):
    results = compare(
        frame, "LR", sample_weight="w", goal="cost(fn=amount, fp=4)", intervals="none", **QUICK
    )
    assert "where p * amount > " in results.to_markdown()
    assert results.model().cut_ is None


def test_the_advice_gives_the_tuned_factor_on_each_rows_costs(frame, tmp_path):
    # Without weights, its probabilities are far too high, so only a large factor suits them.
    options = {"base": KNeighborsClassifier(30), "sample_weight": "w", "drop": "amount", **QUICK}
    goal = "cost(fn=amount, fp=4)"
    results = compare(frame, "Threshold", goal=goal, intervals="none", out=tmp_path, **options)
    factor, text = results.model().estimator_.factor_, results.to_markdown()
    assert factor > 5
    assert f"p * amount > {factor:.4g} * (1 - p) * 4 (TunedThreshold)" in text.replace("\\", "")
    assert load(tmp_path).to_markdown() == text
    assert "| Threshold " in text
    assert "Threshold is left out" not in text


@pytest.mark.parametrize("parent", [Threshold, ROS])
def test_a_subclass_keeps_its_own_predict_where_rows_have_costs(frame, parent):
    class FlagsNobody(parent):
        def predict(self, X):
            return np.zeros(len(X), int)

    results = compare(frame, FlagsNobody(), sample_weight="w", metrics="cost(fn=amount)", **QUICK)
    expected = np.average(frame.y * frame.amount, weights=frame.w)
    np.testing.assert_allclose(means(results), [expected])


def test_the_model_needs_a_dropped_cost_column_to_decide(frame):
    algorithm = Threshold(objective="cost(fn=amount, fp=40)")
    model = compare(frame, algorithm, drop=["amount", "w"], **QUICK).model("Threshold")
    p = model.predict_proba(frame[["a", "b"]])[
        :, model.classes_.tolist().index(model.positive_class_)
    ]
    flagged = model.predict(frame) == model.positive_class_
    assert flagged.tolist() == (p * frame.amount > (1 - p) * 40).tolist()
    with pytest.raises(InputError, match=r"lack .* 'amount'"):
        model.predict(frame[["a", "b"]])
    with pytest.raises(InputError, match="data row 1, but a cost"):
        model.predict(frame.assign(amount=np.nan))


def test_a_stored_run_gains_an_algorithm_without_its_cost_column(frame, tmp_path):
    options, cost = {"sample_weight": "w", **QUICK}, "cost(fn=amount, fp=4)"
    compare(frame, "LR", metrics=cost, out=tmp_path, **options)
    compare(frame, ["LR", "Threshold"], metrics="gm", out=tmp_path, **options)
    resumed = compare(frame, ["LR", "Threshold"], metrics=cost, out=tmp_path, **options)
    fresh = compare(frame, ["LR", "Threshold"], metrics=cost, **options)
    pd.testing.assert_frame_equal(resumed.summary(), fresh.summary())


def test_a_stored_run_resumes_and_replays(frame, tmp_path, capsys):
    file, out = tmp_path / "claims.csv", tmp_path / "run"
    frame = frame.assign(day=np.arange(400) // 2)
    frame.to_csv(file, index=False)
    options = {
        "sample_weight": "w",
        "time": "day",
        "gap": 10,
        "drop": "amount",
        "out": out,
        **QUICK,
    }
    goal = "cost(fn=amount, fp=4)"
    first = compare(file, "LR", goal=goal, **options)
    assert compare(file, "LR", goal=goal, **options).to_markdown() == first.to_markdown()
    assert "gap of 10 in column 'day', scored with" in load(out).to_markdown()
    compare(file, "LR", metrics="brier", **options)
    command_api.replay(str(out), "claims", 0, None)
    assert "gives the stored numbers" in capsys.readouterr().err
    for column in ("w", "amount"):
        frame.assign(**{column: frame[column] + 1}).to_csv(file, index=False)
        with pytest.raises(InputError, match=r"table|data"):
            compare(file, "LR", goal=goal, **options)


@pytest.mark.parametrize("times", [pd.date_range("2024-01-01", periods=400), np.arange(400) / 10])
def test_a_gap_is_that_of_scikit_learn(frame, times):
    gap = 0.7 if times.dtype.kind == "f" else 7
    table = read_dataset(frame.assign(t=times), target="y", time="t", gap=gap)
    # scikit-learn counts the rows between the two, and these are one step apart.
    expected = [[rows.tolist() for rows in fold] for fold in TimeSeriesSplit(3, gap=6).split(frame)]
    inner = table.facts(np.arange(400)).inner_folds(table.y, 3, np.random.default_rng(0))
    own = folds_of(table, 3, OwnSplitter(TimeSeriesSplit(3)), 0)
    for folds in (inner, *([f.rows(400) for f in fs] for fs in (folds_of(table, 3, None, 0), own))):
        assert [[rows.tolist() for rows in fold] for fold in folds] == expected


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3)])
def test_a_librarys_search_keeps_the_gap(frame, cv):
    class Counting(LogisticRegression):
        sizes: ClassVar = []

        def fit(self, X, y):
            self.sizes.append(len(y))
            return super().fit(X, y)

    table = read_dataset(frame.assign(t=np.arange(400)), target="y", time="t", gap=7)
    search = GridSearchCV(Counting(), {"C": [1]}, cv=cv)
    fit_with(search, table.features[:, :2], table.y, table.facts(np.arange(400)))
    assert Counting.sizes == [94, 194, 294, 400]


def test_a_gap_before_a_test_file(frame):
    frame["t"] = np.arange(400)
    table = read_dataset(frame[:300], test=frame[300:], target="y", time="t", gap=50)
    assert folds_of(table, 1, None, 0)[0].train.tolist() == list(range(251))


def test_a_gap_that_cannot_work_is_refused(frame):
    days = pd.date_range("2024-01-01", periods=400)
    for data, options, message in [
        (frame, {"gap": 5}, "Name the column of times"),
        (frame.assign(t=days), {"time": "t", "gap": -1}, "gap"),
        (frame.assign(t=days), {"time": "t", "gap": 500}, "gap of 500 days"),
        (frame.assign(t=days.strftime("%Y%m%d")), {"time": "t", "gap": 5}, "%Y%m%d"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(data, "LR", drop="w", **options, **QUICK)
    with pytest.raises(InputError, match="takes no gap"):
        FromData(frame.assign(t=days), "y", time="t", gap=5)


@pytest.mark.parametrize("truth", [None, LR])
def test_a_simulation_draws_from_the_weighted_population(frame, truth):
    dgp = FromData(frame, "y", truth, n_train_samples=40_000, sample_weight="w")
    prevalence = np.average(frame.y, weights=frame.w)
    assert dgp.weights[1] == pytest.approx(prevalence)
    assert dgp.sample(0)[2].mean() == pytest.approx(prevalence, abs=0.005)
    cut = Threshold(KNeighborsClassifier())
    for unweighted in (cut.base, cut, Tuned(cut, {"base__n_neighbors": [3, 5]})):
        with pytest.raises(InputError, match="takes no weights"):
            FromData(frame, "y", unweighted, sample_weight="w").sample(0)
