"""Finding ILoss's reference: the same learner with no correction at all."""

import sys
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple, cast

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.planning.containers import leaves, map_leaves
from simulation_infrastructure.planning.installed import is_user_module
from simulation_infrastructure.planning.recipes import Recipe, make_recipe, parameters_of
from simulation_infrastructure.protocols import (
    DeclaresReference,
    HasParams,
    Params,
    Tunes,
    is_bare_sampler,
    offers,
    tags_of,
)

_MOST_LAYERS = 50
_CORRECTING_ARGUMENTS = {
    *("class_weight", "priors", "class_prior", "fit_prior"),  # scikit-learn
    *("scale_pos_weight", "class_weights", "auto_class_weights"),  # XGBoost and CatBoost
    *("is_unbalance", "unbalance", "unbalanced_sets"),  # LightGBM, with its aliases
    *("pos_bagging_fraction", "pos_sub_row", "pos_subsample", "pos_bagging"),
    *("neg_bagging_fraction", "neg_sub_row", "neg_subsample", "neg_bagging"),
}
_CORRECTING_WRAPPERS = {
    "TunedThresholdClassifierCV",
    "FixedThresholdClassifier",
    "RebalancedClassifier",
}
_GRIDS = {"param_grid", "param_distributions"}
_PLAIN_ENSEMBLES = {
    "BalancedRandomForestClassifier": "RandomForestClassifier",
    "BalancedBaggingClassifier": "BaggingClassifier",
    "RUSBoostClassifier": "AdaBoostClassifier",
}


class NamedReference(NamedTuple):
    """The user's choice: the algorithm called `title` if the scenario has one, else `recipe`."""

    title: str
    recipe: Recipe | None


def reference_of(recipe: Recipe, instance: object) -> Recipe | None:
    """The recipe of the algorithm's reference. None for a plug-in that declares no reference."""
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
        is_tuned = tags_of(recipe.kind).tunes
        if inner is instance:
            return _plain_tuned(recipe, cast(Tunes, instance)) if is_tuned else recipe
        if is_tuned and type(inner) is recipe.kind:
            recipe, instance = _tuned_base(recipe, cast(Tunes, instance), cast(Tunes, inner)), inner
        elif isinstance(inner, (tuple, type)):
            kind, params = inner if isinstance(inner, tuple) else (inner, {})
            found = make_recipe(kind, params)
            if found.kind is recipe.kind and repr(found) == repr(recipe):
                return recipe
            recipe, instance = found, kind(**params)
        else:
            recipe, instance = _recipe_of_part(recipe, instance, inner), inner
    raise InputError(
        f"{recipe.kind.__name__}.uncorrected() never ends at a plain learner, because each model "
        "returns yet another model. Make the plain learner's uncorrected() return self."
    )


def _recipe_of_part(recipe: Recipe, instance: object, part: object) -> Recipe:
    """The recipe of a part. An existing recipe is preferred, as the built part holds a seed."""
    for name, value in recipe.params.items():
        if isinstance(value, Recipe) and getattr(instance, name, None) is part:
            return value
    return make_recipe(part)


def _tuned_base(recipe: Recipe, tuned: Tunes, inner: Tunes) -> Recipe:
    """The recipe of `inner`, which tunes the base of the algorithm that `tuned` tunes."""
    base = _recipe_of_part(recipe.params["algorithm"], tuned.algorithm, inner.algorithm)
    grid = {key: recipe.params["grid"][f"base__{key}"] for key in inner.grid}
    return recipe.with_params({"algorithm": base, "grid": grid})


def _plain_tuned(recipe: Recipe, tuned: Tunes) -> Recipe | None:
    """A tuned learner without the corrections that a library's own arguments can make."""
    learner = recipe.params["algorithm"]
    plain = reference_of(learner, tuned.algorithm)
    if plain and (grid := _plain_grids(recipe.params["grid"], learner)):
        return recipe.with_params({"algorithm": _stripped(learner), "grid": grid})
    return plain


def _resamples_unseen(recipe: Recipe) -> bool:
    kind = recipe.kind
    return kind.__module__.startswith("imblearn.ensemble") and kind.__name__ not in _PLAIN_ENSEMBLES


def _plain(recipe: Recipe) -> Recipe:
    """A library's model without its corrections.

    A pipeline that is left with one step becomes that step, so that it shares the plain model's
    fit.
    """
    stripped = cast(Recipe, _stripped(recipe))
    steps = stripped.params.get("steps", ())
    return steps[0][1] if len(steps) == 1 and isinstance(steps[0][1], Recipe) else stripped


def _is_sampler(value: object) -> bool:
    return isinstance(value, Recipe) and is_bare_sampler(value.kind)


def _stripped(recipe: object) -> object:
    """The model without class weights, priors, samplers and moved cuts, at any depth."""
    if not isinstance(recipe, Recipe) or not _shows_its_arguments(recipe):
        return recipe
    if recipe.kind.__name__ in _CORRECTING_WRAPPERS:
        return _stripped(_wrapped(recipe))
    params = {key: value for key, value in recipe.params.items() if _is_kept(recipe, key)}
    if "steps" in params:
        params["steps"] = [step for step in params["steps"] if not _is_sampler(step[1])]
    for name in params.keys() & _GRIDS:
        params[name] = _plain_grids(params[name], params.get("estimator"))
    return replace(recipe, kind=_plain_kind(recipe.kind), params=map_leaves(_stripped, params))


def _shows_its_arguments(recipe: Recipe) -> bool:
    return recipe.prototype is None and offers(recipe.kind, HasParams)


def _wrapped(wrapper: Recipe) -> object:
    default = import_module("sklearn.linear_model").LogisticRegression
    return wrapper.params.get("estimator") or make_recipe(default)


def _plain_kind(kind: type) -> type:
    plain = _PLAIN_ENSEMBLES.get(kind.__name__)
    return cast(type, getattr(import_module("sklearn.ensemble"), plain)) if plain else kind


def _is_kept(model: Recipe, argument: str) -> bool:
    plain = _plain_kind(model.kind)
    is_accepted = plain is model.kind or argument in parameters_of(plain)[0]
    return is_accepted and argument not in _CORRECTING_ARGUMENTS


def _plain_grids(given: Params | list[Params], model: object) -> Params | list[Params]:
    """A search's candidates for the stripped `model`, without those that choose a correction."""
    grids = given if isinstance(given, (list, tuple)) else [given]
    samplers = tuple(
        f"{key}__"
        for grid in grids
        for key, values in grid.items()
        if any(map(_is_sampler, leaves(values)))
    )
    plain: list[Params] = [
        {
            "__".join(path): values
            for key, values in grid.items()
            if not f"{key}__".startswith(samplers) and (path := _plain_path(model, key.split("__")))
        }
        for grid in grids
    ]
    return plain if grids is given else plain[0]


def _plain_path(model: object, path: list[str]) -> list[str]:
    """The path of a nested argument after `model` is stripped. Empty if the argument is gone."""
    if not path or not isinstance(model, Recipe):
        return [] if _CORRECTING_ARGUMENTS & {*path} else path
    head, *rest = path
    if model.kind.__name__ in _CORRECTING_WRAPPERS:
        return _plain_path(_wrapped(model), rest) if head == "estimator" else []
    members = [*model.params.get("steps", ()), *model.params.get("estimators", ())]
    part = {**model.params, **dict(members)}.get(head)
    if _is_sampler(part) or not _is_kept(model, head):
        return []
    inner = _plain_path(part, rest)
    return [head, *inner] if inner or not rest else []
