"""The study of Carriero et al., and our medians beside those that they published."""

from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.published.built_in import BuiltInStudy, published_rows, shipped_study
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting.document import Section, Table, number
from simulation_infrastructure.reporting.tables import Layout


class _CarrieroLayout(Layout):
    def body(self, record: StudyRecord) -> list[Section]:
        return super().body(record) + _beside_published(record)


def _beside_published(record: StudyRecord) -> list[Section]:
    published = {
        (r["scenario"], r["algorithm"], r["metric"]): r for r in published_rows("carriero")
    }
    metrics = [m for m in record.metrics if any(key[2] == m.column for key in published)]
    rows, gaps = [], []
    for scenario in record.scenarios:
        for algorithm in scenario.algorithms:
            entries = [published.get((scenario.name, algorithm.name, m.column)) for m in metrics]
            cells, own_gaps = [], []
            for metric, entry in zip(metrics, filter(None, entries), strict=False):
                ours = summarise(scenario, algorithm, metric).median.value
                cells.append(f"{number(ours)} ({number(float(entry['median']))})")
                own_gaps.append(abs(ours - float(entry["median"])) / float(entry["iqr"]))
            if cells and len(algorithm.rows):
                is_held = algorithm.name == "LR" or scenario.first_class_weight != 0.5
                gaps += own_gaps * is_held
                gap = number(max(own_gaps), 2)
                rows.append([scenario.name, algorithm.name, *cells, gap if is_held else f"({gap})"])
    if not gaps:
        return []
    lead = (
        "Our median (the published median), and the largest gap in published interquartile ranges. "
        f"{sum(gap <= 0.25 for gap in gaps)} of {len(gaps)} medians are within a quarter of one."
    )
    note = (
        "Gaps in brackets are not counted: at a prevalence of 0.5 there is next to nothing to "
        "resample, and small differences between implementations decide the result."
    )
    header = ["scenario", "algorithm", *(metric.name for metric in metrics), "gap"]
    return [Section("Beside Carriero et al.", lead, Table(header, rows, 2), [note])]


STUDY = BuiltInStudy(
    "what resampling does to calibration, in Carriero et al.'s 18 scenarios",
    lambda _: shipped_study("carriero", published="carriero"),
    _CarrieroLayout(),
)
