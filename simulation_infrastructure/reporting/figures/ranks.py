"""Critical-difference diagrams, from the rankings that the rank tables show."""

import math
from dataclasses import replace

from matplotlib.axes import Axes

from simulation_infrastructure.analysis.ranks import NEMENYI_LEVEL, Ranking
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.reporting.figures.sheet import (
    GREY,
    MOST_ALGORITHMS,
    MOST_METRICS,
    Sheet,
    plain,
)


def draw(sheet: Sheet, metric: Metric | None = None) -> None:
    metrics = (metric,) if metric else sheet.record.metrics
    shown = replace(sheet.record, scenarios=sheet.scenarios, metrics=metrics)
    groups = sheet.layout.rank_groups(shown)
    rankings = [
        (f"{group.title}: {m.name}", group.by_metric[m.name])
        for m in metrics
        for group in groups
        if m.name in group.by_metric
    ]
    if not rankings:
        raise InputError(
            "ranks need two algorithms or more, cross-validated on two datasets or more, "
            "and a metric whose good direction is known."
        )
    sheet.note(
        "1 is best. A thick bar joins algorithms that the tests do not tell apart. "
        f"CD is Nemenyi's critical difference at {NEMENYI_LEVEL:.2f}."
    )
    rankings = sheet.capped(rankings, MOST_METRICS, "rankings")
    orders = [
        sheet.capped(sorted(ranks, key=ranks.__getitem__), MOST_ALGORITHMS, "algorithms")
        for ranks in (ranking.average_ranks for _, ranking in rankings)
    ]
    longest = max(len(name) for order in orders for name in order)
    columns = min(sheet.columns_for(len(rankings)), 2 if longest <= 20 else 1)
    panels = sheet.panels(len(rankings), columns, 1.2 + 0.24 * max(map(len, orders)))
    for axes, (title, ranking), order in zip(panels, rankings, orders, strict=True):
        axes.set_title(plain(title, sheet.title_width - 10, 2))
        _draw_diagram(sheet, axes, ranking, order)


def _draw_diagram(sheet: Sheet, axes: Axes, ranking: Ranking, order: list[str]) -> None:
    ranks, count = ranking.average_ranks, len(ranking.average_ranks)
    right = max(count, 1 + ranking.critical_difference)
    axes.set(xlim=(1 - 0.03 * right, 1.03 * right), ylim=(len(order) - 0.4, -1.9))
    axes.set_xticks(range(1, count + 1, math.ceil(count / 12)))
    axes.set_yticks(range(len(order)), [f"{plain(n, 50)} ({ranks[n]:.2f})" for n in order])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.plot([1, 1 + ranking.critical_difference], [-0.8] * 2, "|-", color=GREY, label="CD")
    axes.text(1, -1.2, f"CD = {ranking.critical_difference:.2f}", color=GREY, fontsize=8)
    for row, name in enumerate(order):
        axes.plot(ranks[name], row, markersize=6, zorder=3, label=name, **sheet.looks[name])
    for first, last in _cliques(ranking, order):
        ends = [ranks[order[first]], ranks[order[last]]]
        axes.plot(ends, [first + 0.45] * 2, color="#444444", linewidth=3, label="clique")
        for row, end in zip((first, last), ends, strict=True):
            axes.plot([end] * 2, [first + 0.45, row], color="#444444", linewidth=0.7)


def _cliques(ranking: Ranking, order: list[str]) -> list[tuple[int, int]]:
    """The longest runs of neighbours within which no pair differs."""
    differing, runs, reached = set(ranking.differing_pairs()), [], 0
    for first, name in enumerate(order):
        last = max(i for i in range(first, len(order)) if (name, order[i]) not in differing)
        if last > max(first, reached):
            runs.append((first, last))
            reached = last
    return runs
