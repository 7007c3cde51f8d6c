"""A study's record as tables: of each scenario, of paired verdicts, and of ranks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from simulation_infrastructure.analysis.ranks import FRIEDMAN_LEVEL, NEMENYI_LEVEL, Ranking, rank_by
from simulation_infrastructure.common.errors import counted, listed
from simulation_infrastructure.records.study import ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.advice import advice_sections
from simulation_infrastructure.reporting.cells import (
    estimate_basis,
    estimate_cells,
    training_sentence,
)
from simulation_infrastructure.reporting.choices import choice_sections
from simulation_infrastructure.reporting.classes import classes_sentence, cost_sections
from simulation_infrastructure.reporting.decision_tables import subgroup_sections
from simulation_infrastructure.reporting.document import Section, Table, p_text
from simulation_infrastructure.reporting.notes import scenario_notes
from simulation_infrastructure.reporting.verdicts import verdict_sections
from simulation_infrastructure.reporting.wide import wide_sections
from simulation_infrastructure.reporting.wins import wins_sections


class RankGroup(NamedTuple):
    title: str
    names: Sequence[str]
    by_metric: dict[str, Ranking]


class Layout:
    """How a record is set out. A published study overrides `body` or `ranked_together`."""

    def body(self, record: StudyRecord) -> list[Section]:
        """The tables that come before the ranks."""
        started = [scenario for scenario in record.scenarios if scenario.has_started]
        if started and record.view.layout == "wide":
            return wide_sections(record, started)
        return [section for scenario in started for section in scenario_sections(record, scenario)]

    def ranked_together(self, record: StudyRecord) -> Mapping[str, Sequence[str]]:
        """The algorithms that are ranked against each other, by the title of their table."""
        names = dict.fromkeys(
            a.name for s in record.scenarios if not s.design.is_simulation for a in s.algorithms
        )
        return {"Average ranks": tuple(names)}

    def sections(self, record: StudyRecord) -> list[Section]:
        """Every section that is printed, in order."""
        sections = [
            *advice_sections(record),
            *self.body(record),
            *choice_sections(record.scenarios),
            *cost_sections(record.scenarios),
            *subgroup_sections(record),
            *wins_sections(record),
            *map(rank_section, self.rank_groups(record)),
        ]
        return [_partial_section(record), *sections] if record.is_partial else sections

    def rank_groups(self, record: StudyRecord) -> list[RankGroup]:
        """The rankings that the tables, the JSON and the diagrams show. They need two datasets."""
        datasets = [scenario for scenario in record.scenarios if not scenario.design.is_simulation]
        if len(datasets) < 2:
            return []
        groups = []
        for title, names in self.ranked_together(record).items():
            if found := {m.name: r for m in record.metrics if (r := rank_by(datasets, names, m))}:
                groups.append(RankGroup(title, names, found))
        return groups


def _partial_section(record: StudyRecord) -> Section:
    done = sum(min(scenario.finished, scenario.requested) for scenario in record.scenarios)
    asked = sum(scenario.requested for scenario in record.scenarios)
    lead = f"Only {done:,} of {counted(asked, 'replicate')} are finished."
    if record.awaits_intervals:
        lead = f"{lead} " * (done < asked) + "The resamples for the intervals are not finished."
    if waiting := sum(not scenario.has_started for scenario in record.scenarios):
        lead += f" {counted(waiting, 'scenario')} did not start."
    return Section("Partial results", lead)


def scenario_sections(record: StudyRecord, scenario: ScenarioRecord) -> list[Section]:
    metrics, statistic = record.metrics, record.view.statistic
    columns = [estimate_cells([scenario], metric, statistic) for metric in metrics]
    rows = [[a.name, *(c[scenario.name, a.name] for c in columns)] for a in scenario.algorithms]
    header = ["algorithm", *(metric.name for metric in metrics)]
    if scenario.looks > 1:
        header.append("replicates")
        rows = [
            [*row, f"{len(a.rows):,}"] for row, a in zip(rows, scenario.algorithms, strict=True)
        ]
    lead = estimate_basis(scenario, statistic, [scenario]) + training_sentence(scenario)
    own = Section(
        scenario.name + " (partial)" * scenario.is_partial,
        " ".join(filter(None, [lead, classes_sentence(scenario), scenario.merged_classes])),
        Table(header, rows),
        scenario_notes(scenario, metrics),
    )
    return [own, *verdict_sections(record, scenario)]


def rank_section(group: RankGroup) -> Section:
    rankings = group.by_metric.values()
    ranks = [{name: f"{rank:.2f}" for name, rank in r.average_ranks.items()} for r in rankings]
    p_values = [p_text(r.p_value) for r in rankings]
    rows = [
        *([name, *(column.get(name, "n/a") for column in ranks)] for name in group.names),
        ["datasets", *(str(r.datasets) for r in rankings)],
        ["Friedman's p", *p_values],
        ["critical difference", *(f"{r.critical_difference:.2f}" for r in rankings)],
    ]
    return Section(
        group.title,
        f"1 is best. Where Friedman's test rejects at {FRIEDMAN_LEVEL:.2f}, ranks further apart "
        f"than Nemenyi's critical difference (at {NEMENYI_LEVEL:.2f}) differ.",
        Table(["algorithm", *group.by_metric], rows),
        [rank_finding(metric, ranking) for metric, ranking in group.by_metric.items()],
    )


def rank_finding(metric: str, ranking: Ranking) -> str:
    if not ranking.rejects:
        return f"On {metric}, Friedman's test finds no difference."
    beaten: dict[str, list[str]] = {}
    for better, worse in ranking.differing_pairs():
        beaten.setdefault(better, []).append(worse)
    clauses = [f"{better} ranks above {listed(worse)}" for better, worse in beaten.items()]
    return f"On {metric}, {'; '.join(clauses) or 'Friedman rejects, but no single pair differs'}."
