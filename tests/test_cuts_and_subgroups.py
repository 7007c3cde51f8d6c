"""Results.cuts, results by subgroup and weighted curves, against scikit-learn and sums by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from simulation_infrastructure import InputError, compare, load, run
from simulation_infrastructure.analysis import curves
from simulation_infrastructure.records.rows import Kept

pytestmark = pytest.mark.filterwarnings("ignore:.*with no label")

ODD = "=<b>a|b_$&"
QUICK = {"target": "y", "folds": 3, "workers": 1, "quiet": True, "intervals": "none"}
WEIGHTED = QUICK | {"sample_weight": "w"}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, region = rng.normal(size=900), rng.choice(["north", "south", ODD, None], 900)
    y = 1.5 * x + (region == "north") + rng.logistic(size=900) > 2
    frame = pd.DataFrame({"x": x, "region": region, "amount": rng.uniform(5, 200, 900).round(2)})
    frame["w"] = rng.uniform(1, 4, 900)
    return frame.assign(y=pd.Series(y, dtype=float).mask(frame.index % 100 == 3))


def held_out(results, table, name):
    kept = results.predictions().query("algorithm == @name and replicate == 0")
    return kept.join(table.drop(columns="y"), on="row")


def misses(y_true, y_pred, sample_weight=None):
    return np.average(5 * (y_true > y_pred) + (y_true < y_pred), weights=sample_weight)


misses.better = "lower"


def test_weighted_curves_agree_with_scikit_learn_and_with_repeated_rows():
    rng = np.random.default_rng(1)
    p, w = rng.beta(1, 4, 500).round(2), rng.integers(1, 6, 500)
    y = rng.random(500) < p
    kept = Kept(np.arange(500), y, y, p, w / 7)
    expected = metrics.roc_curve(y, p, sample_weight=w, drop_intermediate=False)
    assert np.allclose(curves.roc(kept), expected[:2])
    precision, recall, _ = metrics.precision_recall_curve(y, p, sample_weight=w)
    assert np.allclose(curves.precision_recall(kept), [recall[::-1], precision[::-1]])
    _, fp, _, tp = metrics.confusion_matrix(y, p >= 0.2, sample_weight=w).ravel()
    assert np.allclose(curves.net_benefit(kept, np.array([0.2])).y, (tp - fp / 4) / w.sum())
    repeated = Kept(np.arange(500), y, y, p).take(np.arange(500).repeat(w))
    assert np.allclose(curves.calibration(kept, 5), curves.calibration(repeated, 5))


@pytest.mark.parametrize("goal", ["cost(fn=5)", misses, "net_benefit(t=0.2)"])
def test_each_cut_has_the_weighted_metrics_of_its_labels(table, goal):
    results = compare(table, "LR", goal=goal, **WEIGHTED)
    cuts, rows = results.cuts("LR"), held_out(results, table, "LR")
    assert list(cuts)[:5] == ["cut", "flagged", "precision", "recall", "specificity"]
    assert cuts["flagged"].iloc[[0, -1]].tolist() == [0, 1]
    for cut, *found in cuts.iloc[1::97].to_numpy():
        cells = metrics.confusion_matrix(rows.y, rows.p > cut, sample_weight=rows.w)
        tn, fp, fn, tp = cells.ravel() / cells.sum()
        value = tp - fp / 4 if goal == "net_benefit(t=0.2)" else 5 * fn + fp
        assert found == pytest.approx(
            [tp + fp, tp / (tp + fp), tp / (tp + fn), tn / (tn + fp), value]
        )


def test_with_costs_for_each_row_a_cut_is_a_factor_also_on_a_loaded_run(table, tmp_path):
    results = compare(table, "LR", goal="cost(fn=0.5*amount, fp=9)", out=tmp_path, **WEIGHTED)
    cuts, rows = load(tmp_path).cuts("LR"), held_out(results, table, "LR")
    pd.testing.assert_frame_equal(cuts, results.cuts("LR"))
    for factor, flagged, *_, cost in cuts.iloc[::89].to_numpy():
        label = rows.p * rows.amount / 2 > factor * (1 - rows.p) * 9
        errors = (label != rows.y) * np.where(rows.y, rows.amount / 2, 9)
        assert flagged == pytest.approx(np.average(label, weights=rows.w))
        assert cost == pytest.approx(np.average(errors, weights=rows.w))


def test_subgroups_follow_the_one_cut_of_a_capacity(table):
    shown = ["precision", "brier", misses, "fit_seconds"]
    results = compare(table, "LR", goal="recall(flag=0.1)", metrics=shown, **WEIGHTED)
    found, rows = results.by("region"), held_out(results, table, "LR")
    rows["label"] = (rows.p > results.model().cut_).astype(int)
    assert len(found) == 4
    assert found["flagged"].max() > 0.11
    for value, own in rows.groupby("region", dropna=False):
        pair, w = (own.y, own.label), {"sample_weight": own.w}
        expected = [len(own), own.y.sum(), np.average(own.label, weights=own.w)]
        expected += [metrics.recall_score(*pair, **w), metrics.precision_score(*pair, **w)]
        expected += [metrics.brier_score_loss(own.y, own.p, **w), misses(*pair, **w), np.nan]
        assert found.loc[value].tolist() == pytest.approx(expected, nan_ok=True)
    lines = {line.get_label(): line.get_xydata() for line in results.figure("roc").axes[0].lines}
    rates = metrics.confusion_matrix(rows.y, rows.label, sample_weight=rows.w, normalize="true")
    assert np.allclose([lines["LR: goal's cut"][0], lines["recommended"][0]], rates[:, 1])


def test_one_subgroup_of_all_rows_has_the_values_of_the_table(table):
    shown = "auc,average_precision,iloss,f1,calibration_slope"
    results = compare(table.assign(all="a"), ["LR", "SMOTE"], metrics=shown, **QUICK)
    expected = results.summary().query("algorithm == 'SMOTE'")["mean"]
    assert results.by("all", "SMOTE").iloc[0, 3:].tolist() == pytest.approx(expected.tolist())


def test_subgroups_of_a_test_file_are_its_own_rows(table):
    options = QUICK | {"folds": None, "test": table[600:], "drop": "region"}
    found = compare(table[:600], "LR", **options).by("region")
    expected = table[600:].dropna(subset="y").groupby("region", dropna=False)["y"]
    assert found["rows"].tolist() == expected.size().tolist()
    assert found["positives"].tolist() == expected.sum().tolist()


def test_by_is_printed_and_stored_as_text_and_changes_no_row(table, tmp_path):
    out, study = tmp_path / "run", tmp_path / "study.toml"
    study.write_text('by = "region"')
    compare(table, "LR", goal="cost(fn=5)", out=out, **QUICK)
    files = sorted(out.glob("*/*.parquet"))
    results = compare(table, "LR", goal="cost(fn=5)", out=out, study=study, **QUICK)
    assert sorted(out.glob("*/*.parquet")) == files
    loaded = load(out)
    assert loaded.to_markdown() == results.to_markdown()
    assert r"=&lt;b>a\|b\_\$&" in loaded.to_markdown()
    assert r"a\textbar{}b\_\$\&" in loaded.to_latex()
    (stored,) = json.loads(loaded.to_json())["subgroups"].values()
    assert [group["value"] for group in stored["groups"]] == [ODD, "north", "south", None]
    page = loaded.report(out).read_text()
    assert page.count("<td>=&lt;b&gt;a|b_$&amp;</td>") == page.count("<td>recommended</td>") == 1
    with pytest.raises(InputError, match="Call compare again"):
        loaded.by("region")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "regoin"}, "region"),
        ({"by": "x"}, "891 values"),
        ({"by": ["region", "w"]}, "one column"),
        ({"by": "region", "goal": None}, "needs a goal"),
        ({"by": "region", "keep_predictions": 0}, "kept predictions"),
    ],
)
def test_a_by_with_no_meaning_is_refused_before_any_work(table, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        compare(table, out=tmp_path / "run", **QUICK | {"goal": "f1"} | options)
    assert not (tmp_path / "run").exists()


def test_cuts_and_subgroups_say_what_they_lack(table):
    results = compare(table, ["LR", "SMOTE"], **QUICK)
    with pytest.raises(InputError, match="Name one of LR, SMOTE"):
        results.cuts()
    simulated = run("lecture", replicates=1, workers=1, quiet=True)
    with pytest.raises(InputError, match="Use compare"):
        simulated.by("region")
