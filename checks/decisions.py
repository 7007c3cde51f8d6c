"""How good the model of `compare --goal` is, on simulated claims with a logistic truth.

Each figure is the mean over five seeds, judged on 200,000 fresh rows.

    python checks/decisions.py
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

sys.path.insert(0, str(Path(__file__).parents[1]))

from simulation_infrastructure import compare

SEEDS, FEATURES = range(5), ["a", "b", "c"]


def claims(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=FEATURES)
    risk = expit(table.to_numpy() @ [1.2, -0.8, 0.4] - 4.4)
    return table.assign(amount=random.lognormal(6, 1, rows), fraud=random.random(rows) < risk)


FRESH = claims(200_000, 100)


def flagged(table: pd.DataFrame, goal: str, learner: str = "LR", **options: object) -> np.ndarray:
    """The fresh rows that the recommended model flags."""
    results = compare(
        table, [learner], target="fraud", goal=goal, intervals="none", quiet=True, **options
    )
    return results.model().predict(FRESH)


def cost(flags: np.ndarray, fn: object, fp: float) -> float:
    return float(np.mean(fn * (FRESH.fraud & ~flags) + fp * (~FRESH.fraud & flags)))


def sampled_negatives(seed: int) -> float:
    whole = claims(100_000, seed)
    sample = whole[whole.fraud | (np.arange(len(whole)) % 20 == 0)]
    sample = sample.assign(w=np.where(sample.fraud, 1.0, 20.0))
    ours = flagged(sample, "cost(fn=20)", sample_weight="w")
    rescaled = flagged(sample.assign(w=1000 * sample.w), "cost(fn=20)", sample_weight="w")
    if not np.array_equal(ours, rescaled):
        raise SystemExit("Multiplying the weights by 1,000 changed the model.")
    return cost(ours, 20, 1) / cost(flagged(whole, "cost(fn=20)"), 20, 1)


def row_costs(seed: int) -> float:
    table, missed = claims(20_000, seed), 0.6 * FRESH.amount
    ours = flagged(table, "cost(fn=0.6*amount, fp=40)", drop="amount")
    p = LogisticRegression().fit(table[FEATURES], table.fraud).predict_proba(FRESH[FEATURES])[:, 1]
    return cost(ours, missed, 40) / cost(p * missed > (1 - p) * 40, missed, 40)


def capacity(learner: str, seed: int) -> float:
    return float(flagged(claims(20_000, seed), "recall(flag=0.02)", learner).mean())


def floor(learner: str, seed: int) -> float:
    flags = flagged(claims(20_000, seed), "precision(recall=0.8)", learner)
    return float(flags[FRESH.fraud].mean())


CHECKS: dict[str, tuple[Callable[[int], float], float, float]] = {
    "Cost with one negative in 20, over the whole table's": (sampled_negatives, 0, 1.05),
    "Cost with costs for each row, over the rule by hand": (row_costs, 0, 1.03),
    "Flagged at a capacity of 2%, LR": (partial(capacity, "LR"), 0.015, 0.025),
    "Flagged at a capacity of 2%, Boosting": (partial(capacity, "Boosting"), 0.015, 0.025),
    "Found at a floor of 80%, LR": (partial(floor, "LR"), 0.75, 0.85),
    "Found at a floor of 80%, Boosting": (partial(floor, "Boosting"), 0.75, 0.85),
}


def main() -> int:
    status = 0
    for title, (measure, low, high) in CHECKS.items():
        value = np.mean([measure(seed) for seed in SEEDS])
        print(f"{title}: {value:.4f}; it must lie from {low} to {high}", flush=True)
        status |= not low <= value <= high
    return status


if __name__ == "__main__":
    sys.exit(main())
