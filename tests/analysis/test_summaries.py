import math

import numpy as np
import pytest
from scipy import stats

from algorithms import LR
from dgps import GaussianDGP
from simulation_infrastructure.analysis.summaries import median_of


def test_undefined_values_are_left_out_and_counted(simulate):
    results = simulate(LR, GaussianDGP(200, 40), replicates=40, metrics="precision")
    defined = results.rows().precision.dropna()
    line = results.summary().iloc[0]
    assert 1 < line.n == len(defined) == 40 - line.undefined < 40
    expected = defined.mean(), stats.sem(defined), defined.median()
    assert (line["mean"], line.mcse, line["median"]) == pytest.approx(expected)
    assert f"precision of LR in {line.undefined} of 40 replicates" in repr(results)


def test_the_medians_error_matches_normal_theory():
    values = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000)
    assert median_of(values).mcse == pytest.approx(math.sqrt(math.pi / 2) / 100, rel=0.02)
