"""Making a fresh, seeded instance from a recipe. All that can be is decided once, beforehand."""

import copy
from collections.abc import Mapping
from typing import Any

from simulation_infrastructure.planning.recipes import (
    PLAIN,
    Recipe,
    leaves,
    map_leaves,
    parameters_of,
)
from simulation_infrastructure.planning.seeds import algorithm_seed, stream_of
from simulation_infrastructure.planning.specification import seed_text
from simulation_infrastructure.protocols import Supplies

SUPPLIED = tuple(Supplies.__annotations__)


class Builder:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.stream = stream_of(seed_text(recipe))
        params = map_leaves(lambda v: Builder(v) if isinstance(v, Recipe) else v, recipe.params)
        self._fixed = {key: value for key, value in params.items() if _is_immutable(value)}
        self._fresh = {key: value for key, value in params.items() if key not in self._fixed}
        if recipe.prototype is not None:
            self._fresh = {
                key: value
                for key, value in params.items()
                if any(isinstance(leaf, Builder) for leaf in leaves(value))
            }
        accepted, is_open = parameters_of(recipe.kind)
        is_unseeded = params.get("random_state") is None
        self._takes_seed = is_unseeded and "random_state" in accepted and recipe.prototype is None
        self._may_hold_seed = is_unseeded and (is_open or recipe.prototype is not None)
        self._supplied = [name for name in SUPPLIED if name in accepted and name not in params]

    def build(self, key: int, supplies: Mapping[str, object]) -> Any:
        """`key` identifies the replicate and the fold."""
        arguments = self._fixed.copy()
        for name, value in self._fresh.items():
            if type(value) is Builder:
                arguments[name] = value.build(key, supplies)
            else:
                arguments[name] = map_leaves(lambda leaf: _fresh(leaf, key, supplies), value)
        if self.recipe.prototype is None:
            if self._takes_seed:
                arguments["random_state"] = algorithm_seed(key, self.stream)
            for name in self._supplied:
                if name in supplies:
                    arguments[name] = supplies[name]
            instance = self.recipe.kind(**arguments)
        else:
            instance = copy.deepcopy(self.recipe.prototype)
            vars(instance).update({name: arguments[name] for name in self._fresh})
        if self._may_hold_seed and getattr(instance, "random_state", 0) is None:
            instance.random_state = algorithm_seed(key, self.stream)
        return instance


def _is_immutable(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_immutable, value))
    return type(value) in PLAIN


def _fresh(leaf: object, key: int, supplies: Mapping[str, object]) -> object:
    if type(leaf) in PLAIN:
        return leaf
    return leaf.build(key, supplies) if isinstance(leaf, Builder) else copy.deepcopy(leaf)
