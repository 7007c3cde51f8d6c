"""The wide layout: a table for each metric, with scenarios down and algorithms across."""

from collections.abc import Mapping, Sequence

from simulation_infrastructure.analysis.paired import LEVEL, Difference, differences
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.cells import (
    compared_quantity,
    difference_texts,
    estimate_basis,
    estimate_cells,
    missing_interval_notes,
    notes_by_scenario,
    shared_caption,
    training_sets,
    verdict_text,
)
from simulation_infrastructure.reporting.classes import classes_sentence, rare_class
from simulation_infrastructure.reporting.dataset_intervals import interval_basis, interval_caveats
from simulation_infrastructure.reporting.document import (
    Section,
    Table,
    decimals_for,
    decimals_showing,
)
from simulation_infrastructure.reporting.figures.factors import scenario_labels
from simulation_infrastructure.reporting.notes import baseline_notes, scenario_notes, tie_notes


def wide_sections(record: StudyRecord, scenarios: Sequence[ScenarioRecord]) -> list[Section]:
    statistic = record.view.statistic
    lead, notes = shared_caption(
        scenarios, lambda s: f"{estimate_basis(s, statistic, scenarios)} {s.merged_classes}"
    )
    lead = lead or "The notes below say what each scenario's numbers are."
    paired = {s.name: differences(record, s) for s in scenarios}
    sections = []
    for metric in record.metrics:
        table = _table(scenarios, estimate_cells(scenarios, metric, statistic))
        sections.append(Section(metric.name, lead, table, notes))
        found = {name: [d for d in all_ if d.metric is metric] for name, all_ in paired.items()}
        if judged := [s for s in scenarios if found[s.name]]:
            sections.append(_verdicts(record, judged, metric, found))
    if any(scenario.looks > 1 for scenario in scenarios):
        counts = {(s.name, a.name): f"{len(a.rows):,}" for s in scenarios for a in s.algorithms}
        sections.append(Section("Replicates", "", _table(scenarios, counts)))
    return [*sections, _scenarios(record, scenarios)]


def _table(scenarios: Sequence[ScenarioRecord], cells: Mapping[tuple[str, str], str]) -> Table:
    """A table with a row for each scenario, from `cells` by scenario and column."""
    columns = list(dict.fromkeys(column for _, column in cells))
    header, stubs = scenario_labels(scenarios)
    rows = [
        [*stub, *(cells.get((s.name, column), "") for column in columns)]
        for s, stub in zip(scenarios, stubs, strict=True)
    ]
    return Table([*header, *columns], rows, len(header))


def _scenarios(record: StudyRecord, scenarios: Sequence[ScenarioRecord]) -> Section:
    cells = {}
    size = "mean " * any(s.design.has_uneven_folds for s in scenarios) + "training rows"
    for s in scenarios:
        unit = f"{s.design.unit}s"
        cells[s.name, unit] = f"{s.finished:,}" + " (partial)" * s.is_partial
        cells[s.name, size], cells[s.name, f"in {rare_class([s])}"] = training_sets(s) or ("-", "-")
    notes = notes_by_scenario(
        scenarios,
        lambda s: [*filter(None, [classes_sentence(s)]), *scenario_notes(s, record.metrics)],
    )
    return Section("Scenarios", "", _table(scenarios, cells), notes)


def _verdicts(
    record: StudyRecord,
    scenarios: Sequence[ScenarioRecord],
    metric: Metric,
    found: Mapping[str, Sequence[Difference]],
) -> Section:
    decimals = decimals_for(d.estimate.mcse for s in scenarios for d in found[s.name])
    cells = {
        (s.name, d.algorithm): _verdict(s, d, decimals) for s in scenarios for d in found[s.name]
    }
    looks = " and looks" * any(s.looks > 1 for s in scenarios)
    simulated = (
        f"{record.view.statistic.capitalize()} difference on the same datasets. The {LEVEL:.0%} "
        f"intervals are adjusted for all the comparisons{looks} in a scenario (Bonferroni)."
    )
    lead, bases = shared_caption(
        scenarios, lambda s: simulated if s.design.is_simulation else interval_basis(s)
    )
    lead = lead or "The notes below say what each scenario's differences rest on."

    def notes_of(s: ScenarioRecord) -> list[str]:
        own = found[s.name]
        margin = f"Equivalent means that the whole interval is within {own[0].margin:g} of 0."
        if not own[0].margin:
            margin = "The margin is 0, so only a difference of exactly 0 is equivalent."
        doubts = (
            tie_notes(own) + missing_interval_notes(own)
            if s.design.is_simulation
            else interval_caveats(s, own)
        )
        learners = baseline_notes(record.view.baseline, ((d.algorithm, d.baseline) for d in own))
        return learners + [margin] * s.has_intervals + doubts

    title = f"{compared_quantity(metric)}: against {record.view.baseline}"
    return Section(
        title, lead, _table(scenarios, cells), bases + notes_by_scenario(scenarios, notes_of)
    )


def _verdict(scenario: ScenarioRecord, d: Difference, decimals: int) -> str:
    decimals = decimals_showing(d.estimate.mcse, decimals)
    value, interval = difference_texts(d, decimals)
    interval = interval and f" ({interval})"
    return f"{verdict_text(d)} {value}{interval}" if scenario.has_intervals and d.n else value
