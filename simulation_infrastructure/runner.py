"""Running one DGP's replicates, with a data frame as the result."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from simulation_infrastructure.coordinator import Venue, run_study
from simulation_infrastructure.progress import ProgressBar
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting.frames import scenario_frame
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.study import Study

__all__ = ["SimulationRunner"]


class SimulationRunner:
    def __init__(
        self,
        dgp_type: type,
        dgp_kwargs: Mapping[str, Any],
        algorithm_types: Sequence[Any],
        algorithm_kwargs_list: Sequence[Mapping[str, Any]],
        n_simulations: int = 1000,
        n_workers: int = 1,
    ) -> None:
        self.dgp_type = dgp_type
        self.dgp_kwargs = dgp_kwargs
        self.algorithm_types = algorithm_types
        self.algorithm_kwargs_list = algorithm_kwargs_list
        self.n_simulations = n_simulations
        self.n_workers = n_workers
        validate([self._scenario()], n_workers)

    def run_all(self) -> pd.DataFrame:
        """A row for each replicate and algorithm."""
        frames: dict[str, pd.DataFrame] = {}
        run_into(frames, [self._scenario()], self.n_workers)
        return frames.popitem()[1]

    def _scenario(self) -> SimulationScenario:
        return SimulationScenario(
            getattr(self.dgp_type, "__name__", type(self.dgp_type).__name__),
            self.dgp_type,
            self.dgp_kwargs,
            self.algorithm_types,
            self.algorithm_kwargs_list,
            self.n_simulations,
        )


def validate(scenarios: Sequence[SimulationScenario], workers: int) -> None:
    Venue(workers)
    Study("study", scenarios).plans()


def run_into(
    frames: dict[str, pd.DataFrame], scenarios: Sequence[SimulationScenario], workers: int
) -> None:
    """On Ctrl-C, `frames` gets what is finished before KeyboardInterrupt is raised."""
    record = run_study(Study("study", scenarios), Venue(workers, progress=ProgressBar()))
    frames.update({s.name: scenario_frame(s, record.metrics) for s in record.scenarios})
    if record.is_partial:
        raise KeyboardInterrupt
    _warn_of_failures(record)


def _warn_of_failures(record: StudyRecord) -> None:
    """A data frame has no notes under it, and a mean would skip the failures in silence."""
    for scenario in record.scenarios:
        for algorithm in scenario.algorithms:
            if errors := algorithm.rows.errors:
                warnings.warn(
                    f"scenario {scenario.name!r}: {algorithm.name} failed on {len(errors)} of "
                    f"{len(algorithm.rows)} replicates, first on replicate {min(errors)}: "
                    f"{errors[min(errors)]}. See the error column.",
                    stacklevel=4,
                )
