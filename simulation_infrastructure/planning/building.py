"""Making a fresh, seeded instance from a recipe, with as much as possible decided in advance."""

import copy
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from simulation_infrastructure.planning.containers import PLAIN, leaves, map_leaves
from simulation_infrastructure.planning.copying import Copier
from simulation_infrastructure.planning.global_random import Guard
from simulation_infrastructure.planning.recipes import Recipe, parameters_of
from simulation_infrastructure.planning.seeds import algorithm_seed, stream_of
from simulation_infrastructure.planning.specification import seed_text
from simulation_infrastructure.protocols import HasParams, Params, Supplies, offers

SUPPLIED = tuple(Supplies.__annotations__)


class _Spellings(NamedTuple):
    """A library's other names for `random_state`, and its names for a number of threads."""

    seeds: tuple[str, ...] = ()
    threads: tuple[str, ...] = ()


# Unless they are told otherwise, these libraries use every core, in each worker.
_SPELLINGS = {
    "catboost": _Spellings(("random_seed",), ("thread_count",)),
    "lightgbm": _Spellings(
        ("seed", "random_seed"), ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads")
    ),
    "xgboost": _Spellings(("seed",), ("n_jobs", "nthread")),
}


class Builder:
    """Makes a fresh, seeded instance of one recipe for each fit.

    `cautions` warns of parts that cannot be seeded. `is_guarded` is passed on to the builders
    of nested models.
    """

    def __init__(self, recipe: Recipe, is_guarded: bool | None = None) -> None:
        self.recipe = recipe
        self.stream = stream_of(seed_text(recipe))
        guarded = Guard(recipe).is_needed is not False if is_guarded is None else is_guarded
        self.cautions: list[str] = []
        places = (f"{self.stream} {position}" for position in count())

        def maker(leaf: object) -> object:
            if type(leaf) in PLAIN:
                return leaf
            made = (
                Builder(leaf, guarded)
                if isinstance(leaf, Recipe)
                else Copier(leaf, next(places), guarded)
            )
            self.cautions += made.cautions
            return made

        params = given = recipe.params
        self._prototype = None
        if recipe.prototype is not None:
            params = {k: v for k, v in given.items() if any(type(x) is Recipe for x in leaves(v))}
            self._prototype = Copier(_to_copy(recipe), next(places), guarded, is_model=True)
            if offers(recipe.prototype, HasParams) and _spellings(recipe.kind).threads:
                given = dict(recipe.prototype.get_params(deep=False))
        self._fixed = {key: value for key, value in params.items() if _is_immutable(value)}
        # Sorted, so that a part's seed does not depend on the order in which arguments were given.
        self._fresh = {k: map_leaves(maker, params[k]) for k in sorted(params.keys() - self._fixed)}

        seeds, threads = _spellings(recipe.kind)
        accepted, is_open = parameters_of(recipe.kind)
        is_unseeded = _gives_none(given, ("random_state", *seeds))
        self._takes_seed = is_unseeded and "random_state" in accepted and recipe.prototype is None
        self._may_hold_seed = is_unseeded and (is_open or recipe.prototype is not None)
        self._supplied = [name for name in SUPPLIED if name in accepted and name not in params]
        if any(_unseeds(value) for value in params.values()):
            self.cautions.append(
                "its grid sets a random_state to None, so the results differ from run to run. "
                "Put a whole number in place of None."
            )
        self._one_thread = {threads[0]: 1} if threads and _gives_none(given, threads) else {}

    def build(self, key: int, supplies: Mapping[str, object]) -> Any:
        """Make an instance, seeded from `key`, which identifies the replicate and the fold."""
        arguments = self._fixed.copy()
        for name, value in self._fresh.items():
            if type(value) is Builder:
                arguments[name] = value.build(key, supplies)
            else:
                arguments[name] = map_leaves(lambda leaf: _fresh(leaf, key, supplies), value)
        if self._prototype is None:
            if self._takes_seed:
                arguments["random_state"] = algorithm_seed(key, self.stream)
            for name in self._supplied:
                if name in supplies:
                    arguments[name] = supplies[name]
            instance: Any = self.recipe.kind(**arguments)
        else:
            instance = self._prototype.build(key, supplies)
            for name, value in arguments.items():
                vars(instance)[name] = value
        if self.recipe.settings:
            vars(instance).update(copy.deepcopy(self.recipe.settings))
        if self._one_thread:
            instance.set_params(**self._one_thread)
        if self._may_hold_seed and getattr(instance, "random_state", 0) is None:
            instance.random_state = algorithm_seed(key, self.stream)
        return instance

    def seeds(self, keys: Sequence[int]) -> list[int]:
        """The `random_state` that `build` would give one of our classes for each key."""
        if self._takes_seed:
            return [algorithm_seed(key, self.stream) for key in keys]
        return [self.recipe.params.get("random_state", 0)] * len(keys)


def _spellings(kind: type) -> _Spellings:
    libraries = (owner.__module__.partition(".")[0] for owner in kind.__mro__)
    return next((_SPELLINGS[name] for name in libraries if name in _SPELLINGS), _Spellings())


def _to_copy(recipe: Recipe) -> object:
    """The model to copy. A fitted booster loses its fit, or it would refuse new arguments."""
    if recipe.kind.__module__.partition(".")[0] not in _SPELLINGS:
        return recipe.prototype
    from sklearn.base import clone

    return clone(recipe.prototype)


def _gives_none(params: Params, names: tuple[str, ...]) -> bool:
    return all(params.get(name) is None for name in names)


def _unseeds(grid: object) -> bool:
    """Whether a search's grid sets a random_state to None, which undoes the seeding."""
    return any(
        str(name).rpartition("__")[2] == "random_state" and any(v is None for v in leaves(values))
        for part in (grid if type(grid) is list else [grid])
        if type(part) is dict
        for name, values in part.items()
    )


def _is_immutable(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_immutable, value))
    return type(value) in PLAIN


def _fresh(leaf: object, key: int, supplies: Mapping[str, object]) -> object:
    return leaf.build(key, supplies) if isinstance(leaf, (Builder, Copier)) else leaf
