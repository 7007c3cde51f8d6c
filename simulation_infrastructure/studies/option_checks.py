"""Refusing the options and metrics that a scenario's data cannot support."""

from collections.abc import Sequence

from simulation_infrastructure.common.designs import Intervals
from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.protocols import tags_of


def check_options(plan: Plan, metrics: Sequence[Metric], points: int, intervals: Intervals) -> None:
    """Refuse the options of a study that do not suit this scenario."""
    if points and not plan.source.knows_truth:
        raise InputError(
            f"{option('test_on', 'population')} needs the true posterior, and this DGP has no "
            "method true_posterior(X). Add the method, or leave out "
            f"{option('test_on')} to score on a test sample."
        )
    if intervals == "halves" and plan.design.is_fixed_split:
        split = option(plan.design.splitting)
        raise InputError(
            f"{option('intervals', 'halves')} splits the rows at random, but {split} fixes which "
            f"rows are tested. Use {option('intervals', 'bootstrap')}."
        )
    for objective in _own_objectives(plan) if plan.design.is_weighted else ():
        objective.require_weights()
    for metric in metrics:
        metric.require_defined(plan.design.classes)
        if plan.design.is_weighted or points:
            metric.require_weights()
        if metric.cost_columns and "amounts" not in plan.source.known_facts:
            raise InputError(
                f"{metric.name} reads a column of a table, so it works only with compare. "
                "Give the costs as numbers, as in cost(fn=20)."
            )


def _own_objectives(plan: Plan) -> list[Metric]:
    """The user's functions that the cuts and rules are tuned for."""
    parts = (part for step in plan.steps for part in step.builder.recipe.walk())
    given = [part.params.get("objective") for part in parts if tags_of(part.kind).takes_objective]
    return [resolve_metrics([objective])[0] for objective in given if callable(objective)]


def no_stopping(name: str) -> InputError:
    return InputError(
        f"{option(name)} is for simulations: cross-validation has no MCSE to run until. Its "
        "repeats reuse the same rows, so more repeats cannot make up for a small table. "
        f"Set the repeats with {option('replicates')}, and get intervals with {option('baseline')}."
    )
