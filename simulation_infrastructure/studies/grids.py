"""Factorial grids over the arguments of DGPs and algorithms."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.planning.containers import PLAIN
from simulation_infrastructure.planning.recipes import Recipe, Variant, make_recipe
from simulation_infrastructure.scenarios import SimulationScenario

MOST_SCENARIOS = 10_000
MOST_ALGORITHMS = 1_000
MOST_PAIRS = 200_000


def check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"this makes {count:,} {what}, and the limit is {limit:,}. "
            "Use fewer grid values, or split the study."
        )


def combinations(grid: Mapping[str, object]) -> list[dict[str, object]]:
    """Every choice of one value for each key. The last key varies fastest."""
    levels = {}
    for key, values in grid.items():
        if isinstance(values, (str, Mapping)) or not isinstance(values, Iterable):
            raise InputError(f"the grid's {key} must be a list of values, got {values!r}.")
        levels[key] = list(itertools.islice(values, 100 * MOST_SCENARIOS))
        if not levels[key]:
            raise InputError(f"the grid's {key} is empty. Give at least one value.")
    check_size(math.prod(map(len, levels.values())), MOST_SCENARIOS, "combinations")
    for key, values in levels.items():
        if len({str(label(value)) for value in values}) < len(values):
            raise InputError(f"the grid's {key} repeats a value: {values!r}. List each value once.")
    return [
        dict(zip(levels, chosen, strict=True)) for chosen in itertools.product(*levels.values())
    ]


def label(value: Any) -> object:
    """A grid value as it is shown in a name or a column."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if type(value) is float:
        return float(f"{value:.12g}")
    if type(value) in PLAIN:
        return value
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(str(label(item)) for item in value)}]"
    if hasattr(value, "fit") and not isinstance(value, type):
        return repr(make_recipe(value))
    return getattr(value, "__name__", None) or repr(value)


def vary(variant: Variant, grid: Mapping[str, object]) -> list[Variant]:
    return [
        Variant(
            variant.recipe.with_params(chosen),
            variant.name,
            {**variant.factors, **{key: label(value) for key, value in chosen.items()}},
            variant.reference,
            variant.usual_name,
        )
        for chosen in combinations(grid)
    ]


def cross(
    dgps: Sequence[Variant], algorithms: Sequence[Variant], replicates: int
) -> list[SimulationScenario]:
    """A scenario for each DGP, with all the algorithms."""
    check_size(len(dgps), MOST_SCENARIOS, "scenarios")
    check_size(len(algorithms), MOST_ALGORITHMS, "algorithms")
    check_size(len(dgps) * len(algorithms), MOST_PAIRS, "pairs of a scenario and an algorithm")
    return [
        SimulationScenario(
            dgp.titled(dgp.name or default_name(dgp.recipe)),
            dgp.recipe,
            algorithms=algorithms,
            n_simulations=replicates,
            factors=dgp.factors,
        )
        for dgp in dgps
    ]


def default_name(recipe: Recipe) -> str:
    name = getattr(recipe.prototype or recipe.kind, "name", None)
    return name if isinstance(name, str) else recipe.kind.__name__
