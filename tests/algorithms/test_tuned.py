import json
import pickle
import sys
import types
import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from algorithms import (
    LR,
    ROS,
    SMOTE,
    TIR,
    ClassWeights,
    Resampled,
    Threshold,
    Tuned,
    TunedThreshold,
)
from algorithms.correction import generator
from algorithms.inputs import is_frame
from dgps import GaussianDGP, LogisticDGP, MultinomialDGP
from simulation_infrastructure import InputError, compare, load, run
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.routing.facts import NO_FACTS, RowFacts

QUICK = {"quiet": True, "workers": 1}
DGP = GaussianDGP(n_train_samples=200, prevalence=0.2)
THREE = MultinomialDGP(beta=[[-1, 1, 0], [-1.5, 0, 1]], n_train_samples=200)
RATIOS = {"ratio": [0.3, 1.0]}


class Spy:
    name = "Spy"
    calls: ClassVar[list] = []

    def __init__(self, label):
        self.label = label

    def fit(self, X, y):
        self.trained = X[:, 0]

    def predict(self, X):
        self.calls.append((self.trained, X[:, 0]))
        return np.full(len(X), self.label)


def table():
    X, _, y, _ = DGP.sample(0)
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "amount": np.arange(200) % 7 + 1.0, "y": y})


def test_one_value_is_the_algorithm_at_that_value():
    algorithms = {"plain": SMOTE(k_neighbors=2), "tuned": Tuned(SMOTE, {"k_neighbors": [2]})}
    rows = run(DGP, algorithms, replicates=200, metrics="gm,iloss", **QUICK).rows()
    for metric in ("gm", "iloss"):
        wide = rows.pivot(index="replicate", columns="algorithm", values=metric)
        gaps = wide.tuned - wide.plain
        assert abs(gaps.mean()) < 3 * gaps.sem()


def test_it_gains_nothing_on_pure_noise():
    noise = LogisticDGP(beta=[-1, 0, 0, 0], n_train_samples=80)
    tuned = Tuned(SMOTE, {"k_neighbors": [1, 3, 5], **RATIOS}, "am", cv=3)
    am = run(noise, tuned, replicates=150, metrics="am", **QUICK).rows().am
    assert abs(am.mean() - 0.5) < 3 * am.sem()


@pytest.mark.parametrize("dgp", [DGP, THREE])
@pytest.mark.parametrize(
    ("ours", "theirs"), [("log_loss", "neg_log_loss"), ("accuracy", "accuracy")]
)
def test_it_chooses_as_scikit_learn_does_on_the_same_folds(dgp, ours, theirs):
    grid, winners = {"C": [0.003, 0.03, 0.3, 30]}, set()
    for seed in range(3):
        X, _, y, _ = dgp.sample(seed)
        folds = NO_FACTS.inner_folds(y, 2, generator(seed))
        search = GridSearchCV(LogisticRegression(), grid, scoring=theirs, cv=folds).fit(X, y)
        tuned = Tuned(LogisticRegression, grid, ours, cv=2, random_state=seed).fit(X, y)
        assert tuned.chosen_ == search.best_params_
        assert tuned.predict_proba(X) == pytest.approx(search.predict_proba(X))
        winners.add(tuned.chosen_["C"])
    assert winners != {0.003}


def test_inner_folds_respect_groups_and_times():
    key, y = np.arange(120) // 6, (np.arange(120) % 3 == 0).astype(int)
    for facts, is_allowed in [
        (RowFacts(groups=key), lambda train, test: not {*train} & {*test}),
        (RowFacts(times=key), lambda train, test: train.max() < test.min()),
    ]:
        Spy.calls.clear()
        Tuned(Spy, {"label": [0, 1]}, random_state=0)._fit_with(key[:, None] * 1.0, y, facts)
        assert len(Spy.calls) == 10
        assert all(is_allowed(*call) for call in Spy.calls)


def test_weights_and_costs_decide_and_the_first_value_wins_a_tie():
    X, y = np.zeros((60, 1)), (np.arange(60) % 3 == 0).astype(int)

    def chosen(objective, labels=(0, 1), **facts):
        tuned = Tuned(Spy, {"label": labels}, objective, random_state=0)
        return tuned._fit_with(X, y, RowFacts(**facts)).chosen_["label"]

    assert chosen("accuracy", (1, 0)) == 0
    assert chosen("accuracy", sample_weight=1 + 2.0 * y) == 1
    assert chosen("cost(fn=amount)", amounts={"amount": np.full(60, 3.0)}) == 1
    assert (chosen("gm"), chosen("gm", (1, 0))) == (0, 1)


def test_a_cost_matrix_decides_as_a_computation_by_hand_does():
    X, _, y, _ = THREE.sample(0)
    priors, winners = (0.1 + 0.7 * np.eye(3)).tolist(), set()
    folds = NO_FACTS.inner_folds(y, 5, generator(0))
    held_out = [cross_val_predict(GaussianNB(priors=own), X, y, cv=folds) for own in priors]
    for costly in range(3):
        costs = 1 - np.eye(3)
        costs[costly] *= 20
        best = int(np.argmin([costs[y, labels].mean() for labels in held_out]))
        classes = Classes(("a", "b", "c"), (1 / 3,) * 3, tuple(map(tuple, costs.tolist())))
        tuned = Tuned(GaussianNB, {"priors": priors}, "cost", random_state=0)
        assert tuned._fit_with(X, y, RowFacts(classes=classes)).chosen_ == {"priors": priors[best]}
        winners.add(best)
    assert winners == {0, 1, 2}


def test_a_search_hands_the_weights_on_to_a_cut_over_a_learner_that_takes_none():
    cut = TunedThreshold(KNeighborsClassifier(25), objective="cost(fn=5)")
    searched = Tuned(cut, {"base__n_neighbors": [25]}, cv=2)
    # Class 0 is made rare in the population, so a cut that sees the weights flags nearly all rows.
    data = table().assign(amount=lambda rows: np.where(rows["y"] == 1, 100.0, 1.0))
    algorithms = {"cut": ROS(cut, ratio=0.01), "searched": ROS(searched, ratio=0.01)}
    options = {"sample_weight": "amount", "folds": 2, "intervals": "none", **QUICK}
    recall = compare(data, algorithms, metrics="recall", positive=1, **options).rows()
    recall = recall.groupby("algorithm", observed=True)["recall"].mean()
    assert recall["cut"] > 0.95
    assert recall["searched"] > 0.95


def test_a_learner_that_takes_no_weights_is_reported_under_any_correction():
    neighbours, cuts = KNeighborsClassifier(), {"cut": [0.2, 0.5]}
    algorithms = {
        "plain": Tuned(neighbours, {"n_neighbors": [3, 5]}, cv=2),
        "cut": Tuned(Threshold(neighbours), cuts, cv=2),
        "under a sampler": SMOTE(Threshold(neighbours)),
        "weighted": Tuned(Threshold(GaussianNB()), cuts, cv=2),
    }
    options = {"sample_weight": "amount", "folds": 2, "intervals": "none", **QUICK}
    (scenario,) = compare(table(), algorithms, **options)._record.scenarios
    assert [a.name for a in scenario.algorithms if not a.ignores_weights] == ["weighted"]
    with pytest.raises(InputError, match="takes sample_weight"):
        ClassWeights(algorithms["cut"])


def test_a_library_sampler_is_seeded_and_a_value_that_cannot_be_fitted_is_left_out():
    X, _, y, _ = DGP.sample(0)
    tuned = Tuned(over_sampling.SMOTE, {"k_neighbors": [150, 3]}, random_state=1)
    with pytest.warns(UserWarning, match="left out .*150"):
        first, second = (tuned.fit(X, y).predict_proba(X) for _ in range(2))
    assert tuned.chosen_ == {"k_neighbors": 3}
    assert np.array_equal(first, second)


class Shifted(Spy):
    def __init__(self, label):
        self.label, self.shift, self.rule = label, 0, lambda: label


class LibraryShifted(Shifted, BaseEstimator):
    pass


@pytest.mark.parametrize("kind", [Shifted, LibraryShifted])
def test_an_attribute_set_after_construction_is_not_lost_in_silence(kind):
    model = kind(0)
    model.name, model.coef_ = "mine", 1.0
    with warnings.catch_warnings(action="error"):
        Tuned(model, {"label": [0, 1]})
    model.shift, model.extra = 2, True
    for algorithm, key in [(model, "label"), (SMOTE(model), "base__label")]:
        with pytest.warns(UserWarning, match="again.*set later is lost: shift.*extra"):
            Tuned(algorithm, {key: [0, 1]})


def test_a_class_of_one_row_is_no_obstacle():
    X, _, y, _ = THREE.sample(0)
    y = np.append(np.where(y[:-1] == 1, 0, y[:-1]), 1)
    for objective in ("gm", "auc"):
        tuned = Tuned(Threshold, {"base__C": [1.0, 0.1]}, objective, random_state=0).fit(X, y)
        assert tuned.predict_proba(X).shape == (200, 3)


def test_the_reference_is_the_learner_tuned_over_its_own_arguments():
    tree, depths = DecisionTreeClassifier(max_features=1), [1, 3]
    algorithms = {
        "LR": LR(),
        "tree": Tuned(tree, {"max_depth": depths}),
        "a": Tuned(SMOTE, RATIOS),
        "b": Tuned(SMOTE(tree), {"base__max_depth": depths, **RATIOS}),
        "c": Tuned(tree, {"max_depth": depths, "class_weight": [None, "balanced"]}),
    }
    (scenario,) = run(DGP, algorithms, replicates=1, **QUICK)._record.scenarios
    assert [a.reference for a in scenario.algorithms] == ["LR", "tree", "LR", "tree", "tree"]


def test_choices_are_stored_resumed_and_counted(tmp_path):
    algorithms = [LR, Tuned(SMOTE, RATIOS), TIR(Tuned(LR, {"C": [0.1, 1.0]}))]
    whole = run(DGP, algorithms, replicates=6, **QUICK)
    run(DGP, algorithms, replicates=3, out=tmp_path, **QUICK)
    run(DGP, algorithms, replicates=6, out=tmp_path, metrics="gm,auc", **QUICK)
    rows = load(tmp_path).rows()
    assert rows.chosen.equals(whole.rows().chosen)
    assert (rows.chosen.isna() == (rows.algorithm == "LR")).all()
    count = sum(json.loads(text) == {"ratio": 1.0} for text in rows.chosen.dropna())
    assert f"|Tuned(SMOTE)|ratio|1.0|{count}|" in whole.to_markdown().replace(" ", "")
    assert "chosen" not in run(DGP, LR, replicates=1, **QUICK).rows()


def test_a_metric_called_chosen_keeps_its_column(tmp_path):
    def chosen(y_true, y_pred):
        return 7.0

    run(DGP, Tuned(SMOTE, RATIOS), replicates=2, metrics=[chosen], out=tmp_path, **QUICK)
    rows = load(tmp_path).rows()
    assert rows.chosen.tolist() == [7, 7]
    assert rows["chosen-by-tuning"].str.contains("ratio").all()


@pytest.mark.parametrize("goal", ["cost(fn=amount)", "auc", "recall(flag=0.1)"])
def test_a_comparison_gives_it_the_goal_and_each_learner(goal):
    base = {"LR": LR(), "Tree": DecisionTreeClassifier(max_depth=2)}
    options = {"goal": goal, "base": base, "folds": 3, "intervals": "none", **QUICK}
    results = compare(table(), Tuned(SMOTE, RATIOS, cv=2), **options)
    rows = results.rows()
    tuned = rows[rows.correction == "Tuned(SMOTE)"]
    assert tuned.learner.tolist() == ["LR", "Tree"]
    assert tuned.chosen.str.count("ratio").tolist() == [3, 3]
    model = pickle.loads(pickle.dumps(results.model(tuned.algorithm.iloc[0])))
    assert model.estimator_.objective.startswith(goal[:3])
    features = table().drop(columns="y")
    assert model.to_sklearn().predict(features).tolist() == model.predict(features).tolist()


def test_its_own_objective_may_name_a_column_of_costs():
    tuned = Tuned(SMOTE, RATIOS, "cost(fn=amount)", cv=2)
    rows = compare(table(), tuned, folds=3, intervals="none", **QUICK).rows()
    assert rows.chosen.str.count("ratio").tolist() == [3]


def test_a_tuned_baseline_is_not_named_as_the_plain_learner():
    tuned = Tuned(SMOTE, {"base__C": [0.1, 1.0]}, cv=2)
    options = {"base": {"A": LR(), "B": LR(C=0.5)}, "folds": 3, "intervals": "none", **QUICK}
    rows = compare(table(), tuned, baseline="uncorrected", **options).rows()
    plain = rows[rows.correction == "none"]
    assert plain.learner.is_unique
    assert plain[plain.chosen.notna()].algorithm.tolist() == ["Tuned(A)", "Tuned(B)"]


def test_a_study_file_tunes_an_entry(tmp_path):
    def from_file(keys):
        path = tmp_path / "study.toml"
        dgp = "type = 'gaussian'\nparams = { n_train_samples = 200, prevalence = 0.2 }"
        entry = f"type = 'imblearn.over_sampling:SMOTE'\n{keys}"
        path.write_text(f"[[dgps]]\n{dgp}\n[[algorithms]]\n{entry}")
        return run(path, replicates=3, **QUICK).rows()

    tuned = Tuned(Resampled(sampler=over_sampling.SMOTE()), {"k_neighbors": [1, 5]}, "f1")
    expected = run(DGP, tuned, replicates=3, **QUICK).rows()
    columns = ["algorithm", "gm", "chosen"]
    found = from_file("tune = { k_neighbors = [1, 5] }\nobjective = 'f1'")
    assert found[columns].equals(expected[columns])
    for keys, message in [
        ("objective = 'f1'", "has no tune"),
        ("tune = { k_neighbors = [1] }\nparams = { k_neighbors = 2 }", "Give it in one place"),
    ]:
        with pytest.raises(InputError, match=message):
            from_file(keys)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SMOTE, {}), "must list values by argument"),
        ((SMOTE, {"ratio": 0.5}), "must be a list"),
        ((SMOTE, {"ratio": [1, 1]}), "repeats a value"),
        ((SMOTE, {"k_neighbours": [1]}), "Did you mean 'k_neighbors'"),
        ((SMOTE, {"k_neighbors": [3, 0]}), "k_neighbors must be"),
        ((SMOTE, {"base": [LR()]}), "cannot choose the base"),
        ((SMOTE, {"ratio__x": [1]}), "no arguments to tune"),
        ((over_sampling.SMOTE, {"k_neighbors": [3, 0]}), "k_neighbors"),
        ((DecisionTreeClassifier, {"depth": [1]}), "unknown argument"),
        ((SMOTE, RATIOS, "recall"), "cannot tune for recall"),
        ((SMOTE, RATIOS, "f1(label=7)"), "unknown label"),
        ((RidgeClassifier, {"alpha": [1, 2]}, "brier"), "needs probabilities"),
        (("SMOTE", RATIOS), "needs a classifier"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(arguments, message):
    with pytest.raises(InputError, match=message):
        run(DGP, Tuned(*arguments), replicates=1, **QUICK)


def test_a_fit_does_not_trip_over_another_threads_import_of_pandas(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", types.ModuleType("pandas"))
    assert not is_frame(np.zeros((2, 2)))
