"""94f323b put a goal's cuts over the first learner alone, and called them Threshold and so on.

With several learners those short names now go to LR's cuts, whatever the order. A stored run keeps
the names that it has.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from simulation_infrastructure.planning.plan import PlannedAlgorithm


def with_stored_cut_names(
    algorithms: Sequence[PlannedAlgorithm], descriptions: Mapping[str, str]
) -> list[PlannedAlgorithm]:
    """`descriptions` holds each stored algorithm's, by its name."""
    planned, names = {algorithm.name for algorithm in algorithms}, dict[str, str]()
    for algorithm in algorithms:
        short = algorithm.name.rpartition("+")[2]
        is_stored_as_short = descriptions.get(short) == repr(algorithm.step.builder.recipe)
        is_cut = algorithm.role in ("cut", "tuned")
        if is_cut and is_stored_as_short and short != algorithm.name and short in planned:
            names |= {algorithm.name: short, short: f"LR+{short}"}
    return [replace(a, name=names.get(a.name, a.name)) for a in algorithms]
