import numpy as np
import pytest
from scipy import stats

from algorithms import LR, RUS, SMOTE, Bayes
from dgps import GaussianDGP
from simulation_infrastructure import InputError, run
from simulation_infrastructure.analysis.paired import differences
from simulation_infrastructure.analysis.summaries import Z_95, mean_of, median_of
from simulation_infrastructure.common.designs import Simulation
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.records.rows import Rows
from simulation_infrastructure.records.study import (
    AlgorithmRecord,
    ScenarioRecord,
    StudyRecord,
    View,
)


def compared(metric, baseline, *others, **view):
    """The differences of made-up values of one metric."""
    algorithms = [
        AlgorithmRecord(str(i), "", {}, True, "0", Rows(np.arange(len(v)), {metric: np.array(v)}))
        for i, v in enumerate([baseline, *others])
    ]
    scenario = ScenarioRecord("s", "", {}, 0.9, False, Simulation(), len(baseline), algorithms)
    record = StudyRecord("", "", None, "", (BUILT_IN[metric],), [scenario])
    record.view = View(baseline="0", **view)
    return differences(record, scenario)


def plausible_counts(trials, chance):
    """The range that a binomial count leaves only once in a thousand."""
    return stats.binom.interval(0.999, trials, chance)


def test_the_interval_is_scipys_paired_t_with_bonferroni():
    baseline, *others = np.random.default_rng(0).normal(size=(4, 40))
    for found, other in zip(compared("auc", baseline, *others), others, strict=True):
        expected = stats.ttest_rel(other, baseline).confidence_interval(1 - 0.05 / 3)
        assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_the_median_interval_is_scipys_quantile_test():
    baseline, other = np.random.default_rng(0).standard_cauchy((2, 75))
    (found,) = compared("auc", baseline, other, statistic="median")
    expected = stats.quantile_test(other - baseline).confidence_interval(0.95)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("metric", "level", "shift", "noise", "verdict"),
    [
        ("auc", 0.8, 0.05, 0.01, "better"),
        ("auc", 0.8, -0.05, 0.01, "worse"),
        ("brier", 0.2, -0.05, 0.01, "better"),
        ("auc", 0.8, 0.003, 0.001, "equivalent"),
        ("auc", 0.8, 0.0, 0.2, "undecided"),
        ("calibration_slope", 0.5, 0.3, 0.01, "better"),
        ("calibration_slope", 1.5, 0.3, 0.01, "worse"),
    ],
)
def test_verdicts_follow_each_metrics_good_way(metric, level, shift, noise, verdict):
    baseline = np.full(50, level)
    (found,) = compared(metric, baseline, baseline + shift + noise * np.resize([1, -1], 50))
    assert found.verdict == verdict


@pytest.mark.parametrize("metric", ["auc", "average_precision"])
def test_an_interval_stops_at_the_largest_possible_difference(metric):
    zeros, ones = np.zeros(20), np.ones(20)
    (rise,), (fall,) = compared(metric, zeros, ones), compared(metric, ones, zeros)
    assert 0 < rise.low < rise.high == 1
    assert (fall.low, fall.high) == (-rise.high, -rise.low)
    assert compared("log_loss", zeros, ones)[0].high > 1


def test_only_replicates_defined_for_both_are_paired():
    (found,) = compared("auc", [1, np.nan, 3, 4, 5], [2, 9, np.nan, 7])
    assert (found.n, found.estimate.value, found.verdict) == (2, 2, "undecided")


def test_intervals_cover_a_known_value():
    """The true posterior has the AUC that the DGP was asked for. 400 studies of 50 replicates."""
    dgp = GaussianDGP(n_train_samples=2, n_test_samples=100, prevalence=0.3, auc=0.8)
    aucs = run(dgp, Bayes, metrics="auc", replicates=20_000, quiet=True).rows()["auc"].to_numpy()
    studies = aucs.reshape(400, 50)
    low, high = plausible_counts(400, 0.95)
    assert low <= sum(abs(m - 0.8) <= Z_95 * e for m, e in map(mean_of, studies)) <= high
    paired = [compared("auc", np.full(50, 0.7), study)[0] for study in studies]
    assert low <= sum(d.low <= 0.1 <= d.high for d in paired) <= high


def test_a_medians_mcse_matches_its_spread_on_heavy_tails():
    medians, errors = np.transpose(
        [median_of(draws) for draws in np.random.default_rng(0).standard_cauchy((1000, 400))]
    )
    low, high = plausible_counts(1000, 0.95)
    assert low <= np.sum(np.abs(medians) <= Z_95 * errors) <= high


def test_two_copies_of_a_random_algorithm_seldom_get_a_verdict(small_dgp):
    class Twin(RUS):
        """The same method under another specification, so with other random numbers."""

    rows = run(small_dgp, [RUS, Twin], metrics="auc", replicates=9000, quiet=True).rows()
    first, second = (rows.loc[rows["algorithm"] == n, "auc"].to_numpy() for n in ("RUS", "Twin"))
    assert np.mean(first != second) > 0.5
    studies = zip(first.reshape(300, 30), second.reshape(300, 30), strict=True)
    verdicts = [compared("auc", a, b, margins={"auc": 0})[0].verdict for a, b in studies]
    assert sum(v in ("better", "worse") for v in verdicts) <= plausible_counts(300, 0.05)[1]


def test_verdicts_reach_every_format(simulate):
    results = simulate([LR, SMOTE], replicates=40, metrics="recall").view(
        baseline="LR", margin=0.02
    )
    assert results.summary()["verdict"].dropna().tolist() == ["better"]
    for text in (results.to_markdown(), results.to_latex(), results.to_csv(), results.to_json()):
        assert "better" in text
        assert "0.02" in text


def test_an_unknown_baseline_is_refused(simulate):
    with pytest.raises(InputError, match="Did you mean 'SMOTE'"):
        simulate([LR, SMOTE], baseline="smot")
