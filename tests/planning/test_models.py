"""Any model, with any argument, is copied and seeded."""

import random
import runpy
import threading
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import (
    GridSearchCV,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from algorithms import TIR
from simulation_infrastructure import InputError
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.planning.specification import seed_text


class Holder:
    name = "Holder"

    def __init__(self, held=None):
        self.held = held

    def fit(self, X, y):
        self.cut = X[:, 0].mean()

    def predict(self, X):
        return X[:, 0] > self.cut


class Drawn:
    name, n_train_samples, weights = "Drawn", 20, (0.5, 0.5)

    def __init__(self, source):
        self.source = source

    def sample(self, seed):
        is_mixture = isinstance(self.source, GaussianMixture)
        X = self.source.sample(60)[0] if is_mixture else self.source.rvs(size=60).reshape(60, -1)
        y = np.arange(60) % 2
        return X[:20], X[20:], y[:20], y[20:]


class Halves:
    """A splitter that draws from the global generator."""

    def get_n_splits(self, *_):
        return 2

    def split(self, X, y=None, groups=None):
        first, second = np.array_split(np.random.permutation(len(X)), 2)
        return iter([(first, second), (second, first)])


def web(size):
    nodes = [SimpleNamespace(rule=lambda x: x) for _ in range(size)]
    for node in nodes:
        node.others = nodes
    return nodes[0]


def loop(size):
    items = [size]
    items += [items, {"again": items}]
    return items


def own_parent(size):
    model = Holder(size)
    model.parts = [model, model]
    return model


def built(model, key=0):
    return Builder(make_recipe(model)).build(key, {})


def calibrated(cv):
    return CalibratedClassifierCV(GaussianNB(), cv=cv)


@pytest.mark.parametrize(
    "make",
    [
        web,
        loop,
        own_parent,
        stats.poisson,
        lambda size: stats.rv_histogram(np.histogram(np.arange(size))),
        lambda size: stats.multivariate_normal(np.zeros(size)),
        lambda size: np.zeros((size, 100_000)),
        np.random.default_rng,
    ],
)
def test_any_argument_is_stored_resumed_and_told_apart(simulate, tmp_path, make):
    simulate(Holder(make(4)), replicates=2, out=tmp_path)
    np.random.random()  # The global generator's state is no part of a specification.
    rows = simulate(Holder(make(4)), replicates=3, out=tmp_path).rows()
    assert rows.error.isna().tolist() == [True] * 3
    with pytest.raises(InputError, match="Holder"):
        simulate(Holder(make(5)), replicates=3, out=tmp_path)


def test_unseeded_parts_give_the_same_rows_on_processes(simulate):
    def models():
        spread = {"C": stats.loguniform(0.001, 1)}
        tree = DecisionTreeClassifier(max_features=1, max_depth=2)
        pipeline = Pipeline([("last", GaussianNB())])
        return {
            "shuffled": calibrated(StratifiedKFold(2, shuffle=True)),
            "repeated": TIR(calibrated(RepeatedStratifiedKFold(n_splits=2, n_repeats=1))),
            "own splitter": calibrated(Halves()),
            "distribution": RandomizedSearchCV(LogisticRegression(), spread, n_iter=1, cv=2),
            "in a grid": GridSearchCV(pipeline, {"last": [tree]}, cv=2),
            "in another mapping": GridSearchCV(pipeline, OrderedDict(last=[tree]), cv=2),
            "generator": RandomForestClassifier(2, random_state=np.random.RandomState()),
            "tangled": Holder([web(4), loop(4), own_parent(4)]),
        }

    first, second = (
        simulate(models(), replicates=3, metrics=["brier"], **pool).rows()
        for pool in ({"executor": "threads"}, {"executor": "processes", "workers": 1})
    )
    assert first.error.isna().all()
    assert_frame_equal(first, second, check_exact=True)


def test_a_generator_gives_each_replicate_its_own_stream(simulate):
    guess = DummyClassifier(strategy="uniform", random_state=np.random.RandomState(0))
    rows = simulate(guess).rows()
    assert (rows.tp + rows.fp).nunique() > 1
    for generator in (np.random.default_rng(0), random.Random(0)):
        holder = Holder(SimpleNamespace(inner=generator))
        draws = [built(holder, key).held.inner.random() for key in (0, 1, 0)]
        assert draws[0] == draws[2] != draws[1]


@pytest.mark.parametrize(
    "source",
    [
        stats.norm(1, 2),
        stats.multivariate_normal([0, 1]),
        GaussianMixture().fit(np.random.default_rng(0).normal(size=(30, 2))),
    ],
)
def test_a_dgp_draws_new_and_repeatable_data_from_its_argument(simulate, source):
    first, second = (simulate("LR", Drawn(source), metrics=["brier"]).rows() for _ in range(2))
    assert first.brier.nunique() == 6
    assert_frame_equal(first, second, check_exact=True)


def test_a_search_with_a_distribution_and_a_splitter_is_replayed(simulate, cli, tmp_path):
    folds = StratifiedKFold(2, shuffle=True)
    search = RandomizedSearchCV(
        LogisticRegression(), {"C": stats.loguniform(0.01, 1)}, n_iter=2, cv=folds
    )
    results = simulate(search, replicates=2, metrics=["brier"], out=tmp_path)
    scenario = results.rows().scenario[0]
    done = cli("replay", tmp_path, "--scenario", scenario, "--replicate", 1)
    assert done.status == 0, done.err


SHARED = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Holder(threading.Lock()), "cannot be copied"),
        (Holder(SimpleNamespace(random_state=None)), "SimpleNamespace is None"),
        (Holder(lambda: SHARED.random()), "draws from SHARED"),
        (GridSearchCV(DecisionTreeClassifier(), {"random_state": [None]}, cv=2), "its grid sets"),
    ],
)
def test_what_may_stay_random_is_pointed_out(simulate, model, words):
    with pytest.warns(UserWarning, match=words):
        assert simulate(model, replicates=2).rows().error.isna().all()


def test_folds_that_can_be_read_once_are_refused(simulate):
    with pytest.raises(InputError, match="only once"):
        simulate(calibrated(StratifiedKFold(2).split(np.zeros(80), np.arange(80) % 2)))


def test_a_frozen_model_keeps_its_fit(simulate, small_dgp, tmp_path):
    def frozen(seed):
        X, _, y, _ = small_dgp.sample(seed)
        return FrozenEstimator(RandomForestClassifier(3, random_state=0).fit(X, y))

    options = {"metrics": ["brier"], "replicates": 2}
    models = {"a": frozen(98), "b": frozen(99), "rule": TIR(frozen(98))}
    rows = simulate(models, out=tmp_path, **options).rows().query("replicate == 0")
    assert rows.error.isna().all()
    _, X_test, _, y_test = small_dgp.sample(0)
    expected = [brier_score_loss(y_test, models[k].predict_proba(X_test)[:, 1]) for k in "ab"]
    assert rows.brier.tolist()[:2] == pytest.approx(expected)
    simulate({"a": frozen(98)}, out=tmp_path, **options)
    with pytest.raises(InputError, match="hash"):
        simulate({"a": frozen(99)}, out=tmp_path, **options)


def test_a_models_own_way_of_cloning_is_followed():
    class Resetting(BaseEstimator):
        def __init__(self, uses=0):
            self.uses = uses

        def __sklearn_clone__(self):
            return Resetting()

    assert built(Resetting(3)).uses == clone(Resetting(3)).uses == 0


def test_set_output_is_kept_and_changes_no_seed():
    plain = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    framed = clone(plain).set_output(transform="pandas")
    assert isinstance(built(framed)[0].fit_transform(np.eye(3)), pd.DataFrame)
    assert built(framed)[1].random_state == built(plain)[1].random_state


def test_a_plain_object_keeps_the_specification_of_format_1():
    assert seed_text(make_recipe(Holder(SimpleNamespace(a=1)))) == (
        '{"class": "Holder", "params": {"held": '
        '{"opaque": "SimpleNamespace", "state": {"dict": [["a", 1]]}}}}'
    )


@pytest.mark.parametrize(
    ("library", "name", "seed", "threads"),
    [
        ("xgboost", "XGBClassifier", "seed", "n_jobs"),
        ("lightgbm", "LGBMClassifier", "random_seed", "n_jobs"),
        ("catboost", "CatBoostClassifier", "random_seed", "thread_count"),
    ],
)
def test_boosters_keep_the_users_seed_and_threads(library, name, seed, threads):
    kind = getattr(pytest.importorskip(library), name)
    for unset in (kind, kind()):
        assert built(unset).get_params()[threads] == 1
        assert len({built(unset, key).get_params()["random_state"] for key in (0, 1)}) == 2
    fitted = kind(n_estimators=1, **{"allow_writing_files": False} if library == "catboost" else {})
    assert built(fitted.fit(np.eye(4), [0, 1, 0, 1])).get_params()[threads] == 1
    given = built(kind(**{seed: 5, threads: 3})).get_params()
    assert (given[seed], given[threads], given.get("random_state")) == (5, 3, None)


def test_a_part_of_the_sweep():
    sweep = runpy.run_path(str(Path(__file__).parents[2] / "checks" / "sweep.py"))["sweep"]
    verdicts = sweep(["ExtraTreeClassifier", "LinearSVC", "RandomUnderSampler"])
    assert list(verdicts.values()) == [("agrees", "")] * 9
