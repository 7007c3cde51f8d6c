"""Passing row weights to the classifiers inside a model from another library or a plug-in."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    HasParams,
    Params,
    Sampler,
    offers,
)

_BY_ROUTING = ""
"""What `_keyword` returns if only scikit-learn's metadata routing can pass the weights."""


def takes_weights(model: object) -> bool:
    return _keyword(model) is not None


def fit_weighted(model: Any, X: Floats, y: Ints, weights: Floats, others: Params) -> None:
    """Fit a model that `takes_weights`. `others` are further arguments of its `fit`."""
    keyword = _keyword(model)
    if keyword and not (offers(model, HasParams) and _is_routing()):
        model.fit(X, y, **{keyword: weights}, **others)
        return
    from sklearn import config_context

    with config_context(enable_metadata_routing=True):
        _request_weights(model)
        model.fit(X, y, sample_weight=weights, **others)


def params_of(model: object) -> Params:
    return model.get_params(deep=False) if offers(model, HasParams) else {}


def grids_of(params: Params) -> list[Params]:
    """Return the parameter grids of a search such as GridSearchCV. Other models have none."""
    grids = params.get("param_grid", params.get("param_distributions", []))
    return [grids] if isinstance(grids, Mapping) else list(grids)


def _keyword(model: Any) -> str | None:
    """Name the argument of `fit` that takes weights, or return None if they cannot be passed."""
    if hasattr(model, "steps"):
        *first, (step, final) = model.steps
        # A pipeline's sampler changes the rows but not the weights, so they would no longer match.
        inner = None if any(offers(part, Sampler) for _, part in first) else _keyword(final)
        return inner and f"{step}__{inner}"
    try:
        accepted = inspect.signature(model.fit).parameters
    except ValueError:  # Compiled methods may not say what they take.
        return None
    params = params_of(model)
    members = [member for _, member in params.get("estimators", ())]
    members += [params.get("estimator"), params.get("final_estimator")]
    keywords = {_keyword(member) for member in members if hasattr(member, "fit")}
    if "sample_weight" in accepted:
        return "sample_weight"
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    if not (keywords and passes_on) or None in keywords or _keeps_its_fit(model):
        return None
    if grids_of(params):
        return keywords.pop()
    is_direct = "estimators" in params and keywords == {"sample_weight"}
    return "sample_weight" if is_direct else _BY_ROUTING


def _keeps_its_fit(model: Any) -> bool:
    return hasattr(model, "__sklearn_clone__") and model.__sklearn_clone__() is model


def _is_routing() -> bool:
    from sklearn import get_config

    return bool(get_config()["enable_metadata_routing"])


def _request_weights(model: Any) -> None:
    """Route the weights to each classifier and scorer, and to no transformer.

    A routing request that the user has already made is not changed.
    """
    from sklearn.feature_selection import RFECV

    for part in (model, *model.get_params(deep=True).values()):
        if isinstance(part, type) or not offers(part, HasParams):
            continue
        _request(part, "fit", offers(part, AlgorithmProtocol))
        _request(part, "score", True)
        scoring = params_of(part).get("scoring") or ("accuracy" if type(part) is RFECV else None)
        if scoring and "estimator" in params_of(part):
            cast(Any, part).set_params(scoring=_weighted_scorer(scoring))


def _weighted_scorer(scoring: Any) -> Any:
    from sklearn.dummy import DummyClassifier
    from sklearn.metrics import get_scorer

    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted_scorer(member) for name, member in scoring.items()}
    scorer, X, y = get_scorer(scoring), np.zeros((4, 1)), np.arange(4) % 2
    if hasattr(scorer, "set_score_request"):
        # Only a call shows whether the scorer's function takes weights.
        with warnings.catch_warnings(action="ignore"):
            try:
                scorer(DummyClassifier().fit(X, y), X, y, sample_weight=np.ones(4))
                is_weighted = True
            except TypeError:
                is_weighted = False
        _request(scorer, "score", is_weighted)
    return scorer


def _request(part: object, method: str, is_wanted: bool) -> None:
    from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

    request = getattr(part, f"set_{method}_request", None)
    if request is None:
        return
    parameters = inspect.signature(request).parameters
    if "sample_weight" in parameters or "kwargs" in parameters:
        routing = get_routing_for_object(part)
        made = getattr(routing, method).requests if isinstance(routing, MetadataRequest) else {}
        if made.get("sample_weight") is None:
            request(sample_weight=is_wanted)
