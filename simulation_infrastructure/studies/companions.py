"""The companion scenario of each table in a comparison, which resamples it for intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dgps.datasets.splits.cross_validation import CrossValidation
from dgps.datasets.splits.resamples import Bootstrap, Halves
from simulation_infrastructure.analysis.resampled import FEWEST_POSITIVES
from simulation_infrastructure.common.designs import RESAMPLES, Intervals
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.planner import plan_source
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.planning.seeds import dataset_seed

_FOLDS_IN_A_HALF = 5


def with_intervals_settled(plan: Plan, shown: Sequence[Metric], usual: Intervals) -> Plan:
    """Choose between halves and the bootstrap.

    Halves fit each learner ten times as often, which is quick enough only for built-in learners.
    """
    if chosen := plan.design.intervals or usual:
        return plan.with_design(intervals=chosen)
    learners = (a.reference if a.declares_reference else a.step for a in plan.algorithms)
    is_quick = all(learner.builder.recipe.is_all_ours for learner in learners)
    # A bootstrap makes no fits, so it gives no interval for a Trial's metric or a fit's time.
    needs_fits = any(metric.needs == TRIAL or metric.why_no_interval for metric in shown)
    is_halved = (is_quick or needs_fits) and not plan.design.is_fixed_split
    return plan.with_design(intervals="halves" if is_halved else "bootstrap")


def companions(plans: Sequence[Plan]) -> Iterator[tuple[Plan, int]]:
    """Yield each companion and its number of replicates. A table with few positives has none."""
    for plan in (plan for plan in plans if plan.design.intervals in RESAMPLES):
        own: CrossValidation = plan.source.builder.build(0, {})
        table, design = own.dataset, plan.design
        arguments: dict[str, Any] = {"dataset": table}
        if not design.is_fixed_split:
            arguments["first_seed"] = dataset_seed(plan.seed, 0)
        if design.intervals == "bootstrap":
            arguments |= {"folds": own.folds, "splitter": own.splitter}
            recipe = make_recipe(Bootstrap, arguments)
            rows = np.unique(np.concatenate(Bootstrap(**arguments).tested))
        else:
            recipe = make_recipe(Halves, arguments | {"folds": _FOLDS_IN_A_HALF})
            rows = np.arange(len(table.y))
        name = f"{plan.name} [{design.intervals}]"
        if any(other.name == name for other in plans):
            raise InputError(
                f"imbsim stores the intervals of {plan.name!r} under the name {name!r}, and one "
                f"of your tables has that name. Rename the table {name!r}."
            )
        rare = min((rows[table.y[rows] == label] for label in range(plan.n_classes)), key=len)
        if len(rare) >= FEWEST_POSITIVES:
            cases = len(rare if table.groups is None else np.unique(table.groups[rare]))
            companion = replace(plan, name=name, source=plan_source(recipe), keep_predictions=0)
            companion = companion.with_design(
                parent=plan.name, minority=cases, ranking=design.ranking, intervals=design.intervals
            )
            yield companion, RESAMPLES[design.intervals].count
