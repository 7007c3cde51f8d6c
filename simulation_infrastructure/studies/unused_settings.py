"""The settings of a study that would change nothing, each as a warning."""

from collections.abc import Iterator, Sequence

from simulation_infrastructure.analysis.views import idle_margins
from simulation_infrastructure.common.errors import no_effect, option
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.protocols import HasLibraryTwin, offers
from simulation_infrastructure.studies.study import Study


def idle_settings(study: Study, plans: Sequence[Plan]) -> Iterator[str]:
    yield from idle_margins(study.view, study.metrics)
    if study.view.baseline is not None and all(len(plan.algorithms) == 1 for plan in plans):
        yield no_effect("baseline", f"here: {study.view.baseline} is the only algorithm.")
    if study.intervals not in ("", "none") and study.view.baseline is None:
        yield no_effect("intervals", f"without {option('baseline')} or {option('goal')}.")
    if study.references and not any(plan.measures_iloss for plan in plans):
        yield no_effect("references", f"without iloss. Add that to {option('metrics')}.")
    has_matrix = any(plan.design.classes.costs for plan in plans)
    if has_matrix and not any(metric.reads_cost_matrix for metric in study.metrics):
        yield f"No metric reads the cost matrix. Add cost to {option('metrics')}."
    if any(plan.on_libraries for plan in plans) and not any(map(_has_two_engines, plans)):
        reason = "here: no algorithm or DGP of this study has both a kernel and a library's code."
        yield no_effect("engine", reason)


def _has_two_engines(plan: Plan) -> bool:
    builders = [plan.source.builder, *(step.builder for step in plan.steps)]
    return any(offers(part.kind, HasLibraryTwin) for b in builders for part in b.recipe.walk())
