import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.tree import DecisionTreeClassifier

from dgps import GaussianDGP, MultinomialDGP
from simulation_infrastructure import InputError, load, run, solve
from simulation_infrastructure.cli.arguments import metric_target
from simulation_infrastructure.metrics.cases import Cases
from simulation_infrastructure.metrics.predictions import Predictions

QUICK = {"quiet": True, "workers": 1}


def test_it_includes_its_bounds_and_counts_an_undefined_value_as_0(tmp_path):
    ranges = {"recall": (0.5, 1), "calibration_slope": (0.5, 1.5), "iloss": (0, 0)}
    names = {name: f"within({name},{low},{high})" for name, (low, high) in ranges.items()}
    dgp, metrics = GaussianDGP(n_test_samples=8, prevalence=0.3), [*names, *names.values()]
    run(dgp, "LR", replicates=100, metrics=metrics, out=tmp_path, **QUICK)
    rows = load(tmp_path).rows()
    assert rows.calibration_slope.isna().any()
    assert (rows.recall == 0.5).any()
    for name, bounds in ranges.items():
        assert rows[names[name]].tolist() == rows[name].between(*bounds).tolist()


def test_it_reads_a_metric_of_one_class():
    dgp = MultinomialDGP(beta=[[0, 1], [0, -1]])
    metrics = "auc(label=2), within(auc(label=2), 0.78, inf)"
    rows = run(dgp, "LR", replicates=30, metrics=metrics, **QUICK).rows()
    assert rows["within(auc(label=2),0.78,inf)"].tolist() == (rows["auc(label=2)"] >= 0.78).tolist()


def test_solve_finds_a_binomial_probability():
    """Bayes is right on a binomial number of the test rows."""
    target = metric_target("within(accuracy, 0.795, 1)=0.8")
    dgp = GaussianDGP(prevalence=0.5, n_train_samples=20, n_test_samples=100)
    found = solve(dgp, "Bayes", {"auc": (0.8, 0.98)}, target, precision=0.004, **QUICK)
    accuracy = optimize.brentq(lambda p: stats.binom.sf(79, 100, p) - 0.8, 0.5, 0.99)
    expected = stats.norm.cdf(stats.norm.ppf(accuracy) * 2**0.5)
    assert found.value == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("within", "a metric and two bounds"),
        ("within(gm, 0, 1, 2)", "a metric and two bounds"),
        ("within(gm, 1, 0)", "the lower first"),
        ("within(gm, nan, 1)", "two numbers"),
        ("within(gmm, 0, 1)", "unknown metric 'gmm'"),
        ("within(fit_seconds, 0, 1)", "other than fit_seconds"),
    ],
)
def test_bad_arguments_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        run(GaussianDGP(), "LR", metrics=text, **QUICK)


@pytest.mark.parametrize(
    "metric", ["log_loss", "calibration_intercept", "within(calibration_slope, 0.9, 1.1)", "brier"]
)
def test_a_value_that_clipping_decides_has_a_warning(metric):
    algorithms = {"Tree": DecisionTreeClassifier(), "LR": "LR", "None": "AllNegative"}
    rows = run(GaussianDGP, algorithms, metrics=metric, replicates=3, workers=1, quiet=True).rows()
    is_warned = rows["warnings"].fillna("").str.contains("a probability of 0 for its own class")
    assert list(rows["algorithm"][is_warned]) == ([] if metric == "brier" else ["Tree"] * 3)


@pytest.mark.parametrize(
    ("p", "sets"), [([0.2, 0.7], []), ([0, 1], []), ([1, 0.7], [1]), ([0.2, 0], [1])]
)
def test_a_certain_error_is_found_in_either_class(p, sets):
    y = np.array([[0, 1], [0, 1]])
    predictions = Predictions(Cases(y), y, np.array([[0.5, 0.5], p]), np.zeros(2))
    assert predictions.sets_with_certain_errors == sets
