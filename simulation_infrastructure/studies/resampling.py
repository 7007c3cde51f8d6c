"""The companion that each dataset of a comparison gets, for its intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dgps.datasets.halves import Bootstrap, Halves
from simulation_infrastructure.analysis.resampled import (
    BOOTSTRAPS,
    FEWEST_POSITIVES,
    FOLDS_IN_A_HALF,
    HALVINGS,
)
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.planning.plan import Plan, plan_source
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.planning.seeds import dataset_seed
from simulation_infrastructure.records import BOOTSTRAPPED


def companions(plans: Sequence[Plan]) -> Iterator[tuple[Plan, int]]:
    """Each with its number of replicates. A dataset with too few positives has none."""
    for plan in plans:
        own = plan.source.builder.recipe.params
        table = plan.source.builder.build(0, {}).dataset
        if plan.source.splitting in BOOTSTRAPPED:
            recipe, title, count = make_recipe(Bootstrap, own), "bootstrap", BOOTSTRAPS
            y = table.y[np.concatenate(Bootstrap(**own).tested)]
        else:
            first = dataset_seed(plan.seed, 0)
            arguments = {"dataset": table, "folds": FOLDS_IN_A_HALF, "first_seed": first}
            recipe, title, count, y = (
                make_recipe(Halves, arguments),
                "halves",
                2 * HALVINGS,
                table.y,
            )
        name, minority = f"{plan.name} [{title}]", int(np.bincount(y, minlength=2).min())
        if any(other.name == name for other in plans):
            raise InputError(f"the intervals of {plan.name!r} need the name {name!r}. Rename that.")
        if minority >= FEWEST_POSITIVES:
            source = plan_source(recipe)
            yield (
                replace(plan, name=name, source=source, parent=plan.name, minority=minority),
                count,
            )
