"""Paired differences from the baseline, as a forest plot."""

import math
from collections.abc import Sequence
from itertools import chain

from matplotlib.axes import Axes

from simulation_infrastructure.analysis.paired import LEVEL, Difference, differences, with_baseline
from simulation_infrastructure.common.errors import InputError, option
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.reporting.cells import compared_quantity
from simulation_infrastructure.reporting.figures.sheet import GREY, PALE, Sheet, plain
from simulation_infrastructure.reporting.notes import baseline_notes

_MOST_ROWS, _LABEL_WIDTH = 80, 40


def draw(sheet: Sheet, metric: Metric | None = None) -> None:
    sheet.refuse_spread()
    record = with_baseline(sheet.record)
    baseline = record.view.baseline
    judged = [scenario for scenario in sheet.scenarios if scenario.has_intervals]
    if not judged:
        raise InputError(
            "this cross-validation has no paired intervals. "
            f"Run compare with {option('baseline')}, or draw 'ranks' instead."
        )
    units = "datasets" if judged[0].design.is_simulation else "rows"
    learners = {s.name: _baselines(s, baseline) for s in judged}
    paired = [s for s in judged if learners[s.name]]
    if not paired:
        raise InputError(f"differences need a scenario with {baseline} and another algorithm.")
    sheet.note(
        f"{record.view.statistic.capitalize()} difference from {baseline} on the same {units}. "
        "The grey band is the margin. A hollow marker is equivalent or undecided."
    )
    sheet.note_design()
    sheet.note_left_out(paired, f"which have no intervals against {baseline}")
    pairs = dict.fromkeys(pair for s in paired for pair in learners[s.name].items())
    for note in baseline_notes(baseline, pairs):
        sheet.note(note)
    names = [name for name in sheet.algorithms(paired) if name in dict(list(pairs))]
    metrics = sheet.metrics(metric)
    titles = [sheet.labelled(name, [s]) for name in names for s in paired]
    longest = min(max(map(len, [*titles, *(s.name for s in paired)])), _LABEL_WIDTH)
    columns = 2 if len(metrics) == 4 and longest > 16 else 3 if len(metrics) > 4 else len(metrics)
    heading_rows = len(_heading(max((s.name for s in paired), key=len)))
    most = _MOST_ROWS // math.ceil(len(metrics) / columns) // (len(names) + heading_rows)

    labels: list[str] = []
    headings = []
    placed: list[tuple[int, Difference]] = []
    shown = sheet.capped(paired, max(most, 1), "scenarios")
    if len(shown) < len(paired):
        sheet.note("For the others, choose scenarios or one metric.")
    for scenario in shown:
        heading = _heading(scenario.name)
        headings.append(range(len(labels), len(labels) + len(heading)))
        labels += heading
        present = [
            a.name
            for a in scenario.algorithms
            if a.name in names and a.name in learners[scenario.name]
        ]
        rows = {name: len(labels) + i for i, name in enumerate(present)}
        labels += [plain(sheet.labelled(name, [scenario]), _LABEL_WIDTH) for name in present]
        if (recommended := sheet.recommended.get(scenario.name)) in learners[
            scenario.name
        ].values():
            where = f" for {scenario.name}" * (len(shown) > 1)
            sheet.note(f"The baseline, {recommended}, is recommended{where}.")
        placed += [
            (rows[d.algorithm], d)
            for d in differences(record, scenario)
            if d.algorithm in rows and any(d.metric.name == each.name for each in metrics)
        ]
    _note_intervals(sheet, shown, [d for _, d in placed])

    panels = sheet.panels(len(metrics), columns, 1.1 + 0.16 * len(labels))
    width = sheet.title_width * (110 - longest) // 110
    for i, (axes, each) in enumerate(zip(panels, metrics, strict=True)):
        axes.set_title(plain(compared_quantity(each), width, 4))
        better = "lower" if isinstance(each.better, float) else each.better
        axes.set_xlabel(f"{better} is better" if better else "")
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.set_yticks([])
        axes.locator_params(axis="x", nbins=4)
        for lines in headings[1:]:
            axes.axhline(lines.start - 0.5, color=PALE, linewidth=0.8)
        if i % columns == 0:
            axes.set_yticks(range(len(labels)), labels)
            axes.tick_params(axis="y", length=0, grid_alpha=0)
            texts = axes.get_yticklabels()
            for row in chain(*headings):
                texts[row].set_fontweight("bold")
        _draw_panel(sheet, axes, [(row, d) for row, d in placed if d.metric.name == each.name])


def _note_intervals(
    sheet: Sheet, scenarios: Sequence[ScenarioRecord], drawn: Sequence[Difference]
) -> None:
    is_simulation = scenarios[0].design.is_simulation
    lacking = [math.isnan(d.low) for d in drawn if not math.isnan(d.estimate.value)]
    if not all(lacking):
        adjusted = " adjusted within each scenario" * is_simulation
        adjusted += " and for the repeated looks" * any(s.looks > 1 for s in scenarios)
        sheet.note(f"The lines are {LEVEL:.0%} intervals{adjusted}.")
    if any(lacking):
        which = "No intervals are drawn" if all(lacking) else "Some markers have no interval"
        sheet.note(f"{which}: the tables say why.")


def _baselines(scenario: ScenarioRecord, baseline: str | None) -> dict[str, str]:
    """The name of each compared algorithm's baseline."""
    found = ((a, scenario.baseline_of(a, baseline)) for a in scenario.algorithms)
    return {a.name: other.name for a, other in found if other and other is not a}


def _heading(name: str) -> list[str]:
    return plain(name, _LABEL_WIDTH, 3).split("\n")


def _draw_panel(sheet: Sheet, axes: Axes, placed: Sequence[tuple[int, Difference]]) -> None:
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.use_sticky_edges = False
    for row, d in placed:
        # The band is drawn row by row, since a default margin depends on the scenario's prevalence.
        axes.barh(row, 2 * d.margin, 1, -d.margin, color=PALE, linewidth=0, zorder=0)
        look = sheet.looks[d.algorithm]
        axes.plot([d.low, d.high], [row, row], color=look["color"], linewidth=1.4)
        fill = "white" if d.verdict in ("equivalent", "undecided") else look["color"]
        axes.plot(d.estimate.value, row, markersize=5, mfc=fill, label=d.algorithm, **look)
