"""The first screen of a decision's report, and the advice that it sets out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from simulation_infrastructure import compare
from simulation_infrastructure.analysis.recommendation import standings
from simulation_infrastructure.reporting.html.decision import decision
from simulation_infrastructure.reporting.html.page import page
from simulation_infrastructure.reporting.tables import Layout


def decided(goal, separation=2, intervals="none"):
    random = np.random.default_rng(0)
    y = random.random(600) < 0.1
    x = separation * y + random.normal(size=600)
    frame = pd.DataFrame({"x": x, "fraud": np.where(y, "yes", "no")})
    results = compare(frame, "LR", goal=goal, folds=3, intervals=intervals, workers=1, quiet=True)
    return results, decision(*standings(results._record))


def test_a_cost_is_set_out_with_the_counts_behind_it():
    results, shown = decided("cost(fp=1,fn=9)")
    assert "a false alarm costs 1 and a missed positive costs 9" in shown.goal
    assert 'the class "yes"' in shown.goal
    table = shown.outcome.table
    assert table.header[1:3] == ["Recommended", "LR, usual cut"]
    for column, name in enumerate([results.recommended, "LR"], 1):
        own = results.predictions().query(f"algorithm == {name!r}")
        (_, fp), (fn, tp) = confusion_matrix(own.y, own.label)
        expected = [*map(str, (tp + fp, tp, fn, fp)), f"{(fp + 9 * fn) / 600:.3f}"]
        assert [row[column] for row in table.rows] == expected
    text = results.to_markdown()
    assert f"It costs {table.rows[-1][1]} per case" in text
    assert "not at the goal's cut" not in text
    assert {"LR", "cut"} <= shown.terms.keys()


def test_a_capacity_is_not_mixed_with_the_usual_cut():
    results, shown = decided("recall(flag=0.05)")
    assert shown.outcome.table.header == ["", "Recommended"]
    assert (
        "precision, recall, f1, gm and imb at each algorithm's usual cut" in results.to_markdown()
    )


def test_a_likely_leak_is_shown_before_anything_is_folded():
    with pytest.warns(UserWarning, match="given away"):
        results, _ = decided("gm", separation=20)
    html = page(results._record, Layout(), [])
    assert "<h1>Which model to use for" in html
    assert html.index("usually means a leak") < html.index("<details>")


def test_a_moved_cut_is_said_to_gain_by_chance_exactly_where_its_interval_includes_zero():
    seen = set()
    for cost in (2, 3, 4, 6, 20):
        results, shown = decided(f"cost(fn={cost})", intervals="bootstrap")
        if "Threshold" in results.recommended:
            line = results.summary().query(f"algorithm == {results.recommended!r}").iloc[0]
            is_doubted = any("may be chance" in reason for reason in shown.reasons)
            assert is_doubted == (line.high >= 0)
            seen.add(is_doubted)
    assert seen == {True, False}
