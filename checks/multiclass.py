"""Repeats the table of G-means that Grycza et al. (2021) publish with multi-imbalance.

`PUBLISHED` holds their figures, from benchmarks/resample/resample.ipynb in the GitHub repository
damianhorna/multi-imbalance at c261913 (MIT licence). FOLDER is its data/arff.zip, unpacked.

    python checks/multiclass.py FOLDER
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from scipy.stats import gmean
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

sys.path.insert(0, str(Path(__file__).parents[1]))

from simulation_infrastructure import Trial, compare

TOLERANCE, LEAST_SHARE = 0.03, 0.8
ALGORITHMS = {
    "kNN": KNeighborsClassifier(5),
    "kNN+SMOTE": make_pipeline(SMOTE(), KNeighborsClassifier(5)),
    "Tree": DecisionTreeClassifier(),
    "Tree+SMOTE": make_pipeline(SMOTE(), DecisionTreeClassifier()),
}
PUBLISHED = {
    "2delikatne-cut": (0.7028, 0.7612, 0.6976, 0.7445),
    "balance-scale": (0.1486, 0.4653, 0.1562, 0.2065),
    "cmc": (0.4551, 0.4612, 0.4424, 0.4429),
    "flare": (0.3581, 0.4679, 0.4468, 0.418),
    "glass": (0.1747, 0.6215, 0.46, 0.5427),
    "hayes-roth": (0.4722, 0.5378, 0.8367, 0.8409),
    "new_ecoli": (0.7898, 0.7907, 0.7042, 0.7249),
    "new_winequality-red": (0.2049, 0.4723, 0.4289, 0.4631),
    "new_yeast": (0.2682, 0.4131, 0.2561, 0.3063),
    "thyroid-newthyroid": (0.8564, 0.9381, 0.9, 0.9196),
}


def fold_gm(trial: Trial) -> float:
    """Their G-mean is taken within each fold, and counts a recall of 0 as 0.001."""
    recalls = [np.mean(trial.labels[trial.y_test == k] == k) for k in np.unique(trial.y_test)]
    return float(gmean([recall or 0.001 for recall in recalls]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    published = pd.DataFrame.from_dict(PUBLISHED, "index", columns=list(ALGORITHMS))
    files = {name: folder / f"{name}.arff" for name in published.index}
    results = compare(
        files, ALGORITHMS, multiclass=True, folds=5, replicates=10, metrics=fold_gm, quiet=True
    )
    ours = results.summary().pivot_table("mean", "scenario", "algorithm").reindex_like(published)
    print(pd.concat({"published": published, "imbsim": ours}, axis=1).round(3).to_string())
    is_close = ((ours - published).abs() <= TOLERANCE).to_numpy()
    print(f"{is_close.sum()} of {is_close.size} are within {TOLERANCE}.")
    return int(is_close.mean() < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
