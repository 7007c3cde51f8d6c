"""Scoring on the population, against closed forms and large test sets."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats
from sklearn import metrics as sk
from sklearn.tree import DecisionTreeClassifier

from algorithms import LR, Bayes, Unencoded
from dgps import ClustersDGP, FromData, GaussianDGP, LogisticDGP, MultinomialDGP
from simulation_infrastructure import load, run, solve
from simulation_infrastructure.common.errors import InputError


def on_population(dgp, algorithms, metrics, replicates=3, **options):
    options |= {"replicates": replicates, "metrics": metrics, "quiet": True}
    return run(dgp, algorithms, test_on="population", **options)


def means(results):
    return results.summary().set_index(["algorithm", "metric"])["mean"]


@pytest.mark.parametrize(
    "arguments", [{}, {"n_features": 5, "correlation": 0.4, "n_noise_features": 1}]
)
def test_bayes_meets_the_closed_forms(arguments):
    prevalence, distance = 0.02, 2**0.5 * stats.norm.ppf(0.85)
    odds = np.log(prevalence / (1 - prevalence))

    def risk(x):
        density = prevalence * stats.norm.pdf(x - distance)
        return density * special.expit(-(odds + distance * x - distance**2 / 2))

    dgp = GaussianDGP(prevalence=prevalence, **arguments)
    found = means(on_population(dgp, Bayes(prevalence), "auc,gm,brier,calibration_slope"))["Bayes"]
    assert found["auc"] == pytest.approx(0.85, abs=5e-4)
    assert found["gm"] == pytest.approx(stats.norm.cdf(distance / 2), abs=1e-3)
    assert found["brier"] == pytest.approx(integrate.quad(risk, -9, 9)[0], rel=2e-3)
    assert found["calibration_slope"] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    "dgp",
    [
        GaussianDGP(variance_ratio=2, test_prevalence=0.3),
        LogisticDGP(beta=[-1, 1, -0.5], correlation=0.5, n_noise_features=1),
    ],
    ids=["gaussian", "logistic"],
)
def test_fitted_models_score_as_on_a_very_large_test_set(dgp):
    X, y = type(dgp)(**vars(dgp) | {"n_test_samples": 400_000}).sample(1)[1::2]

    def on_many_rows(trial):
        labels, p = trial.model.predict(X), trial.model.predict_proba(X)[:, 1]
        return {"rows_f1": sk.f1_score(y, labels), "rows_brier": np.mean((p - y) ** 2)}

    learners = [LR, DecisionTreeClassifier(max_depth=3)]
    rows = on_population(dgp, learners, ["f1", "brier", on_many_rows], 1, points=8192).rows()
    # Three standard errors of the large test set.
    assert rows.f1.to_numpy() == pytest.approx(rows.rows_f1, abs=0.005)
    assert rows.brier.to_numpy() == pytest.approx(rows.rows_brier, abs=0.0015)


@pytest.mark.parametrize(
    "dgp",
    [
        MultinomialDGP(n_noise_features=1, n_test_samples=200_000),
        ClustersDGP(600, 200_000, weights=(0.8, 0.15, 0.05), label_noise=0.1, n_noise_features=1),
    ],
    ids=["multinomial", "clusters"],
)
def test_the_points_of_three_classes_have_the_shares_and_means_of_drawn_rows(dgp):
    (points, weights), (X, y) = dgp.population(0, 8192), dgp.sample(0)[1::2]
    masses = weights[:, None] * dgp.true_posterior(points)
    assert masses.sum(axis=0) == pytest.approx(dgp.weights, rel=0.01)
    # Three standard errors of the drawn rows.
    assert masses.T @ points == pytest.approx(np.eye(3)[y].T @ X / len(y), abs=0.01)


def test_training_sets_stay_and_each_replicate_has_its_own_points():
    def intercept(trial):
        return {"intercept": trial.model.intercept_, "first": trial.X_test[0, 0]}

    ours = on_population(GaussianDGP, LR, intercept).rows()
    usual = run(GaussianDGP, LR, replicates=3, metrics=intercept, quiet=True).rows()
    assert ours.intercept.equals(usual.intercept)
    assert ours["first"].nunique() == 3


class ThreeClasses:
    """It has no `population`, so further test rows are drawn."""

    name, n_train_samples, weights = "three", 60, (1 / 3, 1 / 3, 1 / 3)

    def sample(self, seed):
        random = np.random.default_rng(seed)
        y = random.integers(3, size=160)
        X = np.eye(3)[y] + random.normal(size=(160, 3))
        return X[:60], X[60:], y[:60], y[60:]

    def true_posterior(self, X):
        return special.softmax(X, axis=1)


def test_a_users_dgp_of_three_classes_and_users_metrics():
    def weighted(y_true, y_pred, sample_weight=None):
        return sk.accuracy_score(y_true, y_pred, sample_weight=sample_weight)

    def of_trial(trial):
        return np.average(trial.y_test == trial.labels, weights=trial.sample_weight)

    def careless(trial):
        return np.mean(trial.y_test == trial.labels)

    metrics, tree = ["accuracy", weighted, of_trial, careless], DecisionTreeClassifier(max_depth=2)
    results = on_population(ThreeClasses, tree, metrics, 1, points=250, keep_predictions=1)
    row, kept = results.rows().iloc[0], results.predictions()
    assert [row.weighted, row.of_trial] == pytest.approx([row.accuracy] * 2)
    assert row.warnings.count("but not trial.sample_weight") == 1
    assert (len(kept), kept.row.nunique()) == (750, 250)
    assert kept.sample_weight[kept.y == kept.label].sum() == pytest.approx(row.accuracy)


def test_a_table_is_its_own_population_also_for_a_model_that_takes_frames():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=80), "w": random.integers(1, 9, 80)})
    table["y"] = random.random(80) < special.expit(table.x - 1)
    dgp = FromData(table, sample_weight="w")
    p = dgp.true_posterior(dgp.population(0, 100)[0])
    results = on_population(dgp, [Bayes, Unencoded(DecisionTreeClassifier())], "brier", 2)
    assert results.rows().error.isna().all()
    exact = np.average(p * (1 - p), weights=table.w)
    assert means(results)["Bayes", "brier"] == pytest.approx(exact)


def test_a_subclass_that_samples_in_its_own_way_does_not_use_its_parents_population():
    class Shifted(GaussianDGP):
        def sample(self, seed):
            X_train, X_test, y_train, y_test = super().sample(seed)
            return X_train + 5, X_test + 5, y_train, y_test

        def true_posterior(self, X):
            return super().true_posterior(X - 5)

    assert means(on_population(Shifted, Bayes, "auc")).item() == pytest.approx(0.85, abs=0.02)


def test_a_stored_run_says_how_it_was_scored_and_replays(tmp_path, cli):
    stored = on_population(GaussianDGP, LR, "gm", points=64, out=tmp_path)
    assert "on the population" in load(tmp_path).to_markdown()
    assert load(tmp_path).rows().equals(stored.rows())
    replayed = cli("replay", tmp_path, "--scenario", "gaussian", "--replicate", 1)
    assert "gives the stored numbers" in replayed.err
    with pytest.raises(InputError, match="64 points of the population, and is now on test rows"):
        run(GaussianDGP, LR, replicates=3, metrics="gm", out=tmp_path)


def test_solve_finds_the_auc_of_bayes():
    question = GaussianDGP, Bayes, {"auc": (0.6, 0.95)}, {"auc": 0.8}
    found = solve(*question, test_on="population", points=256, quiet=True)
    assert found.value == pytest.approx(0.8, abs=0.002)


def unweighted(y_true, y_pred):
    return 0.0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"study": "default", "test_on": "population"}, "needs the true posterior"),
        ({"points": 100}, "only for scoring on the population"),
        ({"test_on": "population", "points": 3}, "points"),
        ({"test_on": "all"}, "population"),
        ({"test_on": "population", "metrics": unweighted}, "sample_weight"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        run(**{"study": GaussianDGP} | options)
