"""The one way in which any model is fitted with facts about its rows.

A model says what it wants in one of three ways. Our own classes have `_wanted_facts`. A plain class
names `sample_weight`, `groups` or `times` as a parameter of its `fit`. A scikit-learn model is read
through its parameters, by `library_weights` and `library_folds`.
"""

import inspect
import warnings
from functools import cache
from typing import Any, cast

from simulation_infrastructure.common.inheritance import nearest_definer
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Tunes, tags_of
from simulation_infrastructure.routing.facts import FOLD_FACTS, NO_FACTS, WEIGHTS, RowFacts
from simulation_infrastructure.routing.library_folds import folds_replaced, parts_with_folds
from simulation_infrastructure.routing.library_weights import fit_weighted, takes_weights


def wanted_by(model: Any) -> frozenset[str]:
    """Return the names of the facts that the model, or any part of it, can use."""
    if takes_facts(model.__class__):
        return frozenset(model._wanted_facts())
    wanted = FOLD_FACTS if any(parts_with_folds(model)) else _named_in_fit(model)
    return wanted | WEIGHTS if takes_weights(model) else wanted


def learns_from_weights(model: Any) -> bool:
    """Whether row weights reach the learner under a model's corrections.

    A rule, a cut or a search wants weights over any learner, but uses them only to tune itself.
    """
    while takes_facts(model.__class__) and hasattr(model, "base"):
        model = model.base
    if takes_facts(model.__class__) and tags_of(model.__class__).tunes:
        return any(map(learns_from_weights, cast(Tunes, model)._candidates))
    return wanted_by(model) >= WEIGHTS


def fit_with(model: Any, X: Floats, y: Ints, facts: RowFacts) -> None:
    """Fit the model, and pass it the facts that it can use."""
    if facts is NO_FACTS:
        model.fit(X, y)
    elif takes_facts(model.__class__):
        model._fit_with(X, y, facts)
    elif not facts.known:
        model.fit(X, y)
    else:
        named = {name: getattr(facts, name).copy() for name in _named_in_fit(model) & facts.known}
        _warn_of_lost_facts(model, facts)
        with folds_replaced(model, X, y, facts):
            if facts.sample_weight is not None and takes_weights(model):
                fit_weighted(model, X, y, facts.sample_weight.copy(), named)
            else:
                model.fit(X, y, **named)


def fit_on_base_with(model: Any, fitted: object, X: Floats, y: Ints, facts: RowFacts) -> None:
    """Fit a correction whose base is already `fitted`, and pass it the facts that it can use."""
    if takes_facts(model.__class__):
        model._fit_on_base_with(fitted, X, y, facts)
    else:
        _warn_of_lost_facts(model, facts)
        model.fit_on_base(fitted, X, y)


def predict_with(model: Any, X: Floats, facts: RowFacts) -> Ints:
    """Predict labels. Only a model with a cut for each row reads a fact here: the row's costs."""
    if facts.amounts is not None and predicts_with_facts(model.__class__):
        return cast(Ints, model._predict_with(X, facts))
    return cast(Ints, model.predict(X))


@cache
def takes_facts(kind: type) -> bool:
    """Whether the model is built in and takes row facts. A subclass with its own `fit` does not."""
    return "_fit_with" in vars(nearest_definer(kind, "_fit_with", "fit", "fit_on_base"))


def predicts_with_facts(kind: type) -> bool:
    """Whether the model predicts with row facts. A subclass with its own `predict` does not."""
    return "_predict_with" in vars(nearest_definer(kind, "predict")) and takes_facts(kind)


def _named_in_fit(model: Any) -> frozenset[str]:
    try:
        return frozenset({"groups", "times"}).intersection(inspect.signature(model.fit).parameters)
    except ValueError:  # Compiled methods may not say what they take.
        return frozenset()


def _warn_of_lost_facts(model: Any, facts: RowFacts) -> None:
    """Warn if a subclass has its own `fit`, which passes no row facts to the built-in parent."""
    if hasattr(model, "_wanted_facts") and model._wanted_facts() & facts.known & FOLD_FACTS:
        warnings.warn(
            f"{type(model).__name__} has its own fit method, which does not get the groups and "
            "times. So its inner folds ignore them, and its tuning can be too optimistic",
            stacklevel=1,
        )
