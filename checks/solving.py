"""Check that `solve` finds published answers, covers a known one, and needs few replicates.

python checks/solving.py
"""

import math
import sys
from pathlib import Path
from statistics import NormalDist, fmean

sys.path.insert(0, str(Path(__file__).parents[1]))

from algorithms import LR, Bayes
from dgps import GaussianDGP, LogisticDGP
from simulation_infrastructure import grid, run, solve

NORMAL = NormalDist()
SEEDS = 100


def needed(spread: float, slope: float, precision: float) -> float:
    """The replicates that one run at the answer would need, if the curve's slope were known."""
    return (NORMAL.inv_cdf(0.975) * spread / (slope * precision)) ** 2


def published() -> bool:
    """The example of R's samplesizedev: 500 training rows give a mean slope of 0.9."""
    dgp = LogisticDGP(n_test_samples=5000, n_features=10, prevalence=0.2, auc=0.85)
    unpenalised, metric = LR(C=math.inf), "calibration_slope"
    found = solve(dgp, unpenalised, {"n_train_samples": (100, 2000)}, {metric: 0.9}, quiet=True)
    around = grid(dgp, n_train_samples=[400, 500, 625])
    runs = run(around, unpenalised, metrics=metric, replicates=3000, seed=1, quiet=True).summary()
    slope = (runs["mean"][2] - runs["mean"][0]) / math.log(625 / 400) / 500
    single = needed(runs["mcse"][1] * math.sqrt(runs["n"][1]), slope, 19)
    print(f"{found}\nThat is {found.replicates / single:.1f} times a single run's {single:.0f}.")
    return abs(found.value - 500) <= 25 and found.replicates <= 3 * single


def published_chance() -> bool:
    """In the same example, 701 rows give an 80% chance of a slope from 0.85 to 1.15."""
    dgp = LogisticDGP(n_features=10, prevalence=0.2, auc=0.85)
    sizes, target = {"n_train_samples": (200, 2000)}, {"within(calibration_slope,0.85,1.15)": 0.8}
    found = solve(
        dgp, LR(C=math.inf), sizes, target, test_on="population", precision=30, quiet=True
    )
    print(found)
    return found.low <= 701 <= found.high


def closed_form() -> bool:
    """Between two equally likely Gaussians, Bayes's accuracy is Phi(inverse_Phi(auc) / sqrt 2)."""
    rows, z = 50, NORMAL.inv_cdf(0.8)
    truth = NORMAL.cdf(math.sqrt(2) * z)
    slope = NORMAL.pdf(z) / (math.sqrt(2) * NORMAL.pdf(math.sqrt(2) * z))
    single = needed(math.sqrt(0.8 * 0.2 / rows), slope, 0.0039)
    dgp = GaussianDGP(n_train_samples=40, n_test_samples=rows, prevalence=0.5)
    found = [
        solve(dgp, Bayes, {"auc": (0.6, 0.99)}, {"accuracy": 0.8}, seed=seed, quiet=True)
        for seed in range(SEEDS)
    ]
    covered = sum(each.low <= truth <= each.high for each in found)
    costs = [each.replicates / single for each in found]
    print(
        f"The true AUC, {truth:.4f}, is in {covered} of {SEEDS} intervals. The mean answer is "
        f"{fmean(each.value for each in found):.4f}.\nThey took {fmean(costs):.1f} times a single "
        f"run's {single:.0f} replicates on average, and {max(costs):.1f} times at most."
    )
    return covered >= 0.9 * SEEDS and fmean(costs) <= 3


if __name__ == "__main__":
    sys.exit(not (published() & published_chance() & closed_form()))
