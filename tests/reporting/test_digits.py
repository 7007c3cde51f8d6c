import numpy as np
import pytest
from scipy import stats

from simulation_infrastructure import Results
from simulation_infrastructure.reporting.document import with_error


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (0.0, "0.250 (0.000)"),
        (0.0006, "0.250 (0.001)"),
        (0.00004, "0.25000 (0.00004)"),
        (3e-12, "0.250 (3e-12)"),
    ],
)
def test_only_an_error_of_zero_prints_as_zero(error, shown):
    assert with_error(0.25, error, 3) == shown


def test_one_small_error_among_large_ones_shows_in_both_tables(made_up):
    record = made_up({"only": {}}, {name: {} for name in ("LR", "A", "B", "C", "D")}, "auc")
    for algorithm in record.scenarios[0].algorithms[:2]:
        algorithm.rows.columns["auc"] *= 1e-3
    text = str(Results(record).view(baseline="LR"))
    assert "(0.000)" not in text
    assert " 0.0000 " not in text
    assert "(0.002)" in text


def test_an_interval_that_excludes_zero_does_not_seem_to_reach_it(made_up):
    record = made_up({"only": {}}, {"LR": {}, "A": {}}, "auc")
    baseline, other = (
        algorithm.rows.columns["auc"] for algorithm in record.scenarios[0].algorithms
    )
    gaps = np.resize([0.05, -0.05], len(baseline))
    high = stats.ttest_1samp(gaps, 0).confidence_interval().high
    other[:] = baseline + gaps - high - 0.0002
    for layout in ("long", "wide"):
        assert " to -0.0002" in str(Results(record).view(baseline="LR", layout=layout))
