"""What a model is given under compare, and how its ranks are scored."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTENC
from imblearn.pipeline import make_pipeline
from scipy.stats import rankdata
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from algorithms import LR, SMOTE, TIR, Resampled, Unencoded
from simulation_infrastructure import InputError, compare, load

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(1)
    y = (random.random(203) < 0.25).astype(int)
    town, noise = random.choice(["north", "south"], len(y)), random.normal(size=len(y))
    signal = 50 + 10 * (random.normal(size=len(y)) + 2 * y)
    return pd.DataFrame({"town": town, "signal": signal, "noise": noise, "y": y})


def means(table, model, metrics="auc", **options):
    results = compare(table, model, folds=5, metrics=metrics, quiet=True, **options)
    assert results.rows().error.isna().all(), results.rows().error.tolist()
    return results.summary()["mean"].tolist()


def shares_of_pairs(y):
    pairs = np.array([y[test].sum() * (1 - y[test]).sum() for _, test in FOLDS.split(y, y)])
    return pairs / pairs.sum()


def by_hand(table, model):
    X = table.drop(columns="y").astype({"town": "category"} if "town" in table else {})
    return cross_val_score(model, X, table.y, cv=FOLDS, scoring="roc_auc") @ shares_of_pairs(
        table.y
    )


def selecting(column):
    return make_pipeline(
        ColumnTransformer([("s", StandardScaler(), [column])]), LogisticRegression()
    )


@pytest.mark.parametrize(
    "model",
    [
        selecting(1),
        selecting("signal"),
        GridSearchCV(selecting("signal"), {"logisticregression__C": [1, 2]}, cv=2),
        HistGradientBoostingClassifier(max_iter=5, monotonic_cst=[0, 1, 0]),
        HistGradientBoostingClassifier(max_iter=5, categorical_features=["town"]),
        make_pipeline(
            SMOTENC([0], random_state=0),
            make_column_transformer((OneHotEncoder(), [0]), remainder=StandardScaler()),
            LogisticRegression(),
        ),
    ],
)
def test_a_model_that_addresses_columns_scores_as_by_hand(table, model):
    assert means(table, model) == pytest.approx([by_hand(table, model)])


def test_a_rule_shares_the_fit_of_such_a_model(table):
    plain, ruled = means(table, [selecting("signal"), TIR(selecting("signal"))], "auc")
    assert plain == pytest.approx(ruled)


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_unencoded_gives_the_values_as_read(table, executor):
    class Inspector(DummyClassifier):
        def fit(self, X, y):
            assert X.columns.tolist() == ["town", "signal", "noise"]
            assert set(X.town.cat.categories) == {"north", "south"}
            assert X.signal.min() > 10
            assert X.noise.isna().any()
            return super().fit(X, y)

    gappy = table.assign(noise=table.noise.where(table.index % 3 > 0))
    assert means(gappy, Unencoded(Inspector()), "auc,iloss", executor=executor) == [0.5, 0]


def test_a_table_of_numbers_keeps_its_scaling_and_gains_its_names(table, capsys):
    numbers, keep = table.drop(columns="town"), [("keep", "passthrough", ["signal", "noise"])]
    named = make_pipeline(ColumnTransformer(keep), LogisticRegression(C=0.01))
    assert means(numbers, named, "brier") == pytest.approx(
        means(numbers, LogisticRegression(C=0.01), "brier")
    )
    compare(numbers, {"mine": named}, folds=2)
    assert (
        "to mine as a data frame, imputed and scaled. Its columns are: signal, noise"
        in capsys.readouterr().err
    )


@pytest.mark.parametrize("engine", ["compiled", "sklearn"])
def test_ranks_are_compared_only_within_a_fold(table, engine):
    numbers = table[["noise", "y"]]
    aucs, ranks = [], np.empty(len(table))
    for train, test in FOLDS.split(numbers, numbers.y):
        model = make_pipeline(StandardScaler(), LogisticRegression())
        model.fit(numbers[["noise"]].iloc[train], numbers.y.iloc[train])
        y, p = numbers.y.iloc[test], model.predict_proba(numbers[["noise"]].iloc[test])[:, 1]
        aucs.append(roc_auc_score(y, p))
        ranks[test] = (rankdata(p) - 0.5) / len(p)
    found = means(numbers, [LR, DummyClassifier()], "auc,average_precision", engine=engine)
    expected = [aucs @ shares_of_pairs(table.y), average_precision_score(table.y, ranks), 0.5]
    assert found == pytest.approx([*expected, table.y.mean()])


def test_a_format_1_folder_says_that_it_is_pooled(tmp_path):
    (manifest,) = (Path(__file__).parents[1] / "released").glob("**/compare*/manifest.json")
    shutil.copytree(manifest.parent, tmp_path / "old")
    assert "the folds are pooled" in load(tmp_path / "old").to_markdown()


def test_scores_are_enough_for_ranking_metrics(simulate, small_dgp):
    X, X_test, y, y_test = small_dgp.sample(0)
    scores = RidgeClassifier().fit(X, y).decision_function(X_test)
    results = simulate([RidgeClassifier], replicates=1, metrics="auc,average_precision,brier,iloss")
    expected = [roc_auc_score(y_test, scores), average_precision_score(y_test, scores)]
    assert results.summary()["mean"].tolist()[:2] == pytest.approx(expected)
    assert "Not available (n/a): brier and iloss of RidgeClassifier" in repr(results)


@pytest.mark.parametrize(
    ("test_columns", "fault"), [(["b", "a"], None), (["a", "c"], "X_test has ['a', 'c']")]
)
def test_a_dgps_frames_are_aligned_by_name(simulate, plain_dgp, test_columns, fault):
    class Framed(plain_dgp):
        def sample(self, seed):
            X, X_test, y, y_test = super().sample(seed)
            test = pd.DataFrame(X_test, columns=["a", "b"]).assign(c=0)[test_columns]
            return pd.DataFrame(X, columns=["a", "b"]), test, y, y_test

    rows = simulate(LR, Framed, metrics="brier").rows()
    if fault:
        assert all(fault in error for error in rows.error)
    else:
        assert rows.brier.equals(simulate(LR, plain_dgp, metrics="brier").rows().brier)


@pytest.mark.parametrize("part", range(4))
def test_masked_values_are_refused(simulate, plain_dgp, part):
    class Masked(plain_dgp):
        def sample(self, seed):
            split = list(super().sample(seed))
            split[part] = np.ma.masked_array(split[part])
            split[part][0] = np.ma.masked
            return split

    assert simulate(LR, Masked).rows().error.str.contains("masked values").all()


@pytest.mark.parametrize("dropped", [[], ["town"]])
def test_a_frozen_model_gets_the_units_that_it_was_fitted_on(table, dropped):
    table = table.drop(columns=dropped)
    X = table.drop(columns="y")
    fitted = (LogisticRegression() if dropped else selecting("signal")).fit(X, table.y)
    expected = np.mean(fitted.predict(X) == table.y)
    assert means(table, FrozenEstimator(fitted), "accuracy") == pytest.approx([expected])


@pytest.mark.parametrize(
    "model", [SMOTENC(["town"]), SMOTE(selecting("signal")), TIR(Unencoded(LR()))]
)
def test_categories_that_would_reach_our_numeric_parts_are_refused(table, model):
    with pytest.raises(InputError, match=r"needs numbers.*\['town'\].*Resampled\(model"):
        means(table, model)


def test_smotenc_works_in_front_of_a_model_that_encodes(table):
    sampler = SMOTENC(["town"], random_state=0)
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    model = Resampled(make_pipeline(encoder, LogisticRegression()), sampler=sampler)
    expected = by_hand(table, make_pipeline(sampler, encoder, LogisticRegression()))
    assert means(table, model) == pytest.approx([expected])
