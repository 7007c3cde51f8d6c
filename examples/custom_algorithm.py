"""Compare your own correction with the built-in ones: python examples/custom_algorithm.py"""

import numpy as np

from imbsim import LR, RUS, SMOTE, GaussianDGP, run


class UnderBagging:
    """Averages LR over several balanced subsamples."""

    name = "UnderBagging"

    def __init__(self, n_models=10, random_state=None):
        self.n_models = n_models
        self.random_state = random_state

    def fit(self, X, y):
        seeds = np.random.default_rng(self.random_state).integers(2**31, size=self.n_models)
        self.models = [RUS(random_state=int(seed)).fit(X, y) for seed in seeds]

    def predict_proba(self, X):
        return np.mean([model.predict_proba(X) for model in self.models], axis=0)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)

    def uncorrected(self):
        """The same learner with no correction, which ILoss is measured against."""
        return LR()


if __name__ == "__main__":
    print(run(GaussianDGP(prevalence=0.05), [LR, RUS, SMOTE, UnderBagging], replicates=200))
