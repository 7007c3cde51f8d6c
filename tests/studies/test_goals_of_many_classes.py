"""What a goal adds to a comparison of three classes, and which goals it refuses."""

import numpy as np
import pandas as pd
import pytest

from simulation_infrastructure import InputError, compare

NAMES = ["early", "late", "lost"]
Y = np.random.default_rng(0).choice(3, 240, p=[0.7, 0.2, 0.1])
X = 1.5 * np.eye(3)[Y] + np.random.default_rng(1).normal(size=(240, 3))
TABLE = pd.DataFrame(X, columns=list("abc")).assign(y=np.array(NAMES)[Y])


def compared(**options):
    return compare(TABLE, multiclass=True, folds=3, intervals="none", quiet=True, **options)


def roles(results):
    return {a.name: a.role for a in results._record.scenarios[0].algorithms}


def test_a_cost_matrix_adds_the_cheapest_constant_and_lets_a_rule_compete():
    costs = pd.DataFrame([[-1, 1, 2], [9, 0.5, 1], [30, 3, 0]], NAMES, NAMES)
    results = compared(goal="cost", costs=costs)
    assert list(roles(results))[3:] == ["TIR", "TPlugIn", "Threshold", "TunedThreshold", "Constant"]
    assert (roles(results)["TIR"], roles(results)["Constant"]) == ("", "trivial")
    means = results.rows().set_index("algorithm")["cost"]
    assert means["Constant"] == pytest.approx(costs.to_numpy()[Y].mean(axis=0).min())
    assert means["Threshold"] < means["LR"]


def test_a_goal_of_the_posteriors_adds_the_shares():
    assert roles(compared(algorithms=["LR"], goal="brier")) == {
        "LR": "plain",
        "Prevalence": "trivial",
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"goal": "recall"}, "is called am"),
        ({"goal": "recall(label=late)"}, "predicting late for every row"),
        ({"goal": "imb"}, "Give a cost matrix"),
        ({"goal": "specificity"}, "defined for two classes"),
        ({"goal": "f1(label=lat)"}, "unknown label"),
        ({"goal": "gm", "base": "Firth"}, "Firth is defined for two classes"),
        ({"base": "LR,Firth"}, "Firth is defined for two classes"),
    ],
)
def test_a_refusal_fits_the_classes(options, words):
    with pytest.raises(InputError, match=words) as refusal:
        compared(**options)
    assert "fn=" not in str(refusal.value)
