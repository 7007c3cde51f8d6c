"""Running several scenarios on one pool of workers, with a data frame for each."""

from collections.abc import Sequence

import pandas as pd

from simulation_infrastructure.runner import run_into, validate
from simulation_infrastructure.scenarios import SimulationScenario

__all__ = ["SimulationOrchestrator"]


class SimulationOrchestrator:
    def __init__(self, scenarios: Sequence[SimulationScenario], n_workers: int = 1) -> None:
        self.scenarios = scenarios
        self.n_workers = n_workers
        self.summary_results: dict[str, pd.DataFrame] = {}
        validate(scenarios, n_workers)

    def run_all(self) -> None:
        """Fill `summary_results`: by scenario name, a row for each replicate and algorithm."""
        self.summary_results = {}
        run_into(self.summary_results, self.scenarios, self.n_workers)
