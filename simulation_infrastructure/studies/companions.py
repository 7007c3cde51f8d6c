"""The companion that each dataset of a comparison gets, for its intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from dgps.datasets.splits.cross_validation import CrossValidation
from dgps.datasets.splits.resamples import Bootstrap, Halves
from simulation_infrastructure.analysis.resampled import (
    FEWEST_POSITIVES,
)
from simulation_infrastructure.common.designs import Bootstrapped, TableSplit
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.planner import plan_source
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.planning.seeds import dataset_seed

_FOLDS_IN_A_HALF = 5


def companions(plans: Sequence[Plan]) -> Iterator[tuple[Plan, int]]:
    """Each companion with its number of replicates. A dataset with too few positives has none."""
    for plan in plans:
        own: CrossValidation = plan.source.builder.build(0, {})
        table, kind = own.dataset, cast(TableSplit, plan.design).resamples
        if kind is Bootstrapped:
            recipe = make_recipe(Bootstrap, {"dataset": table, "folds": own.folds})
            rows = np.concatenate(Bootstrap(table, own.folds).tested)
        else:
            halves = {"folds": _FOLDS_IN_A_HALF, "first_seed": dataset_seed(plan.seed, 0)}
            recipe = make_recipe(Halves, {"dataset": table, **halves})
            rows = np.arange(len(table.y))
        name = f"{plan.name} [{kind.label}]"
        if any(other.name == name for other in plans):
            raise InputError(f"the intervals of {plan.name!r} need the name {name!r}. Rename that.")
        rare = min((rows[table.y[rows] == label] for label in (0, 1)), key=len)
        if len(rare) >= FEWEST_POSITIVES:
            cases = len(rare if table.groups is None else np.unique(table.groups[rare]))
            companion = replace(plan, name=name, source=plan_source(recipe), keep_predictions=0)
            inherited = {"parent": plan.name, "ranking": plan.design.ranking}
            yield companion.with_design(minority=cases, **inherited), kind.count
