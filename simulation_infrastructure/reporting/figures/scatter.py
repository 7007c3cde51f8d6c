"""The scatter plots, which have a panel for each scenario."""

import math
from itertools import cycle

import numpy as np

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.reporting.classes import class_names
from simulation_infrastructure.reporting.figures.sheet import MOST_PANELS, Look, Sheet

# Colours that no algorithm has. With seven markers, 70 classes get distinct pairs.
_COLOURS = (
    *("#aaaaaa", "#882255", "#117733", "#4477AA", "#EE7733"),
    *("#44AA99", "#AA4499", "#997700", "#222255", "#EE3377"),
)
_MARKERS = ".+x^svD"


def draw_datasets(sheet: Sheet) -> None:
    """Plot some training rows of each scenario."""
    sampled = [s for s in sheet.scenarios if {len(row) for row in s.sample} in ({2}, {3})]
    if not sampled:
        raise InputError("there is no dataset to draw: only a simulation's replicate 0 keeps one.")
    sheet.note("Some training rows of replicate 0, in the first two features at most.")
    scenarios = sheet.capped(sampled, MOST_PANELS, "scenarios")
    names = dict.fromkeys(name for s in scenarios for name in class_names(s.design.classes))
    looks = {
        f"class {name}": Look(color=colour, marker=marker)
        for name, colour, marker in zip(names, cycle(_COLOURS), cycle(_MARKERS))
    }
    for axes, scenario in zip(sheet.scenario_panels(scenarios), scenarios, strict=True):
        sample = np.array(scenario.sample)
        has_two = sample.shape[1] == 3
        x, y = sample[:, 0], sample[:, 1] if has_two else np.arange(len(sample))
        for value, name in enumerate(class_names(scenario.design.classes)):
            chosen, label = sample[:, -1] == value, f"class {name}"
            axes.plot(
                x[chosen], y[chosen], linestyle="", markersize=4.5, label=label, **looks[label]
            )
        axes.set(xlabel="feature 1", ylabel="feature 2" if has_two else "row")
        axes.locator_params(nbins=4)
    sheet.legend(looks)


def draw_tradeoff(sheet: Sheet) -> None:
    """Plot what a correction gains in GM, against what it costs in ILoss."""
    sheet.refuse_spread()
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
            if sheet.recommended.get(scenario.name) == algorithm.name:
                sheet.ring(axes, x, y)
        if not axes.containers:
            sheet.mark_empty(axes)
    sheet.algorithm_legend(names)
