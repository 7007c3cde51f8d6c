"""A new sampler against its rivals. Run it with: python examples/new_method.py FOLDER_OF_TABLES"""

import sys
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from sklearn.tree import DecisionTreeClassifier

from imbsim import LR, SMOTE, ClustersDGP, Resampled, Threshold, Tuned, compare, grid, run


class Core:
    """Adds jittered copies of rare rows, mostly of those whose k neighbours share their class."""

    def __init__(self, k=5, spread=0.3, random_state=None):
        self.k, self.spread, self.random_state = k, spread, random_state

    def fit_resample(self, X, y):
        random, counts = np.random.default_rng(self.random_state), np.bincount(y)
        nearest = KDTree(X).query(X, self.k + 1)[1]
        purity = (y[nearest] == y[:, None]).mean(axis=1) + 0.01
        new_X, new_y = [X], [y]
        for label in np.flatnonzero(counts):
            rows, size = np.flatnonzero(y == label), counts.max() - counts[label]
            parents = random.choice(rows, size, p=purity[rows] / purity[rows].sum())
            jitter = random.normal(0, self.spread * X[rows].std(axis=0), (size, X.shape[1]))
            new_X.append(X[parents] + jitter)
            new_y.append(y[parents])
        return np.vstack(new_X), np.concatenate(new_y)


def methods():
    found = {}
    for name, learner in {"LR": LR(), "Tree": DecisionTreeClassifier(min_samples_leaf=5)}.items():
        core = Resampled(learner, sampler=Core())
        found[name] = learner
        found[f"{name}+Threshold"] = Threshold(learner)
        found[f"{name}+SMOTE"] = SMOTE(learner)
        found[f"{name}+Core"] = Tuned(core, {"spread": [0.1, 0.5]}, objective="am", cv=3)
    return found


def main(tables, folder="new-method", folds=5, replicates=50):
    shared = {"metrics": "am,brier", "baseline": "uncorrected", "layout": "wide", "seed": 1}
    real = compare(tables, methods(), multiclass=True, folds=folds, **shared)
    dgps = grid(ClustersDGP(n_test_samples=1000), n_clusters=[1, 4], label_noise=[0.0, 0.2])
    simulated = run(dgps, methods(), replicates=replicates, **shared)
    against_rival = real.wins("Tree+SMOTE").query("algorithm == 'Tree+Core'")
    print(real, simulated, against_rival.to_string(index=False), sep="\n\n")

    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    (folder / "real.tex").write_text(real.to_latex(), encoding="utf-8")
    (folder / "clusters.tex").write_text(simulated.to_latex(), encoding="utf-8")
    real.figure("ranks").savefig(folder / "ranks.pdf")
    simulated.figure("differences", metric="am").savefig(folder / "clusters.pdf")
    return real, simulated


if __name__ == "__main__":
    main(*sys.argv[1:])
