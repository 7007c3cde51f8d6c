"""Each metric against a grid factor, with Monte Carlo intervals."""

import math

from matplotlib.axes import Axes

from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.reporting.figures.factors import FactorAxis, axis_for, stem
from simulation_infrastructure.reporting.figures.sheet import (
    GREY,
    MOST_PANELS,
    Sheet,
    plain,
)

_MOST_LEVELS = 30
# How many characters of the axis's labels fit in an inch.
_LABEL_PITCH = 10.5


def draw(sheet: Sheet, metric: Metric | None = None, factor: str | None = None) -> None:
    sheet.note_estimates()
    along = axis_for(sheet.scenarios, factor)
    placed = {cell.scenario.name for cells in along.facets.values() for cell in cells}
    if len(placed) < len(sheet.scenarios):
        sheet.note(f"Scenarios without {along.factor} are left out.")
    what = f"values of {along.factor}" if along.factor else "scenarios"
    along = along._replace(levels=sheet.capped(along.levels, _MOST_LEVELS, what))
    if along.factor:
        sheet.note(f"The {along.factor} axis is not to scale.")
    metrics = sheet.metrics(metric)
    most = min(MOST_PANELS // len(metrics), 4 if len(along.levels) > 12 else 12)
    facets = sheet.capped(list(along.facets), most, "settings of the other factors")
    names = sheet.algorithms(sheet.scenarios)

    count = len(metrics) * len(facets)
    crowd = len(along.levels) * (1 if along.of_algorithms else len(names))
    is_crowded = crowd > 60 or len(along.levels) > 12
    columns = 1 if is_crowded else min(sheet.columns_for(count), 2 if crowd > 36 else 3)
    labels = [plain(level, 28) for level in along.levels]
    longest = max(map(len, labels))
    is_slanted = (longest + 1) * len(labels) > _LABEL_PITCH * sheet.width // columns
    panels = iter(sheet.panels(count, columns, 2.6 + 0.045 * longest * is_slanted))
    for each in metrics:
        own = [next(panels) for _ in facets]
        for axes in own[1:]:
            axes.sharey(own[0])
        for axes, facet in zip(own, facets, strict=True):
            titles = (plain(text, sheet.title_width, 2) for text in (sheet.title(each), facet))
            axes.set_title("\n".join(filter(None, titles)))
            axes.set_xticks(range(len(labels)), labels)
            if is_slanted:
                for text in axes.get_xticklabels():
                    text.set(rotation=40, ha="right", rotation_mode="anchor")
            axes.set(xlim=(-0.5, len(labels) - 0.5), xlabel=plain(along.factor))
            _draw_panel(sheet, axes, along, facet, each)
    sheet.algorithm_legend(names)


def _draw_panel(sheet: Sheet, axes: Axes, along: FactorAxis, facet: str, metric: Metric) -> None:
    names = sheet.algorithms(sheet.scenarios)
    places = {level: place for place, level in enumerate(along.levels)}
    points: dict[str, list[tuple[float, float, float]]] = {name: [] for name in names}
    families: dict[tuple[str, str], list[tuple[float, float]]] = {}
    recommended = []
    is_empty = True
    for level, scenario, algorithm in along.facets[facet]:
        if algorithm.name not in names or (level is not None and level not in places):
            continue
        value, reach = sheet.estimate(scenario, algorithm, metric)
        is_empty &= math.isnan(value)
        if level is None:
            look = sheet.looks[algorithm.name]
            axes.plot(axes.get_xlim(), [value] * 2, "--", linewidth=1, clip_on=False, **look)
            continue
        points[algorithm.name].append((places[level], value, reach))
        if sheet.recommended.get(scenario.name) == algorithm.name:
            recommended.append((names.index(algorithm.name), places[level], value))
        if along.of_algorithms:
            rest = str({k: v for k, v in algorithm.factors.items() if k != along.factor})
            families.setdefault((stem(algorithm), rest), []).append((places[level], value))
    for family in families.values():
        axes.plot(*zip(*sorted(family), strict=True), color=GREY, linewidth=0.8)
    # The markers stand side by side, since corrections often agree and would hide each other.
    # Where lines join them the shift is slight, since a shifted line looks like a difference.
    step = 0 if along.of_algorithms else min(0.75 / len(names), 0.02 if along.factor else 0.1)
    for i, name in enumerate(names):
        if points[name]:
            x, y, reaches = zip(*sorted(points[name]), strict=True)
            shifted = [place + step * (i - (len(names) - 1) / 2) for place in x]
            line, look = "-" if along.factor else "", sheet.looks[name]
            axes.errorbar(shifted, y, reaches, linestyle=line, lw=1, ms=4, label=name, **look)
    for i, place, value in recommended:
        sheet.ring(axes, place + step * (i - (len(names) - 1) / 2), value)
    if not along.factor:
        axes.grid(False, axis="x")
        for place in range(1, len(places), 2):
            axes.axvspan(place - 0.5, place + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
    if isinstance(metric.better, float) and not sheet.shows_spread:
        axes.axhline(metric.better, color=GREY, linewidth=0.8, linestyle=":")
    if is_empty:
        sheet.mark_empty(axes)
