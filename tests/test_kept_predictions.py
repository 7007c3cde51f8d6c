import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from algorithms import LR, SMOTE, TIR
from dgps import GaussianDGP
from simulation_infrastructure import InputError, compare, load, run
from simulation_infrastructure.analysis import curves
from simulation_infrastructure.records.rows import Kept

DGP = GaussianDGP(prevalence=0.1, n_train_samples=200, n_test_samples=150)
pytestmark = pytest.mark.filterwarnings("ignore:.*(Left out 2 rows|is damaged)")

KINDS = ("calibration", "decision", "roc", "precision_recall")


def simulate(algorithms=(LR, SMOTE), **options):
    settings = {"replicates": 5, "metrics": "gm", "workers": 1, "quiet": True}
    return run(DGP, list(algorithms), **settings | options)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=240)
    frame = pd.DataFrame({"x": x, "y": (x + rng.normal(size=240) > 1.3).astype(float)})
    frame.loc[[3, 50], "y"] = np.nan
    return frame


class BrokenPosteriors:
    name = "Broken"

    def fit(self, X, y):
        return self

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)

    def predict_proba(self, X):
        warnings.warn("about to fail", stacklevel=1)
        raise RuntimeError("no posteriors")


def test_predictions_are_those_of_a_fit_by_hand():
    kept = simulate([LogisticRegression(), LinearSVC()], keep_predictions=2).predictions()
    assert list(kept) == ["scenario", "replicate", "algorithm", "row", "y", "label", "p"]
    assert len(kept) == 2 * 2 * 150
    X, X_test, y, y_test = DGP.sample(1)
    own = kept.query("replicate == 1 and algorithm == 'LogisticRegression'")
    assert own["y"].tolist() == y_test.tolist()
    assert np.allclose(own["p"], LogisticRegression().fit(X, y).predict_proba(X_test)[:, 1])
    assert kept.query("algorithm == 'LinearSVC'")["p"].isna().all()


def test_keeping_changes_no_row_even_where_posteriors_fail():
    algorithms = [LR, TIR, SMOTE, BrokenPosteriors]
    plain, keeping = simulate(algorithms), simulate(algorithms, keep_predictions=3)
    pd.testing.assert_frame_equal(plain.rows(), keeping.rows())
    assert plain.to_markdown() == keeping.to_markdown()
    kept = keeping.predictions()
    assert (kept["p"].isna() == (kept["algorithm"] == "Broken")).all()
    hits = kept.query("y == 1").groupby(["replicate", "algorithm"], sort=False)["label"].sum()
    assert hits.tolist() == plain.rows().query("replicate < 3")["tp"].tolist()


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_compare_keeps_positions_in_the_table_whoever_fits_the_folds(table, executor):
    options = {"target": "y", "folds": 3, "quiet": True}
    kept = compare(table, "LR", workers=2, executor=executor, **options).predictions()
    assert kept["row"].tolist() == table.dropna().index.tolist()
    assert kept["y"].tolist() == table["y"].dropna().tolist()
    pd.testing.assert_frame_equal(kept, compare(table, "LR", workers=1, **options).predictions())


def test_a_stored_run_computes_only_the_predictions_that_it_lacks(tmp_path):
    def stored(place):
        return len(pd.read_parquet(tmp_path / place))

    simulate(out=tmp_path)
    simulate(out=tmp_path, keep_predictions=1)
    simulate(out=tmp_path, keep_predictions=3)
    assert (stored("rows"), stored("predictions")) == (2 * 5, 2 * 3 * 150)
    algorithms = [LR, SMOTE, LinearSVC()]
    extended = simulate(algorithms, out=tmp_path)
    assert (stored("rows"), stored("predictions")) == (3 * 5, 3 * 3 * 150)
    fresh = simulate(algorithms, keep_predictions=3).predictions()
    pd.testing.assert_frame_equal(extended.predictions(), fresh)
    pd.testing.assert_frame_equal(load(tmp_path).predictions(), fresh)

    min((tmp_path / "predictions").iterdir()).write_bytes(b"cut short")
    pd.testing.assert_frame_equal(simulate(algorithms, out=tmp_path).predictions(), fresh)


def test_predictions_of_another_run_are_refused(tmp_path):
    for seed in (1, 2):
        simulate(out=tmp_path / str(seed), seed=seed, keep_predictions=1)
    (stray,) = (tmp_path / "2" / "predictions").iterdir()
    stray.rename(tmp_path / "1" / "predictions" / stray.name)
    with pytest.raises(InputError, match="belongs to another run"):
        load(tmp_path / "1")


def test_a_study_file_can_ask_for_predictions(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('replicates = 3\nkeep_predictions = 2\n[[dgps]]\ntype = "gaussian"\n')
    assert set(run(study, "LR", workers=1, quiet=True).predictions()["replicate"]) == {0, 1}


def test_what_cannot_be_had_is_refused():
    with pytest.raises(InputError, match=r"GB .* Lower keep_predictions"):
        simulate(replicates=10**9, keep_predictions=10**9)
    with pytest.raises(InputError, match="keep_predictions must"):
        simulate(keep_predictions=-1)
    results = simulate()
    for ask in (results.predictions, lambda: results.figure("roc")):
        with pytest.raises(InputError, match="keep_predictions=1"):
            ask()


@pytest.mark.parametrize("digits", [1, 12])
def test_curves_agree_with_scikit_learn(digits):
    rng = np.random.default_rng(1)
    p = rng.beta(1, 6, 2000).round(digits)
    y = rng.random(2000) < p
    kept = Kept(np.arange(2000), y, y, p)
    assert np.allclose(curves.roc(kept), metrics.roc_curve(y, p, drop_intermediate=False)[:2])
    precision, recall, _ = metrics.precision_recall_curve(y, p)
    assert np.allclose(curves.precision_recall(kept), [recall[::-1], precision[::-1]])
    observed, mean = calibration_curve(y, p, n_bins=10, strategy="quantile")
    assert np.allclose(curves.calibration(kept, 10), [mean, observed])
    _, fp, _, tp = metrics.confusion_matrix(y, p >= 0.2).ravel()
    assert np.allclose(curves.net_benefit(kept, np.array([0.2])).y, (tp - fp / 4) / 2000)


def test_a_thinned_curve_is_short_and_keeps_its_area():
    rng = np.random.default_rng(2)
    p = rng.beta(1, 20, 50_000)
    y = rng.random(50_000) < p
    thin = curves.roc(Kept(np.arange(len(y)), y, y, p)).thinned(200)
    assert len(thin.x) <= 400
    assert metrics.auc(*thin) == pytest.approx(metrics.roc_auc_score(y, p), abs=2e-4)


def test_figures_mark_the_cut_and_say_what_coincides_or_is_pooled(table, tmp_path):
    results = compare(table, [LR, LR(), LinearSVC()], target="y", folds=3, workers=1, quiet=True)
    figure, row = results.figure("roc"), results.rows().iloc[0]
    lines = {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}
    assert np.allclose(lines["LR: own cut"], [1 - row["recall_0"], row["recall_1"]])
    assert len(lines["LinearSVC"]) > 100
    notes = " ".join(figure.get_supxlabel().split())
    assert "alternating colours: LR, LR #2 and LinearSVC" in notes
    assert "all folds of one repeat are pooled" in notes
    assert "no curve: LinearSVC" in " ".join(results.figure("decision").get_supxlabel().split())
    results.report(tmp_path)
    assert {path.stem for path in (tmp_path / "figures").iterdir()} >= set(KINDS)
