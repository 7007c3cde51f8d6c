import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from algorithms import LR, Threshold
from dgps.datasets.labelled import LabelledTable
from dgps.datasets.splits.resamples import Bootstrap, Halves
from simulation_infrastructure import compare, load
from simulation_infrastructure.planning.seeds import dataset_seed


def table(rows=400, positives=80):
    y = np.arange(rows) < positives
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)) + y[:, None], columns=["a", "b"])
    return frame.assign(y=y.astype(int)).sample(frac=1, random_state=0, ignore_index=True)


def compared(frame, algorithms=(LR, Threshold), **options):
    options = {"baseline": "LR", "metrics": "recall", "workers": 1, "quiet": True} | options
    return compare({"loans": frame}, list(algorithms), target="y", **options)


def labelled(**members):
    frame = table()
    return LabelledTable("t", frame[["a", "b"]].to_numpy(), (False,) * 2, frame.y.values, **members)


@pytest.mark.parametrize("groups", [None, np.arange(400) // 4])
@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_two_replicates_test_each_row_once_and_share_nothing(groups, seed):
    data, positives = labelled(groups=groups), set()
    halves = Halves(data, 5, first_seed=dataset_seed(seed, 0))
    units = np.arange(400) if groups is None else groups
    for split in range(3):
        tested = []
        for side in (0, 1):
            folds = [halves._rows(dataset_seed(seed, 2 * split + side), fold) for fold in range(5)]
            tested.append(np.concatenate([test for _, test in folds]))
            for train, test in folds:
                assert sorted([*train, *test]) == sorted(tested[-1])
                assert not set(units[train]) & set(units[test])
            positives.add(data.y[tested[-1]].sum())
        assert sorted(np.concatenate(tested)) == list(range(400))
        assert not set(units[tested[0]]) & set(units[tested[1]])
    assert len(positives) > 1


def test_the_bootstrap_draws_whole_groups():
    source = Bootstrap(labelled(groups=np.arange(400) // 4, test_start=200), 1)
    times = source._times_drawn(0).reshape(50, 4)
    assert (times == times[:, :1]).all()
    assert times.sum() == 200
    assert times.max() > 1


def test_a_stored_run_gains_intervals_and_keeps_them_for_any_baseline(tmp_path):
    plain = compared(table(), baseline=None, out=tmp_path)
    assert "run compare with baseline" in plain.view(baseline="LR").to_markdown()
    results = compared(table(), out=tmp_path)
    pd.testing.assert_frame_equal(results.rows(), plain.rows())
    assert results.to_csv() == load(tmp_path).to_csv() == compared(table(), workers=2).to_csv()
    assert not json.loads(results.to_json())["ranks"]

    rows = pd.read_parquet(tmp_path / "rows").query("scenario == 'loans [halves]'")
    recalls = rows.pivot_table("recall", "replicate", "algorithm")
    a, b = (recalls.Threshold - recalls.LR).to_numpy().reshape(10, 2).T
    line, reach = results.summary().iloc[1], 1.959964 * np.sqrt(np.mean((a - b) ** 2 / 2))
    assert (line.low, line.high) == pytest.approx(
        (line.difference - reach, line.difference + reach)
    )
    assert line.verdict == "better"
    other = load(tmp_path, scenarios="loans").view(baseline="Threshold").summary().iloc[0]
    assert (other.low, other.verdict) == (pytest.approx(-line.high), "worse")


def test_unfinished_halves_give_no_interval_and_resume(tmp_path):
    whole = compared(table(), out=tmp_path)
    blocks = (tmp_path / "rows").iterdir()
    next(path for path in blocks if pd.read_parquet(path).replicate.max() == 19).unlink()
    assert load(tmp_path).partial
    assert load(tmp_path).summary().low.isna().all()
    assert compared(table(), out=tmp_path).to_csv() == whole.to_csv()


@pytest.mark.filterwarnings("ignore:.*is the majority")
@pytest.mark.parametrize("positives", [19, 20, 39, 40, 381])
def test_few_positives_give_no_interval_or_a_rough_one(positives):
    results = compared(table(positives=positives), positive=1, metrics="gm")
    text, fewer = results.to_markdown(), min(positives, 400 - positives)
    assert np.isnan(results.summary().low[1]) == ("an interval needs 20" in text) == (fewer < 20)
    assert ("rough" in text) == (20 <= fewer < 40)


def test_positives_in_few_groups_make_the_intervals_rough():
    frame = table().sort_values("y").assign(customer=np.arange(400) // 4)
    text = compared(frame, groups="customer").to_markdown()
    assert "halvings of the groups" in text
    assert "only 20 independent cases" in text


def test_the_same_algorithm_twice_is_undecided():
    assert compared(table(), [LR, LR]).summary().verdict[1] == "undecided"


def test_a_test_file_is_bootstrapped_in_pairs_from_one_fit():
    fits = []

    class Counted(LR):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    results = compared(
        table(), [LR, Threshold, Counted], test=table(1000, 200).eval("a = a + 0.01")
    )
    line = results.summary().iloc[1]
    # A lower cut only adds hits, so the difference in recall is a binomial share.
    binomial = np.sqrt(line.difference * (1 - line.difference) / 200)
    assert line.difference_mcse == pytest.approx(binomial, rel=0.15)
    assert fits.count(400) <= 3
    assert "luck of the training set" in results.to_markdown()


def test_time_and_a_splitter_say_what_their_intervals_leave_out():
    timed = compared(table().assign(day=np.arange(400) // 10), time="day", folds=3)
    assert "luck of the training set" in timed.to_markdown()
    own = compared(table().assign(day=np.arange(400)), time="day", folds=TimeSeriesSplit(3))
    assert "do not use your splitter" in own.to_markdown()
    assert timed.summary().verdict[1] == own.summary().verdict[1] == "better"


@pytest.mark.parametrize("split", [{}, {"time": "day"}])
def test_repeating_a_finished_comparison_computes_and_stores_nothing(tmp_path, capsys, split):
    frame = table().assign(day=np.arange(400)) if split else table()
    compared(frame, out=tmp_path, **split)
    files = set(tmp_path.rglob("*.parquet"))
    compared(frame, out=tmp_path, quiet=False, **split)
    assert "already stored" in capsys.readouterr().err
    assert set(tmp_path.rglob("*.parquet")) == files


def test_a_bootstrap_says_why_a_metric_of_the_model_has_no_interval():
    def slope(trial):
        return trial.model.coef_.ravel()[0]

    text = compared(table(), test=table(300), metrics=slope).to_markdown()
    assert "No interval, because the bootstrap redraws only predictions" in text
    assert "a fit failed" not in text
