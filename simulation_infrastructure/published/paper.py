"""The experiment of Krasanakis et al., its two tables, and how close ours come to them."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from algorithms import LR, RMT, TIR, Resampling, TPlugIn
from simulation_infrastructure.analysis.ranks import values_by_dataset
from simulation_infrastructure.common.errors import chosen_by_name
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.published.built_in import BuiltInStudy, DataRequest, published_rows
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.reporting.document import Section, Table, number
from simulation_infrastructure.reporting.notes import ranking_notes, scenario_notes
from simulation_infrastructure.reporting.tables import Layout
from simulation_infrastructure.reporting.verdicts import verdict_sections
from simulation_infrastructure.studies.study import Study

# A ridge penalty of 1e-8 changes almost nothing, but gives a separable dataset an optimum.
_C = 1e8


class PaperTable(NamedTuple):
    title: str
    file: str
    shown: tuple[str, ...]
    ranked: tuple[str, ...]
    tolerance: float


_RULES = ("TIR", "TPlugIn", "RMT")
_RESAMPLED = ("Resampling", *(f"Resampling+{rule}" for rule in _RULES))
TABLES = (
    PaperTable("Table 4", "paper_table4", ("LR", *_RULES), _RULES, 0.03),
    PaperTable("Table 5", "paper_table5", _RESAMPLED, _RESAMPLED, 0.05),
)


def _design(request: DataRequest, as_published: bool) -> Study:
    # These imports are slow, and a simulation does not need them.
    from dgps.datasets.paper import MissingFileError, locate, paper_files, read_as_published
    from simulation_infrastructure.studies.real_data import dataset_scenario

    algorithms: list[object] = []
    for base in (LR(_C), Resampling(LR(_C), published_sizes=as_published)):
        rules = (rule(base, published_softening=as_published) for rule in (TIR, TPlugIn, RMT))
        algorithms += [base, *rules]
    paths = {}
    for entry in chosen_by_name("scenario", paper_files(), request.only):
        try:
            paths[entry] = locate(entry, request.folder, request.progress.inform)
        except MissingFileError as error:
            # A dataset from outside the authors' repository may be absent, unless it was asked for.
            if not entry.repository or request.only is not None:
                raise
            request.progress.warn(f"{entry.name} is left out: {error}")
    datasets = [read_as_published(str(p), e.name, e.label_column) for e, p in paths.items()]
    manner = "as its authors' code ran it" if as_published else "with the method as it is described"
    return Study(
        "paper-published" if as_published else "paper",
        [
            dataset_scenario(dataset.name, dataset, {"folds": 10}, algorithms)
            for dataset in datasets
        ],
        resolve_metrics(["gm", "imb", "auc", "iloss"]),
        aim=f"Repeat the experiment of Krasanakis et al. (2017), {manner}.",
        published="paper",
        ranking="pooled scores",
    )


class _PaperLayout(Layout):
    """The paper's tables, with a row for each dataset in place of a table for each dataset."""

    def body(self, record: StudyRecord) -> list[Section]:
        scenarios, metrics = record.scenarios, record.metrics
        lead = (
            f"{' / '.join(metric.name for metric in metrics)}, on the pooled predictions of "
            f"{scenarios[0].design.n_folds}-fold cross-validation.{_left_out(record)}"
        )
        sections, comparisons = [], []
        for table in TABLES:
            ours = np.stack([values_by_dataset(scenarios, table.shown, m) for m in metrics], axis=2)
            rows = [[s.name, *map(_cell, row)] for s, row in zip(scenarios, ours, strict=True)]
            sections.append(Section(table.title, lead, Table(["dataset", *table.shown], rows)))
            comparisons += _closeness(table, ours, record)
        if record.view.layout == "wide":
            return super().body(record) + comparisons
        sections[-1].notes = [
            f"{s.name}: {note}"
            for s in scenarios
            for note in scenario_notes(s, metrics)
            if note not in ranking_notes(s, metrics)
        ]
        verdicts = [v for s in scenarios if s.has_started for v in verdict_sections(record, s)]
        return sections + comparisons + verdicts

    def ranked_together(self, record: StudyRecord) -> Mapping[str, Sequence[str]]:
        return {f"Average ranks, {table.title}": table.ranked for table in TABLES}


def _left_out(record: StudyRecord) -> str:
    """A sentence that names the absent datasets, if the run could be taken for the whole study.

    That is the case when the run has every dataset of the authors' repository.
    """
    from dgps.datasets.paper import paper_files

    names = {scenario.name for scenario in record.scenarios}
    absent = [entry for entry in paper_files() if entry.name not in names]
    if not absent or not all(entry.repository for entry in absent):
        return ""
    return f" This run leaves out {' and '.join(entry.name for entry in absent)}."


def _cell(values: Floats) -> str:
    return " / ".join(number(value, 2) for value in values)


def _closeness(table: PaperTable, ours: Floats, record: StudyRecord) -> list[Section]:
    """Compare our table with the published one. `ours` is by dataset, algorithm and metric."""
    metrics = [metric.name for metric in record.metrics]
    published = {(r["dataset"], r["algorithm"]): r for r in published_rows(table.file)}
    lines = [published.get((s.name, name), {}) for s in record.scenarios for name in table.shown]
    cells = [float(line.get(m.column) or math.nan) for line in lines for m in record.metrics]
    theirs = np.reshape(cells, ours.shape)
    both = ~np.isnan(ours - theirs)
    if not both.any():
        return []
    gaps = np.abs(ours - theirs)[both]

    def means(algorithm: int, metric: int) -> str:
        kept = both[:, algorithm, metric]
        pair = [values[kept, algorithm, metric] for values in (ours, theirs)]
        return f"{pair[0].mean():.3f} ({pair[1].mean():.3f})" if kept.any() else "-"

    rows = [[n, *(means(i, j) for j in range(len(metrics)))] for i, n in enumerate(table.shown)]
    lead = (
        f"{np.mean(gaps <= table.tolerance):.1%} of {len(gaps)} cells are within {table.tolerance} "
        f"of the published figure, and the median gap is {np.median(gaps):.4f}. "
        "Each cell below has imbsim's mean over these datasets, with the published mean in "
        "brackets."
    )
    title = f"{table.title} beside the published one"
    return [Section(title, lead, Table(["algorithm", *metrics], rows))]


AS_DESCRIBED = BuiltInStudy(
    "eight algorithms on 25 real datasets, as Krasanakis et al. describe them",
    partial(_design, as_published=False),
    _PaperLayout(),
    reads_data=True,
)
AS_PUBLISHED = BuiltInStudy(
    "the paper's study, as the authors' code ran it for the published tables",
    partial(_design, as_published=True),
    reads_data=True,
)
