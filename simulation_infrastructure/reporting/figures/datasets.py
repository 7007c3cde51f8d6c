"""Some training rows of each scenario."""

import numpy as np

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.reporting.figures.sheet import Sheet
from simulation_infrastructure.reporting.figures.style import Look

_MOST_SCENARIOS = 24

# Colours that no algorithm has.
_CLASSES: dict[str, Look] = {
    "class 0": {"color": "#aaaaaa", "marker": "."},
    "class 1": {"color": "#882255", "marker": "+"},
}


def draw(sheet: Sheet) -> None:
    sampled = [s for s in sheet.scenarios if {len(row) for row in s.sample} in ({2}, {3})]
    if not sampled:
        raise InputError("there is no dataset to draw: only a simulation's replicate 0 keeps one.")
    sheet.note("Some training rows of replicate 0, in the first two features at most.")
    scenarios = sheet.capped(sampled, _MOST_SCENARIOS, "scenarios")
    for axes, scenario in zip(sheet.scenario_panels(scenarios), scenarios, strict=True):
        sample = np.array(scenario.sample)
        has_two = sample.shape[1] == 3
        x, y = sample[:, 0], sample[:, 1] if has_two else np.arange(len(sample))
        for value, (name, look) in enumerate(_CLASSES.items()):
            chosen = sample[:, -1] == value
            axes.plot(x[chosen], y[chosen], linestyle="", markersize=4.5, label=name, **look)
        axes.set(xlabel="feature 1", ylabel="feature 2" if has_two else "row")
        axes.locator_params(nbins=4)
    sheet.legend(_CLASSES)
