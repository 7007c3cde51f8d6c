"""The study of van den Goorbergh et al., and our medians beside those of their replicates."""

import math
from collections.abc import Iterator, Mapping, Sequence

from algorithms import LR, ROS, RUS, SMOTE, Recalibrate, Threshold
from dgps import LogisticDGP
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.planning.recipes import Variant, make_recipe
from simulation_infrastructure.published.built_in import BuiltInStudy, DataRequest, published_rows
from simulation_infrastructure.published.medians import CELLS_CAPTION, Cell, MediansLayout
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, View, crossing
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.study import Study

_METRICS = (
    *("accuracy", "recall", "specificity"),
    *("auc", "calibration_intercept", "calibration_slope"),
)
_TOLERANCE = 0.05


def _algorithms(prevalence: float) -> Iterator[Variant]:
    for learner, base in (("LR", LR(math.inf)), ("Ridge", LR("cv"))):
        models: dict[tuple[str, ...], object] = {(): base}
        models["Threshold",] = Threshold(base, cut=prevalence)
        for sampler in (RUS, ROS, SMOTE):
            models[sampler.__name__,] = sampler(base)
            models[sampler.__name__, "Recalibrate"] = Recalibrate(sampler(base))
        for corrections, model in models.items():
            name = "+".join([learner, *corrections]).removeprefix("LR+")
            yield Variant(make_recipe(model), name, traits=crossing(learner, corrections))


def _scenario(row: Mapping[str, str]) -> SimulationScenario:
    size, features = int(row["n_train_samples"]), int(row["n_features"])
    prevalence = float(row["prevalence"])
    beta = [float(row["intercept"]), *[float(row["coefficient"])] * features]
    return SimulationScenario(
        row["scenario"],
        LogisticDGP(size, 20_000, beta=beta),
        algorithms=list(_algorithms(prevalence)),
        n_simulations=2000,
        factors={"prevalence": prevalence, "n_features": features, "n_train_samples": size},
    )


def _design(_: DataRequest) -> Study:
    return Study(
        "goorbergh",
        [_scenario(row) for row in published_rows("goorbergh_design")],
        resolve_metrics(_METRICS),
        aim="Repeat the study of van den Goorbergh et al. (2022): the harm of class imbalance "
        "corrections for risk prediction models.",
        published="goorbergh",
        view=View("median"),
    )


class _GoorberghLayout(MediansLayout):
    title = "Beside van den Goorbergh et al."
    exclusions = (
        "their SMOTE makes a whole number of new rows for each minority row, so at a prevalence "
        "of 0.3 its classes stay unequal."
    )

    def published(self) -> Mapping[Cell, tuple[float, float]]:
        metrics = resolve_metrics(_METRICS)
        return {
            (row["scenario"], row["algorithm"], metric.column): (float(row[metric.name]), 1)
            for row in published_rows("goorbergh")
            for metric in metrics
        }

    def is_counted(self, scenario: ScenarioRecord, algorithm: AlgorithmRecord) -> bool:
        return "SMOTE" not in algorithm.name or scenario.factors.get("prevalence") != 0.3

    def agreement(self, gaps: Sequence[tuple[AlgorithmRecord, float]]) -> str:
        close: dict[object, list[bool]] = {}
        for algorithm, gap in gaps:
            close.setdefault(algorithm.factors.get("learner"), []).append(gap <= _TOLERANCE)
        shares = " and ".join(
            f"{sum(cells)} of {len(cells)} with {learner} ({sum(cells) / len(cells):.1%})"
            for learner, cells in close.items()
        )
        return f"{CELLS_CAPTION} Of the medians, {shares} are within {_TOLERANCE}."


STUDY = BuiltInStudy(
    "resampling and recalibration, in van den Goorbergh et al.'s 24 scenarios",
    _design,
    _GoorberghLayout(),
)
