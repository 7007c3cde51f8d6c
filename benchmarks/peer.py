"""The peer: the same studies as a careful person would script them without imbsim.

It uses scikit-learn and imbalanced-learn under joblib's processes, one BLAS thread each, and
metrics from NumPy counts. LR is fitted once for all three rules. `python peer.py` runs the lecture.
"""

from functools import partial

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from joblib import Parallel, delayed, parallel_config
from scipy.special import entr, expit, logit, ndtri, softmax
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

WORKERS = 2
# The log-odds against class 0 in Pate's `sc4`: an intercept, then five coefficients.
BETA = [[-0.4, 0.5, -0.25, -0.125, 0.25, 0.375], [-1.7, 0.375, -0.5, -0.25, -0.375, 0.125]]


def means(replicate, count: int, *arguments) -> np.ndarray:
    """The mean of each metric for each algorithm."""
    with parallel_config("loky", inner_max_num_threads=1):
        rows = Parallel(WORKERS)(delayed(replicate)(seed, *arguments) for seed in range(count))
    return np.nanmean(rows, axis=0)


def gaussian(seed: int, train=600, test=200, features=2, prevalence=0.1, variance=1.0, block=0):
    random = np.random.default_rng(seed)
    covariance = np.eye(features)
    covariance[:block, :block] = 0.8 * np.eye(block) + 0.2
    shift = ndtri(0.85) / np.sqrt(np.linalg.inv((1 + variance) * covariance).sum())
    y = (random.random(train + test) < prevalence).astype(int)
    X = random.standard_normal((train + test, features)) @ np.linalg.cholesky(covariance).T
    X[y == 1] = X[y == 1] * np.sqrt(variance) + shift
    return X[:train], X[train:], y[:train], y[train:]


def count_metrics(y: np.ndarray, called: np.ndarray) -> list[float]:
    """Precision, recall, F1, GM and Imb."""
    tn, fp, fn, tp = np.bincount(2 * y + called, minlength=4)
    with np.errstate(invalid="ignore"):
        recall, specificity = tp / (tp + fn), tn / (tn + fp)
        f1 = 2 * tp / (2 * tp + fp + fn)
        return [
            tp / (tp + fp),
            recall,
            f1,
            np.sqrt(recall * specificity),
            abs(recall - specificity),
        ]


def six_metrics(y: np.ndarray, posteriors: list[np.ndarray]) -> list[list[float]]:
    """The six metrics for each array of posteriors. The first array is ILoss's reference."""
    bits = [(entr(p) + entr(1 - p)) / np.log(2) for p in posteriors]
    is_right = (posteriors[0] > 0.5) == y
    return [
        [*count_metrics(y, p > 0.5), np.mean(is_right * (entropy - bits[0]))]
        for p, entropy in zip(posteriors, bits, strict=True)
    ]


def three_fits(seed: int, X: np.ndarray, y: np.ndarray) -> list[LogisticRegression]:
    return [
        LogisticRegression().fit(X, y),
        LogisticRegression().fit(*SMOTE(random_state=seed).fit_resample(X, y)),
        LogisticRegression(class_weight="balanced").fit(X, y),
    ]


def lecture(seed: int, weights: list[float]) -> list[list[float]]:
    X, y = make_classification(600, 2, n_redundant=0, weights=weights, random_state=seed)
    X, X_test, y, y_test = train_test_split(X, y, test_size=150, stratify=y, random_state=seed)
    return six_metrics(y_test, [m.predict_proba(X_test)[:, 1] for m in three_fits(seed, X, y)])


def tuned(merits, centre: float, limit: float, neutral: float):
    """Algorithm 1, with each pass's 21 candidates scored in one array operation."""
    reach, previous = centre, np.nan
    while True:
        candidates = np.clip(centre + np.linspace(-reach, reach, 21), 0, limit)
        objective = merits(candidates)
        tied = candidates[objective == objective.max()]
        centre, reach = tied[np.abs(tied - neutral).argmin()], reach / 10
        if abs(objective.max() - previous) <= 0.001 * abs(previous):
            return centre
        previous = objective.max()


def two_class_merits(scores, p: np.ndarray, y: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    negative, positive = scores(candidates[:, None], p)
    called = positive > negative
    recall, specificity = called[:, y == 1].mean(axis=1), 1 - called[:, y == 0].mean(axis=1)
    return np.sqrt(recall * specificity) - np.abs(recall - specificity) / 2


def six_algorithms(seed: int) -> list[list[float]]:
    X, X_test, y, y_test = gaussian(seed)
    models = three_fits(seed, X, y)
    posteriors = [model.predict_proba(X_test)[:, 1] for model in models]
    p_train, f = models[0].predict_proba(X)[:, 1], y.mean()
    rules = [
        (lambda a, p: ((1 - p) * (1 - a + a / (1 - f)), p * (1 - a + a / f)), 1, 2, 0),
        (lambda a, p: ((1 - a) * (1 - p) + a * f, (1 - a) * p + a * (1 - f)), 1, 1 - 1e-6, 0),
        (lambda m, p: ((1 - p) * m, p * (1 - f) / f), 100, 200, (1 - f) / f),
    ]
    for scores, *search in rules:
        strength = tuned(partial(two_class_merits, scores, p_train, y), *search)
        negative, positive = np.maximum(scores(strength, posteriors[0]), 0)
        posteriors.append(positive / (negative + positive))
    return six_metrics(y_test, posteriors)


def gm_and_imb(recalls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """GM and Imb, from an array with one row of recalls for each of three classes."""
    return np.cbrt(recalls.prod(axis=0)), np.abs(recalls - recalls[[1, 2, 0]]).mean(axis=0)


def three_class_merits(scores, p: np.ndarray, y: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    is_right = scores(candidates[:, None, None], p).argmax(axis=2) == y
    gm, imb = gm_and_imb(np.array([is_right[:, y == label].mean(axis=1) for label in range(3)]))
    return gm - imb / 2


def three_class_metrics(y: np.ndarray, posteriors: list[np.ndarray]) -> list[list[float]]:
    """The same six metrics. Precision, recall and F1 are means over the classes."""
    entropies = [entr(p).sum(axis=1) / np.log(2) for p in posteriors]
    is_right, rows = posteriors[0].argmax(axis=1) == y, []
    for p, entropy in zip(posteriors, entropies, strict=True):
        cells = np.bincount(3 * y + p.argmax(axis=1), minlength=9).reshape(3, 3)
        hits, actual, called = cells.diagonal(), cells.sum(axis=1), cells.sum(axis=0)
        by_class = [hits / np.maximum(called, 1), hits / actual, 2 * hits / (actual + called)]
        iloss = np.mean(is_right * (entropy - entropies[0]))
        rows.append([*np.mean(by_class, axis=1), *gm_and_imb(hits / actual), iloss])
    return rows


def three_classes(seed: int, train=500, test=200) -> list[list[float]]:
    random, beta = np.random.default_rng(seed), np.array([[0] * 6, *BETA])
    X = random.standard_normal((train + test, 5))
    below = softmax(beta[:, 0] + X @ beta[:, 1:].T, axis=1).cumsum(axis=1)[:, :2]
    y = (random.random((train + test, 1)) > below).sum(axis=1)
    X, X_test, y, y_test = X[:train], X[train:], y[:train], y[train:]
    models = three_fits(seed, X, y)
    posteriors = [model.predict_proba(X_test) for model in models]
    p_train, f = models[0].predict_proba(X), np.bincount(y) / train
    rules = [
        (lambda a, p: p * (1 - a + a / f), 1, 2, 0),
        (lambda a, p: (1 - a) * p + a * (1 - f), 1, 1 - 1e-6, 0),
    ]
    for scores, *search in rules:
        strength = tuned(partial(three_class_merits, scores, p_train, y), *search)
        edited = np.maximum(scores(strength, posteriors[0]), 0)
        posteriors.append(edited / edited.sum(axis=1, keepdims=True))
    return three_class_metrics(y_test, posteriors)


def calibration_intercept(y: np.ndarray, logits: np.ndarray) -> float:
    intercept = logit(y.mean()) - logit(expit(logits).mean())
    for _ in range(50):
        p = expit(logits + intercept)
        step = (y - p).sum() / (p * (1 - p)).sum()
        intercept += step
        if abs(step) < 1e-5:
            break
    return intercept


def carriero_sc6(seed: int) -> list[list[float]]:
    """AUC, Brier score, calibration intercept and slope, of LR alone and after three samplers."""
    X, X_test, y, y_test = gaussian(seed, 1797, 17970, 8, 0.02, 0.7, 6)
    samplers = [kind(random_state=seed) for kind in (RandomUnderSampler, RandomOverSampler, SMOTE)]
    rows = []
    for training in [(X, y), *(sampler.fit_resample(X, y) for sampler in samplers)]:
        p = LogisticRegression(C=np.inf).fit(*training).predict_proba(X_test)[:, 1]
        logits = logit(np.clip(p, 1e-10, 1 - 1e-10))
        slope = LogisticRegression(C=np.inf).fit(logits[:, None], y_test).coef_[0, 0]
        brier = np.mean((p - y_test) ** 2)
        rows.append([roc_auc_score(y_test, p), brier, calibration_intercept(y_test, logits), slope])
    return rows


if __name__ == "__main__":
    import peer  # The workers import functions by their module's name.

    for weights in ([0.5, 0.5], [0.9, 0.1]):
        print(means(peer.lecture, 1000, weights).round(3))
