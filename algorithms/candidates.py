"""Building a model for each combination in a grid of an algorithm's arguments."""

import inspect
import itertools
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from algorithms.foreign_models import copy_of
from algorithms.samplers import Resampled
from simulation_infrastructure.common.errors import InputError, first_few, unknown
from simulation_infrastructure.protocols import HasParams, Params, Sampler, is_built_in, offers

Grid = dict[str, list[Any]]

_MOST_CANDIDATES = 1000
_MOST_NAMED = 5


def checked_grid(grid: object) -> Grid:
    """Check the grid and sort its names, so that the order of writing them has no effect."""
    if not (isinstance(grid, Mapping) and grid and all(isinstance(key, str) for key in grid)):
        raise InputError(
            f"the grid must list values by argument, as in {{'k_neighbors': [3, 5]}}, got {grid!r}."
        )
    checked = {key: _checked_values(key, grid[key]) for key in sorted(grid)}
    if (count := math.prod(map(len, checked.values()))) > _MOST_CANDIDATES:
        raise InputError(
            f"the grid has {count:,} combinations, and the limit is {_MOST_CANDIDATES:,}. "
            "Use fewer values."
        )
    return checked


def _checked_values(key: str, given: object) -> list[Any]:
    if key.rpartition("__")[2] == "base":
        raise InputError(
            f"the grid cannot choose the {key}, because a tuned correction is compared with a "
            "single plain learner. Tune the correction separately for each learner, or tune the "
            "arguments of one learner, as in base__C."
        )
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(given, str) or not isinstance(given, Sequence) or not given:
        raise InputError(f"the grid's {key} must be a list of at least one value, got {given!r}.")
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    if len(set(map(repr, values))) < len(values):
        raise InputError(f"the grid's {key} repeats a value: {values!r}. List each once.")
    return values


def choices_in(grid: Grid) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def required_arguments(kind: type, grid: Grid) -> Params:
    """Return the grid's first value for each argument that has no default."""
    parameters = inspect.signature(kind).parameters.values()
    return {p.name: grid[p.name][0] for p in parameters if p.default is p.empty and p.name in grid}


def candidate(model: object, choice: Params, seed: int | None) -> Any:
    """Return an unfitted copy of the model with the arguments in `choice`.

    Each part of the model that has no seed gets `seed`.
    """
    chosen = _with_arguments(model, choice)
    unseeded = [] if seed is None else list(_unseeded(chosen))
    return _with_arguments(chosen, dict.fromkeys(unseeded, seed)) if unseeded else chosen


def _with_arguments(model: Any, changes: Params) -> Any:
    if offers(model, HasParams) and hasattr(model, "set_params"):
        return _library_model_with(model, changes)
    arguments = _arguments_of(model)
    if not is_built_in(type(model)):
        _warn_of_lost_attributes(model, type(model)(**_arguments_of(model)), arguments)
    nested: dict[str, dict[str, object]] = {}
    for key, value in changes.items():
        name, _, inner = key.partition("__")
        if name not in arguments and isinstance(model, Resampled):
            name, inner = "sampler", key
        if name not in arguments:
            raise unknown(f"argument of {type(model).__name__}", name, arguments)
        if inner:
            nested.setdefault(name, {})[inner] = value
        else:
            arguments[name] = value
    for name, own in nested.items():
        if not _is_model(arguments[name]):
            inner = next(iter(own))
            raise InputError(
                f"the grid names {name}__{inner}, but {name} is {arguments[name]!r}, which has no "
                f"arguments to tune. To tune {name} itself, leave out __{inner}."
            )
        arguments[name] = _with_arguments(arguments[name], own)
    # The constructor runs again, because it may check its arguments or compute from them.
    return type(model)(**arguments)


def _library_model_with(model: Any, changes: Params) -> Any:
    known = model.get_params()
    for key in changes:
        # A grid may replace a step of a pipeline, and then set the new step's arguments.
        if key not in known and key.partition("__")[0] not in changes.keys() - {key}:
            raise unknown(f"argument of {type(model).__name__}", key, known)
    fresh = copy_of(model)
    _warn_of_lost_attributes(model, fresh, known)
    return fresh.set_params(**{key: copy_of(value) for key, value in changes.items()})


def _warn_of_lost_attributes(model: object, fresh: object, arguments: Params) -> None:
    """Warn of the attributes in which `model` differs from `fresh`, a copy built from arguments.

    The model's name and the results of an earlier fit do not count.
    """
    kept = getattr(fresh, "__dict__", {})
    lost = [
        name
        for name, value in getattr(model, "__dict__", {}).items()
        if name not in (*arguments, "name") and not name.endswith("_")
        if name not in kept or _without_addresses(value) != _without_addresses(kept[name])
    ]
    if lost:
        warnings.warn(
            f"tuning builds each {type(model).__name__} again from its arguments, so any attribute "
            f"that was set later is lost: {first_few(lost, _MOST_NAMED)}. Make each such attribute "
            "an argument of the constructor",
            stacklevel=2,
        )


def _without_addresses(value: object) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))


def _arguments_of(model: object) -> dict[str, Any]:
    kind = type(model)
    names = list(inspect.signature(kind).parameters)
    for name in names:
        if not hasattr(model, name):
            raise InputError(
                f"{kind.__name__} cannot be tuned, because it does not store its argument {name} "
                "as an attribute. Give the constructor only named arguments, and store each under "
                "its own name, as in self.depth = depth."
            )
    arguments = {name: getattr(model, name) for name in names}
    return arguments if is_built_in(kind) else {k: copy_of(v) for k, v in arguments.items()}


def _unseeded(model: object) -> Iterator[str]:
    """Yield the name of each `random_state` argument that is None, such as base__random_state."""
    if offers(model, HasParams):
        arguments = model.get_params()
    else:
        arguments = {n: getattr(model, n, 0) for n in inspect.signature(type(model)).parameters}
        for name, part in arguments.items():
            if _is_model(part):
                yield from (f"{name}__{key}" for key in _unseeded(part))
    for key, value in arguments.items():
        if key.rpartition("__")[2] == "random_state" and value is None:
            yield key


def _is_model(value: object) -> bool:
    return not isinstance(value, type) and (hasattr(value, "fit") or offers(value, Sampler))
