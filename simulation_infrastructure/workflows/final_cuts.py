"""Finds the cut of each recommended model after a comparison, and what that cut achieves."""

import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from algorithms import Threshold
from simulation_infrastructure.analysis.decisions import cut_of_goal
from simulation_infrastructure.analysis.recommendation import Standings, standings
from simulation_infrastructure.executors.time_limit import call_in_time
from simulation_infrastructure.metrics.cases import Confusion
from simulation_infrastructure.metrics.operating_points import Constraint
from simulation_infrastructure.numerics import Bools, Ints
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.planner import plan_algorithms
from simulation_infrastructure.planning.recipes import Variant
from simulation_infrastructure.records.rows import Block, Kept
from simulation_infrastructure.records.study import (
    AlgorithmRecord,
    Counts,
    StudyRecord,
    with_companions_attached,
)
from simulation_infrastructure.replicates.ledger import Job
from simulation_infrastructure.replicates.scoring import tested_cases
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.workflows.deploying import FittedModels, fit_model, tuned_to_goal

if TYPE_CHECKING:
    from simulation_infrastructure.workflows.table_classifier import TableClassifier

_MOST_FOLDS = 20
"""Folds are merged down to this number, because each fold needs a sort of all the other rows."""

StoredCuts = Mapping[tuple[str, str], tuple[float | None, Counts | None]]
"""The `cut` and the `achieved` counts that an earlier run found, by scenario and algorithm."""


def note_final_cuts(
    record: StudyRecord, plans: Sequence[Plan], pool: Pool, stored: StoredCuts
) -> FittedModels:
    """Put the `cut` and the `achieved` counts in the record of each recommended algorithm.

    Return the final models that had to be fitted for this, so that they are not fitted twice.
    With more than two classes, a tuned exponent takes the place of the cut.
    """
    by_name, fitted = {plan.name: plan for plan in plans}, {}
    for table in standings(replace(record, scenarios=with_companions_attached(record.scenarios))):
        if (chosen := table.recommended()) is None:
            continue
        plan, goal = by_name[table.scenario.name], table.goal
        if plan.design.splitting == "test":
            pool.progress.inform(
                f"{chosen.name} is recommended for its result on the test rows, so that result may "
                "be a little too good. The model and its cut are learnt from the training rows only"
            )
        chosen.cut, chosen.achieved = stored.get((plan.name, chosen.name), (None, None))
        chosen.achieved = chosen.achieved or _achieved(table, chosen, plan, pool)
        if goal.constraint and plan.design.splitting != "test":
            chosen.cut = cut_of_goal(goal, table.scenario, chosen)
        elif chosen.cut is None and _needs_a_fit(table, chosen, plan):
            with suppress(Exception, SystemExit):  # The advice can do without the cut.
                model, has_warned = call_in_time(partial(_final_model, record, plan, chosen.name))
                chosen.cut = _cut_of(model, table)
                # A model that warned is fitted again on request, so that the user sees the warning.
                if not has_warned:
                    fitted[chosen.name] = model
    return fitted


def _needs_a_fit(table: Standings, chosen: AlgorithmRecord, plan: Plan) -> bool:
    """Whether the final model must be fitted to learn its cut.

    A cut from theory is known without a fit. It is still read from the model where the fit is
    quick, except with costs for each row, where theory's factor is always 1.
    """
    if plan.n_classes > 2:
        return chosen.role == "tuned"
    is_quick = plan.only([chosen.name]).algorithms[0].step.builder.recipe.is_all_ours
    is_checked = chosen.role == "cut" and is_quick and not table.goal.cost_columns
    return bool(table.goal.constraint) or chosen.role == "tuned" or is_checked


def _cut_of(model: "TableClassifier", table: Standings) -> float | None:
    """The model's cut, or the exponent or the factor on each row's costs that takes its place.

    An infinite factor, which flags no row, gives None.
    """
    threshold = cast(Threshold, model.estimator_)
    if len(table.scenario.design.classes) > 2:
        return threshold.exponent_
    if table.goal.cost_columns:
        return threshold.factor_ if math.isfinite(threshold.factor_) else None
    return model.cut_


def _final_model(record: StudyRecord, plan: Plan, name: str) -> "tuple[TableClassifier, bool]":
    """Fit the final model without showing its warnings, and say whether there were any."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return fit_model(record, [plan], name), bool(caught)


def _achieved(table: Standings, chosen: AlgorithmRecord, plan: Plan, pool: Pool) -> Counts | None:
    """The held-out counts at the goal's own cut, or None if the goal has no cut of its own.

    The algorithm's stored rows cannot give them, because those count its usual decisions.
    """
    goal, kept = table.goal, chosen.kept.get(0)
    if kept is None or not chosen.gives_posteriors:
        return None
    if goal.constraint and (plan.design.is_fixed_split or plan.design.n_folds == 1):
        return _with_inner_folds(table, chosen, plan, pool)
    if goal.constraint:
        fold = np.asarray(tested_cases(plan, 0).fold) % _MOST_FOLDS
        return _counts(kept._replace(label=_by_other_folds(goal.constraint, kept, fold)).confusion)
    if goal.own_cut is not None:
        return _counts(kept._replace(label=kept.p > goal.own_cut).confusion)
    return None


def _by_other_folds(constraint: Constraint, kept: Kept, fold: Ints) -> Bools:
    """Flag each fold's rows by the cut that the other folds' predictions give."""
    flagged = np.zeros(len(fold), np.bool_)
    for number in np.unique(fold):
        cuts = kept.take(np.flatnonzero(fold != number)).cuts
        cut = constraint.cut(cuts)
        flagged |= (fold == number) & (
            kept.p > (constraint.nearest(cuts)[0] if cut is None else cut)
        )
    return flagged


def _with_inner_folds(
    table: Standings, chosen: AlgorithmRecord, plan: Plan, pool: Pool
) -> Counts | None:
    """Run the first repeat again, with the cut chosen on inner folds of each training set."""
    recipe = tuned_to_goal(plan.only([chosen.name]).algorithms[0].step.builder.recipe, table.goal)
    algorithms = plan_algorithms([Variant(recipe, chosen.name)], plan.source, {})
    check = replace(plan, algorithms=algorithms, metrics=(), keep_predictions=0)
    found: list[Counts] = []

    def keep(_: Plan, block: Block) -> list[Job]:
        if not (rows := block.rows[chosen.name]).errors:
            found.append(_counts(rows.confusion()))
        return []

    pool.progress.inform(
        f"choosing the cut of {chosen.name} on inner folds, to see how the cut does on test rows"
    )
    pool.run_jobs([Job(check.with_design(intervals="none"), range(1))], keep)
    return next(iter(found), None)


def _counts(confusion: Confusion) -> Counts:
    tn, fp, fn, tp = confusion.cells.ravel().tolist()
    return Counts(tp, fp, fn, tn)
