"""The tables that go with a recommendation: the cuts around it, and its subgroups."""

import math

import numpy as np

from simulation_infrastructure.analysis.curves import pooled
from simulation_infrastructure.analysis.decisions import (
    PossibleCuts,
    brings_a_cut,
    cut_of_goal,
    goal_of,
)
from simulation_infrastructure.analysis.recommendation import Standings, standings
from simulation_infrastructure.common.errors import InputError, listed
from simulation_infrastructure.records.study import (
    AlgorithmRecord,
    ScenarioRecord,
    StudyRecord,
    Subgroups,
)
from simulation_infrastructure.reporting.document import Section, Table, number

_NEIGHBOURS = np.array([1 / 4, 1 / 2, 3 / 4, 4 / 3, 2, 4])
"""Each of the other cuts multiplies the odds that a row is flagged by one of these factors."""
_SMALLEST_SHARE = 0.001
_FEW_POSITIVES = 20
_SIZES = {"rows": ",", "positives": ",", "flagged": ".2%"}


def cut_sections(record: StudyRecord) -> list[Section]:
    """A table of other cuts for each dataset, if the recommended algorithm's scores were kept."""
    sections = []
    for table in standings(record):
        chosen = table.recommended() if len(table.scenario.design.classes) == 2 else None
        if chosen is None or chosen.role == "trivial" or not chosen.kept:
            continue
        try:
            sections.append(_cut_section(table, chosen))
        except InputError:  # It gives only labels.
            continue
    return sections


def _cut_section(table: Standings, chosen: AlgorithmRecord) -> Section:
    cuts, cut = PossibleCuts(table.goal, chosen), recommended_cut(table, chosen)
    if cut is None:
        kept = pooled(chosen)
        (own,) = cuts.places_flagging([float(np.average(kept.label, weights=kept.weight))])
    else:
        own = cuts.place_of(cut)
    share = np.clip(cuts.columns(np.array([own]))["flagged"], _SMALLEST_SHARE, 1 - _SMALLEST_SHARE)
    odds = _NEIGHBOURS * share / (1 - share)
    places = np.union1d(cuts.places_flagging(odds / (1 + odds)), [own])
    columns = cuts.columns(places)
    if cut is not None:
        columns["cut"][places == own] = cut
    label = f"flags as many as {chosen.name}" if cut is None else "recommended"
    rows = [
        [label if place == own else "", f"{level:.4g}", f"{flagged:.2%}", *map(number, others)]
        for place, level, flagged, *others in zip(places, *columns.values(), strict=True)
    ]
    rule = "its score is above the cut"
    if cuts.are_factors:
        rule = "p * fn > cut * (1 - p) * fp, with that row's own costs"
    elif chosen.gives_posteriors:
        rule = "its probability is above the cut"
    differs = "a little from the results above"
    if chosen.role == "tuned":
        differs = "from the results above, where each fit tuned its own cut"
    return Section(
        f"Other cuts of {chosen.name}" + _for_dataset(table.record, table.scenario),
        f"A row is flagged where {rule}. Each line applies one cut to all held-out predictions, "
        f"so it can differ {differs}. In Python, Results.cuts() lists every cut.",
        Table(["", *columns], rows),
    )


def recommended_cut(table: Standings, chosen: AlgorithmRecord) -> float | None:
    """The cut to use. None if it is hidden in the algorithm, or known only after a final fit."""
    goal = table.goal
    if brings_a_cut(goal, chosen):
        return cut_of_goal(goal, table.scenario, chosen)
    if goal.cost_columns:
        return 1.0 if chosen.role == "cut" else chosen.cut
    if chosen.cut is None and chosen.role == "cut":
        return goal.best_cut(1 - table.scenario.first_class_weight)
    return chosen.cut


def subgroup_sections(record: StudyRecord) -> list[Section]:
    return [_subgroup_section(record, s, s.subgroups) for s in record.scenarios if s.subgroups]


def _subgroup_section(record: StudyRecord, scenario: ScenarioRecord, found: Subgroups) -> Section:
    groups = found["groups"]
    shown = [m for m in record.metrics if any(m.column in group["metrics"] for group in groups)]
    sizes = {name: style for name, style in _SIZES.items() if all(name in g for g in groups)}
    rows = [
        [
            "(missing)" if group["value"] is None else group["value"],
            *(format(group.get(name), style) for name, style in sizes.items()),
            *(_cell(group["metrics"].get(metric.column)) for metric in shown),
        ]
        for group in groups
    ]
    repeat = " of the first repeat" * (scenario.requested > 1)
    lead = f"The held-out predictions{repeat}, for each value of {found['column']}."
    if scenario.design.is_weighted:
        counts = "rows and positives" if "positives" in sizes else "rows"
        lead += f" The numbers of {counts} ignore the weights, and the other columns use them."
    goal = goal_of(record)
    if any(brings_a_cut(goal, a) for a in scenario.algorithms if a.name == found["algorithm"]):
        lead += (
            f" The cut for {record.goal} flags the rows. It is found from the held-out "
            "predictions, and is the same in every subgroup."
        )
    notes = []
    if few := sum(group["positives"] < _FEW_POSITIVES for group in groups if "positives" in group):
        notes.append(
            f"Fewer than {_FEW_POSITIVES} positives make the numbers rough in {few} of "
            f"{len(groups)} subgroups."
        )
    if "positives" not in sizes:
        notes.append("A subgroup with few rows of some class has rough numbers.")
    if any(None in group["metrics"].values() for group in groups):
        notes.append(
            "A dash marks a metric that is undefined in the subgroup, or that needs more than "
            "the kept predictions, such as fit_seconds or a function of a Trial."
        )
    if lacking := [metric.name for metric in record.metrics if metric not in shown]:
        notes.append(f"The subgroups were stored without {listed(lacking)}.")
    return Section(
        f"{found['algorithm']} by {found['column']}" + _for_dataset(record, scenario),
        lead,
        Table([found["column"], *sizes, *(m.name for m in shown)], rows),
        notes,
    )


def _cell(value: float | None) -> str:
    return number(math.nan if value is None else value)


def _for_dataset(record: StudyRecord, scenario: ScenarioRecord) -> str:
    return f" for {scenario.name}" if len(record.scenarios) > 1 else ""
