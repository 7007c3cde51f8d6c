"""Run every classifier and sampler of the libraries: alone, in a pipeline and in a search.

With a seed, each must predict as a fit by hand does. Without one, it must give the same rows on
threads and on processes. A model must be refused before the run if and only if it fails by hand.

    python checks/sweep.py [NAME ...]
"""

import inspect
import sys
import warnings
from collections import Counter
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
from imblearn.pipeline import make_pipeline
from imblearn.utils.testing import all_estimators as imblearn_estimators
from sklearn.base import ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

from algorithms import LR
from simulation_infrastructure import InputError, run
from simulation_infrastructure.protocols import AlgorithmProtocol, GivesPosteriors, Sampler, offers

REPLICATES = 2
SEED = 7
BOOSTERS = {
    "xgboost": ("XGBClassifier", {"n_estimators": 3, "subsample": 0.7}),
    "lightgbm": ("LGBMClassifier", {"n_estimators": 3, "colsample_bytree": 0.5, "verbose": -1}),
    "catboost": (
        "CatBoostClassifier",
        {"iterations": 3, "verbose": 0, "allow_writing_files": False},
    ),
}
SETTINGS = {
    "DummyClassifier": {"strategy": "stratified"},
    "KMeansSMOTE": {"cluster_balance_threshold": 0.1, "kmeans_estimator": 2},
    "MLPClassifier": {"hidden_layer_sizes": (4,), "max_iter": 10},
    "HistGradientBoostingClassifier": {"max_iter": 3},
    "LogisticRegressionCV": {"Cs": 2, "cv": 2},
    "RadiusNeighborsClassifier": {"radius": 3.0},
    "SMOTENC": {"categorical_features": [0]},
}


class Rows:
    """A DGP that most models accept: no feature is negative, and the first is a category."""

    name, n_train_samples, weights = "rows", 90, (2 / 3, 1 / 3)

    def sample(self, seed):
        random = np.random.default_rng(seed)
        y = (np.arange(130) % 3 == 0).astype(int)
        X = 2 * random.random((130, 3)) + 0.6 * y[:, None]
        X[:, 0] = random.integers(2, size=130)
        return X[:90], X[90:], y[:90], y[90:]


def labels(y_true, y_pred):
    """A different number for each set of predictions."""
    return float(y_pred @ 2.0 ** np.arange(len(y_pred)))


def posteriors(y_true, p):
    return float(p @ np.sqrt(1 + np.arange(len(p))))


def library_models():
    """The libraries' models by name, each small and with only the arguments that it needs."""
    kinds = dict(all_estimators("classifier"))
    for name, kind in imblearn_estimators():
        if issubclass(kind, ClassifierMixin) or hasattr(kind, "_fit_resample"):
            kinds[name] = kind
    models = {name: kind(**_arguments(name, kind)) for name, kind in kinds.items()}
    for library, (name, arguments) in BOOSTERS.items():
        if find_spec(library):
            models[name] = getattr(import_module(library), name)(**arguments)
    return models


def _arguments(name, kind):
    parameters = inspect.signature(kind).parameters
    tree = DecisionTreeClassifier(max_depth=3, max_features=1)
    needed = {"estimator": tree, "estimators": [("tree", tree), ("lr", LogisticRegression())]}
    arguments = {
        key: clone(value, safe=False)
        for key, value in needed.items()
        if key in parameters
        and (parameters[key].default is inspect.Parameter.empty or name in _NEED_AN_ESTIMATOR)
    }
    small = {"n_estimators": 3} if "n_estimators" in parameters else {}
    return arguments | small | SETTINGS.get(name, {})


_NEED_AN_ESTIMATOR = {"SelfTrainingClassifier", "ClassifierChain"}


def forms(name, model, seed):
    """The model alone, in a pipeline and in a search. Every part that takes a seed gets `seed`."""
    model = clone(model)
    if seed is not None:
        seeds = [key for key in model.get_params() if key.rpartition("__")[2] == "random_state"]
        model.set_params(**dict.fromkeys(["random_seed"] if "CatBoost" in name else seeds, seed))
    last = [LogisticRegression()] if _is_sampler(model) else []
    folds = StratifiedKFold(2, shuffle=True, random_state=seed)
    searched = make_pipeline(model, *last) if last else model
    return {
        f"{name} alone": model,
        f"{name} in a pipeline": make_pipeline(MinMaxScaler(clip=True), model, *last),
        f"{name} in a search": GridSearchCV(searched, {}, cv=folds, error_score="raise"),
    }


def _is_sampler(model):
    return offers(model, Sampler) and not offers(model, AlgorithmProtocol)


def by_hand(model, replicate):
    """The two metrics from a fit without imbsim. A sampler on its own is followed by LR."""
    X, X_test, y, y_test = Rows().sample(replicate)
    model = clone(model)
    if _is_sampler(model):
        model, (X, y) = LR(), model.fit_resample(X, y)
    model.fit(X, y)
    has_posteriors = offers(model, GivesPosteriors)
    p = model.predict_proba(X_test)[:, 1] if has_posteriors else np.full(len(y_test), np.nan)
    return labels(y_test, model.predict(X_test)), posteriors(y_test, p)


def rows_of(models, executor):
    """Each model's rows, or the error that refused it."""
    options = {"metrics": [labels, posteriors], "replicates": REPLICATES, "workers": 2}
    try:
        rows = run(Rows, models, executor=executor, quiet=True, **options).rows()
    except InputError as error:
        if len(models) == 1:
            return dict.fromkeys(models, error)
        halves = list(models.items())[::2], list(models.items())[1::2]
        return rows_of(dict(halves[0]), executor) | rows_of(dict(halves[1]), executor)
    return {name: rows[rows.algorithm == name].reset_index(drop=True) for name in models}


def verdict(model, seeded, on_threads=None, on_processes=None):
    """Return "agrees", "refused" or "WRONG", and the reason."""
    is_refused = isinstance(seeded, InputError)
    reason = str(seeded) if is_refused else next(iter(seeded.error.dropna()), None)
    try:
        expected = [by_hand(model, replicate) for replicate in range(REPLICATES)]
    except Exception as error:
        if reason is None:
            return "WRONG", f"it runs, but by hand it raises {error!r}"
        word = "refused" if is_refused else "WRONG"
        return word, f"{reason} By hand: {error!r}"
    if reason is not None:
        return "WRONG", f"it works by hand, but: {reason}"
    found = seeded[["labels", "posteriors"]].to_numpy(float, na_value=np.nan)
    expected = np.array(expected)
    if (found[:, 0] != expected[:, 0]).any():
        return "WRONG", "its labels differ from those by hand"
    if not np.allclose(found[:, 1], expected[:, 1], rtol=1e-12, atol=0, equal_nan=True):
        return "WRONG", f"its posteriors sum to {found[:, 1]}, and by hand to {expected[:, 1]}"
    if isinstance(on_threads, InputError) or on_threads.error.notna().all():
        return "WRONG", "it runs only with a seed"
    if not on_threads.equals(on_processes):
        return "WRONG", "its rows differ between threads and processes"
    return "agrees", ""


def sweep(names=()):
    """The verdict on each form of these models, or of all."""
    seeded, unseeded = {}, {}
    with warnings.catch_warnings(action="ignore"):
        models = library_models()
        for name in names or models:
            seeded |= forms(name, models[name], SEED)
            unseeded |= forms(name, models[name], None)
        runs = [rows_of(seeded, "threads")]
        admitted = {k: v for k, v in unseeded.items() if not isinstance(runs[0][k], InputError)}
        runs += [rows_of(admitted, executor) for executor in ("threads", "processes") if admitted]
        return {k: verdict(seeded[k], *(rows.get(k) for rows in runs)) for k in seeded}


if __name__ == "__main__":
    verdicts = sweep(sys.argv[1:])
    for title, (word, why) in verdicts.items():
        if why:
            print(f"{word}: {title}: {why}")
    counts = Counter(word for word, _ in verdicts.values())
    print(f"{len(verdicts)} cases:", ", ".join(f"{n} {word}" for word, n in counts.items()))
    if absent := [library for library in BOOSTERS if not find_spec(library)]:
        print("Not installed:", ", ".join(absent))
    sys.exit("WRONG" in counts)
