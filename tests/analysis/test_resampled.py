import math

import numpy as np
import pytest
from scipy.stats import norm

from simulation_infrastructure.analysis.resampled import spread_of
from simulation_infrastructure.common.designs import Bootstrapped, WithinHalves

GAPS = np.random.default_rng(0).normal(0.1, 0.02, 20)


def test_the_squared_error_is_the_mean_of_half_the_squared_gaps_between_halves():
    spread = spread_of(GAPS, WithinHalves(minority=50), 1.0)
    assert spread.error**2 == pytest.approx(np.mean((GAPS[::2] - GAPS[1::2]) ** 2 / 2))
    assert spread.half_width == pytest.approx(norm.ppf(0.975) * spread.error)
    assert not spread.caveat


def test_a_lost_half_takes_its_twin_with_it_and_is_told():
    gaps = np.where(np.arange(20) == 1, np.nan, GAPS)
    spread = spread_of(gaps, WithinHalves(minority=50), 1.0)
    assert spread.error == pytest.approx(spread_of(GAPS[2:], WithinHalves(minority=50), 1.0).error)
    assert "1 of 10 halvings" in spread.caveat
    gaps[[2, 4]] = np.nan
    spread = spread_of(gaps, WithinHalves(minority=50), 1.0)
    assert math.isnan(spread.error)
    assert "3 of 10 halvings" in spread.caveat


@pytest.mark.parametrize("design", [WithinHalves, Bootstrapped])
def test_ties_are_no_evidence_until_there_are_many_rows(design):
    assert math.isnan(spread_of(np.zeros(20), design(minority=399), 1.0).half_width)
    assert math.isnan(spread_of(np.zeros(20), design(minority=1000), 0.0).half_width)
    unseen = 1 - 0.025 ** (1 / 1000)
    assert spread_of(np.zeros(20), design(minority=1000), 1.0).half_width == pytest.approx(unseen)
    assert spread_of(np.ones(20), design(minority=1000), 1.0).half_width == pytest.approx(unseen)
