"""Finding ILoss's reference: the same learner with no correction at all."""

from typing import Any

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.execution.recipes import Recipe, make_recipe

_MOST_LAYERS = 50


def reference_of(recipe: Recipe, instance: Any) -> Recipe | None:
    """None for a plug-in that declares no such learner."""
    if not (hasattr(instance, "uncorrected") or hasattr(instance, "get_params")):
        return None
    for _ in range(_MOST_LAYERS):
        if not hasattr(instance, "uncorrected"):
            return _without_library_corrections(recipe)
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


def _recipe_of_part(recipe: Recipe, instance: Any, part: Any) -> Recipe:
    """The part's own recipe where there is one: the built part already holds a seed."""
    for name, value in recipe.params.items():
        if isinstance(value, Recipe) and getattr(instance, name, None) is part:
            return value
    return make_recipe(part)


def _without_library_corrections(recipe: Recipe) -> Recipe:
    """Drop class weights and a pipeline's samplers, at any depth."""
    if recipe.prototype is not None or not hasattr(recipe.kind, "get_params"):
        return recipe
    params = {
        name: _stripped(value)
        for name, value in recipe.params.items()
        if name not in ("class_weight", "scale_pos_weight")
    }
    if "steps" in params:
        params["steps"] = [
            (name, _stripped(step))
            for name, step in params["steps"]
            if not (isinstance(step, Recipe) and hasattr(step.kind, "fit_resample"))
        ]
        if len(params["steps"]) == 1 and isinstance(params["steps"][0][1], Recipe):
            return params["steps"][0][1]
    return Recipe(recipe.kind, params)


def _stripped(value: Any) -> Any:
    return _without_library_corrections(value) if isinstance(value, Recipe) else value
