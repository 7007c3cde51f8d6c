"""The names that release 94f323b gave to a goal's cuts.

That release moved the cut of the first learner only, and used short names such as Threshold. With
several learners, the short names now belong to LR's cuts, in any order of the learners. A stored
run keeps the names that it has.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from simulation_infrastructure.planning.plan import PlannedAlgorithm


def with_stored_cut_names(
    algorithms: Sequence[PlannedAlgorithm], descriptions: Mapping[str, str]
) -> list[PlannedAlgorithm]:
    """Rename the planned cuts to match a stored run.

    `descriptions` holds the description of each stored algorithm, by the algorithm's name.
    """
    planned, names = {algorithm.name for algorithm in algorithms}, dict[str, str]()
    for algorithm in algorithms:
        short = algorithm.name.rpartition("+")[2]
        is_stored_as_short = descriptions.get(short) == repr(algorithm.step.builder.recipe)
        is_cut = algorithm.role in ("cut", "tuned")
        if is_cut and is_stored_as_short and short != algorithm.name and short in planned:
            names |= {algorithm.name: short, short: f"LR+{short}"}
    return [replace(a, name=names.get(a.name, a.name)) for a in algorithms]
