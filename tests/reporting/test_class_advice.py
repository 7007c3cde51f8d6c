"""The recommendation, the cuts and the subgroups where a table's labels and costs matter."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, recall_score
from sklearn.naive_bayes import GaussianNB

from simulation_infrastructure import compare, load
from simulation_infrastructure.analysis.recommendation import standings
from simulation_infrastructure.reporting.advice import advice_sections
from simulation_infrastructure.reporting.two_class_advice import cut_in_words

LABELS = ["early", "late", "never"]
QUICK = {"target": "y", "folds": 3, "replicates": 1, "workers": 1, "quiet": True}


def table(labels, shares):
    random = np.random.default_rng(0)
    y = random.choice(len(labels), 600, p=shares)
    x, z = np.array([y == 1, y == 2]) * 1.5 + random.normal(size=(2, 600))
    site = random.choice(["N", "S"], 600)
    return pd.DataFrame({"x": x, "z": z, "site": site, "y": np.array(labels)[y]})


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    frame, out = table(LABELS, [0.8, 0.05, 0.15]), tmp_path_factory.mktemp("run")
    options = {"goal": "gm", "metrics": "recall(label=never)", "by": "site", "out": out}
    results = compare(frame, "LR", multiclass=True, **options, **QUICK)
    own = results.predictions().query("algorithm == @results.recommended")
    return results, own.assign(site=frame.site.to_numpy()[own.row]), out


def test_the_advice_gives_the_rule_and_counts_each_class(three):
    results, own, _ = three
    (advice,) = advice_sections(results._record)
    assert "largest probability, after dividing each probability by its class's" in advice.lead
    assert "the cut" not in advice.lead
    assert "the rarest class has only" in results.to_markdown()
    cells = confusion_matrix(own.y, own.label)
    assert f"Of 600 held-out cases it puts {cells.trace()} in the right class" in advice.lead
    for k, (name, _, *counts) in enumerate(advice.table.rows):
        cases, found = cells[k].sum(), cells[k, k]
        assert name == LABELS[k]
        assert list(map(int, counts)) == [cases, found, cases - found, cells[:, k].sum() - found]


def test_subgroups_have_only_rows_and_metrics_and_are_stored(three):
    results, own, out = three
    frame = results.by("site")
    assert frame.columns.tolist() == ["rows", "gm", "recall(label=never)"]
    for site, part in own.groupby("site"):
        recalls = recall_score(part.y, part.label, average=None)
        assert frame.loc[site].tolist() == pytest.approx(
            [len(part), recalls.prod() ** (1 / 3), recalls[2]]
        )
    assert load(out).to_markdown() == results.to_markdown()


def test_a_matrix_for_two_classes_gives_the_cuts_of_the_same_prices():
    frame = table(["fine", "ill"], [0.9, 0.1])
    costs = pd.DataFrame([[0, 1], [9, 0]], ["fine", "ill"], ["fine", "ill"])
    by_matrix = compare(frame, "LR", goal="cost", costs=costs, **QUICK)
    by_prices = compare(frame, "LR", goal="cost(fn=9)", **QUICK)
    ours, theirs = (results.cuts("LR").to_numpy() for results in (by_matrix, by_prices))
    assert ours == pytest.approx(theirs, nan_ok=True)
    ours, theirs = (results.by("site", "Threshold") for results in (by_matrix, by_prices))
    assert ours["cost"].tolist() == theirs["cost(fp=1,fn=9)"].tolist()
    (standing,) = standings(by_matrix._record)
    (threshold,) = standing.ranked("cut")
    assert cut_in_words(standing, threshold) == "; move the cut to 0.100 (Threshold)"


def test_the_advice_gives_the_tuned_exponent(tmp_path):
    options = {"goal": "am", "multiclass": True, "out": tmp_path, **QUICK}
    # These priors go as the squares of the shares, so the best exponent is about 2, not 1.
    learner = GaussianNB(priors=[0.962, 0.004, 0.034])
    results = compare(table(LABELS, [0.8, 0.05, 0.15]), [learner], base=learner, **options)
    assert results.recommended == "TunedThreshold"
    assert f"to the power of {results.model().estimator_.exponent_:.2f} that" in str(results)
    assert load(tmp_path).to_markdown() == results.to_markdown()
