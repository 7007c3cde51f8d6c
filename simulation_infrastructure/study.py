"""A study: everything that decides the numbers, and nothing about where they are computed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from simulation_infrastructure.errors import (
    InputError,
    check_choice,
    check_integer,
    chosen_by_name,
    located,
)
from simulation_infrastructure.execution.plan import Entry, Plan
from simulation_infrastructure.metrics.catalog import DEFAULT_METRICS, Metric, resolve_metrics
from simulation_infrastructure.protocols import ENGINES
from simulation_infrastructure.scenarios import SimulationScenario, plan_scenario


@dataclass(frozen=True)
class Study:
    name: str
    scenarios: Sequence[SimulationScenario]
    metrics: tuple[Metric, ...] = field(default_factory=lambda: resolve_metrics(DEFAULT_METRICS))
    seed: int | None = None
    engine: str = "compiled"
    aim: str = ""
    published: str = ""
    origin: str = ""
    """The study file, for error messages."""

    def adjusted(
        self,
        replicates: int | None = None,
        seed: int | None = None,
        metrics: Any = None,
        engine: str | None = None,
        scenarios: str | Iterable[str] | None = None,
    ) -> "Study":
        """With the settings that are not None in place of its own."""
        chosen = chosen_by_name("scenario", self.scenarios, scenarios)
        if replicates is not None:
            chosen = [replace(scenario, n_simulations=replicates) for scenario in chosen]
        return replace(
            self,
            scenarios=chosen,
            seed=self.seed if seed is None else seed,
            metrics=self.metrics if metrics is None else resolve_metrics(metrics, self.metrics),
            engine=engine or self.engine,
        )

    def plans(self) -> list[Plan]:
        """Validate everything, and plan each scenario."""
        with located(self.origin) if self.origin else nullcontext():
            return self._plans()

    def _plans(self) -> list[Plan]:
        if self.seed is not None:
            check_integer("seed", self.seed, 0, 2**63 - 1)
        check_choice("engine", self.engine, ENGINES)
        if not self.scenarios:
            raise InputError("the study has no scenarios. Give at least one.")
        for scenario in self.scenarios:
            if not isinstance(scenario, SimulationScenario):
                raise InputError(f"expected a SimulationScenario, got {scenario!r}.")
        known: dict[Any, tuple[Entry, ...]] = {}
        plans = [plan_scenario(scenario, known) for scenario in self.scenarios]
        for name, count in Counter(plan.name for plan in plans).items():
            if count > 1:
                raise InputError(
                    f"duplicate scenario name: {count} are called {name!r}. Give each its own."
                )
        seed = None if self.seed is None else int(self.seed)
        return [replace(p, metrics=self.metrics, seed=seed, engine=self.engine) for p in plans]
