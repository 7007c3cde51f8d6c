"""Plug-ins of the stored runs, whose manifests hold a hash of this code."""

import numpy as np


class Shifted:
    name = "shifted"

    def __init__(self, n_train_samples=120, prevalence=0.25, random_state=None):
        self.n_train_samples = n_train_samples
        self.prevalence = prevalence
        self.random_state = random_state
        self.weights = (1 - prevalence, prevalence)

    def sample(self, seed):
        random = np.random.default_rng([seed, self.random_state or 0])
        n = self.n_train_samples
        y = (random.random(n + 200) < self.prevalence).astype(int)
        X = random.normal(size=(len(y), 2)) + y[:, None]
        return X[:n], X[n:], y[:n], y[n:]

    def true_posterior(self, X):
        odds = np.exp(X.sum(axis=1) - 1) * self.prevalence / (1 - self.prevalence)
        return odds / (1 + odds)


class Centroid:
    name = "Centroid"

    def __init__(self, draws=8, random_state=None):
        self.draws = draws
        self.random_state = random_state

    def fit(self, X, y):
        random = np.random.default_rng(self.random_state)
        drawn = [random.choice(X[y == label], self.draws) for label in (0, 1)]
        self.means = np.mean(drawn, axis=1)

    def predict_proba(self, X):
        nearness = 1 / (1 + np.linalg.norm(X[:, None] - self.means, axis=2))
        return nearness / nearness.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def root_rule(f, w):
    return w / np.sqrt(f)


def missed_cost(y_true, y_pred):
    return np.mean(10 * (y_true > y_pred) + (y_true < y_pred))


missed_cost.better = "lower"


def mean_risk(y_true, p):
    return np.mean(p)
