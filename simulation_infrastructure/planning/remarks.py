"""The notes and warnings that the user should see before a run starts."""

import textwrap
from collections.abc import Sequence

from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.planning.plan import Plan


def remark_on(plans: Sequence[Plan], progress: Progress) -> None:
    for remarks in dict.fromkeys(plan.source.remarks[:2] for plan in plans):
        for lines, tell in zip(remarks, (progress.explain, progress.warn), strict=True):
            for line in lines:
                tell(line)
    for plan in plans:
        for form in sorted({a.step.form for a in plan.algorithms} - {"encoded"}):
            takers = ", ".join(a.name for a in plan.algorithms if a.step.form == form)
            state = "imputed and scaled" if form == "scaled" else "not imputed, scaled or encoded"
            columns = textwrap.shorten(", ".join(plan.source.columns), 2000)
            progress.explain(
                f"{plan.name}: The features go to {takers} as a data frame, {state}. Its columns "
                f"are: {columns}"
            )
    holders = [(f"scenario {plan.name!r}", plan.source.builder) for plan in plans]
    holders += [(a.name, a.step.builder) for plan in plans for a in plan.algorithms]
    for caution, name in {c: n for n, builder in holders[::-1] for c in builder.cautions}.items():
        progress.warn(f"{name}: {caution}")
    with_two = (plan for plan in plans if plan.n_classes == 2)
    if names := [plan.name for plan in with_two if plan.source.first_class_weight < 0.5]:
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        progress.warn(
            f"class 1 is the majority in scenario {names[0]!r}{more}, yet precision, recall and F1 "
            "are for class 1. If the rare class is the one of interest, swap the classes."
        )
