"""Splits by group, by time, at a test file and by a splitter. Nothing may leak."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as ms
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dgps.datasets.reading import read_dataset
from dgps.datasets.splits.cross_validation import CrossValidation
from dgps.datasets.splits.feasibility import split_arguments
from dgps.datasets.splits.folds import folds_of
from simulation_infrastructure import InputError, compare, load
from simulation_infrastructure.cli.command_api import replay


def visits(n=240):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    return pd.DataFrame(
        {
            "x": x,
            "who": rng.integers(0, 80, n),
            "day": rng.integers(0, 30, n),
            "y": (x + rng.normal(size=n) > 1).astype(int),
        }
    )


def splits(table, folds, seed=0):
    source = CrossValidation(table, **split_arguments(table, folds))
    return [source._rows(seed, fold) for fold in range(source.folds)]


def listed(folds):
    return [(train.tolist(), test.tolist()) for train, test in folds]


@pytest.mark.parametrize("seed", range(3))
def test_groups_stay_together_and_are_as_even_as_scikit_learns(seed):
    frame = visits()
    table = read_dataset(frame, groups="who")
    folds = splits(table, 5, seed)
    assert table.columns == ("x", "day")
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(240))
    assert not any(set(frame.who[train]) & set(frame.who[test]) for train, test in folds)
    theirs = list(ms.StratifiedGroupKFold(5).split(frame, frame.y, frame.who))
    for label in (0, 1):
        own, other = ([(frame.y[t] == label).sum() for _, t in f] for f in (folds, theirs))
        assert np.ptp(own) <= max(np.ptp(other), 1)
    assert listed(folds) != listed(splits(table, 5, seed + 1))


def test_rows_with_no_group_or_no_label():
    frame = pd.DataFrame({"x": range(6), "y": [0, None, 1, 0, 1, 0]})
    table = read_dataset(frame.assign(g=["a", "b", None, "a", None, "c"]), groups="g", keep="x")
    assert table.groups.tolist() == [0, 2, 0, 3, 1]
    assert "a group of its own (2 rows)" in table.warnings[-1]
    source = CrossValidation(table, 2)
    assert sorted([*source._test_rows(0, 0), *source._test_rows(0, 1)]) == [0, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "written",
    [
        lambda day: day,
        lambda day: pd.Timestamp("2024-01-20") + pd.Timedelta(days=day),
        lambda day: f"{pd.Timestamp('2024-01-20') + pd.Timedelta(days=day):%d/%m/%Y}",
        lambda day: f"{2020 + day // 12}-{day % 12 + 1:02}",
    ],
)
def test_only_earlier_rows_train(written):
    frame = visits()
    for train, test in splits(
        read_dataset(frame.assign(day=frame.day.map(written)), time="day"), 4
    ):
        assert train.tolist() == np.flatnonzero(frame.day < frame.day[test].min()).tolist()
        assert len(test) == frame.day.isin(frame.day[test]).sum()


def test_distinct_times_give_time_series_split():
    frame = visits(243).assign(day=range(243))
    expected = listed(ms.TimeSeriesSplit(4).split(frame))
    assert listed(splits(read_dataset(frame, time="day"), 4)) == expected
    backwards = splits(read_dataset(frame[::-1], time="day"), ms.TimeSeriesSplit(4))
    assert listed((242 - train, 242 - test) for train, test in backwards) == expected


def test_time_and_groups_are_both_honoured():
    frame = visits()
    for train, test in splits(read_dataset(frame, time="day", groups="who"), 3):
        assert frame.day[train].max() < frame.day[test].min()
        assert not set(frame.who[train]) & set(frame.who[test])


def test_a_test_file_is_one_split():
    table = replace(read_dataset(visits()), test_start=200)
    assert listed(splits(table, 10)) == [(list(range(200)), list(range(200, 240)))]
    with pytest.raises(InputError, match="makes one split"):
        splits(table, 5)
    with pytest.raises(InputError, match="groups in both training and test"):
        splits(replace(table, groups=visits().who.to_numpy()), 10)


@pytest.mark.filterwarnings("ignore:.*Left out 2 rows with no label")
def test_a_test_file_has_its_own_groups_times_and_positions():
    frame = visits().assign(who=np.arange(240) // 4, day=np.arange(240) // 8)
    frame["y"] = frame.y.mask(frame.index.isin([199, 201]))
    roles = {"groups": "who", "time": "day"}
    table = read_dataset(frame[:200], test=frame[200:], **roles)
    source = CrossValidation(table, **split_arguments(table, 10))
    assert source._test_rows(0, 0).tolist() == [0, *range(2, 40)]
    for cut, message in {202: "1 group in both", 204: "3 training rows no earlier"}.items():
        with pytest.raises(InputError, match=message):
            compare(frame[:cut], "LR", test=frame[cut:], quiet=True, **roles)


def test_an_unseeded_splitter_takes_the_datasets_seed():
    frame, splitter = visits(), ms.StratifiedKFold(4, shuffle=True)
    own, plain = (
        compare(frame, "LR", folds=folds, replicates=2, quiet=True).rows()
        for folds in (splitter, 4)
    )
    assert own.gm.tolist() == plain.gm.tolist()
    assert own.gm[0] != own.gm[1]
    assert splitter.random_state is None


def test_overlapping_tests_score_as_in_scikit_learn():
    frame, splitter = visits(), ms.ShuffleSplit(4, test_size=80, train_size=90, random_state=1)
    model = LogisticRegression()
    results = compare(frame, model, folds=splitter, metrics="accuracy", replicates=2, quiet=True)
    pipeline = make_pipeline(StandardScaler(), model)
    expected = ms.cross_val_score(pipeline, frame.drop(columns="y"), frame.y, cv=splitter)
    assert results.summary()["mean"][0] == pytest.approx(expected.mean())
    assert "the splitter's 4 splits" in str(results)
    assert "Every repeat has the same split" in " ".join(str(results).split())


@pytest.mark.parametrize(
    ("options", "folds"),
    [({"time": "day"}, 3), ({"groups": "who"}, ms.GroupKFold(3)), ({}, ms.ShuffleSplit(3))],
)
def test_test_labels_reach_no_fit(options, folds):
    """A model sees only these three, so no prediction can change."""
    table = read_dataset(visits(), **options)
    split = split_arguments(table, folds)
    for fold, (_, test) in enumerate(splits(table, folds)):
        y = table.y.copy()
        y[test] = 1 - y[test]
        before, after = (
            CrossValidation(t, **split)._dataset(0, fold)[0] for t in (table, replace(table, y=y))
        )
        assert all(map(np.array_equal, before[:3], after[:3]))
        assert (before[3] != after[3]).all()


class Restless:
    def get_n_splits(self):
        return 1

    def split(self, X, y, groups):
        yield np.split(np.random.default_rng().permutation(len(y)), 2)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"who": np.arange(240) % 4}, {"groups": "who"}, "in 4 of 4 groups.*Use folds=4"),
        ({"day": np.arange(240) % 4}, {"time": "day"}, "4 different times.*Use folds=3"),
        ({"day": visits().y}, {"time": "day", "folds": 2}, "2 different times"),
        ({"day": visits().x}, {"time": "day"}, "split 1 of 10 trains on 0 positive"),
        ({"day": [None, *range(239)]}, {"time": "day"}, "no time in 1 row"),
        ({"day": "May"}, {"time": "day"}, "dates or numbers.*'May'"),
        ({"who": 1}, {"time": "day", "groups": "who"}, "leave out groups="),
        ({}, {"groups": "y", "target": "y"}, "is the target"),
        ({}, {"groups": "whom"}, "'who'"),
        ({}, {"folds": ms.GroupKFold()}, "name their column with groups="),
        ({}, {"folds": ms.KFold(), "groups": "who"}, r"\d+ groups in both"),
        ({}, {"folds": ms.KFold(), "time": "day"}, "192 training rows no earlier"),
        ({}, {"folds": ms.KFold}, "not its class"),
        ({}, {"folds": ms.PredefinedSplit([0, 1] * 150)}, "cannot split the 240 rows"),
        ({}, {"folds": Restless()}, "different splits each time"),
    ],
)
def test_refusals(columns, options, message):
    with pytest.raises(InputError, match=message):
        compare(visits().assign(**columns), "LR", quiet=True, **options)


def test_too_many_folds_on_a_large_table_are_refused_without_trying_each_count(monkeypatch):
    table = read_dataset(visits(20_000).assign(day=np.arange(20_000) // 4), time="day")
    tried = []

    def counting(table, count, *others):
        tried.append(count)
        return folds_of(table, count, *others)

    monkeypatch.setattr("dgps.datasets.splits.feasibility.folds_of", counting)
    with pytest.raises(InputError, match=r"5,000 different times.*Use folds=10\."):
        split_arguments(table, 6000)
    assert tried == [10]


@pytest.mark.parametrize(
    ("first", "other", "lead"),
    [
        ({"groups": "who", "drop": "day"}, {"groups": "day", "drop": "who"}, "by group"),
        ({"time": "day", "drop": "who"}, {"time": "who", "drop": "day"}, "earlier rows only"),
        ({"folds": ms.RepeatedKFold(n_repeats=1)}, {"folds": ms.KFold()}, "splitter's 5"),
    ],
)
def test_a_stored_run_replays_and_notices_another_split(tmp_path, first, other, lead):
    visits().to_csv(file := tmp_path / "visits.csv", index=False)
    shared = {"out": tmp_path / "run", "quiet": True, "folds": 3, "replicates": 2}
    rows = compare(file, "LR", **shared | first).rows()
    assert compare(file, "LR", **shared | first).rows().gm.tolist() == rows.gm.tolist()
    assert lead in " ".join(str(load(shared["out"])).split())
    assert replay(shared["out"], "visits", 1, None).rows().gm.tolist() == [rows.gm[1]]
    with pytest.raises(InputError, match="is now"):
        compare(file, "LR", **shared | other)
