import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from algorithms import LR, SMOTE, TIR, Threshold
from dgps import GaussianDGP, LogisticDGP
from simulation_infrastructure import InputError, compare, load, run
from simulation_infrastructure.cli import main

DGP = LogisticDGP(n_train_samples=200, prevalence=0.2)


def rows(algorithms, metrics, dgp=DGP, **options):
    options = {"replicates": 6, "workers": 1, "quiet": True} | options
    return run(dgp, algorithms, metrics=metrics, **options).rows()


def estimates(trial):
    return {"bias": trial.model.intercept_ - trial.dgp.intercept, "slope": trial.model.coef_[0, 0]}


estimates.better = {"bias": 0}


def own_brier(trial):
    assert np.array_equal(trial.model.predict(trial.X_test), trial.labels)
    assert np.allclose(trial.model.predict_proba(trial.X_test)[:, 1], trial.p)
    return np.mean((trial.p - trial.y_test) ** 2)


def vandal(trial):
    trial.model.fit(trial.X_train, 1 - trial.y_train)
    for array in (trial.X_train, trial.X_test, trial.y_train, trial.y_test, trial.labels, trial.p):
        array[:] = 0
    return np.random.random()


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_the_estimates_are_scikit_learns(executor):
    found = rows([LR], estimates, executor=executor, workers=2)
    for replicate, row in found.iterrows():
        X, _, y, _ = DGP.sample(replicate)
        theirs = LogisticRegression(tol=1e-10).fit(X, y)
        assert row["bias"] == pytest.approx(theirs.intercept_[0] - DGP.intercept, abs=1e-5)
        assert row["slope"] == pytest.approx(theirs.coef_[0, 0], abs=1e-5)


def test_the_model_is_the_one_that_was_scored_and_no_metric_spoils_another():
    tree = DecisionTreeClassifier(max_depth=2)
    algorithms = [LR, SMOTE, TIR, TIR(SMOTE()), Threshold, tree, TIR(tree)]
    plain = rows(algorithms, ["gm", "brier", "iloss"])
    both = rows(algorithms, [vandal, own_brier, "gm", "brier", "iloss"])
    pd.testing.assert_frame_equal(both[plain.columns], plain, check_exact=True)
    np.testing.assert_allclose(both["own_brier"], both["brier"])
    alone = rows(algorithms, [own_brier, vandal], workers=2)
    np.testing.assert_allclose(alone["own_brier"], both["brier"])
    assert alone["vandal"].tolist() == both["vandal"].tolist()


def test_keys_come_from_every_algorithm_and_a_raise_is_a_note():
    def tuned(trial):
        if isinstance(trial.model, TIR):
            return {"strength": trial.model.strength_, "under": trial.model.base_.coef_[0, 0]}
        return {"cut": trial.model.cut_}

    results = run(DGP, [LR, TIR, Threshold], metrics=[tuned, estimates], replicates=4, quiet=True)
    found = results.rows().set_index("algorithm")
    assert found.loc["TIR", "under"].tolist() == found.loc["LR", "slope"].tolist()
    assert found.loc["Threshold", "cut"].tolist() == found.loc["LR", "train_prevalence"].tolist()
    assert found.loc["LR", "cut"].isna().all()
    assert "tuned raised AttributeError" in " ".join(str(results).split())


def test_a_late_key_is_noted_and_a_taken_one_refused():
    first = DGP.sample(0)[0][0, 0]

    def late(trial):
        return {"early": 1} if trial.X_train[0, 0] == first else {"later": 2}

    def taken(trial):
        return {"auc": 1}

    def bias(y_true, y_pred):
        return 0

    assert "returned the key 'later'" in rows([LR], late)["warnings"].iloc[1]
    with pytest.raises(InputError, match="taken has the key 'auc'"):
        rows([LR], taken)
    with pytest.raises(InputError, match="'bias' is listed twice"):
        rows([LR], [estimates, bias])


def test_a_second_parameter_with_a_default_still_gets_labels():
    def flagged(y_true, y_pred=None):
        return y_pred.sum()

    found = rows([LR], flagged)
    assert found["flagged"].tolist() == (found["tp"] + found["fp"]).tolist()


def test_the_dgp_is_the_instance_that_drew():
    class Remembering:
        name, n_train_samples, weights = "remembering", 200, (0.8, 0.2)

        def sample(self, seed):
            self.seed = seed
            return DGP.sample(seed)

    def seed(trial):
        return trial.dgp.seed

    assert rows([LR], seed, Remembering)["seed"].tolist() == list(range(6))


def test_under_compare_it_is_the_mean_of_the_folds():
    def size(trial):
        return {"rows": len(trial.y_test), "has_dgp": trial.dgp is not None}

    X, _, y, _ = DGP.sample(0)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    found = compare(frame, "LR", target="y", folds=3, metrics=size, quiet=True).rows()
    assert found[["rows", "has_dgp"]].to_numpy().tolist() == [[200 / 3, 0]]


def test_a_key_has_until_and_a_margin_and_is_stored_and_replayed(tmp_path, capsys):
    options = {"until": {"bias": 0.02}, "baseline": "LR", "margin": {"bias": 0.1}}
    results = run(DGP, [LR, SMOTE], metrics=estimates, out=tmp_path, quiet=True, **options)
    summary = results.summary().query("metric == 'bias'")
    assert (summary["mcse"] <= 0.02).all()
    assert summary["verdict"].iloc[1] == "worse"
    pd.testing.assert_frame_equal(load(tmp_path).rows(), results.rows())
    scenario = summary["scenario"].iloc[0]
    main(["replay", str(tmp_path), "--scenario", scenario, "--replicate", "3"])
    assert "gives the stored numbers" in capsys.readouterr().err


@pytest.mark.parametrize("engine", ["compiled", "sklearn"])
def test_mape_and_oe_ratio_follow_their_definitions(engine):
    def defined(trial):
        gaps = np.abs(trial.p - trial.dgp.true_posterior(trial.X_test))
        return {"gap": gaps.mean(), "ratio": trial.y_test.sum() / trial.p.sum()}

    found = rows([LR, SMOTE], ["mape", "oe_ratio", defined], GaussianDGP, engine=engine)
    np.testing.assert_allclose(
        found[["mape", "oe_ratio"]], found[["gap", "ratio"]], equal_nan=False
    )
