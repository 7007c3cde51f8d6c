"""The study of Carriero et al., and our medians beside those that they published."""

from collections.abc import Mapping, Sequence

from simulation_infrastructure.published.built_in import BuiltInStudy, published_rows, shipped_study
from simulation_infrastructure.published.medians import CELLS_CAPTION, Cell, MediansLayout
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord


class _CarrieroLayout(MediansLayout):
    title = "Beside Carriero et al."
    exclusions = (
        "at a prevalence of 0.5 there is almost nothing to resample, and small differences "
        "between implementations decide the result."
    )

    def published(self) -> Mapping[Cell, tuple[float, float]]:
        return {
            (r["scenario"], r["algorithm"], r["metric"]): (float(r["median"]), float(r["iqr"]))
            for r in published_rows("carriero")
        }

    def is_counted(self, scenario: ScenarioRecord, algorithm: AlgorithmRecord) -> bool:
        return algorithm.name == "LR" or scenario.first_class_weight != 0.5

    def agreement(self, gaps: Sequence[tuple[AlgorithmRecord, float]]) -> str:
        return (
            f"{CELLS_CAPTION} Gaps are measured in published interquartile ranges. "
            f"{sum(gap <= 0.25 for _, gap in gaps)} of {len(gaps)} medians are within a quarter of "
            "that range."
        )


STUDY = BuiltInStudy(
    "what resampling does to calibration, in Carriero et al.'s 18 scenarios",
    lambda _: shipped_study("carriero", published="carriero"),
    _CarrieroLayout(),
)
