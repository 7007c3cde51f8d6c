"""The replicates behind each estimate, as box plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.colors import to_rgba

from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.reporting.figures.factors import scenario_labels
from simulation_infrastructure.reporting.figures.sheet import (
    GREY,
    Look,
    Sheet,
    metric_title,
    plain,
    spread,
)

_MOST_BOXES, _MOST_SCENARIOS, _MOST_OUTLIERS = 72, 12, 30
# A limited axis reaches so many spans past the medians. It must magnify so many times.
_REACH, _LEAST_GAIN = 2, 3

_Box = dict[str, Any]
"""One sample's quartiles, whiskers and outliers, from matplotlib's `boxplot_stats`."""


def draw(sheet: Sheet, metric: Metric | None = None) -> None:
    if all(len(a.rows) < 2 for scenario in sheet.scenarios for a in scenario.algorithms):
        raise InputError(f"box plots need several replicates. Raise {option('replicates')}.")
    sheet.note(
        "Boxes show the quartiles, whiskers reach up to 1.5 times their range, and the marker is "
        "the mean."
    )
    if not all(scenario.design.is_simulation for scenario in sheet.scenarios):
        sheet.note("Repeats reuse the same rows, so their spread understates the doubt.")
    sheet.note_design()
    names, metrics = sheet.algorithms(sheet.scenarios), sheet.metrics(metric)
    most = min(_MOST_BOXES // len(names), _MOST_SCENARIOS)
    scenarios = sheet.capped(sheet.scenarios, most, "scenarios")
    is_crowded = len(scenarios) * len(names) > 24 or len(scenarios) > 4
    columns = 1 if is_crowded else min(len(metrics), 2)
    room = 100 // columns // len(scenarios)
    header, values = scenario_labels(scenarios)
    labels = ["\n".join(plain(value, room, 3) for value in own) for own in values]
    panels = sheet.panels(len(metrics), columns, 2.8 + 0.14 * max(t.count("\n") for t in labels))
    step = 0.8 / len(names)
    for axes, each in zip(panels, metrics, strict=True):
        axes.use_sticky_edges = False
        boxes, samples = [], []
        for place, scenario in enumerate(scenarios):
            for algorithm in (a for a in scenario.algorithms if a.name in names):
                summary = summarise(scenario, algorithm, each)
                if summary.is_available and summary.n < len(algorithm.rows):
                    sheet.note("Failed and undefined replicates are left out: see the tables.")
                if summary.is_available and summary.n:
                    shift = step * (names.index(algorithm.name) - (len(names) - 1) / 2)
                    look = sheet.looks[algorithm.name]
                    (box,) = boxplot_stats(summary.defined)
                    _draw_box(sheet, axes, box, place + shift, 0.8 * step, look)
                    boxes.append(box)
                    samples.append(summary.defined)
        if samples:
            if isinstance(each.better, float):
                axes.axhline(each.better, color=GREY, linewidth=0.8, linestyle=":")
            _limit_axis(sheet, axes, boxes, np.concatenate(samples), each)
        else:
            sheet.mark_empty(axes)
        axes.set_title(plain(metric_title(each), sheet.title_width, 2))
        axes.set_xticks(range(len(labels)), labels)
        axes.set_xlabel(plain(" / ".join(header), sheet.title_width, 2))
        axes.set_xlim(-0.5, len(labels) - 0.5)
        axes.grid(False, axis="x")
    sheet.algorithm_legend(names)


def _limit_axis(
    sheet: Sheet, axes: Axes, boxes: Sequence[_Box], values: Floats, metric: Metric
) -> None:
    """Leave far values off the scale, if they would flatten the boxes.

    The span is that of the medians or of a typical box's whiskers, since one box can be huge too.
    """
    lengths = [box["whishi"] - box["whislo"] for box in boxes if box["iqr"] > 0]
    if not lengths:
        return
    medians = np.array([box["med"] for box in boxes])
    reach = _REACH * max(np.ptp(medians), np.median(lengths))
    near = values[(medians.min() - reach <= values) & (values <= medians.max() + reach)]
    shown = np.r_[near, medians, [metric.better] * isinstance(metric.better, float)]
    if np.ptp(values) > _LEAST_GAIN * np.ptp(shown) > 0:
        margin = 0.05 * np.ptp(shown)
        low, high = axes.set_ylim(shown.min() - margin, shown.max() + margin)
        count = np.count_nonzero((values < low) | (values > high))
        sheet.note("Boxes and means use all values, so they can leave the scale.")
        sheet.note(f"Off the scale of {metric.name}: {count:,} of {len(values):,} values.")


def _draw_box(sheet: Sheet, axes: Axes, box: _Box, place: float, width: float, look: Look) -> None:
    outliers = sorted(box["fliers"])
    if len(outliers) > _MOST_OUTLIERS:
        sheet.note(f"A box shows at most {_MOST_OUTLIERS} outliers, with the extremes among them.")
    colour = look["color"]
    # Not Axes.bxp, which imports pyplot and so chooses a backend.
    axes.vlines([place] * 2, [box["whislo"], box["q3"]], [box["q1"], box["whishi"]], colour, lw=1)
    axes.bar(place, box["iqr"], width, box["q1"], color=to_rgba(colour, 0.25), edgecolor=colour)
    axes.hlines(box["med"], place - width / 2, place + width / 2, colour)
    axes.plot(place, box["mean"], markersize=4, **look)
    shown = spread(outliers, _MOST_OUTLIERS)
    axes.plot([place] * len(shown), shown, ".", color=colour, markersize=2.5)
