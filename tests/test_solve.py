import csv
import io
import json
import math

import numpy as np
import pytest
from scipy.stats import norm

from algorithms import LR, AllPositive, Bayes
from dgps import GaussianDGP, LogisticDGP
from simulation_infrastructure import InputError, solve

BALANCED = GaussianDGP(n_train_samples=40, n_test_samples=50, prevalence=0.5)
QUESTION = {"vary": {"auc": (0.6, 0.99)}, "target": {"accuracy": 0.8}, "quiet": True}
TRUTH = norm.cdf(math.sqrt(2) * norm.ppf(0.8))
STUDY = """
[[dgps]]
type = "gaussian"
params = { prevalence = 0.5 }
[[algorithms]]
type = "Bayes"
[[algorithms]]
type = "AllPositive"
"""


class Shifted:
    """It draws from the global generator, and the sign of X is right with chance Phi(shift^2)."""

    name, n_train_samples, weights = "Shifted", 10, (0.5, 0.5)

    def __init__(self, shift: float = 1):
        self.shift = shift

    def sample(self, seed):
        np.random.seed(seed)
        y = np.arange(60) % 2
        X = (np.random.randn(60) + self.shift**2 * (2 * y - 1))[:, None]
        return X[:10], X[10:], y[:10], y[10:]


class Sign:
    name = "Sign"

    def fit(self, X, y):
        pass

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


def solved(dgp=BALANCED, algorithm=Bayes, **changes):
    return solve(dgp, algorithm, **QUESTION | changes)


def test_it_finds_a_closed_form():
    found = solved()
    assert found.value == pytest.approx(TRUTH, abs=0.007)
    assert found.low < found.value < found.high <= found.low + 2 * 0.0039
    assert f"reaches 0.8 at auc = {found.value:.4f} (95% interval" in str(found)


def test_a_paired_difference():
    found = solved(baseline=AllPositive, target={"accuracy": 0.3})
    assert found.value == pytest.approx(TRUTH, abs=0.007)


def test_a_standard_deviation_over_a_whole_parameter():
    found = solved(
        GaussianDGP(n_train_samples=40, prevalence=0.5, auc=TRUTH),
        vary={"n_test_samples": (10, 500)},
        target={"accuracy": 0.04},
        statistic="sd",
    )
    assert all(type(figure) is int for figure in (found.value, found.low, found.high))
    assert found.value == pytest.approx(0.8 * 0.2 / 0.04**2, abs=10)


def test_samplesizedevs_example():
    dgp = LogisticDGP(n_test_samples=5000, n_features=10, prevalence=0.2, auc=0.85)
    vary, target = {"n_train_samples": (100, 2000)}, {"calibration_slope": 0.9}
    found = solved(dgp, LR(C=math.inf), vary=vary, target=target, precision=60)
    assert found.value == pytest.approx(500, abs=100)


def test_a_plug_ins_real_parameter_gives_the_same_on_any_workers():
    first, *others = (
        solved(Shifted, Sign, vary={"shift": (0, 2)}, workers=workers, executor=executor)
        for workers, executor in [(1, "threads"), (3, "threads"), (2, "processes")]
    )
    assert others == [first, first]
    assert first.value == pytest.approx(math.sqrt(norm.ppf(0.8)), abs=0.03)


def test_a_function_of_a_trial():
    def hits(trial):
        return {"share": np.mean(trial.labels == trial.y_test)}

    found = solved(target={hits: 0.8}, precision=0.02)
    assert found.value == pytest.approx(solved(precision=0.02).value)


def test_no_crossing_and_several():
    with pytest.warns(
        UserWarning, match=r"No crossing.*ends of the range gave 0\.5\d+ \(.*\) at 0.6 and"
    ):
        assert math.isnan(solved(target={"accuracy": 0.2}).value)
    several = "several crossings of the target: from -1 to -0.5 and from 0.5 to 1"
    with pytest.warns(UserWarning, match=several):
        assert math.isnan(solved(Shifted, Sign, vary={"shift": (-2, 2)}, target={"gm": 0.7}).value)


def test_the_cap():
    with pytest.warns(UserWarning, match="cap of 500 replicates ended .* the precision asked for"):
        found = solved(replicates=500, precision=0.001)
    assert found.replicates <= 500
    assert found.low < found.value < found.high


def test_a_small_test_set_and_undefined_values_are_warned_of():
    dgp = LogisticDGP(n_test_samples=15, n_features=10, prevalence=0.1)
    vary, target = {"n_train_samples": (100, 2000)}, {"calibration_slope": 0.9}
    with pytest.warns(UserWarning, match="small test set|undefined|cap|Noise|crossing") as caught:
        solved(dgp, LR, vary=vary, target=target, statistic="median", replicates=600)
    said = " ".join(str(warning.message) for warning in caught)
    assert "A small test set biases the calibration slope" in said
    assert "are undefined or failed" in said


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vary": {"acu": (0.6, 0.9)}}, "Did you mean 'auc'"),
        ({"vary": {"auc": (0.9, 0.6)}}, "lower end"),
        ({"vary": {"auc": (0.6, 1.5)}}, "auc must be"),
        ({"vary": {"auc": 0.6}}, "two ends"),
        ({"target": {"gm": 0.5, "auc": 0.7}}, "exactly one"),
        ({"target": {"gm": math.nan}}, "finite"),
        ({"algorithm": Sign, "target": {"brier": 0.1}}, "not available"),
        ({"algorithm": [LR, Bayes]}, "one algorithm"),
        ({"precision": 0}, "precision"),
        ({"replicates": 10}, "number of replicates must be"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(InputError, match=message):
        solved(**changes)


def test_the_command_solves_for_each_algorithm(cli, tmp_path):
    (study := tmp_path / "study.toml").write_text(STUDY)
    command = "solve", study, "--vary", "auc=0.6:0.99", "--target", "accuracy=0.8", "--quiet"
    bayes, trivial = json.loads(cli(*command, "--format", "json").out)["results"]
    assert bayes["value"] == solved(GaussianDGP(prevalence=0.5)).value
    assert (trivial["value"], trivial["outcome"]) == (None, "none")
    paired = cli(*command, "--baseline", "AllPositive", "--format", "csv")
    assert [line["algorithm"] for line in csv.DictReader(io.StringIO(paired.out))] == ["Bayes"]
    assert "No crossing" in paired.err
    assert cli(*command, "--baseline", "Baze").status == 2


@pytest.mark.parametrize("precision", [1e-160, 1e-300, 5e-324])
def test_a_precision_out_of_reach_is_capped(precision):
    with pytest.warns(UserWarning, match="the precision asked for"):
        found = solve(BALANCED, [Bayes], **QUESTION, precision=precision, replicates=500)
    assert found.outcome == "capped"


@pytest.mark.parametrize(
    "extreme",
    [
        {"precision": 10**400},
        {"target": {"accuracy": 10**400}},
        {"vary": {"n_train_samples": (10, 10**400)}},
        {"vary": {"variance_ratio": (1e-300, 1e300)}},
        {"vary": {"shift": (-1e308, 1e308)}},
    ],
)
def test_a_number_beyond_floating_point_is_refused(extreme):
    with pytest.raises(InputError, match=r"must be a|too wide"):
        solve(BALANCED, [Bayes], **QUESTION | extreme)


@pytest.mark.filterwarnings("ignore:.*Hit the cap")
@pytest.mark.parametrize(("mcse", "replicates"), [(5e-324, 150), (1e-300, 150), (1e308, 100)])
def test_an_extreme_target_for_the_mcse_ends_at_the_cap_or_at_once(simulate, mcse, replicates):
    results = simulate([Bayes], until={"accuracy": mcse}, replicates=150)
    assert len(results.rows()) == replicates
