import math
from collections import defaultdict

import numpy as np
import pytest

from simulation_infrastructure.analysis.crossings import Point, local_curve
from simulation_infrastructure.analysis.search import Axis, Search
from simulation_infrastructure.analysis.summaries import mean_of

UNIT = Axis(0.0, 1.0, False)


def searched(gap, noise, seed=0, axis=UNIT, precision=0.01):
    random, values, points = np.random.default_rng(seed), defaultdict(list), {}
    search = Search(axis, precision, 100_000, points.__getitem__)
    rounds = search.rounds()
    try:
        while True:
            for value, count in next(rounds).items():
                values[value].append(gap(value) + noise(value) * random.standard_normal(count))
                drawn = np.concatenate(values[value])
                points[value] = Point(axis.position(value), *mean_of(drawn), len(drawn))
    except StopIteration as end:
        return end.value, search.spent.total()


def test_a_quadratic_is_inverted_exactly():
    points = [Point(x, x * x - 0.3, 0.001, 100) for x in (0.3, 0.45, 0.6, 0.7)]
    curve = local_curve(points, 0.2, 0.8, -1)
    assert curve.fits
    assert curve.crossing.position == pytest.approx(math.sqrt(0.3), abs=1e-6)


def test_on_a_bent_curve_it_covers_without_bias_and_spends_little():
    found = [searched(lambda x: math.exp(4 * (x - 0.3)) - 1, lambda _: 0.6, s) for s in range(100)]
    crossings = [finding.crossing for finding, _ in found]
    assert sum(c.low <= 0.3 <= c.high for c in crossings) >= 90
    assert max(c.high - c.low for c in crossings) <= 0.02
    assert np.mean([c.position for c in crossings]) == pytest.approx(0.3, abs=0.0015)
    assert np.mean([spent for _, spent in found]) <= 3 * (1.96 * 0.6 / (4 * 0.01)) ** 2


def test_wild_values_at_the_small_end_do_not_mislead():
    axis = Axis(20, 2000, True)
    for seed in range(10):
        finding, _ = searched(
            lambda n: n / (n + 55) - 0.9, lambda n: 1e4 if n < 150 else 0.1, seed, axis, 20
        )
        assert axis.value(finding.crossing.position) == pytest.approx(495, abs=40)


@pytest.mark.parametrize(
    ("gap", "noise"), [(lambda x: (x > 0.37) - 0.5, 0.1), (lambda x: x**3 - 0.37**3, 0)]
)
def test_a_jump_or_a_metric_without_noise_is_bracketed(gap, noise):
    (outcome, crossing), _ = searched(gap, lambda _: noise)
    assert outcome == "solved"
    assert 0.35 <= crossing.low <= 0.37 <= crossing.high <= 0.39
