"""The grid behind a study's scenarios or algorithms."""

from collections.abc import Iterable, Sequence
from typing import Any

from simulation_infrastructure.records import AlgorithmRecord, ScenarioRecord

Member = ScenarioRecord | AlgorithmRecord

_DGP = "DGP"


def stem(member: Member) -> str:
    """The name without the grid values that were added to it. Empty where none were."""
    starts = [member.name.find(f"{factor}=") for factor in member.factors]
    found = [start for start in starts if start >= 0]
    return member.name[: min(found)].rstrip(" ,([") if found else ""


def grid_values(member: Member) -> dict[str, Any]:
    """Where several DGPs have a grid, which one it is counts as the outermost factor."""
    is_scenario = isinstance(member, ScenarioRecord)
    return {_DGP: stem(member), **member.factors} if is_scenario else member.factors


def levels(values: Iterable[Any]) -> list[str]:
    """As labels: numbers in rising order, and anything else in the order given."""
    distinct = list({label(value): value for value in values}.values())
    if all(isinstance(value, (int, float)) for value in distinct):
        distinct.sort()
    return [label(value) for value in distinct]


def label(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def varying(members: Sequence[Member]) -> dict[str, list[str]]:
    """The levels of each factor that has several."""
    seen: dict[str, list[Any]] = {}
    for member in members:
        for factor, value in grid_values(member).items():
            if value != "":
                seen.setdefault(factor, []).append(value)
    return {factor: found for factor, values in seen.items() if len(found := levels(values)) > 1}
