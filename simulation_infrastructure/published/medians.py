"""Our medians beside those that a simulation study published."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.document import Section, Table, number
from simulation_infrastructure.reporting.tables import Layout

Cell = tuple[str, str, str]
"""A scenario, an algorithm and a metric's column."""

CELLS_CAPTION = (
    "Each cell has imbsim's median, with the published median in brackets. The last column has "
    "the row's largest gap between the two."
)


class MediansLayout(Layout, ABC):
    """The usual tables, followed by a table of our medians beside the published ones."""

    title: str
    exclusions = ""
    """Why some gaps are not counted, where `is_counted` leaves any out."""

    @abstractmethod
    def published(self) -> Mapping[Cell, tuple[float, float]]:
        """Each published median, and the unit in which our gap from it is measured."""

    def is_counted(self, scenario: ScenarioRecord, algorithm: AlgorithmRecord) -> bool:
        return True

    @abstractmethod
    def agreement(self, gaps: Sequence[tuple[AlgorithmRecord, float]]) -> str:
        """The caption of the table, which says how many of the counted gaps are small."""

    def body(self, record: StudyRecord) -> list[Section]:
        return super().body(record) + self._beside_published(record)

    def _beside_published(self, record: StudyRecord) -> list[Section]:
        published = self.published()
        metrics = [m for m in record.metrics if any(cell[2] == m.column for cell in published)]
        rows, gaps = [], []
        for scenario in record.scenarios:
            for algorithm in scenario.algorithms:
                found = [published.get((scenario.name, algorithm.name, m.column)) for m in metrics]
                cells, own_gaps = [], []
                for metric, (theirs, unit) in zip(metrics, filter(None, found), strict=False):
                    ours = summarise(scenario, algorithm, metric).median.value
                    cells.append(f"{number(ours)} ({number(theirs)})")
                    own_gaps.append(abs(ours - theirs) / unit)
                if cells and len(algorithm.rows):
                    counts = self.is_counted(scenario, algorithm)
                    gaps += [(algorithm, gap) for gap in own_gaps if counts]
                    largest = number(max(own_gaps), 2)
                    cells.append(largest if counts else f"({largest})")
                    rows.append([scenario.name, algorithm.name, *cells])
        if not gaps:
            return []
        header = ["scenario", "algorithm", *(metric.name for metric in metrics), "gap"]
        notes = [f"Gaps in brackets are not counted: {self.exclusions}"] if self.exclusions else []
        return [Section(self.title, self.agreement(gaps), Table(header, rows, 2), notes)]
