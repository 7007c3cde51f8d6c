"""The recommended model against scikit-learn's tuned cut, on rows that `compare` never saw.

Each of 14 of the paper's datasets is split three times, with half the rows, at most 2,000, for
training. A missed case costs 5 false alarms, and then 20. The check fails if the geometric mean of
our held-out cost over that of TunedThresholdClassifierCV on logistic regression is above 1.03.

    python checks/recommendation.py --data FOLDER
"""

import argparse
import sys
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

sys.path.insert(0, str(Path(__file__).parents[1]))

from dgps.datasets.paper import locate, paper_files, read_as_published
from simulation_infrastructure import compare
from simulation_infrastructure.numerics import Floats, Ints

DATASETS = (
    *("Adult", "Boundary", "CovType", "Credit-G", "Estate", "Hypo", "ISM", "Letter", "Page"),
    *("PenDigits", "Phoneme", "SatImage", "Segment", "Sick"),
)
SPLITS, COSTS, MOST_ROWS, LIMIT = 3, (5, 20), 2000, 1.03


def cost(y_true: Ints, y_pred: Ints, fn: int) -> float:
    return float(np.mean((y_pred > y_true) + fn * (y_pred < y_true)))


def trial(features: Floats, y: Ints, seed: int, fn: int) -> tuple[float, str]:
    """Return our held-out cost divided by scikit-learn's, and the recommended algorithm."""
    X = pd.DataFrame(features).add_prefix("x")
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=min(len(y) // 2, MOST_ROWS), stratify=y, random_state=seed
    )
    results = compare(
        X_train.assign(y=y_train),
        target="y",
        positive=1,
        keep=list(X),
        goal=f"cost(fn={fn})",
        quiet=True,
    )
    peer = TunedThresholdClassifierCV(
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        scoring=make_scorer(cost, greater_is_better=False, fn=fn),
    ).fit(X_train, y_train)
    chosen = results.model(results.recommended)
    ours, theirs = (cost(y_test, model.predict(X_test), fn) for model in (chosen, peer))
    return ours / theirs, str(results.recommended)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the paper's datasets; default: download them")
    folder, files = parser.parse_args().data, {entry.name: entry for entry in paper_files()}
    ratios: list[float] = []
    for name in DATASETS:
        path = locate(files[name], folder, print)
        table = read_as_published(str(path), name, files[name].label_column)
        trials = [trial(table.features, table.y, *pair) for pair in product(range(SPLITS), COSTS)]
        own, chosen = zip(*trials, strict=True)
        ratios += own
        picks = ", ".join(f"{pick} {count}" for pick, count in Counter(chosen).most_common())
        print(f"{name:10} {gmean(own):.3f}  {picks}", flush=True)
    print(f"{'All':10} {gmean(ratios):.3f}  of {len(ratios)} trials; the limit is {LIMIT}")
    return int(not gmean(ratios) <= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
