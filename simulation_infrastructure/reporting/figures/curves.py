"""The curves of kept predictions, which have a panel for each scenario or for each class."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from simulation_infrastructure.analysis import curves
from simulation_infrastructure.analysis.curves import Curve
from simulation_infrastructure.analysis.decisions import brings_a_cut, decided, goal_of
from simulation_infrastructure.common.errors import InputError, listed, located
from simulation_infrastructure.metrics.cases import Confusion
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.rows import Kept
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.reporting.figures.sheet import GREY, MOST_PANELS, Sheet

_STEPS, _THRESHOLDS = 200, 100
_FEWEST_BINS, _MOST_BINS, _POSITIVES_IN_A_BIN = 4, 10, 10
_RARE = 0.2
# The decision curve ends where the threshold's odds are so many times those of the prevalence.
_ODDS_SPAN = 12
_DASH_POINTS = 7.0
_MOST_NAMED = 6
_YELLOW = "#F0E442"
# Curves this close look like one. It is a share of a panel's side, about the width of two lines.
_INDISTINCT = 0.015


class _Panel(NamedTuple):
    axes: Axes
    scenario: ScenarioRecord
    number: int
    """The number of the class that is drawn against the rest."""
    kept: dict[str, Kept]
    """The predictions of every algorithm that kept any, for all classes."""
    curved: dict[str, Kept]
    """The predictions for this class alone, of the algorithms that can have a curve."""
    prevalence: float


def draw_calibration(sheet: Sheet, label: str | None) -> None:
    sheet.note(
        "Each point is a group of rows, between quantiles of the predicted probabilities. "
        "Below the dotted line, a model overstates the risk."
    )
    for axes, scenario, _, _, curved, prevalence in _panels(sheet, label, needs_posteriors=True):
        positives = min(int(kept.y.sum()) for kept in curved.values())
        bins = min(max(positives // _POSITIVES_IN_A_BIN, _FEWEST_BINS), _MOST_BINS)
        drawn = {name: curves.calibration(kept, bins) for name, kept in curved.items()}
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, zorder=1)
        is_named = label is not None or len(scenario.design.classes) > 2
        share = "share in the class" if is_named else "share of positives"
        axes.set(xlabel="mean predicted probability", ylabel=share)
        low = -0.02
        if prevalence < _RARE:
            sheet.note("For a rare class, the axes are logarithmic from their second tick.")
            power = int(np.floor(np.log10(prevalence / 3)))
            ticks, low = [0, *10.0 ** np.arange(power, 1)], -0.15 * 10.0**power
            axes.set_xscale("symlog", linthresh=ticks[1], linscale=0.5)
            axes.set_yscale("symlog", linthresh=ticks[1], linscale=0.5)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
                axis.set_minor_locator(NullLocator())
        axes.set(xlim=(low, 1.02), ylim=(low, 1.02))
        _draw_curves(sheet, axes, scenario, drawn, marks=bins)


def draw_decision(sheet: Sheet) -> None:
    with_two = [scenario for scenario in sheet.scenarios if len(scenario.design.classes) == 2]
    if not with_two:
        raise InputError(
            "net benefit is defined for two classes, and there are "
            f"{len(sheet.scenarios[0].design.classes)}. Draw 'confusion' instead."
        )
    sheet.note_left_out(with_two, "which have more than two classes")
    sheet.scenarios = with_two
    sheet.note(
        "Net benefit of treating the rows whose probability reaches the threshold, whatever the "
        "algorithm's own cut. Higher is better. Grey dashes treat all, and grey dots treat none."
    )
    for axes, scenario, *_, curved, prevalence in _panels(sheet, None, needs_posteriors=True):
        last = min(_ODDS_SPAN * prevalence / (1 + (_ODDS_SPAN - 1) * prevalence), 0.99)
        cuts = np.linspace(0, last, _THRESHOLDS)
        drawn = {name: curves.net_benefit(kept, cuts) for name, kept in curved.items()}
        everyone = prevalence - (1 - prevalence) * cuts / (1 - cuts)
        axes.plot(cuts, everyone, "--", color=GREY, linewidth=1, zorder=1, label="treat all")
        axes.plot(cuts, 0 * cuts, ":", color=GREY, linewidth=1.2, label="treat none")
        axes.set(xlabel="threshold", ylabel="net benefit", xlim=(0, last))
        axes.set_ylim(-0.3 * prevalence, 1.05 * prevalence)
        _draw_curves(sheet, axes, scenario, drawn, marks=5)
        treat_all = _as_seen(axes, Curve(cuts, everyone))
        if any(_coincide(treat_all, _as_seen(axes, curve)) for curve in drawn.values()):
            sheet.note(
                "Where the grey dashes are hidden, that curve is no better than treating all."
            )


def draw_roc(sheet: Sheet, label: str | None) -> None:
    sheet.note(f"A marker is {_marked_cut(sheet)}, and the dotted line is chance.")
    for panel in _panels(sheet, label, needs_posteriors=False):
        axes, scenario, *_, curved, _ = panel
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        _draw_curves(sheet, axes, scenario, {name: curves.roc(k) for name, k in curved.items()})
        _mark_cuts(sheet, panel, lambda c: (1 - c.recalls[0], c.recalls[1]))
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, zorder=1)
        axes.set(xlabel="false positive rate", ylabel="recall")


def draw_precision_recall(sheet: Sheet, label: str | None) -> None:
    sheet.note(
        f"A marker is {_marked_cut(sheet)}, unless it flags no row. "
        "The dotted line is the prevalence."
    )
    for panel in _panels(sheet, label, needs_posteriors=False):
        axes, scenario, *_, curved, prevalence = panel
        drawn = {name: curves.precision_recall(kept) for name, kept in curved.items()}
        axes.set(xlabel="recall", ylabel="precision", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        # A straight line between two cuts would overstate the precision.
        _draw_curves(sheet, axes, scenario, drawn, style="steps-pre")
        _mark_cuts(sheet, panel, lambda c: (c.recalls[1], c.precisions[1]))
        axes.axhline(prevalence, linestyle=":", color=GREY, linewidth=1, zorder=1)


def _classes_drawn(sheet: Sheet, scenario: ScenarioRecord, label: str | None) -> dict[int, str]:
    """The title of each class's panel, by its number. Of two classes, only class 1 has one."""
    classes = scenario.design.classes
    if label is None and len(classes) == 2:
        return {1: scenario.name}
    sheet.note("In a class's panel, that class stands against all the others.")
    with located(scenario.name):
        numbers = range(len(classes)) if label is None else [classes.number(str(label))]
    start = f"{scenario.name}: " * (len(sheet.record.scenarios) > 1)
    shown = sheet.capped(numbers, MOST_PANELS, "classes")
    return {k: f"{start}class {classes.names[k]}" for k in shown}


def _places(
    sheet: Sheet, having: list[ScenarioRecord], label: str | None
) -> list[tuple[Axes, ScenarioRecord, int]]:
    """A panel for each scenario and class. A few classes of one scenario fill a row."""
    titles = {scenario.name: _classes_drawn(sheet, scenario, label) for scenario in having}
    sizes = set(map(len, titles.values()))
    scenarios = sheet.capped(having, MOST_PANELS // max(sizes), "scenarios")
    pairs = [(scenario, k) for scenario in scenarios for k in titles[scenario.name]]
    columns = max(sizes) if sizes in ({3}, {4}) else sheet.columns_for(len(pairs))
    panels = sheet.titled_panels([titles[scenario.name][k] for scenario, k in pairs], columns)
    return [(axes, *pair) for axes, pair in zip(panels, pairs, strict=True)]


def _panels(sheet: Sheet, label: str | None, needs_posteriors: bool) -> Iterator[_Panel]:
    """Yield each panel that has something to draw, and add the notes and the legend."""
    having = curves.with_predictions(sheet.scenarios)
    places = _places(sheet, having, label)
    scenarios = [scenario for _, scenario, _ in places]
    if len(having) < len(sheet.scenarios):
        sheet.note("Scenarios without kept predictions are left out.")
    _note_pooling(sheet, scenarios, needs_posteriors)
    names, needed = (
        sheet.algorithms(scenarios),
        "probabilities" + " or scores" * (not needs_posteriors),
    )
    shown: set[str] = set()
    lacking: dict[str, None] = {}
    for axes, scenario, k in places:
        members = [a for a in scenario.algorithms if a.name in names]
        kept = {a.name: curves.pooled(a) for a in members if a.kept}
        if len({frozenset(a.kept) for a in members}) > 1:
            sheet.note("A replicate that an algorithm failed on, or lacks, is left out for it.")
        sides = {name: own.one_class(k) for name, own in kept.items()}
        if not all(0 < own.y.mean() < 1 for own in sides.values()):
            sheet.note(
                "Test rows of only one class give no curve."
                if len(scenario.design.classes) == 2
                else "A class that no test row has, or that all have, gives no curve."
            )
            sides = {name: own for name, own in sides.items() if 0 < own.y.mean() < 1}
        usable = {a.name for a in members if a.gives_posteriors or not needs_posteriors}
        curved = {n: own for n, own in sides.items() if n in usable and not np.isnan(own.p).any()}
        lacking |= dict.fromkeys(name for name in sides if name not in curved)
        if drawn := curved if needs_posteriors else sides:
            shown.update(drawn)
            most = max(drawn.values(), key=lambda own: len(own.y))
            prevalence = float(np.average(most.y, weights=most.weight))
            yield _Panel(
                axes, scenario, k, {name: kept[name] for name in sides}, curved, prevalence
            )
        else:
            sheet.mark_empty(axes)
    if not shown:
        raise InputError(f"this curve needs {needed}, and test rows of both classes.")
    if lacking:
        sheet.note(f"No {needed}, so no curve: {_some(list(lacking))}.")
    sheet.algorithm_legend([name for name in names if name in shown])


def _note_pooling(sheet: Sheet, scenarios: list[ScenarioRecord], needs_posteriors: bool) -> None:
    most = max(len(a.kept) for scenario in scenarios for a in scenario.algorithms)
    has_folds = any(scenario.design.n_folds > 1 for scenario in scenarios)
    unit = scenarios[0].design.unit
    replicates = f"one {unit}" if most == 1 else f"the first {most:,} {unit}s"
    rows = "population points" if any(s.design.points for s in scenarios) else "test rows"
    if most == 1 and not has_folds:
        sheet.note(f"From the {rows} of {replicates}, so the curves have its noise.")
        return
    sheet.note(
        f"The {rows} of {'all folds of ' * has_folds}{replicates} are pooled, though different "
        "fits scored them."
        + " The areas can therefore differ from the tables'."
        * (not needs_posteriors)
    )


def _draw_curves(
    sheet: Sheet,
    axes: Axes,
    scenario: ScenarioRecord,
    drawn: Mapping[str, Curve],
    marks: int = 0,
    style: str = "default",
) -> None:
    """Draw curves that coincide as alternating dashes, and later curves thinner, to hide less."""
    drawn = {name: curve.thinned(_STEPS) for name, curve in drawn.items()}
    seen = {name: _as_seen(axes, curve) for name, curve in drawn.items()}
    alike: dict[str, list[str]] = {}
    for name in drawn:
        leader = next((other for other in alike if _coincide(seen[other], seen[name])), name)
        alike.setdefault(leader, []).append(name)
    if groups := [_some(names) for names in alike.values() if len(names) > 1]:
        which = f": {'; '.join(groups)}" if len(sheet.figure.axes) == 1 else ""
        sheet.note(f"Curves too close to tell apart are in alternating colours{which}.")
    for width, names in zip(np.linspace(2.2, 1.1, len(alike)), alike.values(), strict=True):
        for turn, name in enumerate(names):
            (x, y), look, dash = drawn[name], sheet.looks[name], _DASH_POINTS / width
            (line,) = axes.plot(x, y, lw=width, drawstyle=style, label=name, color=look["color"])
            if sheet.recommended.get(scenario.name) == name:
                sheet.note("A yellow band marks the recommended algorithm's curve.")
                axes.plot(x, y, lw=8, drawstyle=style, color=_YELLOW, zorder=0.9, label="band")
            if turn:
                line.set_linestyle((dash * (len(names) - turn), (dash, dash * (len(names) - 1))))
            if marks:
                every = max(len(x) // marks, len(names))
                first = list(drawn).index(name) * every // len(drawn) if len(x) > marks else turn
                line.set(marker=look["marker"], markersize=4, markevery=slice(first, None, every))


def _as_seen(axes: Axes, curve: Curve) -> Floats:
    """Evenly spaced points along the curve as it appears, in a panel whose sides are 1."""
    points = (axes.transScale + axes.transLimits).transform(np.column_stack(curve)).clip(0, 1)
    along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    places = np.linspace(0, along[-1], _STEPS)
    return np.column_stack([np.interp(places, along, side) for side in points.T])


def _coincide(first: Floats, second: Floats) -> bool:
    distances = np.linalg.norm(first[:, None] - second, axis=2)
    return bool(max(distances.min(axis=0).max(), distances.min(axis=1).max()) < _INDISTINCT)


def _marked_cut(sheet: Sheet) -> str:
    goal = goal_of(sheet.record)
    if any(brings_a_cut(goal, a) for scenario in sheet.scenarios for a in scenario.algorithms):
        return f"an algorithm's cut for {sheet.record.goal}"
    if any(len(scenario.design.classes) > 2 for scenario in sheet.scenarios):
        return "an algorithm's own decision rule"
    return "an algorithm's own cut"


def _mark_cuts(
    sheet: Sheet, panel: _Panel, point_of: Callable[[Confusion], tuple[float, float]]
) -> None:
    """Mark each algorithm's cut. The markers are hollow, so that none hides another."""
    goal = goal_of(sheet.record)
    axes, scenario, number, everyone, *_ = panel
    if goal and goal.cost_columns:
        sheet.note("An algorithm that has a cut for each row can lie off its curve.")
    for algorithm in (a for a in scenario.algorithms if a.name in everyone):
        name = algorithm.name
        if (kept := decided(goal, scenario, algorithm, everyone[name])) is None:
            sheet.note("An algorithm with no cut that meets the goal has no marker.")
            continue
        x, y = point_of(kept.confusion.one_class(number))
        if np.isnan(y):
            continue
        whose = "goal's" if brings_a_cut(goal, algorithm) else "own"
        look, label = sheet.looks[name], f"{name}: {whose} cut"
        axes.plot(x, y, ms=9, mew=1.6, mfc="none", zorder=3, clip_on=False, label=label, **look)
        if sheet.recommended.get(scenario.name) == name:
            sheet.ring(axes, x, y)


def _some(names: list[str]) -> str:
    hidden = len(names) - _MOST_NAMED
    return listed(names[:_MOST_NAMED] + [f"{hidden} more"] * (hidden > 0))
