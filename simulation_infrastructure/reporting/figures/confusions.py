"""Confusion matrices, with a panel for each scenario and algorithm."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from simulation_infrastructure.analysis.confusions import decision_shares, mean_confusion
from simulation_infrastructure.analysis.decisions import brings_a_cut, goal_of
from simulation_infrastructure.common.errors import chosen_by_name
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord
from simulation_infrastructure.reporting.classes import class_names
from simulation_infrastructure.reporting.figures.sheet import Sheet, plain, spread

_MOST_PANELS, _MOST_TICKS = 12, 30
# The classes whose numbers fit in a small panel, and in a large one.
_FEW_CLASSES, _MOST_NUMBERED = 5, 15
_LABEL_CHARACTERS, _ACROSS_CHARACTERS = 14, 24


def draw(sheet: Sheet, algorithm: str | None) -> None:
    sheet.note(
        "The percentage of each true class that got each decision, over all the test rows. "
        "The diagonal holds the recalls, and an empty cell is 0."
    )
    size = max(len(scenario.design.classes) for scenario in sheet.scenarios)
    most = _MOST_PANELS if size <= _FEW_CLASSES else _MOST_PANELS // 2
    everyone = {a.name: a for scenario in sheet.scenarios for a in scenario.algorithms}
    names = {a.name for a in chosen_by_name("algorithm", list(everyone.values()), algorithm)}
    scenarios = sheet.capped(sheet.scenarios, max(most // len(names), 1), "scenarios")
    pairs = [(s, a) for s in scenarios for a in _shown(sheet, s, names, most)]
    if any(brings_a_cut(goal_of(sheet.record), a) for _, a in pairs):
        sheet.note(f"These are the algorithms' own decisions, not the cut for {sheet.record.goal}.")
    columns = sheet.columns_for(len(pairs)) if size <= _FEW_CLASSES else 2
    if len(scenarios) > 1 and 1 < len(names) <= 4 and size <= _FEW_CLASSES:
        columns = len(names)
    panels = sheet.panels(len(pairs), columns, 2.6 if size <= _FEW_CLASSES else 4.4)
    for axes, (scenario, own) in zip(panels, pairs, strict=True):
        titles = [scenario.name] * (len(sheet.record.scenarios) > 1)
        titles.append(sheet.labelled(own.name, [scenario]))
        axes.set_title("\n".join(plain(title, sheet.title_width, 2) for title in titles))
        if (confusion := mean_confusion(own)) is None:
            sheet.mark_empty(axes)
        else:
            _draw_matrix(axes, decision_shares(confusion), class_names(scenario.design.classes))


def _shown(
    sheet: Sheet, scenario: ScenarioRecord, names: set[str], most: int
) -> list[AlgorithmRecord]:
    """At most `most` algorithms to draw: the first ones, and always the recommended one."""
    members = [a for a in scenario.algorithms if a.name in names]
    if len(members) > most:
        sheet.note(f"Showing {most} of {len(members):,} algorithms.")
    recommended = sheet.recommended.get(scenario.name)
    first = {a.name for a in sorted(members, key=lambda a: a.name != recommended)[:most]}
    return [a for a in members if a.name in first]


def _draw_matrix(axes: Axes, shares: Floats, names: Sequence[str]) -> None:
    is_numbered = len(names) <= _MOST_NUMBERED
    axes.grid(False)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, rasterized=not is_numbered)
    for true, decided in np.argwhere((shares > 0) & is_numbered):
        share = shares[true, decided]
        text = "<1" if share < 0.01 else ">99" if 0.99 < share < 1 else f"{100 * share:.0f}"
        colour = "white" if share > 0.55 else "black"
        axes.text(decided + 0.5, true + 0.5, text, ha="center", va="center", color=colour, size=8)
    ticked = spread(range(len(names)), _MOST_TICKS)
    places, labels = np.add(ticked, 0.5), [plain(names[k], _LABEL_CHARACTERS) for k in ticked]
    axes.set_yticks(places, labels)
    if max(map(len, labels)) * min(len(names), 2 * _FEW_CLASSES) > _ACROSS_CHARACTERS:
        axes.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(places, labels)
    axes.tick_params(length=0)
    axes.set_box_aspect(0.8)
    axes.spines[:].set_visible(True)
    axes.set(xlabel="decision", ylabel="true class", ylim=(len(names), 0))
