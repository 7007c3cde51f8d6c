"""Instances, subclasses and library models run as what they are, against the right reference."""

import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.base import BaseEstimator
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from algorithms import LR, TIR, ClassWeights, RebalancedClassifier
from simulation_infrastructure import InputError, grid


def means(results, metric):
    return results.summary().query(f"metric == '{metric}'").set_index("algorithm")["mean"]


class Coin:
    name = "Coin"

    def __init__(self, chance=0.5, random_state=None):
        self.chance, self.random_state = chance, random_state
        self.generator = np.random.default_rng(random_state)

    def fit(self, X, y):
        """Nothing to learn."""

    def predict(self, X):
        return self.generator.random(len(X)) < self.chance


def test_an_instance_is_seeded_and_varied_like_its_class(simulate):
    pd.testing.assert_frame_equal(simulate(Coin()).rows(), simulate(Coin).rows())
    assert means(simulate(grid(Coin(), chance=[0, 1])), "recall").tolist() == [0, 1]


def test_an_instance_that_cannot_be_reseeded_is_refused(simulate):
    coin = Coin()
    del coin.random_state
    with pytest.raises(InputError, match="same random numbers"):
        simulate(coin)


def test_an_instance_keeps_what_get_params_leaves_out(simulate):
    class Passing(LogisticRegression):
        def __init__(self, **arguments):
            super().__init__(**arguments)

    class Wrapping(BaseEstimator):
        def __init__(self, C=1.0):
            self.model = LogisticRegression(C=C)

        def fit(self, X, y):
            self.model.fit(X, y)

        def predict(self, X):
            return self.model.predict(X)

    recalls = means(
        simulate([LogisticRegression(C=1e-6), Passing(C=1e-6), Wrapping(1e-6), LR]), "recall"
    )
    assert recalls.iloc[0] == recalls.iloc[1] == recalls.iloc[2] < recalls["LR"]


def test_names_of_subclasses_and_of_renamed_instances(simulate):
    class Mine(LR):
        """It inherits everything but the name."""

    rule = TIR()
    rule.name = "Rule"
    assert means(simulate([Mine, "LR", rule]), "gm").index.tolist() == ["Mine", "LR", "Rule"]


@pytest.mark.parametrize(
    "model",
    [
        VotingClassifier([("a", LogisticRegression(class_weight="balanced"))], voting="soft"),
        GridSearchCV(LogisticRegression(), {"class_weight": ["balanced"]}, cv=2),
        GridSearchCV(
            make_pipeline(RandomOverSampler(), LogisticRegression()),
            {"logisticregression__C": [1], "randomoversampler__shrinkage": [None]},
            cv=2,
        ),
    ],
)
def test_corrections_inside_a_library_model_are_left_out_of_the_reference(simulate, model):
    losses = means(simulate([model, ClassWeights], replicates=12), "iloss")
    assert losses.iloc[0] == pytest.approx(losses["ClassWeights"], rel=0.5)


def test_a_balanced_forest_is_measured_against_a_plain_one(simulate):
    results = simulate(BalancedRandomForestClassifier(5))
    assert "against RandomForestClassifier(n_estimators=5)" in str(results)


def test_a_plug_in_that_is_its_own_reference_is_pointed_out(simulate):
    class Weighted(LogisticRegression):
        def fit(self, X, y):
            return super().fit(X, y, 1 + 2 * y)

    assert "is 0 only because" in str(simulate([Weighted, LR]))
    assert means(simulate([LR, Weighted]), "iloss")["Weighted"] > 0


def test_our_classes_are_refused_inside_a_pipeline(simulate):
    with pytest.raises(InputError, match="LR cannot go inside a Pipeline"):
        simulate(make_pipeline(RandomOverSampler(), LR()))


def test_a_dgp_that_ignores_its_seed_is_pointed_out(simulate, small_dgp):
    class Frozen(type(small_dgp)):
        def sample(self, seed):
            return small_dgp.sample(0)

    with pytest.warns(UserWarning, match="same result"):
        simulate(LR, Frozen(80), replicates=10)


def test_p_hat_is_a_posterior(simulate):
    def squared(y, p_hat):
        return np.mean((y - p_hat) ** 2)

    rows = simulate(LR, metrics=[squared, "brier"]).rows()
    np.testing.assert_allclose(rows["squared"], rows["brier"])


def test_a_fitted_rebalanced_classifier_runs_as_an_unfitted_one(simulate, small_dgp):
    X, _, y, _ = small_dgp.sample(0)
    fresh, fitted = (make_pipeline(RebalancedClassifier()) for _ in range(2))
    losses = means(simulate({"fresh": fresh, "fitted": fitted.fit(X, y)}), "iloss")
    assert losses["fitted"] == losses["fresh"] > 0


def test_posteriors_that_only_the_fit_assigns_are_pointed_out(simulate, plain_algorithm):
    class Late(plain_algorithm):
        def fit(self, X, y):
            super().fit(X, y)
            self.predict_proba = LR().fit(X, y).predict_proba

    assert "predict_proba only after" in " ".join(
        str(simulate([LR, Late], metrics=["brier"])).split()
    )


def test_a_scheduler_must_be_an_address(simulate):
    with pytest.raises(InputError, match=r"scheduler must be an address.*got 3"):
        simulate(LR, scheduler=3)
