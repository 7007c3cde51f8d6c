"""The three-class study of Pate et al., and our median calibration slopes beside theirs."""

import math
from collections.abc import Mapping, Sequence

from algorithms import LR
from dgps import MultinomialDGP
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.planning.recipes import Variant, make_recipe
from simulation_infrastructure.published.built_in import BuiltInStudy, DataRequest, published_rows
from simulation_infrastructure.published.medians import CELLS_CAPTION, Cell, MediansLayout
from simulation_infrastructure.records.study import AlgorithmRecord, View
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.study import Study

# In each pair, the first entry is for class 1 and the second for class 2.
_COEFFICIENTS = (0.5, -0.25, -0.125, 0.25, 0.375), (0.375, -0.5, -0.25, -0.375, 0.125)
_INTERCEPTS = {
    "sc1": (0, 0),
    "sc2": (0, -0.75),
    "sc3": (-0.35, -0.85),
    "sc4": (-0.4, -1.7),
    "sc5": (-0.53, -2.4),
    "sc6": (-2.9, -2.9),
}
_SLOPES = "calibration_slope(label=1)", "calibration_slope(label=2)"
_TRAINING_ROWS = 250, 500, 1000
_TEST_ROWS = 4000
_REPLICATES = 1000
_TOLERANCE = 0.03


def _scenario(population: str, size: int) -> SimulationScenario:
    pairs = zip(_INTERCEPTS[population], _COEFFICIENTS, strict=True)
    beta = [[intercept, *coefficients] for intercept, coefficients in pairs]
    return SimulationScenario(
        f"{population}_n{size}",
        MultinomialDGP(beta, size, _TEST_ROWS),
        algorithms=[Variant(make_recipe(LR(math.inf)), "LR")],
        n_simulations=_REPLICATES,
        factors={"population": population, "n_train_samples": size},
    )


def _design(_: DataRequest) -> Study:
    return Study(
        "pate",
        [_scenario(population, size) for population in _INTERCEPTS for size in _TRAINING_ROWS],
        resolve_metrics(_SLOPES),
        aim="Repeat the study of Pate et al.: how much a multinomial model overfits each of three "
        "classes, by the size of its training set.",
        published="pate",
        view=View("median"),
    )


class _PateLayout(MediansLayout):
    title = "Beside Pate et al."

    def published(self) -> Mapping[Cell, tuple[float, float]]:
        slopes = dict(zip(("slope_1", "slope_2"), resolve_metrics(_SLOPES), strict=True))
        medians = {}
        for row in published_rows("pate"):
            scenario = f"{row['scenario']}_n{row['n_train_samples']}"
            for key, metric in slopes.items():
                medians[scenario, "LR", metric.column] = float(row[key]), 1.0
        return medians

    def agreement(self, gaps: Sequence[tuple[AlgorithmRecord, float]]) -> str:
        close = sum(gap <= _TOLERANCE for _, gap in gaps)
        return (
            f"{CELLS_CAPTION} "
            f"{close} of {len(gaps)} medians ({close / len(gaps):.1%}) are within {_TOLERANCE}."
        )


STUDY = BuiltInStudy(
    "how multinomial LR overfits three classes, in 18 scenarios of Pate et al.",
    _design,
    _PateLayout(),
)
