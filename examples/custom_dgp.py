"""A DGP with heavy tails and a known posterior. Run it with: python examples/custom_dgp.py"""

import numpy as np
from scipy import stats

from imbsim import grid, run


class HeavyTails:
    """Independent Student t features, shifted in class 1."""

    name = "heavy_tails"

    def __init__(self, n_train_samples=500, prevalence=0.1, df=3, shift=1.5):
        self.n_train_samples = n_train_samples
        self.weights = (1 - prevalence, prevalence)
        self.df = df
        self.shift = shift

    def sample(self, seed):
        random = np.random.default_rng(seed)
        n = self.n_train_samples
        y = (random.random(n + 1000) < self.weights[1]).astype(int)
        X = random.standard_t(self.df, (len(y), 2)) + self.shift * y[:, None]
        return X[:n], X[n:], y[:n], y[n:]

    def true_posterior(self, X):
        negative = self.weights[0] * stats.t.pdf(X, self.df).prod(axis=1)
        positive = self.weights[1] * stats.t.pdf(X - self.shift, self.df).prod(axis=1)
        return positive / (negative + positive)


if __name__ == "__main__":
    print(run(grid(HeavyTails, df=[2, 30]), metrics=["gm", "iloss", "proba_error"], replicates=200))
