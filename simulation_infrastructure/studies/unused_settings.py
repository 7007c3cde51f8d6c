"""Warnings about the settings of a study that would change nothing."""

from collections.abc import Iterator, Sequence

from simulation_infrastructure.analysis.views import idle_margins
from simulation_infrastructure.common.errors import no_effect, option
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.protocols import HasLibraryTwin, offers
from simulation_infrastructure.records.study import means_own_learner
from simulation_infrastructure.studies.study import Study


def idle_settings(study: Study, plans: Sequence[Plan]) -> Iterator[str]:
    yield from idle_margins(study.view, study.metrics)
    names = {algorithm.name for plan in plans for algorithm in plan.algorithms}
    if has_own_baselines := means_own_learner(study.view.baseline, names):
        yield from _doubts_about_learners(plans)
    elif study.view.baseline is not None and all(len(plan.algorithms) == 1 for plan in plans):
        yield no_effect("baseline", f"here: {study.view.baseline} is the only algorithm.")
    if study.intervals not in ("", "none") and study.view.baseline is None:
        yield no_effect("intervals", f"without {option('baseline')} or {option('goal')}.")
    if study.references and not (has_own_baselines or any(p.measures_iloss for p in plans)):
        yield no_effect("references", f"without iloss. Add iloss to {option('metrics')}.")
    has_matrix = any(plan.design.classes.costs for plan in plans)
    if has_matrix and not any(metric.reads_cost_matrix for metric in study.metrics):
        yield f"No metric reads the cost matrix. Add cost to {option('metrics')}."
    if any(plan.on_libraries for plan in plans) and not any(map(_has_two_engines, plans)):
        reason = "here: every algorithm and DGP of this study runs the same under both engines."
        yield no_effect("engine", reason)


def _doubts_about_learners(plans: Sequence[Plan]) -> Iterator[str]:
    compared = [(p, a) for p in plans for a in p.algorithms if p.uncorrected(a) != a.name]
    if not compared:
        yield no_effect("baseline", "here: no algorithm corrects another.")
    assumed = {a.name: p.uncorrected(a) for p, a in compared if not a.declares_reference}
    for name, first in assumed.items():
        yield (
            f"{name} has no uncorrected() method, so it is compared with the first algorithm, "
            f"{first}. If {first} is not the learner that {name} corrects, add the method, or "
            f"name a reference for {name}."
        )


def _has_two_engines(plan: Plan) -> bool:
    builders = [plan.source.builder, *(step.builder for step in plan.steps)]
    return any(offers(part.kind, HasLibraryTwin) for b in builders for part in b.recipe.walk())
