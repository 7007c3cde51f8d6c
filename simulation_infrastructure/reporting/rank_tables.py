"""Ranks over datasets. The tables here and the critical-difference diagrams share each result."""

from collections.abc import Sequence
from typing import NamedTuple

from simulation_infrastructure.analysis.ranks import FRIEDMAN_LEVEL, NEMENYI_LEVEL, Ranking, rank_by
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting.document import Section, Table, listed

# The paper shows LR in its Table 4, but ranks only the rules.
PAPER_GROUPS = {
    "Table 4": ("TIR", "TPlugIn", "RMT"),
    "Table 5": ("Resampling", "Resampling+TIR", "Resampling+TPlugIn", "Resampling+RMT"),
}


class RankGroup(NamedTuple):
    title: str
    names: Sequence[str]
    by_metric: dict[str, Ranking]


def rank_groups(record: StudyRecord) -> list[RankGroup]:
    """None for a simulation, or for a single dataset."""
    datasets = [scenario for scenario in record.scenarios if scenario.folds]
    if len(datasets) < 2:
        return []
    everyone = tuple(dict.fromkeys(a.name for s in datasets for a in s.algorithms))
    members = {f"Average ranks, {table}": names for table, names in PAPER_GROUPS.items()}
    groups = []
    for title, names in (
        members if record.published == "paper" else {"Average ranks": everyone}
    ).items():
        rankings = {
            m.name: ranking for m in record.metrics if (ranking := rank_by(datasets, names, m))
        }
        if rankings:
            groups.append(RankGroup(title, names, rankings))
    return groups


def rank_section(group: RankGroup) -> Section:
    rankings = group.by_metric.values()
    rows = [
        [
            name,
            *(
                f"{r.average_ranks[name]:.2f}" if name in r.average_ranks else "n/a"
                for r in rankings
            ),
        ]
        for name in group.names
    ]
    rows += [
        ["datasets", *(str(r.datasets) for r in rankings)],
        [
            "Friedman's p",
            *(f"{r.p_value:.3f}" if r.p_value >= 0.001 else "< 0.001" for r in rankings),
        ],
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
