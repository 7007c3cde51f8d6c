"""What a correction gains in GM, against what it costs in ILoss."""

import math

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.metrics.catalog import BUILT_IN
from simulation_infrastructure.reporting.figures.sheet import (
    MOST_PANELS,
    Sheet,
    mark_empty,
)


def draw(sheet: Sheet) -> None:
    # GM comes from the counts, which every run has.
    gm, iloss = BUILT_IN["gm"], BUILT_IN["iloss"]
    if all(metric.name != iloss.name for metric in sheet.record.metrics):
        raise InputError("the trade-off needs iloss among the study's metrics.")
    offering = [s for s in sheet.scenarios if any(s.offers(a, iloss) for a in s.algorithms)]
    if not offering:
        raise InputError("the trade-off needs iloss, and no algorithm here has predict_proba.")
    sheet.note("Up and to the left is better. Each panel has its own scales.")
    sheet.note_estimates()
    scenarios = sheet.capped(offering, MOST_PANELS, "scenarios")
    names = sheet.algorithms(scenarios)
    for axes, scenario in zip(sheet.scenario_panels(scenarios), scenarios, strict=True):
        axes.set(xlabel="iloss", ylabel="gm")
        axes.margins(0.1)
        for algorithm in (a for a in scenario.algorithms if a.name in names):
            (x, across), (y, up) = (sheet.estimate(scenario, algorithm, m) for m in (iloss, gm))
            if math.isnan(x + y):
                sheet.note("An algorithm with no value of either metric is left out.")
                continue
            look = sheet.looks[algorithm.name]
            # Hollow, so that algorithms that agree show through each other.
            axes.errorbar(
                x, y, up, across, mfc="none", mew=1.4, ms=7, lw=1, label=algorithm.name, **look
            )
        if not axes.containers:
            mark_empty(axes)
    sheet.algorithm_legend(names)
