"""Making the inner folds of scikit-learn's models respect groups and times.

A search, a calibrator or a stacker accepts a list of folds as its `cv`. During one fit, imbsim
replaces the model's own `cv` with such a list.
"""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import HasParams, Sampler, Splitter, offers
from simulation_infrastructure.routing.facts import (
    FOLD_FACTS,
    InnerFolds,
    RowFacts,
    has_every_class,
)

_USUAL_FOLDS = 5


def parts_with_folds(model: object, gets_all_rows: bool = True) -> Iterator[tuple[Any, bool]]:
    """Yield each part of the model that makes inner folds, and whether it can take our folds.

    Our folds are row numbers, so they suit only a part that is fitted on exactly the model's rows.
    """
    if isinstance(model, list | tuple):
        for member in model:
            yield from parts_with_folds(member, gets_all_rows)
            # In a pipeline, the steps after a sampler get other rows.
            step = member[-1] if isinstance(member, tuple) and member else member
            gets_all_rows &= not offers(step, Sampler)
    elif offers(model, HasParams) and not isinstance(model, type) and not _is_frozen(model):
        params = model.get_params(deep=False)
        if _makes_folds(model):
            is_transformer = not (hasattr(type(model), "predict") or "estimator" in params)
            yield model, gets_all_rows and not is_transformer
        gets_all_rows &= _passes_all_rows(model)
        for value in params.values():
            yield from parts_with_folds(value, gets_all_rows)


@contextmanager
def folds_replaced(model: object, X: Floats, y: Ints, facts: RowFacts) -> Iterator[None]:
    """Within the context, give the model's parts inner folds that respect the groups and times."""
    with ExitStack() as undo:
        for part, can_take_folds in parts_with_folds(model) if facts.known & FOLD_FACTS else ():
            if folds := _folds_for(part, X, y, facts) if can_take_folds else []:
                undo.callback(part.set_params, cv=part.cv)
                part.set_params(cv=folds)
                continue
            cause = (
                "The training set has too few groups or periods for folds that respect them"
                if can_take_folds
                else "imbsim cannot give folds to a transformer, or to a part of a model that may "
                "be fitted on other rows than the whole model"
            )
            warnings.warn(
                f"the inner folds of {type(part).__name__} ignore the groups and times, so its "
                f"tuning can be too optimistic. {cause}",
                stacklevel=1,
            )
        yield


def _folds_for(part: Any, X: Floats, y: Ints, facts: RowFacts) -> InnerFolds:
    cv, name = part.cv, type(part).__name__
    if offers(cv, Splitter):
        own = _own_folds(cv, X, y, facts)
        if all(facts.allows(*fold) for fold in own):
            if facts.horizons is None:
                return own
            spaced = [(facts.before_gap(train, test), test) for train, test in own]
            return [(train, test) for train, test in spaced if has_every_class(y, train)]
        warnings.warn(
            f"the {type(cv).__name__} in {name} splits a group or trains on later rows, so imbsim "
            "replaced its folds with folds that respect the groups and times",
            stacklevel=1,
        )
        cv = len(own)
    # A fraction asks for a single split, which holds out that share of the rows.
    count = max(round(1 / cv), 2) if isinstance(cv, float) else cv or _USUAL_FOLDS
    random = np.random.default_rng(0)
    if not _predicts_every_row(part):
        # A score such as AUC needs both classes among the held-out rows.
        folds = [f for f in facts.inner_folds(y, count, random) if has_every_class(y, f[1])]
        return folds[-1:] if isinstance(cv, float) else folds
    if facts.times is not None:
        warnings.warn(
            f"{name} must predict every training row out of fold, so its inner folds cannot train "
            "on the past alone. Some of those folds also train on later rows",
            stacklevel=1,
        )
        facts = replace(facts, groups=_periods_or_groups(facts, count), times=None)
    folds = facts.inner_folds(y, count, random)
    return folds if sum(len(test) for _, test in folds) == len(y) else []


def _own_folds(splitter: Splitter, X: Floats, y: Ints, facts: RowFacts) -> InnerFolds:
    """Run the user's splitter on the rows in order of time, as is done for the outer folds."""
    order = np.arange(len(y)) if facts.times is None else np.argsort(facts.times, kind="stable")
    ordered = X.take(order, axis=0), y[order], facts.take(order).groups
    from sklearn.utils.metadata_routing import get_routing_for_object

    # scikit-learn's splitters warn of groups that they do not use.
    if hasattr(splitter, "get_metadata_routing") and not get_routing_for_object(splitter).consumes(
        "split", ["groups"]
    ):
        ordered = *ordered[:2], None
    return [(order[train], order[test]) for train, test in splitter.split(*ordered)]


def _periods_or_groups(facts: RowFacts, count: int) -> Ints:
    if facts.groups is not None or facts.times is None:
        return np.asarray(facts.groups)
    earlier_rows = np.searchsorted(np.sort(facts.times), facts.times)
    return np.asarray(earlier_rows * count // len(earlier_rows))


def _makes_folds(model: Any) -> bool:
    """Whether the model makes inner folds that imbsim should replace.

    A list of folds is the user's own choice, and folds change nothing for a frozen model.
    """
    if not (owner := _owner_of_cv(model.__class__)) or _is_frozen(
        getattr(model, "estimator", None)
    ):
        return False
    if model.cv is None:  # None means five folds in scikit-learn, and no folds in imbsim.
        return not owner.startswith("algorithms.")
    return isinstance(model.cv, int | float) or offers(model.cv, Splitter)


@cache
def _owner_of_cv(kind: type) -> str:
    """Name the module that defines the class's `cv`, or "" if it has no scikit-learn `cv`."""
    for owner in kind.__mro__:
        is_library = owner.__module__.startswith(("sklearn.", "imblearn.", "algorithms.estimator"))
        if is_library and "cv" in inspect.signature(owner).parameters:
            return owner.__module__
    return ""


def _is_frozen(model: Any) -> bool:
    from sklearn.frozen import FrozenEstimator

    return isinstance(model, FrozenEstimator)


def _passes_all_rows(model: object) -> bool:
    from sklearn.ensemble import VotingClassifier
    from sklearn.feature_selection import SelectFromModel
    from sklearn.model_selection import FixedThresholdClassifier
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import Pipeline

    wrappers = Pipeline, VotingClassifier, FixedThresholdClassifier, OneVsRestClassifier
    return isinstance(model, (*wrappers, SelectFromModel))


def _predicts_every_row(model: Any) -> bool:
    """Whether the model calls cross_val_predict, which must hold out every row exactly once."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import StackingClassifier

    is_one_calibrator = isinstance(model, CalibratedClassifierCV) and not model.ensemble
    return is_one_calibrator or isinstance(model, StackingClassifier)
