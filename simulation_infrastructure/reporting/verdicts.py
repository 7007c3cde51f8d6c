"""Paired differences as a table."""

import math
from collections.abc import Sequence

from simulation_infrastructure.analysis.paired import FEWEST_PAIRS, LEVEL, Difference, differences
from simulation_infrastructure.errors import counted
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records import ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.document import Section, Table, decimals_for, number


def compared_quantity(metric: Metric) -> str:
    is_distance = isinstance(metric.better, float)
    return f"distance of {metric.name} from {metric.better:g}" if is_distance else metric.name


def verdict_sections(record: StudyRecord, scenario: ScenarioRecord) -> list[Section]:
    """One, or none where the scenario has no baseline."""
    found = differences(record, scenario)
    if not found:
        return []
    title = f"{scenario.name}: against {record.view.baseline}"
    if scenario.folds:
        rows = [
            [compared_quantity(d.metric), d.algorithm, number(d.estimate.value, sign="+")]
            for d in found
        ]
        lead = "One dataset gives no standard error, so there are no verdicts."
        return [Section(title, lead, Table(["metric", "algorithm", "difference"], rows, 2))]
    lead = (
        f"{record.view.statistic.capitalize()} difference on the same datasets. The {LEVEL:.0%} "
        f"intervals are adjusted for {counted(len(found), 'comparison')} (Bonferroni)."
    )
    header = ["metric", "algorithm", "verdict", "difference", "MCSE", "interval", "pairs"]
    return [Section(title, lead, Table(header, _rows(found), 3), _notes(found))]


def _rows(found: Sequence[Difference]) -> list[list[str]]:
    rows = []
    for d in found:
        decimals = max(4, decimals_for(o.estimate.mcse for o in found if o.metric is d.metric))
        low, high = (number(end, decimals, "+") for end in (d.low, d.high))
        rows.append(
            [
                *(compared_quantity(d.metric), d.algorithm, d.verdict),
                *(number(d.estimate.value, decimals, "+"), number(d.estimate.mcse, decimals)),
                *("-" if math.isnan(d.low) else f"{low} to {high}", f"{d.n:,}"),
            ]
        )
    return rows


def _notes(found: Sequence[Difference]) -> list[str]:
    by_margin: dict[float, dict[str, None]] = {}
    for d in found:
        by_margin.setdefault(d.margin, {})[d.metric.name] = None
    margins = "; ".join(f"{margin:g} for {', '.join(names)}" for margin, names in by_margin.items())
    notes = [f"Equivalent means that the whole interval is within the margin: {margins}."]
    if any(math.isnan(d.low) for d in found):
        notes.append(f"An interval needs at least {FEWEST_PAIRS} pairs, and a median's a few more.")
    return notes
