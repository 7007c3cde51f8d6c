"""Wins, ties and losses over the datasets, as a table."""

import math
from collections import Counter

from simulation_infrastructure.analysis.margins import margin_of
from simulation_infrastructure.analysis.wins import Wins, wins
from simulation_infrastructure.common.errors import counted, listed
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.reporting.cells import compared_quantity
from simulation_infrastructure.reporting.document import Section, Table, number, p_text
from simulation_infrastructure.reporting.notes import baseline_notes

WINS_COLUMNS = [
    *("metric", "algorithm", "wins", "ties", "losses"),
    *("median_difference", "p", "p_holm", "left_out"),
]
_FEWEST_DATASETS = 6
"""With fewer datasets, Wilcoxon's p cannot fall below 0.05."""


def wins_line(found: Wins) -> dict[str, object]:
    return {name: getattr(found, name) for name in WINS_COLUMNS} | {"metric": found.metric.name}


def shown_wins(record: StudyRecord) -> list[Wins]:
    """The wins that are printed unasked, which needs a baseline and enough real datasets."""
    n_datasets = sum(not scenario.design.is_simulation for scenario in record.scenarios)
    return wins(record) if record.view.baseline and n_datasets >= _FEWEST_DATASETS else []


def wins_sections(record: StudyRecord) -> list[Section]:
    if not (found := shown_wins(record)):
        return []
    header = ["metric", "algorithm", "wins", "ties", "losses", "median difference", "p", "Holm's p"]
    rows = [
        [
            compared_quantity(w.metric),
            w.algorithm,
            *map(str, (w.wins, w.ties, w.losses)),
            number(w.median_difference, 4, "+"),
            p_text(w.p),
            p_text(w.p_holm),
        ]
        for w in found
    ]
    lead = (
        f"Over {counted(len(record.scenarios), 'dataset')}. A win is the algorithm's, over the "
        "baseline. p is from Wilcoxon's two-sided signed-rank test, and Holm's p corrects it over "
        "the algorithms within each metric."
    )
    by_margin: dict[str, list[str]] = {}
    for metric in (metric for metric in record.metrics if metric.better is not None):
        by_margin.setdefault(_margins(record, metric), []).append(metric.name)
    margins = "; ".join(f"{margin} for {', '.join(names)}" for margin, names in by_margin.items())
    notes = [
        *baseline_notes(record.view.baseline, ((w.algorithm, w.baseline) for w in found)),
        f"A tie is a difference within the margin: {margins}. The test leaves ties out.",
        *_too_few_datasets(found, len(record.scenarios)),
    ]
    if left_out := [
        f"{w.left_out} for {w.metric.name} of {w.algorithm}" for w in found if w.left_out
    ]:
        notes.append(f"Datasets with an undefined value are left out: {'; '.join(left_out)}.")
    title = f"Wins, ties and losses against {record.view.baseline}"
    return [Section(title, lead, Table(header, rows, 2), notes)]


def _too_few_datasets(found: list[Wins], n_datasets: int) -> list[str]:
    n_tests = Counter(w.metric.name for w in found if not math.isnan(w.p))
    # Wilcoxon's smallest two-sided p, which a win on every dataset gives.
    smallest = 2.0 ** (1 - n_datasets)
    if not (hopeless := [name for name, count in n_tests.items() if count * smallest > 0.05]):
        return []
    return [
        f"For {listed(hopeless)}, even a win on every dataset leaves Holm's p above 0.05. Add "
        "datasets, or compare fewer algorithms."
    ]


def _margins(record: StudyRecord, metric: Metric) -> str:
    margins = [margin_of(record.view, metric, scenario) for scenario in record.scenarios]
    ends = dict.fromkeys(f"{margin:.3g}" for margin in (min(margins), max(margins)))
    return " to ".join(ends)
