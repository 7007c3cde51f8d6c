"""Plug-ins that fail, or stop the run."""

import signal
import time

import numpy as np


class Broken:
    name = "Broken"

    def fit(self, X, y):
        print("a plug-in speaks")  # noqa: T201
        raise RuntimeError("no fit")

    def predict(self, X):
        return np.zeros(len(X), dtype=int)


class CtrlC:
    name, n_train_samples, weights = "ctrl_c", 20, (0.5, 0.5)

    def sample(self, seed):
        if seed == 12:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.02)
        y = np.arange(40) % 2
        X = np.random.default_rng(seed).normal(size=(40, 2)) + y[:, None]
        return X[:20], X[20:], y[:20], y[20:]
