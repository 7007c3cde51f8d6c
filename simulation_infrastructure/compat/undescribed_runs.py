"""Describing the DGPs and algorithms of an earlier run, which did not store their parameters."""

import algorithms
import dgps
from simulation_infrastructure.planning.components import specified_components
from simulation_infrastructure.records.study import Component
from simulation_infrastructure.storage.sources import HASH_MARK

_OURS = {
    f"{package.__name__}:{name}": member
    for package in (algorithms, dgps)
    for name, member in vars(package).items()
    if isinstance(member, type)
}


def known_components(spec: object) -> list[Component]:
    """Describe a specification without importing or running anything that it names."""
    return specified_components(
        spec, lambda at: _OURS.get(at) or at.partition(HASH_MARK)[0].rpartition(":")[2]
    )
