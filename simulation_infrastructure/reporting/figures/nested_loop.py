"""One metric over a whole grid, with the factors as steps beneath it."""

import math

import numpy as np
from matplotlib.axes import Axes

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.reporting.figures.factors import grid_values, label, varying
from simulation_infrastructure.reporting.figures.sheet import GREY, Sheet, plain

_MOST_SCENARIOS, _MOST_FACTORS = 1000, 8


def draw(sheet: Sheet, metric: Metric | None = None) -> None:
    factors = varying(sheet.scenarios)
    if len(factors) < 2:
        raise InputError(
            "a nested-loop plot needs scenarios that vary in two factors or more. "
            "Draw 'metrics' instead."
        )
    metric = metric or sheet.main_metric()
    sheet.note(
        f"Each step is the {sheet.statistic} of one scenario. "
        "The grey steps rise through each factor's values in the order listed."
    )
    places = {f: {level: i for i, level in enumerate(found)} for f, found in factors.items()}
    steps = {
        s.name: [places[f].get(label(grid_values(s).get(f, "")), -1) for f in factors]
        for s in sheet.scenarios
    }
    scenarios = sorted(sheet.scenarios, key=lambda scenario: steps[scenario.name])
    if len(scenarios) > _MOST_SCENARIOS:
        # An even sample of the scenarios would break the pattern of the loops.
        sheet.note(f"Showing the first {_MOST_SCENARIOS:,} of {len(scenarios):,} scenarios.")
        scenarios = scenarios[:_MOST_SCENARIOS]
    names = sheet.algorithms(scenarios)
    shown = sheet.capped(list(factors), _MOST_FACTORS, "factors")

    heights = [3.2, 0.45 * len(shown)]
    axes, below = sheet.panels(2, 1, sum(heights) / 2 + 0.2)
    grid = axes.get_gridspec()
    assert grid is not None
    grid.set_height_ratios(heights)
    axes.set(title=plain(sheet.title(metric), 100), xticks=[], xlim=(0, len(scenarios)))
    below.set(xlim=(0, len(scenarios)), ylim=(0.9 - len(shown), 1))
    below.set_axis_off()
    edges, is_empty = np.arange(len(scenarios) + 1), True
    members = [{a.name: a for a in scenario.algorithms} for scenario in scenarios]
    for i, name in enumerate(names):
        values = [
            sheet.estimate(s, by_name[name], metric)[0] if name in by_name else math.nan
            for s, by_name in zip(scenarios, members, strict=True)
        ]
        is_empty &= bool(np.isnan(values).all())
        look, width = sheet.looks[name], 1.2 if len(scenarios) <= 200 else 0.5
        axes.step(edges, [*values, values[-1]], where="post", color=look["color"], lw=width)
        # Staggered, so that the markers of lines that coincide can all be seen.
        every = math.ceil(len(scenarios) / 25)
        x = edges[:-1] + (i + 0.5) / len(names)
        marked = slice(i * every // len(names), None, every)
        axes.plot(x, values, linestyle="", markersize=4, markevery=marked, label=name, **look)
    if is_empty:
        sheet.mark_empty(axes)
    for row, factor in enumerate(shown):
        column = list(factors).index(factor)
        own = [steps[s.name][column] for s in scenarios]
        _draw_factor(below, row, factor, factors[factor], own)
    sheet.algorithm_legend(names)


def _draw_factor(axes: Axes, row: int, factor: str, levels: list[str], steps: list[int]) -> None:
    heights = [0.45 * step / (len(levels) - 1) - row if step >= 0 else math.nan for step in steps]
    axes.step(range(len(steps) + 1), [*heights, heights[-1]], where="post", color=GREY, lw=0.7)
    axes.text(0, 0.56 - row, plain(f"{factor}: {', '.join(levels)}", 110), fontsize=8.5)
