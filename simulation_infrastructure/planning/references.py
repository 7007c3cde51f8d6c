"""Finding ILoss's reference: the same learner with no correction at all."""

import sys
from importlib import import_module
from typing import cast

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.planning.plugins import is_user_module
from simulation_infrastructure.planning.recipes import (
    Recipe,
    make_recipe,
    map_leaves,
    parameters_of,
)
from simulation_infrastructure.protocols import (
    DeclaresReference,
    HasParams,
    is_bare_sampler,
    offers,
)

_MOST_LAYERS = 50
_WEIGHTS = {"class_weight", "scale_pos_weight"}
_PLAIN_ENSEMBLES = {
    "BalancedRandomForestClassifier": "RandomForestClassifier",
    "BalancedBaggingClassifier": "BaggingClassifier",
    "RUSBoostClassifier": "AdaBoostClassifier",
}


def reference_of(recipe: Recipe, instance: object) -> Recipe | None:
    """None for a plug-in that declares no such learner."""
    is_own = is_user_module(sys.modules.get(recipe.kind.__module__))
    is_known = offers(instance, HasParams) and not is_own
    if not offers(instance, DeclaresReference) and (not is_known or _resamples_unseen(recipe)):
        return None
    for _ in range(_MOST_LAYERS):
        if not offers(instance, DeclaresReference):
            return _plain(recipe)
        try:
            inner = instance.uncorrected()
        except Exception as error:
            raise InputError(f"{recipe.kind.__name__}.uncorrected() raised {error!r}.") from error
        if inner is instance:
            return recipe
        if isinstance(inner, (tuple, type)):
            kind, params = inner if isinstance(inner, tuple) else (inner, {})
            found = make_recipe(kind, params)
            if found.kind is recipe.kind and repr(found) == repr(recipe):
                return recipe
            recipe, instance = found, kind(**params)
        else:
            recipe, instance = _recipe_of_part(recipe, instance, inner), inner
    raise InputError(
        f"{recipe.kind.__name__}.uncorrected() never ends. The plain learner must return itself."
    )


def _recipe_of_part(recipe: Recipe, instance: object, part: object) -> Recipe:
    """The part's own recipe where there is one: the built part already holds a seed."""
    for name, value in recipe.params.items():
        if isinstance(value, Recipe) and getattr(instance, name, None) is part:
            return value
    return make_recipe(part)


def _resamples_unseen(recipe: Recipe) -> bool:
    kind = recipe.kind
    return kind.__module__.startswith("imblearn.ensemble") and kind.__name__ not in _PLAIN_ENSEMBLES


def _plain(recipe: Recipe) -> Recipe:
    """A pipeline left with one step is that step, so that it shares the plain model's fit."""
    stripped = cast(Recipe, _stripped(recipe))
    steps = stripped.params.get("steps", ())
    return steps[0][1] if len(steps) == 1 and isinstance(steps[0][1], Recipe) else stripped


def _is_sampler(value: object) -> bool:
    return isinstance(value, Recipe) and is_bare_sampler(value.kind)


def _stripped(recipe: object) -> object:
    """Without class weights and samplers, at any depth."""
    if (
        not isinstance(recipe, Recipe)
        or recipe.prototype is not None
        or not offers(recipe.kind, HasParams)
    ):
        return recipe
    kind = cast(type, recipe.kind)
    params = {key: value for key, value in recipe.params.items() if key not in _WEIGHTS}
    if "steps" in params:
        params["steps"] = [step for step in params["steps"] if not _is_sampler(step[1])]
    samplers = {
        name
        for part in recipe.walk()
        for name, step in part.params.get("steps", ())
        if _is_sampler(step)
    }
    for name in params.keys() & {"param_grid", "param_distributions"}:
        grids = params[name] if isinstance(params[name], list) else [params[name]]
        params[name] = [
            {
                key: values
                for key, values in grid.items()
                if not {*key.split("__")} & (samplers | _WEIGHTS)
            }
            for grid in grids
        ]
    if kind.__name__ in _PLAIN_ENSEMBLES:
        kind = getattr(import_module("sklearn.ensemble"), _PLAIN_ENSEMBLES[kind.__name__])
        params = {key: value for key, value in params.items() if key in parameters_of(kind)[0]}
    return Recipe(kind, map_leaves(_stripped, params))
