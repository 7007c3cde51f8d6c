"""A scenario's paired differences from the baseline, as tables."""

import math
from collections.abc import Sequence

from simulation_infrastructure.analysis.paired import LEVEL, Difference, differences
from simulation_infrastructure.common.errors import counted
from simulation_infrastructure.records.study import ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.cells import (
    compared_quantity,
    difference_texts,
    missing_interval_notes,
    verdict_text,
)
from simulation_infrastructure.reporting.dataset_intervals import interval_basis, interval_caveats
from simulation_infrastructure.reporting.document import (
    Section,
    Table,
    decimals_for,
    decimals_showing,
    error_text,
    number,
)
from simulation_infrastructure.reporting.notes import baseline_notes, tied_share


def verdict_sections(record: StudyRecord, scenario: ScenarioRecord) -> list[Section]:
    """The tables of verdicts, if there is a baseline. With a goal, other metrics are brief."""
    found = differences(record, scenario)
    if not found:
        return []
    shown = [d for d in found if d.metric.name == record.goal] or found
    sections = [_in_full(record, scenario, shown, found)]
    sections[0].is_detail = True
    sections[0].notes[:0] = baseline_notes(
        record.view.baseline, ((d.algorithm, d.baseline) for d in found)
    )
    if len(shown) < len(found):
        others = [d for d in found if d.metric.name != record.goal]
        sections.append(_in_brief(record, scenario, others))
    return sections


def _in_brief(
    record: StudyRecord, scenario: ScenarioRecord, found: Sequence[Difference]
) -> Section:
    cells = {}
    for d in found:
        decimals = decimals_for(o.estimate.mcse for o in found if o.metric is d.metric)
        verdict = f"{verdict_text(d)} " * (scenario.has_intervals and d.n > 0)
        value = number(d.estimate.value, decimals, "+")
        cells[d.algorithm, compared_quantity(d.metric)] = verdict + value
    names, columns = (dict.fromkeys(keys) for keys in zip(*cells, strict=True))
    rows = [[name, *(cells.get((name, column), "n/a") for column in columns)] for name in names]
    return Section(
        f"{scenario.name}: the other metrics against {record.view.baseline}",
        "Their intervals are in the wide layout, the CSV and the JSON." * scenario.has_intervals,
        Table(["algorithm", *columns], rows),
    )


def _in_full(
    record: StudyRecord,
    scenario: ScenarioRecord,
    shown: Sequence[Difference],
    found: Sequence[Difference],
) -> Section:
    """A table of the `shown` differences with their intervals. Its notes cover all `found`."""
    title = f"{scenario.name}: against {record.view.baseline}"
    if not scenario.has_intervals:
        rows = [
            [compared_quantity(d.metric), d.algorithm, number(d.estimate.value, sign="+")]
            for d in shown
        ]
        lead = interval_basis(scenario)
        return Section(title, lead, Table(["metric", "algorithm", "difference"], rows, 2))
    rows = [_verdict_row(d, found) for d in shown]
    by_margin: dict[float, dict[str, None]] = {}
    for d in found:
        by_margin.setdefault(d.margin, {})[d.metric.name] = None
    margins = "; ".join(f"{margin:g} for {', '.join(names)}" for margin, names in by_margin.items())
    notes = [f"Equivalent means that the whole interval is within the margin: {margins}."]
    if not scenario.design.is_simulation:
        header = ["metric", "algorithm", "verdict", "difference", "standard error", "interval"]
        table = Table(header, [row[: len(header)] for row in rows], 3)
        notes += interval_caveats(scenario, found)
        return Section(title, interval_basis(scenario), table, notes)
    looks = f" and {scenario.looks} looks" * (scenario.looks > 1)
    lead = (
        f"{record.view.statistic.capitalize()} difference on the same datasets. The {LEVEL:.0%} "
        f"intervals are adjusted for {counted(len(found), 'comparison')}{looks} (Bonferroni)."
    )
    header = ["metric", "algorithm", "verdict", "difference", "MCSE", "interval", "pairs"]
    notes += missing_interval_notes(found)
    return Section(title, lead, Table(header, rows, 3), notes)


def _verdict_row(d: Difference, found: Sequence[Difference]) -> list[str]:
    decimals = max(4, decimals_for(o.estimate.mcse for o in found if o.metric is d.metric))
    decimals = decimals_showing(d.estimate.mcse, decimals)
    value, interval = difference_texts(d, decimals)
    mcse = error_text(d.estimate.mcse, decimals)
    is_telling = d.is_mostly_tied or (d.ties and math.isnan(d.low))
    pairs = f"{d.n:,} ({tied_share(d)} tied)" if is_telling else f"{d.n:,}"
    return [
        compared_quantity(d.metric),
        d.algorithm,
        verdict_text(d),
        value,
        mcse,
        interval or "-",
        pairs,
    ]
