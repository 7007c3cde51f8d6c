import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from algorithms import LR, SMOTE, TIR, Threshold
from simulation_infrastructure import InputError, compare, load, run


def table(rows=300, edge=-1.3):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    return pd.DataFrame({"x": x, "y": (x + rng.normal(size=rows) < edge).astype(int)})


def compared(*arguments, data=None, **options):
    return compare(table() if data is None else data, *arguments, folds=3, quiet=True, **options)


def means(results, metric):
    summary = results.summary()
    return summary[summary.metric == metric].set_index("algorithm")["mean"]


def missed_or_false(y_true, y_pred):
    return np.mean((y_pred > y_true) + 4 * (y_pred < y_true))


missed_or_false.better = "lower"


class CorrectsLR(GaussianNB):
    def uncorrected(self):
        return LR()


RIVAL = {"GaussianNB": CorrectsLR}


def test_a_cost_adds_the_yardsticks_and_is_recommended_on(tmp_path):
    results = compared(goal="cost(fn=20)", out=tmp_path)
    costs, share = means(results, "cost(fp=1,fn=20)"), table().y.mean()
    assert list(costs.index[6:]) == ["Threshold", "TunedThreshold", "AllPositive", "AllNegative"]
    assert costs[["AllPositive", "AllNegative"]].tolist() == pytest.approx([1 - share, 20 * share])
    assert (
        costs["Threshold"]
        == means(compared(Threshold(cut=1 / 21), metrics="cost(fn=20)"), "cost(fp=1,fn=20)").item()
    )
    assert means(results, "iloss")[["AllPositive", "AllNegative"]].isna().all()
    assert results.summary().iloc[0][["metric", "baseline"]].tolist() == ["cost(fp=1,fn=20)", "LR"]

    assert results.recommended == costs[["LR", *costs.index[6:]]].idxmin()
    advice = results.to_markdown().split("\n\n")[1]
    assert f"move the cut to {results.model(results.recommended).cut_:.3f}" in advice
    assert advice in load(tmp_path, metrics="gm").to_markdown()
    assert json.loads(load(tmp_path).to_json())["recommended"] == results.recommended


@pytest.mark.parametrize(("rows", "is_replaced"), [(400, True), (40, False)])
def test_a_rival_wins_only_where_there_is_a_standard_error(rows, is_replaced):
    x = np.random.default_rng(0).normal(size=rows)
    ring = pd.DataFrame({"x": x, "y": (abs(x) > 1.1).astype(int)})
    results = compared([LR, RIVAL], data=ring, goal="brier")
    assert means(results, "brier").idxmin() == "GaussianNB"
    assert (results.recommended == "GaussianNB") == is_replaced
    assert ("cannot tell" in results.to_markdown()) != is_replaced


def test_a_tie_goes_to_the_plain_learner():
    results = compared([LR, TIR(strength=0)], data=table(100, -1.6), goal="auc")
    assert list(means(results, "auc").index) == ["LR", "TIR", "Prevalence"]
    assert results.recommended == "LR"


def test_a_function_tunes_the_users_own_rules_as_the_metric_would():
    small = table(80)
    own = means(compared([TIR, Threshold], data=small, goal=missed_or_false), "missed_or_false")
    named = compared(TIR(objective="cost(fn=4)"), data=small, metrics=missed_or_false)
    assert list(own.index[:4]) == ["LR", "TIR", "Threshold", "TunedThreshold"]
    assert own["TIR"] == means(named, "missed_or_false").item()


@pytest.mark.parametrize("goal", ["recall", "specificity", "imb", "iloss", "ppv", "cost(fp=0)"])
def test_a_goal_that_needs_no_skill_is_refused(goal):
    with pytest.raises(InputError, match=r"cannot be the goal.*cost\(fn=20\)"):
        compared(goal=goal)


def test_a_study_files_goal_is_for_compare(tmp_path):
    (path := tmp_path / "study.toml").write_text('goal = "net_benefit(t=0.2)"')
    results = compared(SMOTE, data=table(80), study=path)
    rows = list(means(results, "net_benefit(t=0.2)").index)
    assert rows == ["LR", "SMOTE", "AllPositive", "AllNegative"]
    with pytest.raises(InputError, match="goal is for compare"):
        run(path)


def test_rules_over_a_base_share_its_folds_and_give_what_each_would_alone():
    base = KNeighborsClassifier(9, weights="distance")
    results = compared(base=base)
    gm = means(results, "gm")
    assert list(gm.index) == ["KNeighborsClassifier", "SMOTE", "TIR", "TPlugIn", "RMT"]
    assert "ClassWeights is left out" in results.to_markdown()
    assert not results.summary()["warned"].any()
    assert gm["RMT"] == means(compared("RMT", base=base), "gm")["RMT"]


def test_a_base_without_posteriors_keeps_the_rows_that_it_can():
    results = compared(data=table(80), base="sklearn.svm:LinearSVC", goal="f1")
    rows = list(means(results, "f1").index)
    assert rows == ["LinearSVC", "SMOTE", "ClassWeights", "AllPositive", "AllNegative"]
    with pytest.raises(InputError, match="needs probabilities"):
        compared(base=LinearSVC(), goal="brier")


@pytest.mark.parametrize("base", [None, GaussianNB()])
@pytest.mark.parametrize("split", ["test", "splitter"])
def test_changing_test_rows_labels_changes_no_prediction(split, base):
    def predictions(data):
        options = {"goal": "cost(fn=5)", "base": base, "seed": 1, "quiet": True}
        if split == "test":
            return compare(data[:90], test=data[90:], **options).predictions()
        last_rows = PredefinedSplit(np.where(np.arange(120) < 90, -1, 0))
        return compare(data, folds=last_rows, **options).predictions()

    data = table(120, edge=-1.9)
    changed = data.assign(y=data.y ^ (data.index >= 112))
    before, after = predictions(data), predictions(changed)
    assert (before.y != after.y).sum() == 8 * before.algorithm.nunique() == 80
    pd.testing.assert_frame_equal(before.drop(columns="y"), after.drop(columns="y"))
    retrained = predictions(data.assign(y=data.y ^ (data.index < 4)))
    assert not retrained.p.equals(before.p)


def test_the_cut_that_is_named_is_the_models_whatever_the_test_files_prevalence():
    data = table(400)
    test = pd.concat([data[300:], data[300:].query("y == 1").assign(x=lambda d: d.x + 0.01)])
    results = compare(data[:300], GaussianNB, test=test, goal="gm", quiet=True)
    assert f"cut to {results.model().cut_:.3f} (Threshold)" in results.to_markdown()


def test_a_winner_is_set_against_the_best_that_needs_no_correction():
    x = np.random.default_rng(0).normal(size=400)
    ring = pd.DataFrame({"x": x, "y": (abs(x) > 1.1).astype(int)})
    results = compared([LR, RIVAL], data=ring, goal="gm")
    rest = means(results, "gm").drop("GaussianNB")
    assert (
        f"is clearly better than {rest.idxmax()}, which needs no correction and scores "
        f"{rest.max():.3f}"
    ) in results.to_markdown()


@pytest.mark.parametrize("rows", [150, 400])
def test_the_recommendation_calls_a_rough_interval_rough(rows):
    data = table(rows)
    text = compared("LR", data=data, goal="cost(fn=20)").to_markdown()
    assert ("(rough 95% interval" in text) == (data.y.sum() < 40) == (rows == 150)


def test_an_unknown_base_is_blamed_on_the_option_alone():
    with pytest.raises(InputError, match=r"^base: unknown type 'Woods'"):
        compared(base="Woods")
