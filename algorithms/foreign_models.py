"""Copying a model from another library or a plug-in, and finding whether it gives posteriors."""

import copy
from contextlib import suppress
from typing import TypeVar, cast

from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    GivesPosteriors,
    HasParams,
    offers,
)
from simulation_infrastructure.routing.library_weights import grids_of, params_of

Model = TypeVar("Model")


def copy_of(model: Model) -> Model:
    """Copy the model with scikit-learn's `clone`, or else deeply. A frozen model keeps its fit."""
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
    params = params_of(model)
    return any(
        may_give_posteriors(copy_of(params["estimator"]).set_params(**{key: value}))
        for grid in grids_of(params)
        for key, values in grid.items()
        if isinstance(values, (list, tuple)) and key in params["estimator"].get_params()
        for value in values
    )
