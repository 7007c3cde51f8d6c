import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from algorithms import LR, SMOTE, TIR, Recalibrate
from simulation_infrastructure import InputError, compare, load
from simulation_infrastructure.studies.names import variants_of
from simulation_infrastructure.studies.study_file import StudyFile

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 2))
RING = pd.DataFrame(X, columns=["a", "b"]).assign(
    y=RANDOM.random(600) < np.where((X**2).sum(1) > 3.5, 0.6, 0.02)
)
LINE = RING.assign(y=RANDOM.random(600) < 1 / (1 + np.exp(2.5 - 2 * X[:, 0])))
QUICK = {"target": "y", "folds": 3, "quiet": True, "intervals": "bootstrap"}


def goal_rows(results):
    summary = results.summary()
    return summary[summary.metric == summary.metric[0]].set_index("algorithm").sort_index()


def advice(results):
    return results.to_markdown().split("\n\n")[1].replace("\\", "")


@pytest.mark.parametrize("given_as", ["base", "algorithms"])
def test_the_order_of_the_learners_changes_only_the_baseline(given_as, tmp_path):
    learners = [LR(), GaussianNB(), LR(C=0.01)]
    first, second = (
        compare(
            RING, goal="cost(fn=8)", out=out, **{"algorithms": [SMOTE], given_as: order}, **QUICK
        )
        for order, out in ((learners, None), (learners[::-1], tmp_path))
    )
    columns = ["mean", "learner", "correction"]
    pd.testing.assert_frame_equal(goal_rows(first)[columns], goal_rows(second)[columns])
    assert (first.summary().baseline[0], second.summary().baseline[0]) == ("LR", "LR(C=0.01)")
    assert first.recommended == second.recommended
    assert advice(first) == advice(second) == advice(load(tmp_path))
    assert "use GaussianNB with no correction; move the cut to 0." in advice(first)
    rows = goal_rows(first)[["learner", "correction"]]
    assert rows.loc["Threshold"].tolist() == ["LR", "Threshold"]
    assert rows.loc["GaussianNB+TunedThreshold"].tolist() == ["GaussianNB", "TunedThreshold"]
    assert rows.loc["LR(C=0.01)"].tolist() == ["LR(C=0.01)", "none"]


def test_a_tie_between_learners_does_not_go_to_the_first():
    learners = {"A": GaussianNB(), "B": GaussianNB(var_smoothing=1e-10)}
    for names in ("AB", "BA"):
        results = compare(RING, {name: learners[name] for name in names}, goal="auc", **QUICK)
        assert results.recommended == "A"


def test_base_takes_short_names_with_arguments():
    options = QUICK | {"metrics": "brier"}
    base = "LR, Boosting(max_iter=3, random_state=1), Forest(n_estimators=2, max_features=sqrt)"
    rows = goal_rows(compare(RING, [SMOTE], base=base, **options))
    assert set(rows.index) == {
        "LR",
        "SMOTE",
        "Boosting",
        "Boosting+SMOTE",
        "Forest",
        "Forest+SMOTE",
    }
    by_hand = HistGradientBoostingClassifier(max_iter=3, random_state=1, early_stopping=False)
    assert rows["mean"]["Boosting"] == goal_rows(compare(RING, by_hand, **options))["mean"].item()
    assert variants_of("Boosting")[0].recipe.params == {"early_stopping": False}


def test_a_users_entry_wins_over_a_short_name(tmp_path):
    (path := tmp_path / "study.toml").write_text(
        'base = { Mine = "Forest", Trees = "Boosting(early_stopping=auto)" }\n'
        '[[algorithms]]\nname = "Forest"\ntype = "sklearn.naive_bayes:GaussianNB"\n'
        '[[algorithms]]\ntype = "Forest+SMOTE"\n'
        '[[algorithms]]\ntype = "Boosting+SMOTE"\n'
    )
    file = StudyFile(path)
    _, own, library = listed = file.algorithms()
    assert own.recipe.params["base"].kind is GaussianNB
    assert library.usual_name == "Boosting+SMOTE"
    assert [(v.name, repr(v.recipe)) for v in file.base(listed)] == [
        ("Mine", "GaussianNB()"),
        ("Trees", "HistGradientBoostingClassifier()"),
    ]


def test_a_path_with_a_comma_and_brackets_is_one_learner(tmp_path):
    (path := tmp_path / "a,b (1).py").write_text("from sklearn.naive_bayes import GaussianNB")
    results = compare(RING, [SMOTE], base=f"{path}:GaussianNB", **QUICK)
    assert list(goal_rows(results).index) == ["GaussianNB", "SMOTE"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": "LR,LR"}, "listed twice"),
        ({"base": []}, "names no learner"),
        ({"base": "LR(3)"}, "each with its name"),
        ({"base": "LR(C=3"}, "in brackets"),
        ({"base": "Forest(depth=3)"}, "unknown argument.*depth"),
        ({"base": LinearSVC(), "goal": "recall(flag=0.1)"}, "needs probabilities"),
    ],
)
def test_a_base_that_cannot_be_used_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(RING, **QUICK, **options)


def test_a_rule_is_not_recommended_even_where_it_wins():
    def flags_half(y_true, y_proba):
        return np.mean(y_proba)

    flags_half.better = "higher"
    rule = TIR(strength=1)
    results = compare(LINE, [LR, rule, Recalibrate(rule)], goal=flags_half, **QUICK)
    assert goal_rows(results)["mean"].idxmax() == "TIR"
    assert results.recommended in ("LR", "Prevalence")
    assert "a rebalancing rule is never recommended" in advice(results)


def test_the_first_sentence_says_that_nothing_beats_a_trivial_rule():
    def hopeless(y_true, y_pred):
        return 0.0

    hopeless.better = "higher"
    results = compare(LINE[:100], [LR], goal=hopeless, **QUICK | {"intervals": "none"})
    assert advice(results).startswith("For hopeless, no model beats the trivial rule")
    assert "no correction can be recommended" in advice(results)
    assert results.recommended == "LR"
    assert len(results.model().predict(LINE)) == len(LINE)


def test_the_counts_are_those_of_the_held_out_predictions():
    results = compare(LINE, [LR], goal="cost(fn=8)", **QUICK)
    rows = results.predictions().query("algorithm == @results.recommended")
    found, positives = (rows.y * rows.label).sum(), rows.y.sum()
    assert (
        f"Of 600 held-out cases it flags {rows.label.sum()}, finds {found} of the {positives} "
        f"positives, and misses {positives - found}."
    ) in advice(results)


def test_a_capacity_gets_its_cut_and_an_unmet_floor_its_reach():
    results = compare(LINE, [LR], goal="recall(flag=0.1)", **QUICK)
    assert f"probability is above {results.model().cut_:.3f}" in advice(results)
    flagged = re.search(r"on other rows, of 600 held-out cases it flags (\d+)", advice(results))
    assert 50 <= int(flagged[1]) <= 70
    unmet = compare(LINE.drop(columns="a"), [LR], goal="recall(precision=0.9)", **QUICK)
    assert re.search(r"nothing can be recommended.*can be reached is 0\.\d+", advice(unmet))


def test_a_learner_without_weights_gets_only_a_tuned_cut_and_a_warning():
    table = RING.assign(w=np.where(RING.y, 1, 5))
    base = {"kNN": KNeighborsClassifier(15), "LR": LR()}
    results = compare(table, [LR], base=base, goal="cost(fn=20)", sample_weight="w", **QUICK)
    assert {"Threshold", "kNN+TunedThreshold"} <= set(goal_rows(results).index)
    assert "kNN+Threshold" not in goal_rows(results).index
    assert "kNN takes no weights" in advice(results)
    assert f"Of {table.w.sum():,} held-out cases (by weight)" in advice(results)


def test_costs_for_each_row_are_advised_as_a_rule():
    table = LINE.assign(amount=np.random.default_rng(1).lognormal(2, 1, 600))
    results = compare(table, [LR], goal="cost(fn=0.6*amount, fp=2)", **QUICK)
    assert re.search(r"where p \* 0\.6\*amount > (k \* )?\(1 - p\) \* 2", advice(results))


def test_a_stored_run_keeps_the_short_names_of_its_first_learners_cuts(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(90, 2)), columns=["a", "b"])
    table["y"] = table.a + random.normal(size=90) > 1.5
    options = {"goal": "cost(fn=5)", "folds": 2, "out": tmp_path, "quiet": True}
    before = compare(table, [GaussianNB()], **options).rows().set_index("algorithm")
    results = compare(table, [GaussianNB(), LR], **options)
    after = results.rows().set_index("algorithm")
    assert after.fp["Threshold"] == before.fp["Threshold"]
    assert {"LR+Threshold", "LR+TunedThreshold"} <= set(after.index)
    assert isinstance(results.model("Threshold").estimator_.base, GaussianNB)
