import json

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from simulation_infrastructure import InputError, compare, run
from simulation_infrastructure.analysis.summaries import sd_of

SMALL = {"metrics": "auc", "workers": 1, "quiet": True}


@pytest.mark.parametrize(
    ("law", "arguments"),
    [("normal", ()), ("uniform", ()), ("exponential", ()), ("binomial", (1, 0.1))],
)
def test_the_mcse_is_the_spread_of_the_estimate(law, arguments):
    samples = getattr(np.random.default_rng(0), law)(*arguments, size=(2000, 1000))
    values, errors = np.array([sd_of(sample) for sample in samples]).T
    assert values == pytest.approx(samples.std(axis=1, ddof=1))
    assert errors.mean() == pytest.approx(values.std(), rel=0.07)


def test_equal_or_few_values():
    assert sd_of(np.full(30, 0.1)) == (0, 0)
    assert np.isnan(sd_of(np.array([1.0]))).all()
    assert np.isnan(sd_of(np.array([1.0, 2.0])).mcse)


def test_tables_exports_and_figures_show_it(small_dgp):
    means = run(small_dgp, ["LR", "SMOTE"], replicates=20, baseline="LR", **SMALL)
    results = means.view(statistic="sd")
    expected = means.rows().groupby("algorithm").auc.std()
    assert results.summary()["sd"].tolist() == pytest.approx(expected.tolist())
    assert json.loads(results.to_json())["results"][0]["sd_mcse"] > 0
    assert "sd" not in means.summary()
    assert "verdict" not in results.summary()
    assert "Standard deviation (Monte Carlo" in str(results)
    assert f" {expected['LR']:.3f}" in str(results)
    assert results.figure("metrics").axes[0].get_title() == "standard deviation of auc"
    with pytest.raises(InputError, match="no verdicts"):
        results.figure("differences")


def test_until_aims_at_its_mcse(small_dgp):
    results = run(small_dgp, "LR", statistic="sd", until={"auc": 0.002}, min_replicates=20, **SMALL)
    (line,) = results.summary().itertuples()
    assert line.sd_mcse <= 0.002
    assert line.n > 20


def test_a_baseline_and_real_data_are_refused(small_dgp):
    with pytest.raises(InputError, match="takes no baseline"):
        run(small_dgp, statistic="sd", baseline="LR", **SMALL)
    frame = load_breast_cancer(as_frame=True).frame
    with pytest.raises(InputError, match="is for simulations"):
        compare(frame, "LR", target="target", statistic="sd", **SMALL)
