"""Captions and notes say what is true of their own table."""

import numpy as np
import pandas as pd
import pytest

from simulation_infrastructure import compare, load
from simulation_infrastructure.reporting.html.findings import findings
from simulation_infrastructure.reporting.notes import scenario_notes
from simulation_infrastructure.reporting.tables import Layout

QUICK = {"folds": 2, "workers": 1, "quiet": True}


def table(n, gap=1.5):
    y = np.arange(n) % 4 == 0
    return pd.DataFrame({"a": np.random.default_rng(0).normal(size=n) + gap * y, "y": y})


def first_findings(results):
    return " ".join(findings(results._record, Layout())[0].notes)


def test_a_moved_cut_is_compared_with_the_usual_cut():
    advice = compare(table(120), "LR", goal="cost(fn=6)", **QUICK).to_markdown().split("\n")[2]
    assert "use LR with no correction; move the cut" in advice
    assert "with its usual cut, a gain" in advice
    assert "for LR" not in advice


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_a_missing_interval_is_not_called_undecided(layout):
    results = compare(table(120), ["LR", "LR"], baseline="LR", metrics="gm", layout=layout, **QUICK)
    assert "no interval" in results.to_markdown()
    assert "undecided" not in results.to_markdown()
    assert "without an interval against LR" in first_findings(results)


def test_merged_classes_are_in_the_caption_and_the_report(tmp_path):
    three = table(60).assign(y=lambda t: np.where(t.y, "rare", np.where(t.index % 8 < 4, "p", "q")))
    compare(three, ["LR", "SMOTE"], out=tmp_path, **QUICK)
    results, said = load(tmp_path), "Class 1 is 'rare', against the other 2 classes together."
    for layout in ("long", "wide"):
        assert said in Layout().sections(results.view(layout=layout)._record)[0].lead
    assert said in first_findings(results)
    assert "Class 1 is" not in compare(table(60), "LR", **QUICK).to_markdown()


def test_a_wide_caption_holds_only_what_is_true_of_every_row():
    tables = {"big": table(160), "small": table(48), "tiny": table(24)}
    results = compare(tables, ["LR", "SMOTE"], baseline="LR", metrics="gm", layout="wide", **QUICK)
    estimates, verdicts, *_ = Layout().sections(results._record)
    assert estimates.lead == "Pooled predictions of stratified 2-fold cross-validation."
    assert estimates.notes[0].startswith("small and tiny: Folds are not independent")
    assert "interval" not in verdicts.lead
    assert verdicts.notes[0].startswith("big: Each 95% interval")
    assert verdicts.notes[2].startswith("tiny: The rarer class has 6 tested rows")


@pytest.mark.parametrize("metric", ["auc", "brier"])
@pytest.mark.parametrize(("gap", "has_note"), [(30, True), (2, False)])
def test_a_nearly_perfect_score_suggests_a_leak(metric, gap, has_note):
    results = compare(table(80, gap), "LR", metrics=metric, **QUICK)
    assert ("usually means a leak" in results.to_markdown()) == has_note
    assert ("usually means a leak" in first_findings(results)) == has_note


def test_pooled_ranks_bring_no_advice_on_a_folder(made_up):
    record = made_up(folds=10)
    scenario = record.scenarios[0]
    scenario.design = type(scenario.design)(10, ranking="pooled scores")
    notes = " ".join(scenario_notes(scenario, record.metrics))
    assert "the folds are pooled" in notes
    assert "folder" not in notes
