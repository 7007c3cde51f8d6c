"""Which results share a panel of the metrics figure, and where each stands on its axis."""

from collections.abc import Sequence
from typing import NamedTuple

from simulation_infrastructure.errors import InputError, unknown
from simulation_infrastructure.records import AlgorithmRecord, ScenarioRecord
from simulation_infrastructure.reporting.figures.factors import grid_values, label, varying


class Cell(NamedTuple):
    level: str | None
    """None for an algorithm that does not have the factor."""
    scenario: ScenarioRecord
    algorithm: AlgorithmRecord


class Layout(NamedTuple):
    factor: str
    """Empty where the axis lists the scenarios."""
    levels: list[str]
    facets: dict[str, list[Cell]]
    """By title. Nothing is averaged: each setting of the other factors has its own panel."""
    of_algorithms: bool = False


def layout_for(scenarios: Sequence[ScenarioRecord], factor: str | None) -> Layout:
    """By default along the factor with the most levels, a scenario's before an algorithm's."""
    of_scenarios = varying(scenarios)
    of_algorithms = varying([a for scenario in scenarios for a in scenario.algorithms])
    offered = of_scenarios or of_algorithms
    chosen = factor or max(reversed(offered), key=lambda name: len(offered[name]), default="")
    if chosen in of_scenarios:
        if facets := _facets(scenarios, chosen, list(of_scenarios)):
            return Layout(chosen, of_scenarios[chosen], facets)
        if factor:
            raise InputError(
                f"some scenarios have the same {factor} and no other factor tells them apart. "
                "Choose among them with `scenarios`."
            )
    elif chosen in of_algorithms:
        facets = {
            s.name: [
                Cell(label(a.factors[chosen]) if chosen in a.factors else None, s, a)
                for a in s.algorithms
            ]
            for s in scenarios
        }
        return Layout(chosen, of_algorithms[chosen], facets, of_algorithms=True)
    elif factor:
        raise unknown("varying factor", factor, [*of_scenarios, *of_algorithms])
    cells = [Cell(s.name, s, a) for s in scenarios for a in s.algorithms]
    return Layout("", [s.name for s in scenarios], {"": cells})


def _facets(
    scenarios: Sequence[ScenarioRecord], factor: str, factors: Sequence[str]
) -> dict[str, list[Cell]]:
    """Empty where two scenarios would fall on one place."""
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
