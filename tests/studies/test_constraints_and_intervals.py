import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB

from algorithms import LR, SMOTE
from simulation_infrastructure import InputError, compare, load


def claims(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(y=random.random(rows) < 1 / (1 + np.exp(2.5 - 1.5 * table.a)))


TABLE, FRESH = claims(2000), claims(20_000, 1)
QUICK = {"target": "y", "folds": 4, "quiet": True}
FITS = []


class Counted(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        FITS.append(len(y))
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("split", ["folds", "time", "test"])
def test_the_models_cut_keeps_a_capacity_and_a_floor(split, tmp_path):
    table = TABLE.assign(day=np.arange(2000) // 10) if split == "time" else TABLE
    options = QUICK | {
        "time": {"time": "day"},
        "test": {"test": claims(600, 2), "folds": None},
    }.get(split, {})
    results = compare(table, [LR], goal="recall(flag=0.1)", intervals="none", **options)
    assert results.summary().algorithm.unique().tolist() == ["LR", "Prevalence"]
    assert results.model().predict(FRESH).mean() == pytest.approx(0.1, abs=0.02)
    results = compare(
        table, [LR], goal="ppv(sensitivity=0.8)", intervals="none", out=tmp_path, **options
    )
    assert results.model().predict(FRESH[FRESH.y]).mean() == pytest.approx(0.8, abs=0.06)
    chosen = load(tmp_path)._record.scenarios[0].algorithms[0]
    assert chosen.cut == results.model().cut_
    assert chosen.achieved.tp / (chosen.achieved.tp + chosen.achieved.fn) == pytest.approx(
        0.8, abs=0.1
    )


@pytest.mark.parametrize("goal", ["precision(recall=0.8)", "recall(precision=0.3)", "cost(fn=5)"])
def test_a_test_file_only_chooses_among_the_models_and_the_user_is_told(goal, capsys):
    models = []
    for test in (claims(600, 2), claims(900, 3).assign(a=lambda rows: 2 * rows.a)):
        results = compare(TABLE, [LR], target="y", test=test, goal=goal, intervals="none")
        told = f"{results.recommended} is recommended for its result on the test rows"
        assert told in capsys.readouterr().err
        models.append(results.model("TunedThreshold" if "cost" in goal else "LR"))
    first, second = models
    assert first.cut_ == second.cut_
    assert np.array_equal(first.predict_proba(FRESH), second.predict_proba(FRESH))


def test_a_floor_that_no_cut_meets_gives_no_model(cli, tmp_path):
    noise = TABLE.drop(columns="a")
    results = compare(noise, [LR], goal="recall(precision=0.9)", intervals="none", **QUICK)
    assert results.recommended is None
    with pytest.raises(InputError, match=r"precision of 0\.9\. LR reaches 0\.\d+"):
        results.model()
    noise.to_csv(tmp_path / "noise.csv", index=False)
    goal = ("--goal", "recall(precision=0.9)", "--intervals", "none", "--folds", 2)
    done = cli("compare", tmp_path / "noise.csv", *goal, "--save-model", tmp_path / "model")
    assert done.status == 1
    assert "| LR" in done.out
    assert not (tmp_path / "model").exists()


def test_a_goal_over_a_library_learner_takes_at_most_90_fits(tmp_path):
    FITS.clear()
    options = {"goal": "cost(fn=8)", "base": Counted(), "executor": "threads", "out": tmp_path}
    results = compare(TABLE[:400], target="y", metrics="gm", quiet=True, **options)
    results.model()
    assert 80 <= len(FITS) <= 90
    assert results.summary().query("algorithm == 'SMOTE'").low.notna().all()
    FITS.clear()
    compare(TABLE[:400], target="y", metrics="gm", quiet=True, **options)
    assert not FITS


def test_the_bootstrap_is_the_widened_spread_of_the_paired_errors():
    options = QUICK | {"metrics": "accuracy", "baseline": "LR", "intervals": "bootstrap"}
    results = compare(TABLE, [LR, SMOTE], **options)
    right = (
        results.predictions()
        .eval("right = y == label")
        .pivot(index="row", columns="algorithm")
        .right
    )
    expected = (1.0 * right.SMOTE - right.LR).sem() * np.sqrt(2)
    assert results.summary().difference_mcse[1] == pytest.approx(expected, rel=0.1)
    options["folds"] = RepeatedStratifiedKFold(n_splits=2, n_repeats=4)
    repeated = compare(TABLE, [LR, SMOTE], **options).summary().difference_mcse[1]
    assert repeated == pytest.approx(expected, rel=0.15)


@pytest.mark.filterwarnings("ignore:.*given away")
def test_the_interval_of_a_gain_in_a_share_ends_at_one():
    y = np.arange(400) < 40
    table = pd.DataFrame({"a": np.random.default_rng(0).normal(5 * y), "y": y})
    options = QUICK | {"metrics": "gm,recall(label=True)", "intervals": "bootstrap"}
    results = compare(table, ["Prevalence", LR], baseline="Prevalence", **options)
    gains = results.summary().query("algorithm == 'LR'")
    reach = 1.959964 * gains.difference_mcse
    assert (gains.difference + reach > 1).all()
    assert gains.high.tolist() == [1, 1]
    assert (gains.low <= gains.difference - 0.999 * reach).all()


def test_a_stored_run_keeps_its_intervals_and_gains_them_later(tmp_path):
    options = QUICK | {"metrics": "gm", "seed": 3}
    whole = compare(TABLE[:400], [LR, SMOTE], baseline="LR", intervals="bootstrap", **options)
    options["out"] = tmp_path
    compare(TABLE[:400], [LR, SMOTE], **options)
    compare(TABLE[:400], [LR, SMOTE], baseline="LR", intervals="bootstrap", **options)
    again = compare(TABLE[:400], [LR, SMOTE], baseline="LR", **options)
    pd.testing.assert_frame_equal(again.summary(), whole.summary())
    halved = compare(TABLE[:400], [LR, SMOTE], baseline="LR", intervals="halves", **options)
    assert "halvings" in str(halved)
    assert str(load(tmp_path)) == str(halved)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"intervals": "halves", "time": "b"}, "fixes which rows are tested"),
        ({"intervals": "jackknife"}, "unknown intervals"),
        ({"goal": "recall(flag=0.1)", "keep_predictions": 0}, "chosen from the test predictions"),
    ],
)
def test_a_combination_with_no_meaning_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(TABLE, [LR], **QUICK, **options)
