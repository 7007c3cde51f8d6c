"""Running until decided."""

import pytest
from scipy import stats

from algorithms import LR, SMOTE, ClassWeights, Threshold
from dgps import GaussianDGP
from simulation_infrastructure import load, run
from simulation_infrastructure.common.errors import InputError

ALGORITHMS = [Threshold, LR, SMOTE, ClassWeights]
OPTIONS = {"metrics": "gm", "baseline": "Threshold", "margin": 0.004, "quiet": True}


def decided(**options):
    return run(GaussianDGP, ALGORITHMS, until="decided", **OPTIONS | options)


def counts(results):
    return results.rows().groupby("algorithm").size().to_dict()


@pytest.fixture(scope="module")
def results():
    return decided(workers=1)


def test_each_algorithm_stops_at_its_first_decided_look(results):
    found, summary = counts(results), results.summary().set_index("algorithm")
    assert found["LR"] == 25 < found["SMOTE"]
    assert found["Threshold"] == max(found.values())
    assert set(found.values()) <= {25 * 2**look for look in range(7)}
    assert "undecided" not in set(summary.verdict)
    assert not results.partial
    gm = results.rows().pivot(index="replicate", columns="algorithm", values="gm")
    gaps = (gm.SMOTE - gm.Threshold).dropna()
    # Three comparisons at each of seven looks. Skewness can only widen Student's interval.
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval(1 - 0.05 / 21)
    ours = summary.loc["SMOTE", ["low", "high"]].to_numpy(float)
    assert ours[0] <= low + 1e-12
    assert ours[1] >= high - 1e-12
    assert ours[1] - ours[0] < 1.3 * (high - low)
    assert "7 looks" in results.to_markdown()
    assert "Replicates" in results.view(layout="wide").to_markdown()


def test_workers_and_stored_rows_change_nothing(results, tmp_path):
    run(GaussianDGP, ALGORITHMS, replicates=60, out=tmp_path, **OPTIONS)
    resumed = decided(workers=2, out=tmp_path)
    assert resumed.to_markdown() == load(tmp_path).to_markdown() == results.to_markdown()


def test_rows_that_were_stopped_early_keep_their_looks_after_a_fixed_run(tmp_path):
    decided(out=tmp_path)
    for _ in range(2):
        run(GaussianDGP, ALGORITHMS, replicates=30, out=tmp_path, **OPTIONS)
        assert "7 looks" in load(tmp_path).to_markdown()


def test_the_cap_is_the_last_look_and_a_time_holds_nothing_open():
    with pytest.warns(UserWarning, match="still open: gm of SMOTE.*test_on='population'"):
        capped = decided(replicates=60, metrics="gm,fit_seconds")
    assert counts(capped) == {"Threshold": 60, "LR": 25, "SMOTE": 60, "ClassWeights": 60}
    assert "3 looks" in capped.to_markdown()


def test_a_metric_that_is_always_undefined_holds_nothing_open():
    def never(y_true, y_pred):
        return float("nan")

    options = OPTIONS | {"metrics": ["gm", never], "replicates": 100}
    results = run(GaussianDGP, [Threshold, LR], until="decided", **options)
    assert counts(results) == {"Threshold": 25, "LR": 25}
    assert "did not wait for a verdict on never of LR" in " ".join(str(results).split())


def test_it_needs_a_baseline_and_takes_no_target(cli):
    with pytest.raises(InputError, match="baseline"):
        run(GaussianDGP, until="decided")
    mixed = cli("--until", "decided", "--until", "gm=0.01", "--baseline", "LR")
    assert (mixed.status, "Keep one" in mixed.err) == (2, True)
    alone = cli("--until", "decided", "--baseline", "LR", "--replicates", 30, "--metrics", "gm")
    assert "2 looks" in alone.out
