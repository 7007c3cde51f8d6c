"""What a correction needs of a model that is not ours: a copy, its abilities, a weighted fit."""

import copy
import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar, cast

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    GivesPosteriors,
    HasParams,
    Params,
    offers,
    tags_of,
)

Model = TypeVar("Model")


def copy_of(model: Model) -> Model:
    """scikit-learn's `clone` where that works, else a deep copy. A frozen model keeps its fit."""
    if offers(model, HasParams):
        from sklearn.base import clone

        # A plug-in may have get_params without keeping the rest of scikit-learn's contract.
        with suppress(AttributeError, RuntimeError, TypeError):
            return cast(Model, clone(model))
    return copy.deepcopy(model)


def may_give_posteriors(model: object) -> bool:
    """Whether the model has predict_proba, or may have it once fitted."""
    if offers(model, GivesPosteriors):
        return True
    if not offers(type(model), GivesPosteriors):
        return False
    # A stacker has no methods to show until its fit has chosen the final estimator.
    if not offers(model, AlgorithmProtocol):
        return True
    params = _params(model)
    return any(
        may_give_posteriors(copy_of(params["estimator"]).set_params(**{key: value}))
        for grid in _grids(params)
        for key, values in grid.items()
        if isinstance(values, (list, tuple)) and key in params["estimator"].get_params()
        for value in values
    )


def _params(model: object) -> Params:
    return model.get_params(deep=False) if offers(model, HasParams) else {}


def _grids(params: Params) -> list[Params]:
    """The parameter grids of a search such as GridSearchCV. Empty for any other model."""
    grids = params.get("param_grid", params.get("param_distributions", []))
    return [grids] if isinstance(grids, Mapping) else list(grids)


def weight_keyword(model: Any) -> str | None:
    """The argument of `fit` that takes row weights. None where only metadata routing does."""
    if tags_of(type(model)).takes_raw_table:
        return weight_keyword(vars(model)["base"])
    if hasattr(model, "steps"):
        step, final = model.steps[-1]
        inner = weight_keyword(final)
        return inner and f"{step}__{inner}"
    accepted = inspect.signature(model.fit).parameters
    if "sample_weight" in accepted:
        return "sample_weight"
    params = _params(model)
    members = [member for _, member in params.get("estimators", ())]
    members += [params.get("estimator"), params.get("final_estimator")]
    members = [member for member in members if member is not None and member != "drop"]
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    if not (members and passes_on) or copy_of(model) is model:
        raise InputError(
            f"ClassWeights needs a base whose fit takes sample_weight, and "
            f"{type(model).__name__}'s does not. ROS has much the same effect on any base."
        )
    keywords = {weight_keyword(member) for member in members}
    if _grids(params):
        return keywords.pop()
    return "sample_weight" if "estimators" in params and keywords == {"sample_weight"} else None


def fit_weighted(model: Any, X: Floats, y: Ints, weights: Floats, keyword: str | None) -> None:
    """`keyword` is the model's `weight_keyword`."""
    consumer = vars(model)["base"] if tags_of(type(model)).takes_raw_table else model
    if keyword is not None and not (offers(consumer, HasParams) and _is_routing()):
        model.fit(X, y, **{keyword: weights})
        return
    from sklearn import config_context

    with config_context(enable_metadata_routing=True):
        _request_weights(consumer)
        model.fit(X, y, sample_weight=weights)


def _is_routing() -> bool:
    from sklearn import get_config

    return bool(get_config()["enable_metadata_routing"])


def _request_weights(model: HasParams) -> None:
    """Send the weights to each classifier, and to no transformer. The user's requests stand."""
    from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

    for part in (model, *model.get_params(deep=True).values()):
        for method, is_wanted in (("fit", offers(part, AlgorithmProtocol)), ("score", True)):
            request = getattr(part, f"set_{method}_request", None)
            if request is None or "sample_weight" not in inspect.signature(request).parameters:
                continue
            routing = get_routing_for_object(part)
            made = getattr(routing, method).requests if isinstance(routing, MetadataRequest) else {}
            if made.get("sample_weight") is None:
                request(sample_weight=is_wanted)
