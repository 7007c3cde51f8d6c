"""Corrections around a library's models, and on data frames."""

import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from algorithms import (
    LR,
    RMT,
    ROS,
    RUS,
    SMOTE,
    TIR,
    ClassWeights,
    RebalancedClassifier,
    Resampled,
    Resampling,
    Threshold,
    Unencoded,
)
from dgps import GaussianDGP
from simulation_infrastructure import InputError, run

X, X_TEST, Y, _ = GaussianDGP(n_train_samples=200, n_features=2, prevalence=0.2).sample(0)
WEIGHTS = compute_sample_weight("balanced", Y)
NUMBERS = pd.DataFrame(X, columns=["a", "b"], index=np.arange(200)[::-1])
TOWNS = NUMBERS.assign(town=["x", "y"] * 100)
MEMBERS = [("nb", GaussianNB()), ("lr", LogisticRegression())]
SCALED = Pipeline([("scale", StandardScaler()), ("lr", LogisticRegression())])
SEARCH = GridSearchCV(LogisticRegression(), {"C": [0.001, 0.1]}, cv=2)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (SEARCH, "sample_weight"),
        (VotingClassifier(MEMBERS, voting="soft"), "sample_weight"),
        (StackingClassifier(MEMBERS, cv=2), "sample_weight"),
        (SCALED, "lr__sample_weight"),
        (Pipeline([("scale", StandardScaler()), ("search", SEARCH)]), "search__sample_weight"),
    ],
)
def test_class_weights_equal_a_weighted_fit_by_hand(model, keyword, routing):
    expected = clone(model).fit(X, Y, **{keyword: WEIGHTS}).predict_proba(X_TEST)
    with config_context(enable_metadata_routing=routing):
        assert_allclose(ClassWeights(model).fit(X, Y).predict_proba(X_TEST), expected)


@pytest.mark.parametrize(
    "model", [VotingClassifier([("only", SCALED)], voting="soft"), FixedThresholdClassifier(SCALED)]
)
def test_class_weights_reach_models_that_only_routing_reaches(model):
    expected = clone(SCALED).fit(X, Y, lr__sample_weight=WEIGHTS).predict_proba(X_TEST)
    assert_allclose(ClassWeights(model).fit(X, Y).predict_proba(X_TEST), expected)


def test_class_weights_on_a_search_over_a_pipeline():
    model = GridSearchCV(clone(SCALED), {"lr__C": [0.001, 0.1]}, cv=2)
    expected = clone(model).fit(X, Y, lr__sample_weight=WEIGHTS).predict_proba(X_TEST)
    assert_allclose(ClassWeights(Unencoded(model)).fit(X, Y).predict_proba(X_TEST), expected)
    with config_context(enable_metadata_routing=True):
        model.estimator["scale"].set_fit_request(sample_weight=True)
        found = ClassWeights(Unencoded(model)).fit(X, Y).predict_proba(X_TEST)
        model.estimator["lr"].set_fit_request(sample_weight=True)
        model.estimator["lr"].set_score_request(sample_weight=True)
        assert_allclose(found, model.fit(X, Y, sample_weight=WEIGHTS).predict_proba(X_TEST))


def test_class_weights_refuse_a_model_that_would_ignore_them():
    frozen = FrozenEstimator(LogisticRegression().fit(X, Y))
    for model in (frozen, GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3]})):
        with pytest.raises(InputError, match="takes sample_weight"):
            ClassWeights(model)


@pytest.mark.parametrize(
    "model",
    [
        StackingClassifier(MEMBERS, cv=2),
        GridSearchCV(SGDClassifier(random_state=0), {"loss": ["log_loss"]}, cv=2),
        FrozenEstimator(GaussianNB().fit(X[:50], Y[:50])),
    ],
)
def test_a_base_is_judged_by_what_it_offers_once_fitted(model):
    expected = clone(model).fit(X, Y).predict_proba(X_TEST)
    for rule in (Threshold(model), RebalancedClassifier(model, strength=0)):
        assert_allclose(rule.fit(X, Y).predict_proba(X_TEST), expected)
    assert TIR(ROS(model, random_state=0)).fit(X, Y).predict(X_TEST).any()


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        RUS(SVC()),
        GridSearchCV(SVC(), {"C": [1]}),
        StackingClassifier(MEMBERS, RidgeClassifier()),
    ],
)
def test_a_base_that_never_gives_posteriors_is_refused_at_once(model):
    with pytest.raises(InputError, match="TIR needs probabilities"):
        TIR(model)


def test_a_fitted_base_starts_afresh():
    warm = RandomForestClassifier(3, max_depth=2, warm_start=True, random_state=0)
    expected = clone(warm).fit(X, Y).predict_proba(X_TEST)
    assert_array_equal(Threshold(warm.fit(X, 1 - Y)).fit(X, Y).predict_proba(X_TEST), expected)


def test_scores_are_passed_on_where_the_base_has_them():
    expected = RidgeClassifier().fit(X, Y, WEIGHTS).decision_function(X_TEST)
    assert_allclose(ClassWeights(RidgeClassifier()).fit(X, Y).decision_function(X_TEST), expected)
    assert not hasattr(ROS(GaussianNB()), "decision_function")


def by_name(*transformers):
    return make_pipeline(
        make_column_transformer(("passthrough", ["a", "b"]), *transformers), LogisticRegression()
    )


@pytest.mark.parametrize(
    ("kind", "options"),
    [(RUS, {}), (ROS, {}), (Resampling, {}), (SMOTE, {}), (TIR, {"cv": 3})],
)
def test_a_frame_reaches_the_base_with_the_rows_that_an_array_would(kind, options):
    frame = NUMBERS if kind is SMOTE else TOWNS
    on_array = kind(LogisticRegression(), random_state=0, **options).fit(X, Y)
    on_frame = kind(by_name(), random_state=0, **options).fit(frame, Y)
    assert_allclose(on_frame.predict_proba(frame), on_array.predict_proba(X))


def test_a_library_sampler_gets_the_frame():
    sampler, model = (
        over_sampling.SMOTENC(["town"], random_state=0),
        by_name((OneHotEncoder(), ["town"])),
    )
    expected = clone(model).fit(*clone(sampler).fit_resample(TOWNS, Y)).predict_proba(TOWNS)
    assert_allclose(Resampled(model, sampler=sampler).fit(TOWNS, Y).predict_proba(TOWNS), expected)


def test_smote_names_the_columns_that_it_cannot_interpolate():
    with pytest.raises(InputError, match=r"text or categories in the column 'town'.*SMOTENC"):
        SMOTE(by_name()).fit(TOWNS, Y)


@pytest.mark.parametrize(
    "model",
    [
        LR(),
        SMOTE(),
        RUS(),
        ClassWeights(),
        TIR(cv=2),
        Threshold(),
        Resampled(sampler=over_sampling.SMOTE()),
    ],
)
def test_other_columns_than_the_fits_are_refused(model):
    model.fit(NUMBERS, Y)
    assert_array_equal(model.predict(NUMBERS), model.predict(X))
    for method in (model.predict, model.predict_proba):
        with pytest.raises(ValueError, match="their order differs"):
            method(NUMBERS[["b", "a"]])
        with pytest.raises(ValueError, match="adds the column 'c', and X lacks the column 'b'"):
            method(NUMBERS.rename(columns={"b": "c"}))
    assert len(model.fit(X, Y).predict(NUMBERS[["b", "a"]])) == len(Y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "options"), [(RebalancedClassifier, {}), (Threshold, {"cut": "tuned"})]
)
def test_tuning_on_a_perfect_fit_warns_and_names_cv(kind, options):
    forest = RandomForestClassifier(3, bootstrap=False, random_state=0)
    with pytest.warns(UserWarning, match="perfectly.*cv=5"):
        kind(forest, **options).fit(X, Y)
    kind(forest, cv=2, **options).fit(X, Y)


@pytest.mark.filterwarnings("ignore:class 1 is the majority")
@pytest.mark.parametrize(("prevalence", "is_noted"), [(0.01, True), (0.99, True), (0.1, False)])
def test_a_stalling_rmt_is_pointed_out(prevalence, is_noted):
    algorithms = {"RMT": RMT, "exact": RMT(tuner="exact"), "fixed": RMT(strength=50), "TIR": TIR}
    results = run(
        GaussianDGP(prevalence=prevalence), algorithms, metrics="gm", replicates=100, quiet=True
    )
    searched, exact, *_ = results.summary()["mean"]
    text = " ".join(repr(results).split())
    assert (exact - searched > 0.02) == is_noted
    assert ("too coarse for RMT, and" in text) == ('tuner = "exact"' in text) == is_noted
