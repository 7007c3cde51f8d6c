"""A study's record as sections: a table for each scenario."""

from collections.abc import Sequence

import numpy as np

from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.errors import counted
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records import ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.carriero import carriero_sections
from simulation_infrastructure.reporting.document import Section, Table, decimals_for, with_error
from simulation_infrastructure.reporting.notes import scenario_notes
from simulation_infrastructure.reporting.paper import paper_sections
from simulation_infrastructure.reporting.rank_tables import rank_groups, rank_section
from simulation_infrastructure.reporting.verdicts import verdict_sections


def study_sections(record: StudyRecord) -> list[Section]:
    started = [s for s in record.scenarios if s.has_started]
    if record.published == "paper":
        sections = paper_sections(record)
        sections += [section for s in started for section in verdict_sections(record, s)]
    else:
        sections = [
            section for scenario in started for section in scenario_sections(record, scenario)
        ]
    if record.published == "carriero":
        sections += carriero_sections(record)
    sections += map(rank_section, rank_groups(record))
    if record.is_partial:
        done = sum(min(scenario.finished, scenario.requested) for scenario in record.scenarios)
        asked = sum(scenario.requested for scenario in record.scenarios)
        lead = f"Only {done:,} of {counted(asked, 'replicate')} are finished."
        if waiting := len(record.scenarios) - len(started):
            lead += f" {counted(waiting, 'scenario')} did not start."
        sections.insert(0, Section("Partial results", lead))
    return sections


def scenario_sections(record: StudyRecord, scenario: ScenarioRecord) -> list[Section]:
    own = _scenario_section(scenario, record.metrics, record.view.statistic)
    return [own, *verdict_sections(record, scenario)]


def _scenario_section(
    scenario: ScenarioRecord, metrics: Sequence[Metric], statistic: str
) -> Section:
    columns = [_column(scenario, metric, statistic) for metric in metrics]
    rows = [[a.name, *cells] for a, *cells in zip(scenario.algorithms, *columns, strict=True)]
    return Section(
        scenario.name + " (partial)" * scenario.is_partial,
        _lead(scenario, statistic),
        Table(["algorithm", *(metric.name for metric in metrics)], rows),
        scenario_notes(scenario, metrics),
    )


def _column(scenario: ScenarioRecord, metric: Metric, statistic: str) -> list[str]:
    summaries = [summarise(scenario, algorithm, metric) for algorithm in scenario.algorithms]
    estimates = [s.estimate(statistic) if s.is_available else None for s in summaries]
    decimals = decimals_for(estimate.mcse for estimate in estimates if estimate)
    return [with_error(*estimate, decimals) if estimate else "n/a" for estimate in estimates]


def _lead(scenario: ScenarioRecord, statistic: str) -> str:
    counts = sorted({len(algorithm.rows) for algorithm in scenario.algorithms})
    size = (f"{counts[0]:,} to " if len(counts) > 1 else "") + counted(counts[-1], "replicate")
    lead = f"{statistic.capitalize()} (Monte Carlo standard error) of {size}."
    if scenario.folds:
        repeats = f", {statistic} of {size.replace('replicate', 'repeat')}" * (counts[-1] > 1)
        lead = (
            f"Pooled predictions of stratified {scenario.folds}-fold cross-validation{repeats}. "
            "Folds are not independent, so there is no standard error."
        )
    columns = max((algorithm.rows for algorithm in scenario.algorithms), key=len).columns
    drawn = ~np.isnan(columns["n_training"])
    if not drawn.any():
        return lead
    rows, share = columns["n_training"][drawn].mean(), columns["train_prevalence"][drawn].mean()
    return f"{lead} Training sets have {rows:,.0f} rows, {share:.1%} of them in class 1."
