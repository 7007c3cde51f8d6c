"""The grid behind a study's scenarios or algorithms, and its results along one factor."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from simulation_infrastructure.common.errors import InputError, option, unknown
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, grid_suffix

Member = ScenarioRecord | AlgorithmRecord

_DGP = "DGP"


def stem(member: Member) -> str:
    """A member's name without its grid values, or nothing if the name has none."""
    # A study file's own `factors` stand before the grid's, and are not in the name.
    items = list(member.factors.items())
    runs = (items[start:] for start in range(len(items)))
    added = (suffix for run in runs if member.name.endswith(suffix := grid_suffix(dict(run))))
    return next((member.name.removesuffix(suffix) for suffix in added), "")


def grid_values(member: Member) -> Mapping[str, object]:
    """A member's value of each factor. For a scenario, its DGP is the outermost factor."""
    is_scenario = isinstance(member, ScenarioRecord)
    return {_DGP: stem(member), **member.factors} if is_scenario else member.factors


def _levels(values: Iterable[object]) -> list[str]:
    """The distinct values as labels: numbers in rising order, anything else in the order given."""
    distinct = {label(value): value for value in values}
    numbers = {text: value for text, value in distinct.items() if isinstance(value, (int, float))}
    return sorted(numbers, key=numbers.__getitem__) if numbers == distinct else list(distinct)


def label(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def varying(members: Sequence[Member]) -> dict[str, list[str]]:
    """The levels of each factor that has several."""
    seen: dict[str, list[object]] = {}
    for member in members:
        for factor, value in grid_values(member).items():
            if value != "":
                seen.setdefault(factor, []).append(value)
    return {factor: found for factor, values in seen.items() if len(found := _levels(values)) > 1}


def scenario_labels(scenarios: Sequence[ScenarioRecord]) -> tuple[list[str], list[list[str]]]:
    """A header and a label for each scenario: its varying factors, and its name if needed."""
    factors = list(varying(scenarios))
    stubs = [[label(grid_values(s).get(factor, "")) for factor in factors] for s in scenarios]
    are_distinct = len(set(map(tuple, stubs))) == len(stubs)
    if factors and are_distinct and all(map(stem, scenarios)):
        return factors, stubs
    named = [[s.name, *stub] for s, stub in zip(scenarios, stubs, strict=True)]
    return ["scenario", *factors], named


class Cell(NamedTuple):
    level: str | None
    """The factor's value, or None for an algorithm that does not have the factor."""
    scenario: ScenarioRecord
    algorithm: AlgorithmRecord


class FactorAxis(NamedTuple):
    """Which results share a panel of the metrics figure, and where each stands on its axis."""

    factor: str
    """The factor's name, or nothing if the axis lists the scenarios."""
    levels: list[str]
    facets: dict[str, list[Cell]]
    """Each panel's cells, by its title. Each setting of the other factors has its own panel."""
    of_algorithms: bool = False


def axis_for(scenarios: Sequence[ScenarioRecord], factor: str | None) -> FactorAxis:
    """Arrange results along `factor`, or else along the factor with the most levels.

    The default is a factor of the algorithms only if the scenarios have none.
    """
    of_scenarios = varying(scenarios)
    of_algorithms = varying([a for scenario in scenarios for a in scenario.algorithms])
    offered = of_scenarios or of_algorithms
    chosen = factor or max(reversed(offered), key=lambda name: len(offered[name]), default="")
    if chosen in of_scenarios:
        if facets := _facets(scenarios, chosen, list(of_scenarios)):
            return FactorAxis(chosen, of_scenarios[chosen], facets)
        if factor:
            raise InputError(
                f"some scenarios have the same {factor} and no other factor tells them apart. "
                f"Choose among them with {option('scenarios')}."
            )
    elif chosen in of_algorithms:
        facets = {
            s.name: [
                Cell(label(a.factors[chosen]) if chosen in a.factors else None, s, a)
                for a in s.algorithms
            ]
            for s in scenarios
        }
        return FactorAxis(chosen, of_algorithms[chosen], facets, of_algorithms=True)
    elif factor:
        raise unknown("varying factor", factor, [*of_scenarios, *of_algorithms])
    cells = [Cell(s.name, s, a) for s in scenarios for a in s.algorithms]
    return FactorAxis("", [s.name for s in scenarios], {"": cells})


def _facets(
    scenarios: Sequence[ScenarioRecord], factor: str, factors: Sequence[str]
) -> dict[str, list[Cell]]:
    """Each panel's cells, or nothing if two scenarios would be drawn in the same place."""
    placed = [(s, values) for s in scenarios if (values := grid_values(s)).get(factor, "") != ""]
    is_enough = len({label(values[factor]) for _, values in placed}) == len(placed)
    others = [] if is_enough else [name for name in factors if name != factor]
    facets: dict[str, list[Cell]] = {}
    taken = set()
    for scenario, values in placed:
        title = ", ".join(f"{name}={label(values[name])}" for name in others if name in values)
        level = label(values[factor])
        if (title, level) in taken:
            return {}
        taken.add((title, level))
        facets.setdefault(title, []).extend(Cell(level, scenario, a) for a in scenario.algorithms)
    return facets
