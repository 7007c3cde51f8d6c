"""The rebalancing paper's two tables, and how close they come to the published ones."""

import math
from collections.abc import Sequence

import numpy as np

from simulation_infrastructure.analysis.ranks import values_by_dataset
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting.document import Section, Table, number
from simulation_infrastructure.reporting.notes import scenario_notes
from simulation_infrastructure.reporting.published import published_rows
from simulation_infrastructure.reporting.rank_tables import PAPER_GROUPS

_COLUMNS = {"Table 4": ("LR", *PAPER_GROUPS["Table 4"]), "Table 5": PAPER_GROUPS["Table 5"]}
_TOLERANCES = {"Table 4": 0.03, "Table 5": 0.05}


def paper_sections(record: StudyRecord) -> list[Section]:
    names = [metric.name for metric in record.metrics]
    folds = record.scenarios[0].folds
    sections, comparisons = [], []
    for title, algorithms in _COLUMNS.items():
        by_metric = [values_by_dataset(record.scenarios, algorithms, m) for m in record.metrics]
        ours = np.stack(by_metric, axis=2)
        rows = [[s.name, *map(_cell, row)] for s, row in zip(record.scenarios, ours, strict=True)]
        lead = f"{' / '.join(names)}, on the pooled predictions of {folds}-fold cross-validation."
        sections.append(Section(title, lead, Table(["dataset", *algorithms], rows)))
        comparisons += _closeness(title, ours, _published(title, record), names)
    notes = [
        f"{s.name}: {note}" for s in record.scenarios for note in scenario_notes(s, record.metrics)
    ]
    sections[-1].notes = notes
    return sections + comparisons


def _cell(values: Floats) -> str:
    return " / ".join(number(value, 2) for value in values)


def _published(title: str, record: StudyRecord) -> Floats:
    """By dataset, algorithm and metric."""
    rows = {(r["dataset"], r["algorithm"]): r for r in published_rows(f"paper_table{title[-1]}")}
    return np.array(
        [
            [
                [
                    float(rows.get((s.name, name), {}).get(m.name) or math.nan)
                    for m in record.metrics
                ]
                for name in _COLUMNS[title]
            ]
            for s in record.scenarios
        ]
    )


def _closeness(title: str, ours: Floats, theirs: Floats, metrics: Sequence[str]) -> list[Section]:
    both = ~np.isnan(ours - theirs)
    if not both.any():
        return []
    gaps, tolerance = np.abs(ours - theirs)[both], _TOLERANCES[title]

    def means(algorithm: int, metric: int) -> str:
        kept = both[:, algorithm, metric]
        pair = [table[kept, algorithm, metric] for table in (ours, theirs)]
        return f"{pair[0].mean():.3f} ({pair[1].mean():.3f})" if kept.any() else "-"

    rows = [
        [name, *(means(i, j) for j in range(len(metrics)))]
        for i, name in enumerate(_COLUMNS[title])
    ]
    lead = (
        f"{np.mean(gaps <= tolerance):.1%} of {len(gaps)} cells are within {tolerance} of the "
        f"published figure, and the median gap is {np.median(gaps):.4f}. "
        "Our mean over these datasets (the published mean):"
    )
    return [
        Section(f"{title} beside the published one", lead, Table(["algorithm", *metrics], rows))
    ]
